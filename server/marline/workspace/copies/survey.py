"""Listing what belongs in a copy of a folder, and what is only shared or left out. It blocks."""

import os
from collections import deque
from collections.abc import Container
from typing import NamedTuple

from marline.workspace.search.walk import Folder

# These count as ignored even where no ignore file says so, unless git tracks them.
CACHES = frozenset({"__pycache__", ".pytest_cache", ".mypy_cache", ".ruff_cache"})
_DEPENDENCIES = {".venv": "pyvenv.cfg", "venv": "pyvenv.cfg", "node_modules": ""}


class Survey(NamedTuple):
    """Names are relative to the surveyed folder, and the shallowest come first."""

    files: dict[str, bool]  # The value says whether the file is ignored.
    folders: list[str]
    ignored_folders: list[str]
    caches: list[str]


def survey(top: Folder, skipped: Container[str], entered: Container[str] = ()) -> Survey:
    """List a folder without the `skipped` names. The `entered` folders never count as ignored."""
    found, start, pending = Survey({}, [], [], []), len(top.path), deque([top])
    while pending:
        listing = pending.popleft().listing()
        for entries, is_ignored in ((listing.kept, False), (listing.ignored, True)):
            for entry in entries:
                if isinstance(entry, str):
                    if (name := entry[start:]) not in skipped:
                        found.files[name] = is_ignored
                elif (name := entry.path[start:-1]) not in skipped:
                    kind = found.folders if name in entered else _kind(found, entry, is_ignored)
                    kind.append(name)
                    if kind is found.folders:
                        pending.append(entry)
    return found


def _kind(found: Survey, folder: Folder, is_ignored: bool) -> list[str]:
    name = os.path.basename(folder.path[:-1])
    if name in CACHES and not folder.tracks(folder.path):
        return found.caches
    is_installed = name in _DEPENDENCIES and os.path.exists(folder.path + _DEPENDENCIES[name])
    is_installed = is_installed and not folder.tracks(folder.path)
    return found.ignored_folders if is_ignored or is_installed else found.folders
