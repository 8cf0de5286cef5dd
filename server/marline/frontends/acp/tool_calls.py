"""How tool calls look in ACP."""

from collections.abc import Awaitable, Callable
from typing import Any

from msgspec import Struct, field

from marline.domain import events
from marline.domain.messages import FileChange, Headline
from marline.formats.markdown import fenced
from marline_protocol.acp import content, updates
from marline_protocol.extension import KEY, ToolCallHint

SendUpdate = Callable[[updates.Update, str], Awaitable[None]]  # The string is a session id.

TAIL_CHARS = 8000  # Live output is cut to this, because each update repeats all of it.
_HINTS = {
    "write_file": ToolCallHint("content", "file"),
    "edit_file": ToolCallHint("new_text", "file"),
    "apply_patch": ToolCallHint("patch", "diff"),
    "shell": ToolCallHint("command", "sh"),
    "submit_plan": ToolCallHint("plan", "markdown"),
    "task": ToolCallHint("prompt", "markdown"),
}


class _OpenCall(Struct):
    session_id: str
    tail: str = ""
    shown: tuple[Headline, dict[str, Any]] | None = None
    pinned: list[content.ToolCallContent] = field(default_factory=list)


class ToolCalls:
    """Shows the open tool calls of one session. A call that has ended takes no more updates."""

    def __init__(self, send: SendUpdate, gives_hints: bool) -> None:
        self._hints = _HINTS if gives_hints else {}
        self._send = send
        self.open: dict[str, _OpenCall] = {}

    async def start(self, event: events.ToolCallStarted, session_id: str, label: str) -> None:
        self.open[event.call_id] = _OpenCall(session_id)
        shown = headline_fields(event.headline, label)
        start = updates.ToolCall(event.call_id, name=event.name, status="pending", **shown)
        if hint := self._hints.get(event.name):
            start.meta = {KEY: hint}
        await self._send(start, session_id)

    async def patch(self, call_id: str, **changes: Any) -> None:
        if call := self.open.get(call_id):
            await self._send(updates.ToolCallUpdate(call_id, **changes), call.session_id)

    async def show_input(self, event: events.ToolCallInput, label: str) -> None:
        """Show a call's arguments, unless their last snapshot already had them all."""
        call = self.open.get(event.call_id)
        if call and call.shown != (event.headline, event.input):
            call.shown = event.headline, event.input
            shown = headline_fields(event.headline, label)
            await self.patch(event.call_id, raw_input=event.input, **shown)

    async def pin(self, call_id: str, item: content.ToolCallContent) -> None:
        """Show a terminal or a child session in a call, and keep it there when the call ends."""
        if call := self.open.get(call_id):
            call.pinned.append(item)
            await self.patch(call_id, content=call.pinned)

    async def add_output(self, event: events.ToolCallOutput) -> None:
        if call := self.open.get(event.call_id):
            call.tail = (call.tail + event.text)[-TAIL_CHARS:]
            await self.patch(event.call_id, content=[code_content(call.tail)])

    async def finish(self, event: events.ToolCallFinished) -> None:
        if call := self.open.pop(event.call_id, None):
            shown = diffs(event.changes) or [*call.pinned, code_content(event.text)]
            for image in event.images:
                shown.append(content.Content(content.ImageBlock(image.data, image.media_type)))
            status = "failed" if event.is_error else "completed"
            end = updates.ToolCallUpdate(event.call_id, status=status, content=shown)
            await self._send(end, call.session_id)


def text_content(text: str) -> content.Content:
    return content.Content(content.TextBlock(text))


def code_content(text: str, language: str = "") -> content.Content:
    """Return text in a code fence, because clients render content as Markdown."""
    return text_content(fenced(text, language))


def diffs(changes: tuple[FileChange, ...]) -> list[content.ToolCallContent]:
    return [content.Diff(change.path, change.old_text, change.new_text) for change in changes]


def headline_fields(headline: Headline, label: str) -> dict[str, Any]:
    locations = [content.Location(path, headline.line) for path in headline.paths]
    return {"title": label + headline.title, "kind": headline.kind, "locations": locations or None}
