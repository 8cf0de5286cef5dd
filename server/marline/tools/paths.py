"""The base of the tools that work on the workspace."""

import contextlib
import os
from collections.abc import AsyncIterator, Callable
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from marline.config.settings import Limits
from marline.domain.messages import Headline
from marline.domain.secrets import Secrets
from marline.domain.text import one_line
from marline.domain.tools import Invocation
from marline.permissions.policy import Policy
from marline.workspace.files import Files
from marline.workspace.roots import resolve
from marline.workspace.seen import Seen
from marline.workspace.tracking import Tracker

from .built_in import A, BuiltIn


@lru_cache(maxsize=64)  # a call's headline is made again as its arguments grow
def _normal(path: str) -> Path:
    return Path(os.path.normpath(path))


class Reach(NamedTuple):
    """One agent's hold on the workspace."""

    files: Files
    seen: Seen
    tracker: Tracker
    policy: Callable[..., Policy]
    limits: Limits
    secrets: Secrets

    @contextlib.asynccontextmanager
    async def running(self, invocation: Invocation, only_reads: bool) -> AsyncIterator[list[Path]]:
        """Around a program that works on the disk. It gives the files that could not be saved."""
        unsaved = await self.files.save_edits()
        async with (Tracker() if only_reads else self.tracker).running(invocation) as changed:
            yield unsaved
        self.seen.explain(changed)
        await self.files.reload(changed)


class PathTool(BuiltIn[A]):
    def __init__(self, reach: Reach) -> None:
        self.files, self.seen, self.tracker, self.policy, self.limits, self.secrets = reach
        self.roots = reach.files.roots

    def may_show(self, path: Path) -> bool:
        return self.policy().may_show(path)

    def target(self, path: str) -> Path:
        return resolve(self.roots.absolute(path))

    def about(self, verb: str, kind: str, *paths: str, line: object = None) -> Headline:
        given = (os.path.join(self.roots.cwd, path) for path in paths if path and "\0" not in path)
        located = [_normal(path) for path in given]
        title = f"{verb} {' to '.join(map(self.roots.short, located))}"
        for_client = tuple(str(self.roots.for_client(path)) for path in located)
        number = line if type(line) is int and 0 < line < 2**31 else None
        return Headline(one_line(title, 200), kind, for_client, number)
