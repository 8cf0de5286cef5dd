"""A conversation in the terminal: its session, and the commands that only a terminal has."""

import os
from argparse import Namespace
from collections.abc import Awaitable, Callable
from functools import partial
from pathlib import Path

import anyio
from msgspec import structs
from rich.console import Group, RenderableType
from rich.text import Text

from marline.app.application import Application
from marline.app.commands.table import split
from marline.app.opening import Client
from marline.app.session import Session
from marline.domain import events
from marline.domain.errors import ConfigError
from marline.domain.messages import Text as TextPart
from marline.domain.messages import UserMessage
from marline.formats.text import one_line, well_formed
from marline.runtime.background import task_group
from marline.store.sessions import SessionSummary
from marline.version import __version__

from ..escaping import printable
from ..markdown import rendered
from ..questions import Questions
from ..starting import given_path, open_session, session_and_folder
from ..transcript import Transcript
from . import picker
from .completion import InputCompleter, mention
from .fields import Fields
from .history import PromptHistory
from .input_area import InputArea
from .keys import KEYS_HELP
from .outbox import Outbox
from .status_line import status_line

_COMMANDS = {
    "new": "Start a new session",
    "resume": "Go on with a past session",
    "show": "Print a folded result whole",
    "exit": "Leave",
    "quit": "Leave",
}
_LISTED_SESSIONS = 200
_WAITING_ROWS = 3


class Conversation:
    """Connects the input, the transcript and one session at a time."""

    _session: Session

    def __init__(self, app: Application, arguments: Namespace) -> None:
        self._app = app
        self._arguments = arguments
        self._usage: events.UsageChanged | None = None
        self._running_tasks: list[events.TaskInfo] = []
        self._completer = InputCompleter(
            roots=lambda: self._session.roots, commands=self._commands, sessions=self._past_sessions
        )
        history = PromptHistory(lambda: app.store.recent_prompts(self._session.roots.cwd))
        self._fields = Fields(self._completer, history)
        self._input = InputArea(
            fields=self._fields,
            actions=self,
            unfinished=self._unfinished,
            status=lambda width: status_line(self._session, self._usage, width),
        )
        self._transcript = Transcript(self._input.console, is_folding=True)
        self._scrollback = self._transcript.scrollback
        questions = Questions(self._transcript, self._read_answer)
        self._client = Client(self._emit, questions.ask, elicit=questions.elicit)
        self._outbox = Outbox(
            session=lambda: self._session,
            transcript=self._transcript,
            put_back=self._fields.put_back,
            on_done=self._input.redraw,
        )

    async def run(self) -> None:
        """Converse until the user leaves."""
        if self._arguments.resume == "" and (self._arguments.prompt or self._arguments.image):
            raise ConfigError("With a prompt or an image, --resume needs the session's id.")
        session_id, folder = session_and_folder(self._app, self._arguments)
        self._session = await open_session(
            self._app, self._arguments, self._client, folder, session_id
        )
        first_message = await self._first_message()
        try:
            async with task_group() as self._tasks:
                await self._show_session()
                if self._arguments.resume == "":
                    self._open_picker()
                elif (self._arguments.prompt or "").strip():
                    self.submit(first_message)
                else:
                    self._fields.put_back(first_message)
                await self._input.run()
        finally:
            await self._session.stop_background_work()
            self._transcript.resume()
            if self._app.store.info(self._session.id).title:
                self._scrollback.gap()
                self._scrollback.line(f"To go on: marline --resume {self._session.id}", "dim")

    @property
    def is_busy(self) -> bool:
        return self._outbox.is_busy

    def submit(self, text: str) -> None:
        self._completer.forget_files()
        name, words = split(text)
        if name == "help":
            self._tasks.start_soon(self._help, self._outbox.send(text))
        elif name == "tasks" and self._fields.question:
            self._tasks.start_soon(self._beside_question, text)
        elif name in self._session.commands():  # The user's own command of the same name wins.
            self._tasks.start_soon(self._outbox.send(text))
        elif name in ("exit", "quit"):
            self.leave()
        elif name == "show":
            self.unfold(words)
        elif name == "resume" and text.lstrip() == "/resume":
            self._open_picker()
        elif name == "resume":
            self._tasks.start_soon(self._outbox.send(text, partial(self._resume, words)))
        elif name == "new":
            self._tasks.start_soon(self._outbox.send(text, partial(self._switch, None)))
        else:
            self._tasks.start_soon(self._outbox.send(text))

    def stop(self) -> None:
        """Stop the turn, or the tasks if no turn runs."""
        if self.is_busy:
            self._outbox.stop()
        elif self._running_tasks:
            self._session.cancel()

    def leave(self) -> None:
        self._tasks.cancel_scope.cancel()

    def unfold(self, number: str) -> None:
        """Print the folded result with this number, or else the last one."""
        folds = self._transcript.calls.folds
        numbered = {str(n): fold for n, fold in enumerate(folds, 1)}
        if fold := numbered.get(number or str(len(folds))):
            uncut = self._session.uncut_result(fold.call_id) if fold.text else None
            self._transcript.calls.unfold(structs.replace(fold, text=uncut or fold.text))
        elif folds:
            self._scrollback.line(f"/show takes a number from 1 to {len(folds)}.", "yellow")
        else:
            self._scrollback.line("No result has been folded yet.", "yellow")

    async def _first_message(self) -> str:
        """Return the command line's prompt and images. Raise ConfigError for a bad image."""
        images = list(map(given_path, self._arguments.image))
        for image in images:
            await self._session.read_image(image)
        mentions = "".join(f"{mention(self._session.roots.short(image))} " for image in images)
        return well_formed(mentions + (self._arguments.prompt or ""))

    async def _show_session(self) -> None:
        folder = self._transcript.calls.folder = self._session.roots.cwd
        home = os.path.expanduser("~")
        place = Path("~", folder.relative_to(home)) if folder.is_relative_to(home) else folder
        self._scrollback.gap()
        self._scrollback.line(f"marline {__version__} in {place}", "bold")
        self._scrollback.line(
            "@ attaches a file, / lists commands, Esc stops, Ctrl-D leaves.", "dim"
        )
        self._usage = None
        await self._session.replay()
        await self._session.report_usage()

    async def _resume(self, words: str) -> None:
        if not (info := next(picker.matching(self._past_sessions(), words), None)):
            raise ConfigError(f"No other session in this folder matches {words!r}.")
        await self._switch(info.id)

    async def _switch(self, session_id: str | None) -> None:
        """Leave the session for another, unless that one cannot be opened."""
        with anyio.CancelScope(shield=True):
            old, folder = self._session, self._session.roots.cwd
            self._session = await open_session(
                self._app, self._arguments, self._client, folder, session_id
            )
            await old.stop_background_work()
            await self._app.close(old.id)
            await self._show_session()

    async def _help(self, list_commands: Callable[[], Awaitable[None]]) -> None:
        await list_commands()
        own = (f"- `/{name}`: {about}" for name, about in _COMMANDS.items())
        self._scrollback.block(rendered("\n".join(["In a terminal:", "", *own, KEYS_HELP])))

    async def _beside_question(self, text: str) -> None:
        """Answer a command at once if possible, since the turn is waiting for the user."""
        if (answer := await self._session.answer_at_once(text)) is None:
            return await self._outbox.send(text)()
        self._transcript.show_prompt(UserMessage((TextPart(text),)))
        self._scrollback.block(rendered(answer))
        self._scrollback.gap()

    def _open_picker(self) -> None:
        if self._past_sessions():
            self._fields.put_back("/resume ")
            self._tasks.start_soon(self._complete)
        else:
            self._scrollback.line("This folder has no other session.", "yellow")

    async def _complete(self) -> None:
        self._fields.message.start_completion()

    def _past_sessions(self) -> list[SessionSummary]:
        recent = self._app.store.recent(self._session.roots.cwd, _LISTED_SESSIONS)
        return [info for info in recent if info.id != self._session.id]

    def _commands(self) -> dict[str, str]:
        return _COMMANDS | {
            name: each.description for name, each in self._session.commands().items()
        }

    async def _emit(self, event: events.Event) -> None:
        match event:
            case events.UsageChanged(agent=None):
                self._usage = event
            case events.TasksChanged():
                self._running_tasks = [task for task in event.tasks if task.is_running]
            case events.ToolCallFinished():
                self._completer.forget_files()
        self._transcript.show(event)
        self._outbox.follow(event)
        self._input.redraw()

    async def _read_answer(self, prompt: str, is_answer: Callable[[str], object]) -> str | None:
        answer = None
        try:
            return (answer := await self._fields.read_answer(prompt, is_answer))
        finally:
            self._scrollback.line(prompt + ("(no answer)" if answer is None else answer))

    def _unfinished(self) -> RenderableType:
        texts = list(self._outbox.waiting.values())[-_WAITING_ROWS:]
        lines = [" · ".join(filter(None, [t.text, t.activity])) for t in self._running_tasks]
        lines += (f"Waiting: {one_line(text, 500)}" for text in texts)
        rows = (Text(printable(line), "cyan", no_wrap=True, overflow="ellipsis") for line in lines)
        return Group(self._transcript, *rows)
