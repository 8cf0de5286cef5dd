"""Suggesting what a path that does not exist may have meant. These calls block."""

import itertools
import os
import unicodedata
from difflib import get_close_matches
from pathlib import Path

from marline.domain.errors import ToolError
from marline.formats.patterns import lazy_pattern
from marline.workspace.roots import Roots

_MAX_WALKED = 20_000
_MAX_LISTED = 20
_VARIABLE = lazy_pattern(r"\$\{?[A-Z_]+\}?/")


def refuse_mistyped_path(path: str, roots: Roots) -> None:
    """Raise ToolError if a path starts with a variable, or has a wrong or missing first slash."""
    first = path.lstrip("/").partition("/")[0]
    is_here = os.path.lexists(roots.cwd / first)
    if path.startswith("/") and is_here and not os.path.lexists(f"/{first}"):
        raise ToolError(f"There is no /{first}. For the project's {first}, leave out the /.")
    if not is_here and _VARIABLE.match(path):
        raise ToolError(f"A path cannot use a variable such as {first}. Write its value.")
    # In /app, the path app/main.py may well mean a new folder.
    if not is_here and len(roots.cwd.parts) > 2 and f"/{path}".startswith(f"{roots.cwd}/"):
        raise ToolError(f"The path lacks its first /. Did you mean: /{path}")


def not_found(path: Path, roots: Roots) -> ToolError:
    """Return the error for a missing path, with similar paths or another hint."""
    from marline.workspace.search.walk import walk_files

    message = f"{roots.short(path)} does not exist."
    if "*" in roots.short(path):
        return ToolError(f"{message} A path has no wildcards. Give them as a glob.")
    if not (root := roots.root_of(path)):
        return ToolError(message)
    files = list(itertools.islice(walk_files(root), _MAX_WALKED))
    if near := _similar_paths(path, root, files):
        message += f" Did you mean: {', '.join(map(roots.short, near))}"
        if _fold(str(near[0])) == _fold(str(path)) and not str(near[0]).isascii():
            escaped = ascii(roots.short(near[0])).replace("\\x", "\\u00")
            message += f" (spelled {escaped} in JSON escapes)"
    elif len(files) > _MAX_LISTED:
        message += " Find the right file with grep."
    elif files:
        names = (roots.short(Path(file)) for file in files)
        message += f" Read one of the files that do: {', '.join(names)}"
    return ToolError(message)


def _similar_paths(path: Path, root: Path, files: list[str]) -> list[Path]:
    """Return the paths that are spelled almost like `path`, then the files that have its name."""
    found = [root]
    for part in path.relative_to(root).parts:
        found = [other for folder in found for other in _similar_entries(folder, part)][:3]
    name = _fold(path.name)
    found += [Path(file) for file in files if _fold(os.path.basename(file)) == name]
    return list(dict.fromkeys(found))[:5]


def _similar_entries(folder: Path, name: str) -> list[Path]:
    try:
        names = {_fold(other): other for other in os.listdir(folder)[:_MAX_WALKED]}
    except OSError:
        return []
    if _fold(name) in names:
        return [folder / names[_fold(name)]]
    return [folder / names[close] for close in get_close_matches(_fold(name), names, 3, 0.7)]


def _fold(name: str) -> str:
    return unicodedata.normalize("NFKC", name).casefold()
