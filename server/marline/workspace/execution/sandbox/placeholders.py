"""Folders that stand in for missing paths, so that bubblewrap can guard those."""

import contextlib
import os
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path

from marline.config.paths import MCP_FILE, PROJECT_FOLDER


@contextlib.contextmanager
def mount_point(path: Path) -> Iterator[None]:
    """Keep a placeholder folder at a missing path, since only what exists can be guarded.

    The last command that uses the placeholder removes it.
    """
    if sys.platform == "win32":
        raise OSError("bubblewrap is for Linux")
    import fcntl

    while True:
        with contextlib.suppress(FileExistsError):
            path.mkdir(mode=0o1700, parents=True)  # The sticky bit marks a placeholder.
        with contextlib.suppress(FileNotFoundError):
            descriptor = os.open(path, os.O_RDONLY | os.O_NONBLOCK)
            if not (is_ours := os.fstat(descriptor).st_mode & 0o7777 == 0o1700):
                break
            fcntl.flock(descriptor, fcntl.LOCK_SH)
            if os.fstat(descriptor).st_nlink:
                # Unless it is ignored, `git clean` and `git stash -u` fail on the placeholder.
                with contextlib.suppress(OSError), open(path / ".gitignore", "x") as file:
                    file.write("*\n")
                break
            os.close(descriptor)
        if os.path.islink(path):
            raise OSError(f"{path} is a link in a loop")
    try:
        yield
    finally:
        with contextlib.suppress(OSError):
            if is_ours:
                fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
                (path / ".gitignore").unlink()
                if os.listdir(path):  # The user has put something in it.
                    path.chmod(0o700)
                path.rmdir()
        os.close(descriptor)


def remove_abandoned(folders: Iterable[Path]) -> None:
    """Remove the placeholders that a kill has left in these folders. One in use stays."""
    for path in (folder / name for folder in folders for name in (PROJECT_FOLDER, MCP_FILE)):
        with contextlib.suppress(OSError):
            if path.lstat().st_mode & 0o7777 == 0o1700:
                with mount_point(path):  # Leaving the block removes an unused placeholder.
                    pass
