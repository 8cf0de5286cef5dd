"""Finding out what a command did to a folder, with a git directory of marline's own.

Git compares a large tree several times faster than Python can. Its index is all that is used: no
commit is made, and nothing of the user's repository or git settings is read but its ignore rules.
"""

import contextlib
import hashlib
import os
import shutil
import stat
import time
from collections.abc import AsyncIterator, Iterable
from dataclasses import dataclass, field
from pathlib import Path

import anyio
import anyio.to_thread

from marline.config import paths
from marline.config.settings import Limits
from marline.domain.errors import MarlineError
from marline.domain.text import one_line
from marline.store.checkpoints import FileState

from . import disk
from .origins import Origins
from .walk import is_ignored, repository_root, walk_files

_SECONDS = 120
_MAX_FILES = 200_000
_UNUSED_SECONDS = 14 * 86_400
_SKELETON = {
    "config": "[core]\ncompression = 1\nfsync = none\nprotectNTFS = false\n"
    "[index]\nversion = 4\nskipHash = true\n",
    "info/attributes": "* -text -eol -filter -ident -working-tree-encoding\n",  # the very bytes
    "HEAD": "ref: refs/heads/none\n",
}


class NoSnapshot(MarlineError):
    pass


@dataclass
class Effects:
    changes: list[tuple[Path, FileState | None, FileState | None]] = field(default_factory=list)
    uncovered: list[Path] = field(default_factory=list)


class Snapshot:
    """The folder at one moment. Each has its own index, so none waits for another."""

    def __init__(self, folder: Path, limits: Limits) -> None:
        self._folder = folder
        self._limits = limits
        self._home = (
            paths.data_folder() / "snapshots" / hashlib.sha256(os.fsencode(folder)).hexdigest()[:32]
        )
        self._index = self._home / f"index-{os.urandom(6).hex()}"
        self._repository = None if is_ignored(folder) else repository_root(folder)
        self._skipped: dict[str, object] = {}  # the stamps of the files that it does not hold
        self._taken_at = 0.0

    async def take(self) -> None:
        await anyio.to_thread.run_sync(self._prepare)
        changed, new = await self._differences()
        kept, size = await anyio.to_thread.run_sync(
            self._sort_out, [*changed, *new], abandon_on_cancel=True
        )
        if size > self._limits.snapshot_bytes or len(kept) > _MAX_FILES:
            raise NoSnapshot(f"it has {len(kept):,} files of {size:,} bytes that are not ignored")
        if gone := changed.keys() - set(kept):
            await self._git("update-index", "--force-remove", "-z", "--stdin", names=gone)
        if kept:
            with (self._home / "added").open("a") as added:
                added.write(f"{size}\n")
            await self._git(
                "update-index", "--add", "--remove", "--replace", "-z", "--stdin", names=kept
            )
        if gone or kept:  # the next one starts from here
            _link(self._index, shared := self._index.with_suffix(".shared"))
            shared.replace(self._home / "index")
        self._taken_at = time.time()

    async def effects(self) -> Effects:
        changed, new = await self._differences()
        if len(changed) + len(new) > _MAX_FILES:
            raise NoSnapshot(f"{len(changed) + len(new):,} files changed")
        asked = "".join(f"{blob}\n" for _, blob in changed.values()).encode()
        blobs = await self._git("cat-file", "--batch", given=asked) if asked else b""
        return await anyio.to_thread.run_sync(self._compare, changed, blobs, new)

    def discard(self) -> None:
        for leftover in (self._index, self._index.with_suffix(".lock")):
            leftover.unlink(missing_ok=True)

    def _prepare(self) -> None:
        added = self._home / "added"
        # Old versions pile up in it. It is only a cache, and starting anew is the simplest pruning.
        if (
            added.exists()
            and sum(map(int, added.read_text().split())) > 2 * self._limits.snapshot_bytes
        ):
            shutil.rmtree(self._home, ignore_errors=True)
        if not (self._home / "HEAD").exists():
            paths.create_private(self._home / "added")
            for name in ("objects", "refs", "info"):
                (self._home / name).mkdir(exist_ok=True)
            for name, text in _SKELETON.items():
                (self._home / name).write_text(text)
            for other in self._home.parent.iterdir():
                if other.stat().st_mtime < time.time() - _UNUSED_SECONDS:
                    shutil.rmtree(other, ignore_errors=True)
        with contextlib.suppress(FileNotFoundError):
            _link(self._home / "index", self._index)

    async def _differences(self) -> tuple[dict[str, tuple[int, str]], list[str]]:
        """The mode and blob of each file that may have changed, and the files that are new."""
        outputs: dict[str, list[str] | NoSnapshot] = {}

        async def run(command: str, *flags: str) -> None:
            try:
                outputs[command] = os.fsdecode(await self._git(command, "-z", *flags)).split("\0")[
                    :-1
                ]
            except NoSnapshot as error:
                outputs[command] = error

        async with anyio.create_task_group() as both:
            both.start_soon(run, "diff-files", "--raw", "--no-abbrev", "--no-renames", "--relative")
            both.start_soon(run, "ls-files", "--others", "--exclude-standard", *self._excludes())
        raw, others = outputs["diff-files"], outputs["ls-files"]
        if isinstance(raw, NoSnapshot):
            raise raw
        if isinstance(others, NoSnapshot):
            raise others
        rows = (row.split() for row in raw[::2])
        changed = {
            name: (int(row[0][1:], 8), row[2]) for row, name in zip(rows, raw[1::2], strict=True)
        }
        new = [name for name in others if not name.endswith("/")]
        for inner in (name for name in others if name.endswith("/")):  # a repository within
            found = await anyio.to_thread.run_sync(
                list, walk_files(self._folder / inner), abandon_on_cancel=True
            )
            new += (os.path.relpath(file, self._folder) for file in found)
        return changed, new

    def _excludes(self) -> list[str]:
        top = self._repository or self._folder
        own = (f for f in (paths.data_folder(), paths.cache_folder()) if f.is_relative_to(top))
        flags = [f"--exclude=/{folder.relative_to(top).as_posix()}/" for folder in own]
        if os.path.isfile(local := top / ".git/info/exclude"):
            flags.append(f"--exclude-from={local}")
        return [*flags, "--exclude=.marline-*.tmp"]

    def _sort_out(self, names: list[str]) -> tuple[list[str], int]:
        kept, total = [], 0
        for name in names:
            if (size := self._size(name)) is not None:
                kept.append(name)
                total += size
            elif stamp := disk.stamp(self._folder / name):
                self._skipped[name] = stamp
        # Git keeps no such modes, and a key must not come back readable by all.
        if private := [name for name in kept if not self._is_shared(name)]:
            with (self._home / "private").open("ab") as listed:
                listed.write(_listed(private))
        return kept, total

    def _is_shared(self, name: str) -> bool:
        with contextlib.suppress(OSError):
            return bool(os.lstat(os.path.join(self._folder, name)).st_mode & stat.S_IROTH)
        return True

    def _size(self, name: str) -> int | None:
        """None for what a snapshot cannot hold."""
        path = os.path.join(self._folder, name)
        with contextlib.suppress(OSError):
            status = os.lstat(path)
            is_file = stat.S_ISREG(status.st_mode) and os.access(path, os.R_OK)
            is_direct = os.path.realpath(parent := os.path.dirname(path)) == parent
            if is_direct and (is_file or stat.S_ISLNK(status.st_mode)):
                return (
                    status.st_size if status.st_size <= self._limits.snapshot_file_bytes else None
                )
        return None

    def _compare(
        self, changed: dict[str, tuple[int, str]], blobs: bytes, new: list[str]
    ) -> Effects:
        effects, room = Effects(), self._limits.checkpoint_bytes // 2
        effects.uncovered += (
            self._folder / n
            for n, was in self._skipped.items()
            if disk.stamp(self._folder / n) != was
        )
        listed = self._home / "private"
        private = set(os.fsdecode(listed.read_bytes()).split("\0") if listed.exists() else ())
        olds = {
            name: None
            if data is None
            else FileState(data, mode & ~0o077 if name in private else mode)
            for (name, (mode, _)), data in zip(changed.items(), _contents(blobs), strict=True)
        }
        origins = Origins(self._folder, olds, self._taken_at)
        for name in (name for name in (*changed, *new) if name not in self._skipped):
            path, before = self._folder / name, olds.get(name)
            after = (
                disk.read_state(path, self._limits.file_bytes)
                if self._size(name) is not None
                else None
            )
            is_lost = before is None if name in changed else after and origins.existed(name, after)
            is_there = (
                after is None and os.path.isfile(path) and path.parent.resolve() == path.parent
            )
            if not (is_lost or is_there) and disk.is_same(before, after):
                continue
            room -= sum(len(state.data) for state in (before, after) if state)
            if is_lost or is_there or room < 0:
                effects.uncovered.append(path)
            else:
                effects.changes.append((path, before, after))
        # Taken back in reverse, a new file makes way before an old one returns.
        effects.changes.sort(key=lambda change: change[2] is not None)
        return effects

    async def _git(self, *arguments: str, names: Iterable[str] = (), given: bytes = b"") -> bytes:
        env = {name: os.environ[name] for name in ("PATH", "SYSTEMROOT") if name in os.environ} | {
            "GIT_DIR": str(self._home),
            "GIT_WORK_TREE": str(self._repository or self._folder),
            "GIT_INDEX_FILE": str(self._index),
            "GIT_CONFIG_NOSYSTEM": "1",
        }
        given = given or _listed(names)
        if not (git := shutil.which("git")):
            raise NoSnapshot("git is not installed")
        with anyio.move_on_after(_SECONDS):
            done = await anyio.run_process(
                [git, *arguments], input=given or None, cwd=self._folder, env=env, check=False
            )
            if done.returncode:
                if (
                    arguments[0] == "diff-files"
                ):  # its index is damaged, and the next can do without
                    (self._home / "index").unlink(missing_ok=True)
                raise NoSnapshot(one_line(done.stderr.decode(errors="replace"), 200))
            return done.stdout
        raise NoSnapshot(f"git took over {_SECONDS} s")


def _listed(names: Iterable[str]) -> bytes:
    return b"".join(os.fsencode(name) + b"\0" for name in names)


def _contents(batch: bytes) -> Iterable[bytes | None]:
    start = 0
    while start < len(batch):
        end = batch.index(b"\n", start)
        size = batch[start:end].split()[-1]
        start = end + 1 + (int(size) + 1 if size.isdigit() else 0)
        yield batch[end + 1 : start - 1] if size.isdigit() else None


def _link(source: Path, target: Path) -> None:
    """Git never changes an index in place, and goes by its time, which a link keeps."""
    try:
        os.link(source, target)
    except FileNotFoundError:
        raise
    except OSError:
        shutil.copy2(source, target)


@contextlib.asynccontextmanager
async def snapshot_of(folder: Path, limits: Limits) -> AsyncIterator[Snapshot]:
    """Raises NoSnapshot or OSError."""
    snapshot = Snapshot(folder, limits)
    try:
        await snapshot.take()
        yield snapshot
    finally:
        snapshot.discard()
