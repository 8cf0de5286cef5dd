"""The interface of a tool."""

from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable
from typing import Any, ClassVar, Generic, Literal, TypeVar

from msgspec import Struct

from .chat import ToolSpec
from .events import Emit
from .messages import FileChange, Headline, Image, ToolCall, ToolResult
from .permissions import Need
from .profile import Profile

A = TypeVar("A")

TOOL_NAME = r"[A-Za-z_][A-Za-z0-9_-]{0,63}"  # Every provider accepts such a name.


class Invocation(Struct, frozen=True):
    """The context of one running tool call.

    `room_for` returns how many characters from the start of a text fit in a result, beside a short
    footer. The bridge cuts the middle out of a longer result. `profile` is that of the model that
    made the call.
    """

    call_id: str
    emit: Emit
    room_for: Callable[[str], int]
    profile: Profile


class ToolOutput(Struct, frozen=True):
    text: str
    is_error: bool = False
    changes: tuple[FileChange, ...] = ()
    images: tuple[Image, ...] = ()
    is_log: bool = False  # The text is a command's log, whose routine lines may be folded.


class Subcall(Struct, frozen=True):
    """One change of a call that makes several, as the call that would make it alone."""

    name: str
    arguments: dict[str, Any]


class Tool(ABC, Generic[A]):
    """Something that a model can call. `A` is the type of its validated arguments."""

    name: str
    # Consecutive calls of one lane run concurrently. A call with no lane runs alone.
    lane: ClassVar[Literal["read", "subagent"] | None] = None

    @property
    def is_core(self) -> bool:
        """Whether the tool belongs to the tool set of small models."""
        return True

    @abstractmethod
    def spec(self, profile: Profile) -> ToolSpec | None:
        """Describe the tool to a model with this profile. Return None if it is not offered."""

    @abstractmethod
    def validate(self, given: dict[str, Any]) -> A:
        """Return the typed arguments, or raise ToolError."""

    @abstractmethod
    def headline(self, given: dict[str, Any]) -> Headline:
        """Describe a call from arguments that may be incomplete or wrong."""

    def redirect(self, call: ToolCall) -> ToolCall:
        """Return the call that this one stands for, so that hooks and rules see the real tool."""
        return call

    async def prepare(self, arguments: A) -> A:
        """Return the arguments with whatever must be looked up before the call can be judged."""
        return arguments

    def subcalls(self, arguments: A, has_run: bool = False) -> list[Subcall]:
        """Return the single changes of a call that makes several, for hooks to see.

        Each subcall must be of a tool that the agent has. Once the call has run, the subcalls name
        the files by their new paths.
        """
        return []

    def with_subcalls(self, arguments: A, rewritten: list[Subcall]) -> A:
        """Return the arguments with the hooks' changes to the subcalls, or raise ToolError."""
        return arguments

    async def with_result_hooks(
        self, invocation: Invocation, run_hooks: Callable[[], Awaitable[ToolResult]]
    ) -> ToolResult:
        """Run the hooks for a result. A tool overrides this to watch what the hooks do."""
        return await run_hooks()

    def needs(self, arguments: A) -> list[Need]:
        """Return the permissions that the call needs."""
        return []

    async def preview(self, arguments: A) -> tuple[FileChange, ...]:
        """Return the changes that `run` would make, to show with a permission question."""
        return ()

    @abstractmethod
    async def run(self, arguments: A, invocation: Invocation) -> ToolOutput:
        """Run the call. Raise ToolError for a failure that the model can act on."""


def given_text(given: dict[str, Any], key: str) -> str:
    """Return an unvalidated argument if it is a string, and otherwise an empty string."""
    value = given.get(key)
    return value if isinstance(value, str) else ""
