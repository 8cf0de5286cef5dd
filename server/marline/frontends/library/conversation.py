"""Converting a program's prompt and history to messages, and back."""

import base64
import os
import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, TypeGuard

import msgspec
from msgspec import structs

from marline.agent.tool_calls import close_open_calls
from marline.context.conversation.history import History
from marline.domain.entries import Compaction
from marline.domain.errors import ConfigError
from marline.domain.messages import (
    Image,
    Message,
    Note,
    Reply,
    Text,
    ToolResult,
    UserMessage,
    UserPart,
    new_id,
)
from marline.formats.text import well_formed
from marline.runtime.redaction import Redactor
from marline.store.memory_log import MemoryLog

Prompt = str | Sequence[str | bytes | os.PathLike[str]]
GivenHistory = Iterable[Message | Mapping[str, Any]] | None

_MAGIC_BYTES = {
    "image/png": rb"\x89PNG",
    "image/jpeg": rb"\xff\xd8\xff",
    "image/gif": rb"GIF8",
    "image/webp": rb"(?s)RIFF....WEBP",
}


def user_message(prompt: Prompt) -> UserMessage:
    parts = tuple(map(_part, prompt if isinstance(prompt, list | tuple) else [prompt]))
    if all(isinstance(part, Text) and not part.text.strip() for part in parts):
        raise ConfigError("The prompt is empty.")
    return UserMessage(parts)


def history_of(given: GivenHistory) -> History:
    """Build a history from a program's messages.

    A tool call that has no result gets one, and a message that is given twice counts once.
    """
    if isinstance(given, str) or not isinstance(given, Iterable | None):
        raise ConfigError(
            "A history is a list of messages, such as an earlier result's `messages`."
        )
    history, recap, quoted = History(MemoryLog(), Redactor()), None, list[UserMessage]()
    for number, item in enumerate(given or ()):
        message = _message(item, number)
        if isinstance(message, UserMessage) and _is_recap(note := message.parts[0]):
            # A recap replaces all before it. Left as a prompt, it would be quoted in the next one.
            history, recap = History(MemoryLog(), Redactor()), note
            for prompt in (quoted := [UserMessage((Text(text),)) for text in note.quoted]):
                history.add(prompt)
            message = structs.replace(message, parts=message.parts[1:])
        if message.id in history.live or (isinstance(message, UserMessage) and not message.parts):
            continue
        if not isinstance(message, ToolResult):
            close_open_calls(history)
        elif message.id not in (call.id for call in history.open_calls()):
            raise ConfigError(f"Message {number} of the history is a result without its call.")
        history.add(message)
    close_open_calls(history)
    if recap:
        kept, quotes = tuple(history.live)[len(quoted) :], tuple(prompt.id for prompt in quoted)
        history.add(Compaction(new_id(), "summary", kept, quotes, clips={}, summary=recap.summary))
    return history


def messages_of(history: History) -> list[Message]:
    """Return a history's messages. A shortened result keeps its full text, for `recall`."""
    results = (entry for _, entry in history.log.read() if isinstance(entry, ToolResult))
    full_texts = {result.id: result.full_text or result.text for result in results}
    return [
        structs.replace(message, full_text=full_texts[message.id])
        if isinstance(message, ToolResult) and not message.text.startswith(full_texts[message.id])
        else message
        for message in history.messages
    ]


def _is_recap(part: UserPart) -> TypeGuard[Note]:
    return isinstance(part, Note) and part.summary is not None


def _message(item: object, number: int) -> Message:
    match item:
        case {"role": "user", "content": str(text)}:
            return UserMessage((Text(well_formed(text)),))
        case {"role": "assistant", "content": str(text), **rest} if not rest.get("tool_calls"):
            return Reply((Text(well_formed(text)),), "")
    try:
        # Messages that the program made are validated too, since their constructors do not.
        message: Message = msgspec.convert(msgspec.to_builtins(item), Message)
        if isinstance(message, UserMessage) and not message.parts:
            raise TypeError("it has no parts")
    except (msgspec.ValidationError, TypeError) as error:
        raise ConfigError(
            f"Message {number} of the history is neither one of marline's, nor a `role` (user or "
            f"assistant) with its `content`: {error}."
        ) from None
    return message


def _part(given: object) -> UserPart:
    if isinstance(given, str):
        return Text(well_formed(given))
    if not isinstance(given, bytes | os.PathLike):
        raise ConfigError(f"A prompt is made of strings and images; got {given!r:.100}.")
    try:
        data = given if isinstance(given, bytes) else Path(given).read_bytes()
    except OSError as error:
        raise ConfigError(f"Cannot read the image {error.filename}: {error.strerror}.") from None
    for media_type, start in _MAGIC_BYTES.items():
        if re.match(start, data):
            return Image(media_type, base64.b64encode(data).decode())
    raise ConfigError("Bytes or a path in a prompt must be a PNG, JPEG, GIF or WebP image.")
