"""`@path` in an instructions file, which brings in another file."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from marline.domain.errors import ConfigError
from marline.formats.markdown import without_code
from marline.formats.patterns import lazy_pattern
from marline.workspace.roots import resolve

from .user_files import UserFiles

_IMPORT = lazy_pattern(r"(?<![^\s(*_\[])@(\"[^\"\n\0]+\"|(?:\\ |[^\s\0，。；）])+)")
_SURELY_A_PATH = lazy_pattern(r"(\.\.?|~)/.*|.*\.(md|mdx|txt)")
_MAX_HOPS = 5


def imports_of(
    sources: UserFiles, file: Path, text: str, seen: set[Path], base: Path | None = None
) -> Iterator[tuple[Path, str]]:
    """Yield each file that a text imports, directly or not, with its text.

    A file in `seen` is skipped, and the others are added to it. The text's own imports are relative
    to `base`, or else to its file.
    """
    by_user = sources.is_users_own(file) and not sources.top_of(file)

    def follow(text: str, folder: Path, chain: list[Path]) -> Iterator[tuple[Path, str]]:
        for path in imported_paths(text, folder):
            with sources.leaving_out(f"An import of {chain[-1]}", path):
                if resolve(path) in map(resolve, chain):
                    sources.note_fault(chain[-1], f"imports {path} in a cycle, so that is ignored")
                elif len(chain) > _MAX_HOPS:
                    raise ConfigError(f"{path} is more than {_MAX_HOPS} imports deep.")
                elif resolve(path) not in seen:
                    if (imported := sources.read_import(path, by_user)) is None:
                        raise ConfigError(f"{path} does not exist.")
                    seen.add(resolve(path))
                    sources.note_loaded(path, f"imported by {sources.roots.short(chain[-1])}")
                    yield path, imported.strip()
                    if path.suffix.lower() in (".md", ".mdx", ".txt", ""):
                        yield from follow(imported, path.parent, [*chain, path])

    return follow(text, base or file.parent, [file])


def imported_paths(text: str, folder: Path) -> list[Path]:
    """Return what a text imports. A word such as `@scope/package` counts only if it is a file."""
    found = []
    for word in _IMPORT.findall(re.sub(r"(?s)<!--.*?(?:-->|\Z)", " ", without_code(text))):
        name = word.replace("\\ ", " ").partition("#")[0].rstrip(".,;:!?)]*_'\"").lstrip('"')
        path = Path(os.path.normpath(folder / os.path.expanduser(name)))
        if os.path.isfile(path) or (_SURELY_A_PATH.fullmatch(name) and not os.path.isdir(path)):
            found.append(path)
    return list(dict.fromkeys(found))
