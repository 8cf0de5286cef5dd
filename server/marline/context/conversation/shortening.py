"""Shortened messages. Each says how to get the rest back."""

from typing import TypeVar

from msgspec import structs

from marline.domain.messages import Image, Message, Note, Text, ToolResult, UserMessage
from marline.formats.text import head_and_tail

M = TypeVar("M", bound=Message)


def recall_hint(message_id: str) -> str:
    return f'; recall "#{message_id}" has them'


def shortened(message: Message, chars: int | None) -> Message:
    """Cut a message to `chars` characters, or to a reference if 0. A reply is never cut."""
    if chars is None:
        return message
    if isinstance(message, ToolResult):
        # Most wires have no flag for an error, and an edit that failed must not pass for made.
        failed = "Failed. " * message.is_error
        reference = f'[{failed}Removed to save room; recall "#{message.id}" has it.]'
        text = head_and_tail(message.text, chars, recall_hint(message.id)) if chars else reference
        if message.images:
            return structs.replace(message, text=f"{text}\n[Its images were removed.]", images=())
        return structs.replace(message, text=text) if len(text) < len(message.text) else message
    if isinstance(message, UserMessage):
        text = head_and_tail(message.text, chars, recall_hint(message.id))
        return UserMessage((Text(text), *images_left_out(message)), message.id)
    return message


def images_left_out(message: UserMessage) -> tuple[Note, ...]:
    has_images = any(isinstance(part, Image) for part in message.parts)
    return (Note("This message had images, for which there is no room."),) if has_images else ()


def without_images(message: M) -> M:
    """Return the message with a note in the place of its images."""
    note = "[An older image was removed here, to keep the request within the provider's limits.]"
    if isinstance(message, ToolResult):
        return structs.replace(message, text=f"{message.text}\n{note}", images=())
    if isinstance(message, UserMessage):
        parts = (Text(note) if isinstance(part, Image) else part for part in message.parts)
        return structs.replace(message, parts=tuple(parts))
    return message
