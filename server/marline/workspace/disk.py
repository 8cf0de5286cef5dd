"""Reading and writing files so that no failure leaves one half written. These calls block."""

import contextlib
import errno
import os
import shutil
import stat
import sys
import zlib
from collections.abc import Iterator, Sequence
from itertools import islice, takewhile
from pathlib import Path

from marline.config import paths
from marline.domain.errors import ToolError
from marline.store.checkpoints import FileState

_NEW = ".marline-new"  # This suffix marks the new content, next to a safety copy of the old.


class Outdated(ToolError):
    """The file has changed since the draft of a change was made."""

    def __init__(self) -> None:
        super().__init__("The file changed just now, so nothing was written.")


def stamp(path: Path) -> object:
    """Return a token that changes whenever the file does, or None if there is no such file.

    The token is only as precise as the disk's clock.
    """
    try:
        return stamp_of(os.stat(path))
    except (OSError, ValueError):
        return None


def stamp_of(status: os.stat_result) -> tuple[int, ...]:
    return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns


def size(path: Path | str, follow_links: bool = True) -> int:
    """Return a file's size in bytes, or 0 if it cannot be found."""
    try:
        return os.stat(path, follow_symlinks=follow_links).st_size
    except (OSError, ValueError):
        return 0


def read_bytes(path: Path, max_bytes: int) -> bytes | None:
    """Return a regular file's content, or None if it is missing. Raises ToolError if too large."""
    try:
        status = path.stat()
    except FileNotFoundError:
        return None
    _require_regular(path, status)
    if status.st_size > max_bytes:
        raise ToolError(
            f"{path} has {status.st_size:,} bytes, over the limit of {max_bytes:,}. "
            "Use a shell command such as head, tail or grep."
        )
    step = max(status.st_size, 2**16)  # A read allocates all the room that it is asked for.
    with path.open("rb") as file:
        return b"".join(islice(iter(lambda: file.read(step), b""), max_bytes // step + 1))


def read_head(path: Path, count: int) -> bytes | None:
    """Return the first bytes of a file of any size, or None if there is no such file."""
    try:
        _require_regular(path, path.stat())
    except FileNotFoundError:
        return None
    with path.open("rb") as file:
        return file.read(count)


def write_bytes(
    path: Path, data: bytes, expected: bytes | None, new_mode: int = 0o666, flush: bool = True
) -> None:
    """Write `data`, or raise Outdated if the file no longer holds `expected`.

    An `expected` of None means that the file must not exist. Where possible, a temporary file
    replaces the old one in one step. With `flush`, the data is on the disk before it does.
    """
    if expected is not None:
        _require_unchanged(path, expected)
        status = path.stat()
        if not status.st_mode & 0o222 or not os.access(path, os.W_OK):
            raise PermissionError(errno.EACCES, "The file is read-only", str(path))
        if status.st_nlink > 1 or not os.access(path.parent, os.W_OK):
            _write_in_place(path, data, expected)
            return
    temporary = path.with_name(f".marline-{_tag(path)}{os.urandom(4).hex()}.tmp")
    with _folders_for(path):
        try:
            _write_new(temporary, data, new_mode if expected is None else 0o600, flush)
            if expected is not None:
                _copy_attributes(path, temporary)
            _require_unchanged(path, expected)
            temporary.replace(path)
        finally:
            temporary.unlink(missing_ok=True)


def recover_writes(files: Sequence[Path]) -> None:
    """Clean up after a process that was killed while it wrote one of these files."""
    tagged = {_tag(path): path for path in files}
    for folder in {path.parent for path in files}:
        with contextlib.suppress(OSError):
            for temporary in folder.glob(".marline-*.tmp"):
                if temporary.name.removeprefix(".marline-")[:8] in tagged:
                    temporary.unlink()
    for new in _safety_copies().glob(f"*{_NEW}"):
        with contextlib.suppress(OSError):
            if path := tagged.get(new.name[:8]):
                _recover_in_place(path, new)


def read_state(path: Path, max_bytes: int) -> FileState | None:
    """Return the state of a file, a link or a folder, or None if the path does not exist."""
    try:
        mode = path.lstat().st_mode
    except (FileNotFoundError, NotADirectoryError):
        return None
    if stat.S_ISLNK(mode):
        return FileState(os.fsencode(os.readlink(path)), mode)
    data = b"" if stat.S_ISDIR(mode) else read_bytes(path, max_bytes)
    return None if data is None else FileState(data, mode)


def is_same(one: FileState | None, other: FileState | None) -> bool:
    """Return whether two states have the same content, type and executable bit.

    The other bits of the mode are ignored, because they are not known of an unsaved file.
    """

    def compared(state: FileState) -> object:
        return state.data, stat.S_IFMT(state.mode), stat.S_ISREG(state.mode) and state.mode & 0o100

    return (one and compared(one)) == (other and compared(other))


def write_state(
    path: Path, state: FileState | None, now: FileState | None, flush: bool = True
) -> None:
    """Replace the state `now` with `state`. A folder is replaced only if it is empty."""
    if state and now and stat.S_ISREG(state.mode) and stat.S_ISREG(now.mode):
        if state.mode & ~now.mode & stat.S_IWUSR:
            path.chmod(stat.S_IMODE(now.mode) | stat.S_IWUSR)
        if state.data != now.data:
            write_bytes(path, state.data, now.data, flush=flush)
        if state.mode != now.mode:
            path.chmod(stat.S_IMODE(state.mode))
        return
    if now:
        if stat.S_ISREG(now.mode):
            _require_unchanged(path, now.data)
        path.rmdir() if stat.S_ISDIR(now.mode) else path.unlink()
    if state:
        if stat.S_ISLNK(state.mode):
            with _folders_for(path):
                path.symlink_to(os.fsdecode(state.data))
        elif stat.S_ISDIR(state.mode):
            path.mkdir(parents=True)
        else:
            write_bytes(path, state.data, None, stat.S_IMODE(state.mode), flush)
            with contextlib.suppress(PermissionError):  # Some disks have no modes.
                path.chmod(stat.S_IMODE(state.mode))  # The umask has taken bits away.


@contextlib.contextmanager
def _folders_for(path: Path) -> Iterator[None]:
    """Make the missing folders above a path, and remove them again if the block fails."""
    missing = list(takewhile(lambda folder: not os.path.lexists(folder), path.parents))
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        yield
    except OSError:
        for folder in missing:
            with contextlib.suppress(OSError):
                folder.rmdir()
        raise


def _require_regular(path: Path, status: os.stat_result) -> None:
    if stat.S_ISDIR(status.st_mode):
        raise ToolError(f"{path} is a folder. Use glob or ls to see what it holds.")
    if not stat.S_ISREG(status.st_mode):
        raise ToolError(f"{path} is a pipe, socket or device, not a regular file.")


def _write_in_place(path: Path, data: bytes, expected: bytes) -> None:
    """Overwrite a file that cannot be replaced, such as one that has other hard links.

    Safety copies of the old and the new content exist for as long as the write lasts.
    """
    copy = _safety_copies() / f"{_tag(path)}{os.urandom(4).hex()}-{path.name[-50:]}"
    copy.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with contextlib.ExitStack() as kept:
        for file, held in ((copy, expected), (Path(f"{copy}{_NEW}"), data)):
            kept.callback(file.unlink, missing_ok=True)
            _write_new(file, held, 0o600)
        try:
            _overwrite(path, data)
        except OSError as error:
            with contextlib.suppress(OSError):
                _overwrite(path, expected)
            kept.pop_all()
            raise ToolError(
                f"Cannot write {path}: {error.strerror}. Its old text is in {copy}."
            ) from None


def _recover_in_place(path: Path, new: Path) -> None:
    """Restore the old content if an interrupted write left a mix of the old and the new."""
    copy = new.with_suffix("")
    now, old, wanted = path.read_bytes(), copy.read_bytes(), new.read_bytes()
    cut = len(os.path.commonprefix([now, wanted]))  # noqa: RUF071
    if now not in (old, wanted):
        if now[cut:] != old[cut:]:
            return  # Someone has changed the file since, so the copies stay.
        _overwrite(path, old)
    new.unlink()
    copy.unlink()


def _safety_copies() -> Path:
    return paths.data_folder() / "safety-copies"


def _tag(path: Path) -> str:
    return f"{zlib.crc32(os.fsencode(path)):08x}"


def _overwrite(path: Path, data: bytes) -> None:
    with path.open("r+b") as file:
        file.write(data)
        file.truncate()
        file.flush()
        os.fsync(file.fileno())


def _write_new(path: Path, data: bytes, mode: int, flush: bool = True) -> None:
    with open(path, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
        file.write(data)
        if flush:
            file.flush()
            os.fsync(file.fileno())


def _copy_attributes(source: Path, target: Path) -> None:
    status = source.stat()
    if sys.platform != "win32":
        with contextlib.suppress(PermissionError):
            os.chown(target, status.st_uid, status.st_gid)
    shutil.copystat(source, target)
    os.utime(target)


def _require_unchanged(path: Path, expected: bytes | None) -> None:
    try:
        current = path.read_bytes()
    except FileNotFoundError:
        current = None
    if current != expected:
        raise Outdated
