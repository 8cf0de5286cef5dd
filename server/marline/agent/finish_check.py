"""The `check` setting: a command that must pass before a turn that changed files ends."""

from collections.abc import Awaitable, Callable

from msgspec import structs

from marline.domain.entries import CheckResult
from marline.domain.errors import ToolError
from marline.domain.messages import Note, UserMessage
from marline.domain.permissions import Run
from marline.formats.markdown import code_span
from marline.formats.text import one_line
from marline.tools.shell.shell import Shell

from .agent import AgentParts, Outcome
from .own_round import own_reply, run_own_calls

_MAX_REPAIRS = 3
_RUNNING = "Files were changed, so marline now runs the project's check."
_REPAIR = (
    "The check failed; its output is above. Fix the cause, and it runs again if you have changed "
    "a file. Do not weaken the check. If the failure has nothing to do with your work, say so."
)


class FinishCheck:
    """The runs of the check in one turn, and how the last one went."""

    def __init__(self, command: str, newest_change: Callable[[], Awaitable[int]]) -> None:
        """`newest_change` returns a number that grows with each change to the files."""
        self._command = command
        self._newest_change = newest_change
        self._checked_change = 0
        self._result: CheckResult | None = None
        self._failures = 0
        self._obstacle = ""  # It says why the check could not run.

    async def begin_turn(self) -> None:
        self._checked_change = await self._newest_change()

    async def run_if_due(self, agent: AgentParts, outcome: Outcome) -> UserMessage | None:
        """Run the check if files have changed, and return a request for a repair if it fails."""
        if await self._newest_change() <= self._checked_change:
            return None
        if outcome.stop_reason != "end_turn":
            if self._result != "failed":
                self._result, self._obstacle = "not_run", ""  # The outcome says why.
            return None
        await self._run(agent)
        # What the check itself has changed does not call for another run.
        self._checked_change = await self._newest_change()
        goes_back = self._result == "failed" and self._failures <= _MAX_REPAIRS
        return UserMessage((Note(_REPAIR),)) if goes_back else None

    def reported(self, outcome: Outcome) -> Outcome:
        if self._result is None:
            return outcome
        message = " ".join(filter(None, [self._sentence(), outcome.message]))
        return structs.replace(outcome, check=self._result, message=message)

    async def _run(self, agent: AgentParts) -> None:
        """The user wrote the command, so it needs no question. A hook or a deny rule can bar it."""
        errors: list[ToolError] = []  # A command that ran and failed adds none.
        shell = agent.bridge.tools.get("shell")
        bridge = structs.replace(
            agent.bridge, approved=Run(self._command), on_failure=errors.append
        )
        agent.history.add(UserMessage((Note(_RUNNING),)))
        [result] = await run_own_calls(
            structs.replace(agent, bridge=bridge),
            ("shell", {"command": self._command}),
            using=shell.for_check() if isinstance(shell, Shell) else None,
        )
        if errors:
            self._result, self._obstacle = "not_run", one_line(result.text.split("\n")[0], 300)
        elif result.is_error:
            self._result = "failed"
            self._failures += 1
        else:
            self._result = "passed"
        agent.history.add(own_reply(self._sentence()))

    def _sentence(self) -> str:
        check = f"The check {code_span(one_line(self._command, 200))}"
        if self._result == "not_run":
            return f"{check} did not run, so the changes are unchecked. {self._obstacle}".strip()
        if self._result == "passed":
            return f"{check} passed."
        if self._failures > 1:
            return f"{check} still fails, after {self._failures} runs."
        return f"{check} failed."
