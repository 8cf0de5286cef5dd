"""A copy's own git repository, so that nothing done there moves the user's branch or index."""

import contextlib
import os
import re
import shutil
from collections.abc import Sequence
from pathlib import Path

from marline.workspace.git.environment import git_folder_of, pointed_to

from .layout import Layout

STASH_LOG = ".git/logs/refs/stash"

_REFLOG_BYTES = 100_000
_OF_THE_CHECKOUT = ("HEAD", "index", "sharedindex.*", "info/sparse-checkout")
_OF_THE_REPOSITORY = ("config", "packed-refs", "shallow", "refs", "reftable", "info/*")
# The files have new inodes, and the tree is seen under two paths. Preloading the index would take
# up to 20 threads, which stall the streams on a machine with few cores.
_SETTINGS = """
[core]
bare = false
worktree = ..
checkStat = minimal
fsmonitor = false
preloadIndex = false
"""


def has_stash(layout: Layout) -> bool:
    """Return whether something was stashed in the copy, and not taken out again."""
    return (layout.tree / STASH_LOG).exists()


def has_commits(layout: Layout) -> bool:
    """Return whether a commit was made in the copy, whose reflog starts empty."""
    log = layout.tree / ".git/logs/HEAD"
    with contextlib.suppress(OSError):
        if log.is_file():
            with log.open("rb") as file:
                return b"\tcommit" in file.read(_REFLOG_BYTES)
    return False


def make_repository(layout: Layout, project: Path, shared_folders: Sequence[str]) -> None:
    """Give the copy the project's branches and index. The objects are borrowed. This blocks."""
    checkout, own = git_folder_of(project), layout.tree / ".git"
    if not (checkout / "HEAD").is_file():
        return
    common = pointed_to(checkout / "commondir") or checkout
    for folder in ("objects/info", "info", "hooks"):
        (own / folder).mkdir(parents=True)
    for top, patterns in ((common, _OF_THE_REPOSITORY), (checkout, _OF_THE_CHECKOUT)):
        for path in (path for pattern in patterns for path in top.glob(pattern)):
            if path.is_dir():
                locks = shutil.ignore_patterns("*.lock")
                shutil.copytree(path, own / path.relative_to(top), ignore=locks)
            else:
                shutil.copy2(path, own / path.relative_to(top))
    layout.objects.unlink(missing_ok=True)
    layout.objects.symlink_to(os.path.realpath(common / "objects"))
    (own / "objects/info/alternates").write_bytes(os.fsencode(layout.objects) + b"\n")
    with (own / "config").open("a") as config:
        config.write(_SETTINGS)
    # A shared folder may be a link in the copy, which a pattern such as `build/` does not match.
    names = (re.sub(r"[^\w/.-]", r"\\\g<0>", name) for name in shared_folders)
    with (own / "info/exclude").open("ab") as exclude:
        exclude.write(os.fsencode("".join(f"\n/{name}" for name in names)))
