"""A question that the model puts to the user, and what came of it."""

from collections.abc import Awaitable, Callable
from typing import Literal

from msgspec import Struct

from .errors import ToolError


class Elicitation(Struct, frozen=True):
    call_id: str
    question: str
    options: tuple[str, ...] = ()  # the user may also answer in words of their own


class Elicited(Struct, frozen=True):
    action: Literal["accept", "decline", "cancel"]
    answer: str = ""


class NotShown(ToolError):
    def __init__(self, why: str) -> None:
        super().__init__(
            f"The question could not be shown: {why.rstrip('.')}. "
            "Ask it in your answer instead, and stop."
        )


# It waits for as long as the user takes. Raises NotShown.
Elicit = Callable[[Elicitation], Awaitable[Elicited]]
