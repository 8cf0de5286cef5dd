"""Turning a streamed answer into the streamed call that it stands for."""

import re

from marline.domain.chat import Piece, Receive, TextPiece, ToolPiece, ToolStart
from marline.domain.text import Json, to_json

_FENCE = re.compile(r"(`{3,})[\w+#.-]*\s*")


class CodeBlockCall:
    """A filter for a reply's pieces. An answer with no code block stays an answer."""

    def __init__(
        self, tool: str, given: Json, argument: str, ending: str, receive: Receive
    ) -> None:
        """The code becomes `argument`, beside those `given`. Its last line ends with `ending`."""
        self._tool = tool
        self._path = given["path"]
        self._opening = to_json(given | {argument: ""}).decode().removesuffix('"}')
        self._ending = ending
        self._receive = receive
        self._prose = ""
        self._line = ""
        self._fence = ""
        self._inner_blocks = 0  # A Markdown file may have code blocks of its own.
        self._separator = ""
        self._is_closed = False
        self._is_passing = False  # The model made a call of its own.

    async def receive(self, piece: Piece) -> None:
        self._is_passing |= isinstance(piece, ToolStart) and not self._fence
        if self._is_passing or not isinstance(piece, TextPiece):
            return await self._receive(piece)
        *lines, self._line = (self._line + piece.text).split("\n")
        for line in lines:
            await self._take(line.removesuffix("\r"))

    async def finish(self, is_cut_off: bool) -> None:
        if self._line:
            await self._take(self._line)
        if not self._fence and self._prose.strip():
            text = f"{self._path} was not changed. The model said:\n\n{self._prose.strip()}"
            await self._receive(TextPiece(text))
        elif self._fence and (self._is_closed or not is_cut_off):
            await self._receive(ToolPiece(0, _escaped(self._ending) + '"}'))

    async def _take(self, line: str) -> None:
        fence = _FENCE.fullmatch(line)
        if self._is_closed:
            return
        if not self._fence:
            self._prose += f"{line}\n"
            if fence:
                self._fence = fence[1]
                await self._receive(ToolStart(self._tool))
                await self._receive(ToolPiece(0, self._opening))
            return
        if fence and len(fence[1]) >= len(self._fence):
            self._inner_blocks += -1 if line.strip() == fence[1] else 1
            if self._inner_blocks < 0:
                self._is_closed = True
                return
        await self._receive(ToolPiece(0, _escaped(self._separator + line)))
        self._separator = "\n"


def _escaped(text: str) -> str:
    return to_json(text).decode()[1:-1]


class ArgumentsCall:
    """A filter for a reply whose whole text is the arguments of a call to this tool."""

    def __init__(self, tool: str, receive: Receive) -> None:
        self._tool = tool
        self._receive = receive
        self._has_started = False

    async def receive(self, piece: Piece) -> None:
        if not isinstance(piece, TextPiece):
            return await self._receive(piece)
        if not self._has_started:
            self._has_started = True
            await self._receive(ToolStart(self._tool))
        await self._receive(ToolPiece(0, piece.text))

    async def finish(self, is_cut_off: bool) -> None:
        pass
