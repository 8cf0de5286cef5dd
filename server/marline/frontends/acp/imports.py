"""A module that is never imported. The daemon's bundle of bytecode takes the place of its `.pyc`.

pip removes only the bytecode of a package's own files, so it would leave any other name behind.
"""
