"""A model that puts its calls between tags may leave the tags out. The server then sees text."""

from collections.abc import Collection

from marline.domain.chat import Piece, Receive, TextPiece, ToolPiece, ToolStart
from marline.domain.text import from_json, to_json

_START = '{"name":'


class BareCall:
    """Holds back an answer for as long as it may be nothing but a call to one of these tools."""

    def __init__(self, tools: Collection[str], receive: Receive) -> None:
        self._tools = tools
        self._receive = receive
        self._held: str | None = ""  # None once it is no such call

    async def receive(self, piece: Piece) -> None:
        if self._held is not None and isinstance(piece, TextPiece):
            self._held += piece.text
            if not _START.startswith(self._held.lstrip()[: len(_START)]):
                await self._release()
            return
        if isinstance(piece, ToolStart):
            await self._release()
        await self._receive(piece)

    async def finish(self) -> None:
        try:
            said = from_json(self._held or "")
        except ValueError:
            said = None
        match said:
            case {"name": str(name), "arguments": dict(arguments)} if name in self._tools:
                await self._receive(ToolStart(name))
                await self._receive(ToolPiece(0, to_json(arguments).decode()))
            case _:
                await self._release()

    async def _release(self) -> None:
        text, self._held = self._held, None
        if text:
            await self._receive(TextPiece(text))
