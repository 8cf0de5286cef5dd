"""`read_file`."""

import itertools
from functools import partial
from typing import Annotated, Any

import anyio.to_thread
from msgspec import Meta

from marline.context.history import History
from marline.domain.errors import ToolError
from marline.domain.hooks import Hook
from marline.domain.messages import Headline, Reply
from marline.domain.permissions import Need, Read
from marline.domain.tools import Invocation, Output, given_text
from marline.workspace.lines import line_window
from marline.workspace.seen import Seen

from .built_in import Arguments
from .paths import PathTool

_LINES = 2000
_QUICK_CHARS = 2**18
_LINE_CHARS = 2000


class ReadArguments(Arguments):
    path: str
    offset: Annotated[int, Meta(ge=0, description="First line, from 1")] = 1
    limit: Annotated[int, Meta(ge=1, description="Number of lines")] = _LINES


class ReadFile(PathTool[ReadArguments]):
    name = "read_file"
    description = (
        "Read a text file, unsaved editor changes included. Each line comes after its number and "
        "a tab, which are not part of the file."
    )
    brief = "Read a file."
    arguments = ReadArguments
    lane = "read"

    def headline(self, given: dict[str, Any]) -> Headline:
        return self.about("Read", "read", given_text(given, "path"), line=given.get("offset"))

    def needs(self, arguments: ReadArguments) -> list[Need]:
        return [Read(self.roots.absolute(arguments.path))]

    async def run(self, arguments: ReadArguments, invocation: Invocation) -> Output:
        path = self.target(arguments.path)
        document = await self.files.read(path)
        first = max(arguments.offset, 1)
        cut = partial(self._window, document.text, first - 1, arguments.limit)
        is_short = len(document.text) < _QUICK_CHARS
        wanted, total = cut() if is_short else await anyio.to_thread.run_sync(cut)
        if first > max(total, 1):
            raise ToolError(f"The file has only {total} lines.")
        # A line that is asked for alone may take all the room.
        width = invocation.room_for(wanted[0]) if len(wanted) == 1 else _LINE_CHARS
        row = partial(_row, is_numbered=not invocation.profile.is_short)
        rows = [row(number, line, width) for number, line in enumerate(wanted, first)]
        whole = "\n".join(rows)
        shown = rows[: (whole + "\n").count("\n", 0, invocation.room_for(whole) + 1)]
        if wanted and not shown:
            width = min(width, invocation.room_for(wanted[0]))
            shown = [row(first, wanted[0], width)]
        last = first + len(shown) - 1
        uncut = len(
            list(itertools.takewhile(lambda line: len(line) <= width, wanted[: len(shown)]))
        )
        self.seen.add_lines(invocation.call_id, path, document, first, first + uncut - 1, total)
        if last < total:
            shown.append(f"[Lines {first}-{last} of {total}. Go on with offset={last + 1}.]")
        return Output("\n".join(shown) or "(empty file)")

    def _window(self, text: str, skipped: int, count: int) -> tuple[list[str], int]:
        # A part of a private key cannot be told by its look, so the whole is masked first.
        return line_window(
            self.secrets.mask(text) if "PRIVATE KEY" in text else text, skipped, count
        )


class ConfirmReads(Hook):
    """A read counts as seen once the model has replied to it."""

    def __init__(self, seen: Seen, history: History) -> None:
        self._seen = seen
        self._history = history

    async def on_completion_response(self, reply: Reply) -> None:
        self._seen.mark_sent(self._history.shows_whole)


def _row(number: int, line: str, width: int, is_numbered: bool) -> str:
    """A small model would copy the number into its edit."""
    cut = f"… [cut; grep shows any part of its {len(line):,} characters]" * (len(line) > width)
    return f"{number}\t" * is_numbered + line[:width] + cut
