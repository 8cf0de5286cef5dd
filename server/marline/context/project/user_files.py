"""The Markdown files that the user and a project wrote for the model."""

import os
import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from msgspec import Struct, field

from marline.config import paths
from marline.config.documents import read_document
from marline.config.front_matter import split_front_matter
from marline.domain.errors import ConfigError
from marline.workspace.files.sensitive import is_secret
from marline.workspace.roots import Roots, resolve

CLAUDE_FOLDER = ".claude"

_MAX_DEPTH = 8
_MAX_NAMED = 3


class UserFile(NamedTuple):
    file: Path
    fields: dict[str, Any]
    text: str

    def name(self, default: str) -> str:
        name = str(self.fields.get("name") or default)
        if not re.fullmatch(r"[\w.-]{1,64}", name):
            raise ConfigError(f"The name of {self.file} must be one word of at most 64 characters.")
        return name


class Outcome(Struct):
    """Whether a file was loaded, as what or why not, and what in it had no effect."""

    is_loaded: bool
    detail: str
    ignored: list[str] = []
    faults: list[str] = []


def _at_home(name: str) -> Callable[[], Path]:
    return lambda: Path(os.path.expanduser(f"~/{name}"))


class UserFiles(Struct):
    """Reads instructions, skills and agent definitions, and keeps the outcome for each file."""

    roots: Roots
    project: Path
    may_read: Callable[[Path], bool]
    warn: Callable[[str], None]
    own: Path = field(default_factory=paths.config_folder)
    # Other agents keep the user's files in these two folders.
    shared: Path = field(default_factory=_at_home(".agents"))
    claude: Path = field(default_factory=_at_home(CLAUDE_FOLDER))
    variables: dict[str, str] = field(default_factory=dict)  # Skills may use these as `${NAME}`.
    outcomes: dict[Path, Outcome] = field(default_factory=dict)
    _unreported: dict[str, list[Path]] = field(default_factory=lambda: defaultdict(list))

    @property
    def above(self) -> list[Path]:
        """The folders from the project's root down to the working folder."""
        return folders_between(self.project, self.roots.cwd)

    def top_of(self, path: Path) -> Path | None:
        return self.project if path.is_relative_to(self.project) else self.roots.root_of(path)

    @property
    def claude_folders(self) -> list[Path]:
        """The project's `.claude` folders, from its root down to the working folder."""
        return [folder / CLAUDE_FOLDER for folder in self.above]

    def is_users_own(self, file: Path) -> bool:
        return any(map(file.is_relative_to, (self.own, self.shared, self.claude)))

    def read(self, file: Path) -> str | None:
        """Return a file's text, or None. A repository's links may not lead outside the project."""
        return self._read(file, self.is_users_own(file) and not self._is_in_project(file))

    def read_import(self, file: Path, by_user: bool) -> str | None:
        """Return the text of an imported file. Only the user's own files may reach outside."""
        target = resolve(file)
        if not (by_user or self.top_of(target)):
            raise ConfigError(f"{file} is outside the project.")
        private = paths.user_config_file().resolve(), paths.token_file()
        if target in private or (by_user and (is_secret(target) or not self.may_read(target))):
            raise ConfigError(f"{file} may hold secrets, or a rule denies reading it.")
        return self._read(file, by_user)

    def page(self, file: Path) -> UserFile:
        return UserFile(file, *split_front_matter(self.read(file) or "", file))

    def entries(self, folder: Path) -> Iterator[Path]:
        """Yield a folder's entries in order, without hidden files and broken links."""
        try:
            names = sorted(name for name in os.listdir(folder) if not name.startswith("."))
        except OSError as error:
            if os.path.islink(folder) or os.path.isdir(folder):
                self._leave_out(folder, error.strerror or "it cannot be read")
            return
        for entry in (folder / name for name in names):
            if os.path.exists(entry):
                yield entry
            else:
                self._leave_out(entry, "it is a link that leads nowhere, or in a loop")

    def walk(
        self, top: Path, is_leaf: Callable[[Path], object] = lambda _: False
    ) -> Iterator[Path]:
        """Yield the files below a folder, and the folders that are leaves. Links may not loop."""
        seen = {resolve(top)}

        def below(folder: Path, depth: int) -> Iterator[Path]:
            for entry in self.entries(folder):
                if not entry.is_dir() or is_leaf(entry):
                    yield entry
                elif not self._may_enter(entry):
                    self._leave_out(entry, "it links outside the project")
                elif depth < _MAX_DEPTH and resolve(entry) not in seen:
                    seen.add(resolve(entry))
                    yield from below(entry, depth + 1)

        return below(top, 0)

    def markdown_in(self, top: Path) -> Iterator[Path]:
        for file in self.walk(top):
            if file.suffix.lower() == ".md":
                yield file
            elif file.suffix.lower() in (".mdc", ".markdown", ".txt"):
                self.note_skipped(file, "Only files that end in .md are read.")

    def note_loaded(self, file: Path, detail: str) -> None:
        self.outcomes[file] = Outcome(True, detail)

    def note_skipped(self, file: Path, why: str) -> None:
        """Note a file that is rightly not used, and so needs no warning."""
        self.outcomes[file] = Outcome(False, why)

    def note_replaced(self, file: Path, by: Path) -> None:
        self.note_skipped(file, f"{self.roots.short(by)} has the same name.")

    def note_ignored(self, file: Path, what: str) -> None:
        """Note a part of a loaded file that has no effect. `report_ignored` then warns of it."""
        self.outcomes[file].ignored.append(what)
        self._unreported[what].append(file)

    def note_fault(self, file: Path, what: str) -> None:
        """Warn of a fault in a file that is loaded all the same."""
        self.outcomes[file].faults.append(what)
        self.warn(f"{file} {what}.")

    def report_ignored(self) -> None:
        """Give one warning for all that was ignored, since many files may share a fault."""
        lines = []
        for what, files in self._unreported.items():
            lines.append(f"{what} ({self.roots.listed(files, _MAX_NAMED)})")
        if lines:
            self.warn(f"Some parts of your agent files have no effect: {'; '.join(lines)}.")
        self._unreported.clear()

    @contextmanager
    def leaving_out(self, what: str, file: Path) -> Iterator[None]:
        """Turn a ConfigError into a warning, so that one bad file does not stop the others."""
        try:
            yield
        except ConfigError as error:
            self.note_skipped(file, str(error))
            self.warn(f"{what} was left out: {error}")

    def _is_in_project(self, file: Path) -> bool:
        """Whether a file is in a project that lies inside one of the user's own folders."""
        return self.is_users_own(self.project) and file.is_relative_to(self.project)

    def _may_enter(self, folder: Path) -> bool:
        return self.is_users_own(folder) or self.top_of(resolve(folder)) is not None

    def _leave_out(self, path: Path, why: str) -> None:
        self.note_skipped(path, f"{why[0].upper()}{why[1:]}.")
        self.warn(f"{path} was left out: {why}.")

    def _read(self, file: Path, is_trusted: bool) -> str | None:
        if not os.path.lexists(file):
            return None
        if not os.path.exists(file):
            raise ConfigError(f"{file} is a link that leads nowhere, or in a loop.")
        if not is_trusted:
            top, target = self.top_of(file), resolve(file)
            if not (top and target.is_relative_to(top)):
                raise ConfigError(f"{file} links outside the project.")
            if ".git" in target.relative_to(top).parts or not self.may_read(file):
                raise ConfigError(f"{file} may hold secrets, or a rule denies reading it.")
        return read_document(file)


def folders_between(top: Path, bottom: Path) -> list[Path]:
    return [folder for folder in (*reversed(bottom.parents), bottom) if folder.is_relative_to(top)]
