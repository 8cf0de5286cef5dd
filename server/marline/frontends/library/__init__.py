"""The Python library: the same loop, called by a program."""
