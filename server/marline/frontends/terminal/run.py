"""`marline run`: one turn."""

import logging
import os
import sys
from argparse import Namespace
from pathlib import Path
from typing import Any

import anyio

from marline.agent.agent import Outcome
from marline.app.application import Application, running_application
from marline.app.session import Client, Opening
from marline.domain.errors import ConfigError, MarlineError
from marline.domain.events import Event, Notice
from marline.domain.messages import Text
from marline.domain.text import well_formed
from marline.domain.usage import Totals
from marline.providers.local.weights import WEAK, NotDownloaded
from marline.providers.presets import EMBEDDED
from marline.workspace.encoding import decode

from ..signals import on_termination
from .outputs import JsonOutput, Output, PlainOutput
from .printing import tell

_EXIT_STATUS = {"end_turn": 0, "max_turn_requests": 3, "max_tokens": 3, "cancelled": 130}

log = logging.getLogger(__name__)


def run(arguments: Namespace) -> int:
    output = _output(arguments.json)
    turn = _Turn(arguments, output)
    status = None
    try:
        outcome = turn.take()
    except KeyboardInterrupt:
        outcome = Outcome("cancelled")
    except MarlineError as error:
        log.warning("run: %s", error)
        outcome = Outcome("error", message=str(error))
        status = 2 if isinstance(error, ConfigError) else 1
    turn.end(outcome)
    if outcome.message:
        tell(f"marline: {outcome.message}")
    status = status or _EXIT_STATUS.get(outcome.stop_reason, 1)
    if status == 3:
        tell(f'To send it: marline run --resume {turn.session_id} "continue"')
    return status


class _Turn:
    def __init__(self, arguments: Namespace, output: Output) -> None:
        self.session_id: str | None = None
        self._arguments = arguments
        self._output = output
        self._usage = Totals()
        self._has_ended = False

    def take(self) -> Outcome:
        prompt = _read_prompt(self._arguments.prompt)
        try:
            return anyio.run(self._run, prompt)
        except NotDownloaded as missing:
            from .downloading import ensure_downloaded

            ensure_downloaded(missing.name)  # outside the event loop, where Ctrl-C stops it at once
        return anyio.run(self._run, prompt)

    def end(self, outcome: Outcome) -> None:
        if not self._has_ended:
            self._has_ended = True
            self._output.end(self._result(outcome))

    async def _emit(self, event: Event) -> None:
        if not self._has_ended:
            await self._output.emit(event)
        elif isinstance(event, Notice):
            tell(event.text)

    def _result(self, outcome: Outcome) -> dict[str, Any]:
        return {
            "type": "result",
            "session_id": self.session_id,
            "stop_reason": outcome.stop_reason,
            "text": outcome.text,
            "usage": self._usage.to_report(),
            "guard": outcome.guard,
            "message": outcome.message,
        }

    async def _run(self, prompt: str) -> Outcome:
        arguments, client = self._arguments, Client(self._emit, self._output.ask)
        async with running_application() as app:
            session_id, cwd = _stored(app, arguments)
            # In a terminal the variables, like the flags, beat what a stored session had chosen.
            flags = {
                key: getattr(arguments, key) or os.environ.get(f"MARLINE_{key.upper()}") or None
                for key in ("mode", "model")
            }
            opening = Opening(cwd, flags=flags)
            session = await app.open(opening, lambda _: client, session_id)
            self.session_id = session.id
            if session.model_id.startswith(f"{EMBEDDED}/") and not session.settings.model:
                await client.emit(Notice("info", WEAK))
            if session.gate.mode != session.settings.mode:
                await client.emit(Notice("info", f"This session is in {session.gate.mode} mode."))
            lingering = anyio.CancelScope()

            def stop() -> None:
                session.cancel()
                lingering.cancel()

            await app.tasks.start(on_termination, stop)
            try:
                outcome = await session.prompt([Text(prompt)], is_typed=arguments.prompt != "-")
            finally:
                self._usage = session.meter.turn_totals()
            self.end(outcome)
            # What is not remembered by then is taken up at the next start.
            with lingering, anyio.move_on_after(20 if sys.stdout.isatty() else 2):
                await app.learner.finish()
            return outcome


def _stored(app: Application, arguments: Namespace) -> tuple[str | None, Path]:
    """The session to go on with, if any, and the folder to work in."""
    here = Path.cwd()
    if arguments.resume:
        return arguments.resume, Path(app.store.info(arguments.resume).cwd)
    if not arguments.continue_last:
        return None, here
    if not (recent := app.store.recent(here, limit=1)):
        raise ConfigError(f"There is no session to continue in {here}; leave out --continue.")
    return recent[0].id, here


def _read_prompt(argument: str) -> str:
    if argument == "-":
        if not (decoded := decode(sys.stdin.buffer.read())):
            raise ConfigError("The prompt on stdin is not text.")
        argument = decoded[0]
    if not argument.strip():
        raise ConfigError("The prompt is empty.")
    return well_formed(argument)


def _output(as_json: bool) -> Output:
    if as_json:
        return JsonOutput()
    if not sys.stdout.isatty():
        return PlainOutput()
    from .screen import Screen

    return Screen()
