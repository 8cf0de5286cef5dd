"""The base of the tools that take a path."""

import os
from pathlib import Path

from marline.domain.messages import Headline
from marline.domain.text import one_line
from marline.workspace.files import Files
from marline.workspace.roots import resolve
from marline.workspace.seen import Seen

from .built_in import A, BuiltIn


class PathTool(BuiltIn[A]):
    def __init__(self, files: Files, seen: Seen) -> None:
        self.files = files
        self.roots = files.roots
        self.seen = seen

    def target(self, path: str) -> Path:
        return resolve(self.roots.absolute(path))

    def about(self, verb: str, kind: str, *paths: str, line: object = None) -> Headline:
        given = [self.roots.cwd / path for path in paths if path and "\0" not in path]
        located = [Path(os.path.normpath(path)) for path in given]
        title = f"{verb} {' to '.join(map(self.roots.short, located))}"
        for_client = tuple(str(self.roots.for_client(path)) for path in located)
        number = line if type(line) is int and 0 < line < 2**31 else None
        return Headline(one_line(title, 200), kind, for_client, number)
