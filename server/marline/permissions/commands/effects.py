"""What a command line does, as far as its text and the disk can tell."""

import itertools
import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from marline.workspace.execution.sandbox.sandbox import Sandbox
from marline.workspace.roots import resolve

from .exposure import Exposure
from .git import without_global_options
from .operands import PathUse, files_made, path_uses
from .read_only import read_only_exposure
from .searches import files_searched, files_shown_by_git
from .variables import keeps_program, suits_any_program
from .wrappers import ASSIGNMENT, is_project_program, layers, plainer_spelling, unwrapped

_TAKE_FOLDERS_WHOLE = {"rm", "mv", "cp", "tar", "zip", "rsync", "chmod", "chown"}
_REMOVE = ("rm", "unlink", "shred", "trash")
_MAX_TREE_FILES = 50_000


class Call(NamedTuple):
    """One program that a line runs.

    A rule for any of its `spellings` covers it. The first is as written, and the last the plainest.
    """

    spellings: list[list[str]]
    is_read_only: bool
    files_made: list[Path] | None = None  # These are all that it changes, if that is known.
    is_set_up: bool = False  # It only prepares for the line's other programs, as `export` does.

    @property
    def argv(self) -> list[str]:
        return self.spellings[-1]


class Use(NamedTuple):
    access: PathUse
    path: Path
    program: str = ""


@dataclass(kw_only=True)
class CommandEffects:
    """The programs that a command line runs and the paths that it uses.

    `sandbox` is where the command would run. `shown` lists the files that a recursive read would
    show. `whole_folders` are moved, copied or removed recursively.
    """

    project: Path
    sandbox: Sandbox | None
    calls: list[Call] = field(default_factory=list)
    paths: list[Use] = field(default_factory=list)
    shown: list[str] = field(default_factory=list)
    whole_folders: list[Path] = field(default_factory=list)
    incomplete: bool = False  # The text does not show all that the command does.
    opaque: bool = False  # It has syntax that is not understood.
    is_broken: bool = False
    hides_programs: bool = False
    has_changes: bool = False  # What was added so far may have changed the disk.
    copied_trees: list[Path] = field(default_factory=list)

    def add_program(self, argv: list[str], folder: Path) -> None:
        spellings, (inner, assignments) = self._spellings(argv, folder), unwrapped(argv)
        if inner[0] == "git":
            entered, inner = without_global_options(inner)
            for name in entered:
                self.add_path("list", folder := folder / name)
            is_own = not os.path.exists(folder / ".git") or folder.samefile(self.project)
            spellings += [inner] if is_own and spellings[-1][0] == "git" else []
        exposure = read_only_exposure(inner)
        is_plain = all(map(suits_any_program, assignments))
        made = files_made(inner, folder) if is_plain else None
        is_read_only = exposure is not None and is_plain
        self.calls.append(Call(spellings, is_read_only, made, self._is_set_up(inner, folder)))
        if exposure is not Exposure.NOTHING:
            self._add_paths(inner, exposure, folder)
        values = [assignment.partition("=")[2] for assignment in assignments]
        for access, path in path_uses(["env", "--", *values], Exposure.CONTENT, folder):
            self.add_path(access, path)
        for path in made or ():
            self.add_path("touch" if os.path.lexists(path) else "create", path, inner[0])
        if made and inner[0] in ("cp", "mv"):
            sources = [folder / word for word in inner[1:-1] if not word.startswith("-")]
            is_tree = any(os.path.islink(path) or not os.path.isfile(path) for path in sources)
            self.copied_trees += (Path(os.path.normpath(path)) for path in made if is_tree)
        self.has_changes |= not is_read_only

    def add_path(self, access: PathUse, path: Path, program: str = "") -> None:
        self._check_copies(path)
        self.paths.append(Use(access, path, program))
        self.has_changes |= access == "write"

    def _check_copies(self, path: Path) -> None:
        """A tree that the line has just copied or moved may hold secrets, or links to anywhere."""
        for tree in self.copied_trees:
            self.incomplete |= path.is_relative_to(tree) or tree in resolve(path).parents

    def input_files(self) -> list[Path]:
        """Return the existing files that the line names, other than to remove them."""
        used = (use for use in self.paths if use.access in ("read", "touch"))
        files = (
            use.path for use in used if use.program not in _REMOVE and os.path.isfile(use.path)
        )
        return list(dict.fromkeys(resolve(file.parent) / file.name for file in files))

    def _spellings(self, argv: list[str], folder: Path) -> list[list[str]]:
        """Return a command, and the plainer ones that run the same program."""
        spellings = []
        for layer in layers(argv):
            spellings.append(layer)
            if ASSIGNMENT.fullmatch(layer[0]) and not keeps_program(layer[0], folder, self.project):
                return spellings
        while plainer := plainer_spelling(spellings[-1], folder, self.project):
            spellings.append(plainer)
        return spellings

    def _is_set_up(self, argv: Sequence[str], folder: Path) -> bool:
        if argv[0] == "export":
            words = argv[1:]
            is_valid = all(map(ASSIGNMENT.fullmatch, words))
            return is_valid and all(keeps_program(word, folder, self.project) for word in words)
        is_sourced = argv[0] in ("source", ".") and len(argv) == 2
        is_activation = is_sourced and argv[1].endswith("/activate")
        return is_activation and is_project_program(argv[1], folder, self.project)

    def _add_paths(self, argv: list[str], exposure: Exposure | None, folder: Path) -> None:
        program = os.path.basename(argv[0])
        if self.copied_trees and exposure is not Exposure.NAMES:
            for word in argv[1:]:
                self._check_copies(folder / word)
            self.incomplete |= exposure in (Exposure.TREE, Exposure.UNIGNORED_TREE)
        for access, path in path_uses(argv, exposure, folder):
            self.add_path(access, path, program)
            if (
                argv[1] if program == "git" else program
            ) in _TAKE_FOLDERS_WHOLE and access != "create":
                self.whole_folders.append(path)
        if exposure is Exposure.GIT_CONTENT:
            shown = files_shown_by_git(argv, folder, self.sandbox)
            self.incomplete |= shown is None
            self.shown += shown or ()
        elif exposure in (Exposure.TREE, Exposure.UNIGNORED_TREE):
            files = files_searched(argv, folder, ignoring=exposure is Exposure.UNIGNORED_TREE)
            self.shown += itertools.islice(files, _MAX_TREE_FILES)
            self.incomplete |= next(files, None) is not None
