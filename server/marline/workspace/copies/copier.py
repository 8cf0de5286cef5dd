"""Writing files into a copy, and onto the end of its bases. These calls block."""

import errno
import os
import stat
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import chain
from pathlib import Path
from typing import TypeVar

from marline.domain.errors import ToolError
from marline.store.checkpoints import FileState
from marline.store.pruning import remove
from marline.workspace.disk import stamp_of

from .layout import CopiedFile, Layout, Stamp

T = TypeVar("T")
R = TypeVar("R")

_RECENT_NS = 2 * 10**9  # A file that is this new could change again and keep its stamp.
_BATCH_FILES = 250
_BATCH_BYTES = 2**23
_FILES_PER_PROCESS = 2000  # For fewer, starting another process does not pay.
_MAX_PROCESSES = 4
_CHECK_SECONDS = 0.2
_BINARY = getattr(os, "O_BINARY", 0)
_CREATE = os.O_WRONLY | os.O_CREAT | os.O_EXCL | _BINARY

# A file's name, its mode, its stamp in the project, and whether it is ignored. It is a plain tuple,
# since that is quick to send to another process.
Wanted = tuple[str, int, tuple[int, ...], bool]


def copy_files(project: Path, layout: Layout, files: Sequence[Wanted]) -> dict[str, CopiedFile]:
    """Copy those that can be read. Processes share the work, since threads gain nothing here."""
    copy = partial(_copy_batch, project, layout)
    processes = min(len(files) // _FILES_PER_PROCESS, os.cpu_count() or 1, _MAX_PROCESSES)
    if processes < 2 or sys.platform == "win32":  # Windows does not append atomically.
        return dict(chain.from_iterable(map(copy, _batches(files))))
    return dict(chain.from_iterable(_in_processes(processes, copy, list(_batches(files)))))


def write_unsaved(layout: Layout, name: str, data: bytes, saved: CopiedFile | None) -> CopiedFile:
    """Put a buffer's text in the place of its `saved` file."""
    remove(layout.tree / name)
    mode = saved.mode if saved and stat.S_ISREG(saved.mode) else stat.S_IFREG | 0o644
    _write(str(layout.tree / name), data, mode, time.time_ns())
    return append_base(layout, FileState(data, mode), bool(saved and saved.is_ignored))


def append_base(layout: Layout, state: FileState, is_ignored: bool) -> CopiedFile:
    """Store a base that is not the project's file, and return its entry for the manifest."""
    offset = _append(layout, state.data)
    return CopiedFile(None, None, state.mode, offset, len(state.data), is_ignored)


def _in_processes(count: int, work: Callable[[T], R], jobs: list[T]) -> list[R]:
    """If this process is killed, each of the others ends after its job."""
    import multiprocessing

    with multiprocessing.get_context("fork").Pool(count) as pool:
        workers, results = multiprocessing.active_children(), list[R]()
        coming = pool.imap(work, jobs)
        while len(results) < len(jobs):
            try:
                results.append(coming.next(_CHECK_SECONDS))
            except multiprocessing.TimeoutError:  # The pool would wait for a lost job for ever.
                if not all(worker.is_alive() for worker in workers):
                    raise ToolError("a process that copied its files was killed") from None
    return results


def _batches(files: Sequence[Wanted]) -> Iterator[Sequence[Wanted]]:
    start = total = 0
    for end, (_, _, (_, size, _, _), _) in enumerate(files, 1):
        total += size
        if end - start == _BATCH_FILES or total > _BATCH_BYTES or end == len(files):
            yield files[start:end]
            start, total = end, 0


def _copy_batch(
    project: Path, layout: Layout, files: Sequence[Wanted]
) -> list[tuple[str, CopiedFile]]:
    source, target = os.path.join(project, ""), os.path.join(layout.tree, "")
    settled_ns, copied, bases = time.time_ns() - _RECENT_NS, [], bytearray()
    for name, mode, stamp, is_ignored in files:
        _, size, modified_ns, changed_ns = stamp
        try:
            data = _read(source + name, mode, size)
        except (FileNotFoundError, PermissionError):
            continue
        # The file keeps its time, so that git's index and build tools take it for unchanged.
        in_copy = _write(target + name, data, mode, modified_ns)
        in_project = stamp if changed_ns < settled_ns else None
        copied.append((name, in_project, in_copy, mode, len(bases), len(data), is_ignored))
        bases += data
    start = _append(layout, bases)
    return [
        (name, CopiedFile(in_project, in_copy, mode, start + offset, size, is_ignored))
        for name, in_project, in_copy, mode, offset, size, is_ignored in copied
    ]


def _read(path: str, mode: int, size: int) -> bytes:
    """Read a file with three system calls if it still has this size, where `open` takes seven."""
    if stat.S_ISLNK(mode):
        return os.fsencode(os.readlink(path))
    descriptor = os.open(path, os.O_RDONLY | _BINARY)
    try:
        data = os.read(descriptor, size + 1)
    finally:
        os.close(descriptor)
    return data if len(data) == size else Path(path).read_bytes()


def _write(path: str, data: bytes, mode: int, modified_ns: int) -> Stamp:
    if stat.S_ISLNK(mode):
        os.symlink(os.fsdecode(data), path)
        return stamp_of(os.lstat(path))
    descriptor = os.open(path, _CREATE, mode & 0o777)
    try:
        written = os.write(descriptor, data)
        while written < len(data):
            written += os.write(descriptor, memoryview(data)[written:])
        os.utime(descriptor if os.utime in os.supports_fd else path, ns=(modified_ns, modified_ns))
        return stamp_of(os.fstat(descriptor))
    finally:
        os.close(descriptor)


def _append(layout: Layout, data: bytes | bytearray) -> int:
    """Add to the bases in one write, which no other process can split. Return the offset."""
    with layout.bases.open("ab", buffering=0) as bases:
        if bases.write(data) != len(data):
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        return bases.tell() - len(data)
