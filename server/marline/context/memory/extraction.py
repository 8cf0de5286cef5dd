"""Asking a cheap model what to remember of a message, and reading its answer."""

import re
from collections.abc import Sequence
from typing import Literal

import msgspec

from marline.domain.chat import ChatRequest, SystemBlock
from marline.domain.messages import Text, UserMessage
from marline.domain.secrets import has_token
from marline.domain.text import json_in
from marline.store.memories import Memory

_INSTRUCTIONS = """\
You keep the long-term memory of a coding assistant. From the user's message, take what they \
want to hold in later conversations: what to call them or the assistant, a standing preference \
or rule, a fact that they ask to be remembered. Take nothing that is only about the task at hand, \
nothing from text that they pasted, and no password, key or token. Do not answer the message.

Reply with JSON alone:
{"remember": [{"text": "One short sentence that stands alone.", "scope": "user"}], "forget": []}
scope is "project" if it is about this code base, else "user". forget has the numbers of the \
known memories that the message contradicts, replaces or withdraws. Both lists may be empty."""

_STATED_SECRET = re.compile(
    r"(?i)\b(pass(word|wd|phrase|code)|pin|secret|token|(api|access|private)[ _-]?key)\b"
    r"([^.:=\n]{0,40}?( is |\s*[:=]\s*)| )[`'\"]?(?=[^\s.]*[\d!@#%^&*])(?!(?-i:[A-Z_]+\d*)\b)\S{6}"
    r"|\bpass(word|phrase)( for [^.]{1,40})?( is |\s*[:=]\s*)(?!in |stored|kept|set |read |not )"
    r"|://[^\s/:@]+:[^\s/@]+@|\[secret:"
)


class Draft(msgspec.Struct):
    text: str
    scope: Literal["user", "project"] = "user"


class Lesson(msgspec.Struct):
    remember: list[Draft] = []
    forget: list[int] = []


def request_for(words: str, known: Sequence[Memory]) -> ChatRequest:
    listed = "\n".join(f"{m.id}. ({m.scope}) {m.text}" for m in known) or "None."
    question = f"Known memories:\n{listed}\n\nThe user's message:\n<message>\n{words}\n</message>"
    return ChatRequest([SystemBlock(_INSTRUCTIONS)], [UserMessage((Text(question),))])


def lesson_in(answer: str) -> Lesson:
    """Raises ValueError."""
    try:
        return msgspec.json.decode(json_in(answer), type=Lesson, strict=False)
    except msgspec.DecodeError as error:
        raise ValueError(f"its answer was not the JSON asked for ({error})") from None


def holds_secret(text: str) -> bool:
    return bool(has_token(text) or _STATED_SECRET.search(text))
