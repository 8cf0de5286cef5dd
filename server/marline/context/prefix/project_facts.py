"""Describing a project in a few lines: its git state, top level and tools. These calls block."""

import itertools
import os
import re
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from marline.domain.permissions import MayShow
from marline.formats.text import quoted
from marline.workspace.git.repository import GitStatus, Repository
from marline.workspace.roots import Origin

_DIRTY_BYTES = 400
_LISTING_BYTES = 500
_SCANNED_ENTRIES = 2000
_MANIFEST_BYTES = 100_000
# Each row is one language. Its first file that exists names the package manager.
_MANAGERS = (
    {
        "uv.lock": "uv",
        "poetry.lock": "poetry",
        "pdm.lock": "pdm",
        "Pipfile": "pipenv",
        "pixi.toml": "pixi",
        "environment.yml": "conda",
        "requirements.txt": "pip",
    },
    {
        "pnpm-lock.yaml": "pnpm",
        "yarn.lock": "yarn",
        "bun.lock": "bun",
        "bun.lockb": "bun",
        "deno.lock": "deno",
        "package-lock.json": "npm",
        "package.json": "npm",
    },
    {"Cargo.toml": "cargo"},
    {"go.mod": "go modules"},
    {"Gemfile": "bundler"},
    {"composer.json": "composer"},
    {"pom.xml": "maven", "build.gradle": "gradle", "build.gradle.kts": "gradle"},
    {"mix.exs": "mix"},
)


def git_facts(repository: Repository | None, status: GitStatus | None, may_show: MayShow) -> str:
    """Describe the repository. Without a `status`, as when git is slow, no files are listed."""
    if repository is None:
        return "Git: this is not a repository"
    root, folder, head = repository.root, repository.folder, repository.head()
    if status and any(folder.is_relative_to(root / path) for path in status.ignored):
        return "Git: the repository around this folder ignores it"
    facts = []
    if branch := status.branch if status else head.branch:
        facts.append(f"on branch {quoted(branch)}")
    elif status or head.commit:
        facts.append(f"detached at {head.commit}" if head.commit else "detached")
    if status and not status.has_commits:
        facts.append("no commits yet")
    if head.is_linked_worktree:
        facts.append("a linked worktree")
    if root != folder:
        facts.append(f"the repository's root is {os.path.relpath(root, folder)}")
    line = f"Git: {', '.join(facts) or 'a repository'}"
    if status is None:
        return line
    dirty = (
        f"{letters} {quoted(_relative(root / path, folder, path.endswith('/')))}"
        for path, letters in status.dirty
        if _is_shown(root / path, path.endswith("/"), may_show)
    )
    listed = _listed(dirty, len(status.dirty), _DIRTY_BYTES)
    return f"{line}\nUncommitted: {listed or 'nothing'}"


def folder_facts(
    folder: Path, project: Path, ignored: set[Path], may_show: MayShow, origin: Origin | None = None
) -> str:
    entries = [entry for entry in _entries(folder) if folder / entry.name not in ignored]
    names = (
        quoted(_relative(Path(entry), folder, os.path.isdir(entry)))
        for entry in entries
        if _is_shown(Path(entry), os.path.isdir(entry), may_show)
    )
    lines = [f"Top level: {_listed(names, len(entries), _LISTING_BYTES) or 'empty'}"]
    upwards = [f for f in (folder, *folder.parents) if f == folder or f.is_relative_to(project)]
    if python := _virtual_python(upwards, may_show, origin):
        lines.append(f"Virtual environment: use {quoted(_relative(python, folder, False))}")
    if managers := _package_managers(upwards):
        lines.append(f"Package manager: {', '.join(managers)}")
    return "\n".join(lines)


def _listed(names: Iterable[str], total: int, room: int) -> str:
    """Join as many names as fit in `room` bytes, and say how many of `total` are left out."""
    shown: list[str] = []
    for name in names:
        room -= len(name.encode()) + 2
        if room < 0:
            break
        shown.append(name)
    if (rest := total - len(shown)) > 0:
        shown.append(f"{rest:,} not shown")
    return ", ".join(shown)


def _relative(path: Path, folder: Path, is_folder: bool) -> str:
    name = os.path.relpath(path, folder).replace(os.sep, "/")
    return f"{name}/" if is_folder else name


def _is_shown(path: Path, is_folder: bool, may_show: MayShow) -> bool:
    """Whether a path may be listed. A folder may not if a rule denies all that is in it."""
    return may_show(path) and (not is_folder or may_show(path / "*"))


def _entries(folder: Path) -> list[os.DirEntry[str]]:
    """List a folder with subfolders first and hidden names last, since a long list is cut."""
    try:
        with os.scandir(folder) as scan:
            found = [e for e in itertools.islice(scan, _SCANNED_ENTRIES) if e.name != ".git"]
        return sorted(
            found, key=lambda e: (e.name[0] == ".", not e.is_dir(follow_symlinks=False), e.name)
        )
    except OSError:
        return []


def _virtual_python(folders: list[Path], may_show: MayShow, origin: Origin | None) -> Path | None:
    for folder in folders:
        inner = (Path(entry) for entry in _entries(folder) if os.path.isdir(entry))
        for candidate in (folder / ".venv", *inner):
            marker = candidate / "pyvenv.cfg"
            if origin:  # A copy has only a mount point or a link for a shared folder.
                marker = origin.in_copy(marker)
            if os.path.isfile(marker) and may_show(marker):
                return candidate / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
    return None


def _package_managers(folders: list[Path]) -> list[str]:
    """Name the package managers. All folders count, as a monorepo's lock file is at its top."""
    found = []
    for markers in _MANAGERS:
        present = (name for name in markers if any(os.path.isfile(f / name) for f in folders))
        if manager := markers.get(next(present, "")):
            found.append(_declared_manager(folders) or manager if manager == "npm" else manager)
    return found


def _declared_manager(folders: list[Path]) -> str | None:
    for manifest in (folder / "package.json" for folder in folders):
        with suppress(OSError):
            if manifest.is_file() and manifest.stat().st_size < _MANIFEST_BYTES:
                field = rb'"packageManager"\s*:\s*"(npm|pnpm|yarn|bun)@'
                if declared := re.search(field, manifest.read_bytes()):
                    return declared[1].decode()
    return None
