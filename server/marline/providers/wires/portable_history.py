"""A history as one model can take it, whichever models wrote it."""

import re
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache

from marline.domain.messages import (
    Image,
    Message,
    Note,
    Reasoning,
    Reply,
    ReplyPart,
    Text,
    ToolCall,
    ToolResult,
    UserMessage,
    UserPart,
)
from marline.formats.text import one_line

NO_REPLY = "(no reply)"  # Some wires take no empty message.

_LABEL_CHARS = 300
_NOT_IN_A_NAME = re.compile(r"[^A-Za-z0-9_-]")


def portable(
    messages: Sequence[Message],
    *,
    wire: str,
    is_own: Callable[[Reply], bool],
    keeps_call_ids: bool,
    why_unusable: Callable[[Image], str | None],
) -> list[Message]:
    """Return the history as one model can take it. The same history gives the same result.

    Only the model's own reasoning and signatures stay. A call and its result keep the provider's
    id, unless that is missing, reused or from another model. An unusable image becomes a note.
    """
    sent_as: dict[str, str] = {}
    used = {""}

    def part_for(part: ReplyPart, own: bool) -> ReplyPart:
        signed = part.signature
        signature = signed.get(wire) if own and isinstance(signed, dict) else None
        if not isinstance(part, ToolCall):
            return part if signed is None else type(part)(part.text, signature)
        theirs = part.wire_id if own and keeps_call_ids and part.wire_id not in used else ""
        used.add(sent_id := sent_as.setdefault(part.id, theirs or part.id))
        return ToolCall(
            sent_id, _valid_name(part.name), part.arguments, theirs, signature=signature
        )

    def message_for(message: Message) -> Message:
        if isinstance(message, ToolResult):
            return ToolResult(sent_as[message.id], message.text, message.is_error)
        if isinstance(message, UserMessage):
            return _without_images(message, why_unusable)
        own = is_own(message)
        parts = [part_for(p, own) for p in message.parts if own or not isinstance(p, Reasoning)]
        return Reply(tuple(parts), message.model, message.id)

    return [message_for(message) for message in _with_images_apart(messages)]


@lru_cache(maxsize=512)
def _valid_name(name: str) -> str:
    return _NOT_IN_A_NAME.sub("_", name[:64])  # A model may have called any name.


def strict_parts(reply: Reply) -> list[ReplyPart]:
    """Return the parts that strict wires take: no blank text, no unsigned or trailing reasoning."""
    parts = [part for part in reply.parts if not isinstance(part, Reasoning) or part.signature]
    parts = [part for part in parts if not isinstance(part, Text) or part.text.strip()]
    while parts and isinstance(parts[-1], Reasoning):
        parts.pop()
    return parts or [Text(NO_REPLY)]


def calls_by_id(messages: Sequence[Message]) -> dict[str, ToolCall]:
    return {call.id: call for m in messages if isinstance(m, Reply) for call in m.calls}


def data_url(image: Image) -> str:
    return f"data:{image.media_type};base64,{image.data}"


def _with_images_apart(messages: Sequence[Message]) -> Iterator[Message]:
    """Yield the messages with a round's images after its results, where every wire takes them."""
    shown: list[UserPart] = []
    reply = Reply((), "")
    for message in messages:
        if not isinstance(message, ToolResult):
            reply = message if isinstance(message, Reply) else reply
            if shown:
                yield UserMessage(tuple(shown), "images")
                shown = []
        elif message.images:
            shown += _labelled_images(message, reply.calls)
        yield message
    if shown:
        yield UserMessage(tuple(shown), "images")


def _labelled_images(result: ToolResult, calls: Sequence[ToolCall]) -> Iterator[UserPart]:
    place, call = next((n, call) for n, call in enumerate(calls, 1) if call.id == result.id)
    source = f"call {place} above, {one_line(f'{call.name} {call.arguments}', _LABEL_CHARS)}"
    for number, image in enumerate(result.images, 1):
        yield Note(f"Image {number} of {len(result.images)} from {source}:")
        yield image


def _without_images(
    message: UserMessage, why_unusable: Callable[[Image], str | None]
) -> UserMessage:
    parts = (
        Text(f"[An image was left out. Tell the user why: {why}]")
        if isinstance(part, Image) and (why := why_unusable(part))
        else part
        for part in message.parts
    )
    return UserMessage(tuple(parts), message.id)
