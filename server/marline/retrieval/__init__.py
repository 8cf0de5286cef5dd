"""The code index: pieces of the workspace, found by words and by meaning."""
