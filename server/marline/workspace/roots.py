"""The folders of a session, and how paths are read against them."""

import os
from collections.abc import Callable, Sequence
from pathlib import Path

from msgspec import Struct

from marline.domain.errors import ConfigError, ToolError
from marline.formats.text import first_few

TMP = Path("/tmp")


def resolve(path: Path) -> Path:
    """Return the absolute path with its links followed, as far as they can be read."""
    try:
        real = os.path.realpath(path)
        return path if real == str(path) else Path(real)  # Parsing a path again is slow.
    except OSError:  # A link that may not be read cannot be followed either.
        return Path(os.path.abspath(path))


def is_behind_link(path: Path) -> bool:
    """Return whether a link among the folders above a path leads somewhere else."""
    return resolve(path.parent) != path.parent


def below(path: Path, folder: Path) -> str | None:
    """Return the path relative to the folder, or None if it is outside.

    This compares strings, because pathlib takes twenty times as long.
    """
    text, top = str(path), str(folder).rstrip(os.sep) + os.sep
    if text.startswith(top):
        return text[len(top) :] or "."
    # On Windows the two may differ in case.
    is_within = path == folder or (os.name == "nt" and path.is_relative_to(folder))
    return str(path.relative_to(folder)) if is_within else None


class Origin(Struct, frozen=True, kw_only=True):
    """The user's project, for a workspace that is a copy of it.

    `shared` has the ignored folders that were not copied, each with the folder for its overlay.
    If the copy `is_mounted`, commands see it at the project's own path.
    """

    project: Path
    folders: tuple[Path, ...]
    copy: Path
    shared: dict[Path, Path]
    objects: Path  # This is a link to the objects of the user's repository.
    is_mounted: bool

    def original(self, path: Path) -> Path:
        return self.project / name if (name := below(path, self.copy)) else path

    def in_copy(self, path: Path, shared_too: bool = False) -> Path:
        """Return the copy's file for one of the project's. A shared folder has only the user's."""
        name = below(path := self.original(path), self.project)
        return self.copy / name if name and (shared_too or not self.is_shared(path)) else path

    def is_shared(self, path: Path) -> bool:
        return any(below(path, folder) for folder in self.shared)

    def is_users(self, path: Path) -> bool:
        tops = (self.project, *self.folders)
        return not below(path, self.copy) and any(below(path, top) for top in tops)


class Roots:
    """The folders of a workspace: the working folder first, then any additional ones."""

    def __init__(
        self, cwd: Path, additional: tuple[Path, ...] = (), origin: Origin | None = None
    ) -> None:
        self.origin = origin
        self._given = {resolve(folder): folder for folder in (*reversed(additional), cwd)}
        self.cwd = resolve(cwd)
        self.folders = tuple(reversed(self._given))
        self.scratch: Path | None = None  # Sandboxed commands see this folder as /tmp.

    @property
    def cwd_of_commands(self) -> Path:
        """The working folder, by the path that sandboxed commands know it by."""
        origin = self.origin
        return origin.original(self.cwd) if origin and origin.is_mounted else self.cwd

    @property
    def missing(self) -> Path | None:
        """A folder that has been renamed, deleted or replaced by a link, if there is one."""
        return next((f for f in self.folders if not os.path.isdir(f) or resolve(f) != f), None)

    def require(self) -> None:
        """Raise ConfigError if a folder is gone, since a write would create it again, empty."""
        if folder := self.missing:
            raise ConfigError(
                f"The folder {folder} no longer exists. Put it back, or if it was renamed, open "
                "it under its new name and load this session there."
            )

    def absolute(self, path: str) -> Path:
        """Return a path from the model as an absolute path, without following its links."""
        if "\0" in path:
            raise ToolError("A path cannot hold a NUL character.")
        path = os.path.expanduser(path) if path.split("/")[0] == "~" else path
        if origin := self.origin:
            return origin.in_copy(Path(os.path.normpath(origin.original(self.cwd) / path)))
        return self.cwd / path

    def root_of(self, resolved: Path) -> Path | None:
        return next((root for root in self.folders if below(resolved, root)), None)

    def is_scratch(self, resolved: Path) -> bool:
        return bool(self.scratch and below(resolved, self.scratch) and not self.root_of(resolved))

    def short(self, path: Path) -> str:
        """Return a path for display: relative to the working folder, if it is in there."""
        if name := below(path, self.cwd):
            return name
        in_scratch = self.scratch and below(path, self.scratch)
        return str(TMP / in_scratch if in_scratch else path)

    def listed(
        self, paths: Sequence[Path], most: int = 8, shown: Callable[[str], str] = str
    ) -> str:
        """Return the first few paths for display, and the number of the rest."""
        return first_few(paths, most, lambda path: shown(self.short(path)))

    def for_client(self, resolved: Path) -> Path:
        """Return the path with its root spelled as the client gave it.

        The client knows its buffers by name, and the root that it gave may be a link.
        """
        root = self.root_of(resolved)
        if root is None or self._given[root] == root:
            return resolved
        return self._given[root] / resolved.relative_to(root)
