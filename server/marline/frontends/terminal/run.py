"""`marline run`: one turn."""

import logging
import math
import sys
from argparse import Namespace
from collections.abc import Sequence
from functools import partial
from pathlib import Path

import anyio
import anyio.to_thread
from msgspec import UNSET

from marline.agent.agent import Outcome
from marline.app.application import Application, running_application
from marline.app.commands.table import BuiltInCommand, split
from marline.app.opening import Client
from marline.app.session import Session
from marline.domain.errors import ConfigError, MarlineError
from marline.domain.events import Event, Notice
from marline.domain.messages import UserPart
from marline.domain.permissions import RefusedCall
from marline.domain.usage import Totals

from ..signals import on_abandonment, on_termination
from .outputs import JsonOutput, OutputFormat, PlainOutput, Result
from .printing import print_notice
from .prompt_input import read_prompt
from .starting import given_path, open_session, run_with_model, session_and_folder

_EXIT_STATUS = {"end_turn": 0, "max_turn_requests": 3, "max_tokens": 3, "cancelled": 130}
_ABOUT_EARLIER_TURNS = ("undo", "redo", "diff", "compact", "usage", "tasks")

log = logging.getLogger(__name__)


def run(arguments: Namespace) -> int:
    turn = _SingleTurn(arguments)
    status = None
    try:
        outcome = turn.execute()
    except KeyboardInterrupt:
        outcome = Outcome("cancelled")
    except MarlineError as error:
        log.warning("run: %s", error)
        outcome = Outcome("error", message=str(error))
        status = 2 if isinstance(error, ConfigError) else 1
    turn.end(outcome)
    if outcome.message:
        print_notice(f"marline: {outcome.message}")
    status = status or _EXIT_STATUS.get(outcome.stop_reason, 1)
    if status == 0 and outcome.check in ("failed", "not_run"):
        status = 1
    if status == 0 and arguments.fail_on_refusal and turn.refused:
        print_notice(f"marline: refused: {'; '.join(call.title for call in turn.refused)}")
        status = 1
    if status == 3 and turn.session_id:
        print_notice(f'To send it: marline run --resume {turn.session_id} "continue"')
    return status


class _SingleTurn:
    """The one turn of `marline run`, from reading the prompt to printing the result."""

    def __init__(self, arguments: Namespace) -> None:
        self.session_id: str | None = None
        self.refused: list[RefusedCall] = []
        self._arguments = arguments
        self._output = _output(arguments)
        self._parts: Sequence[UserPart] = ()
        self._usage = Totals()
        self._value: object = UNSET
        self._is_output_closed = False
        self._timed_out = False

    def execute(self) -> Outcome:
        return run_with_model(self._run)

    def end(self, outcome: Outcome) -> None:
        if not self._is_output_closed:
            self._is_output_closed = True
            result = Result(
                session_id=self.session_id,
                stop_reason=outcome.stop_reason,
                text=outcome.text,
                usage=self._usage.to_report(),
                guard="timeout" if self._timed_out else outcome.guard,
                message=outcome.message,
                refused=self.refused,
                check=outcome.check or UNSET,
                output=self._value,
            )
            self._output.end(result)

    async def _run(self) -> Outcome:
        outcome = Outcome("cancelled")
        async with running_application() as app:
            self._running = anyio.CancelScope()
            await app.tasks.start(on_termination, self._running.cancel)
            app.tasks.start_soon(on_abandonment, self._running.cancel)
            with self._running:
                outcome = await self._run_with_timeout(app)
                self.end(outcome)
                # The next run extracts any memories that this one has no time for.
                can_wait = sys.stdout.isatty() or app.memory_extractor.has_leftovers
                with anyio.move_on_after(30 if can_wait else 2):
                    await app.memory_extractor.finish()
        return outcome

    async def _run_with_timeout(self, app: Application) -> Outcome:
        seconds = self._arguments.timeout or math.inf
        with anyio.move_on_after(seconds):
            reading = partial(read_prompt, self._arguments.prompt, bool(self._arguments.input))
            if not self._parts:  # After a download, stdin has been read already.
                self._parts = await anyio.to_thread.run_sync(reading, abandon_on_cancel=True)
            session = await self._open(app)
            try:
                images = [await session.read_image(given_path(n)) for n in self._arguments.image]
                outcome = await self._answer(session, [*self._parts, *images])
                await self._follow_command(session)
                return outcome
            finally:
                await session.stop_background_work()
                self._usage, self.refused = session.last_turn_usage(), session.last_turn_refusals()
        self._timed_out = True
        message = f"Paused after {seconds:g} s, by --timeout. Send a message to go on."
        return Outcome("max_turn_requests", message=message)

    async def _open(self, app: Application) -> Session:
        session_id, folder = session_and_folder(app, self._arguments)
        client = Client(self._emit, self._output.ask, elicit=self._output.elicit)
        session = await open_session(app, self._arguments, client, folder, session_id)
        self.session_id = session.id
        self._output.start(session.roots.cwd)
        return session

    async def _answer(self, session: Session, parts: Sequence[UserPart]) -> Outcome:
        prompt = partial(
            session.prompt, is_typed=self._arguments.prompt != "-", waits_for_tasks=True
        )
        if not self._arguments.output_schema:
            return await prompt(parts)
        from .answer_schema import AnswerSchema

        schema = AnswerSchema(Path(self._arguments.output_schema))
        parts = [*parts, schema.note]
        outcome = await prompt(parts, follow_up=schema.follow_up)
        if outcome.stop_reason != "end_turn":
            return outcome
        if schema.faults:
            message = f"The answer does not fit the schema: {schema.faults}."
            message = f"{message} {outcome.message or ''}".strip()
            return Outcome("error", outcome.text, message=message, check=outcome.check)
        self._value = schema.value
        return outcome

    async def _follow_command(self, session: Session) -> None:
        """Deal with a slash command that is a new session's only input."""
        name, _ = split(self._arguments.prompt or "")
        is_new = not (self._arguments.resume or self._arguments.continue_last)
        if not (is_new and isinstance(session.commands().get(name), BuiltInCommand)):
            return
        if name in ("mode", "model") and await session.keep_choice():
            await self._emit(Notice("info", "That is a new session. --continue goes on with it."))
        elif name in _ABOUT_EARLIER_TURNS:
            advice = "That was a new session. Add --continue to mean the last one."
            await self._emit(Notice("info", advice))

    async def _emit(self, event: Event) -> None:
        try:
            if not self._is_output_closed:
                await self._output.emit(event)
            elif isinstance(event, Notice):
                print_notice(event.text)
        except OSError:  # The reader has gone, or the disk is full.
            self._is_output_closed = True
            self._running.cancel()


def _output(arguments: Namespace) -> OutputFormat:
    if arguments.json:
        return JsonOutput()
    if arguments.output_schema or not sys.stdout.isatty():
        return PlainOutput(shows_text=not arguments.output_schema)
    from .screen import Screen

    return Screen()
