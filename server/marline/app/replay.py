"""Reading a stored log back: into a history to go on with, and into the events it once gave."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple, assert_never

from marline.agent.reply import Describe
from marline.agent.tasks.reports import interrupted
from marline.agent.tool_calls import close_interrupted_turn, close_open_calls, finished
from marline.context.conversation.history import History
from marline.domain import entries, events
from marline.domain.entries import Entry, Log, Record
from marline.domain.events import Event
from marline.domain.messages import Reasoning, Reply, Text, ToolResult, UserMessage
from marline.formats.text import one_line
from marline.runtime.redaction import Redactor


class RestoredSession(NamedTuple):
    history: History
    choice: entries.Choice
    unfinished: list[History]  # A killed process left these subagents behind.
    tasks: list[History]


def restore(log: Log, redactor: Redactor) -> RestoredSession:
    """Rebuild the histories from a log. This function blocks, and writes nothing."""
    histories: dict[str | None, History] = {None: History(log, redactor)}
    choice, tasks = entries.Choice(), dict[str | None, History]()
    for agent, entry in log.read():
        if isinstance(entry, entries.Choice):
            choice = entries.Choice(
                entry.mode or choice.mode,
                entry.model or choice.model,
                entry.effort or choice.effort,
            )
        elif isinstance(entry, entries.Delegation):
            histories[agent] = tasks.get(agent) or History(log, redactor, agent)
            histories[agent].apply(entry)
            if entry.number:
                tasks[agent] = histories[agent]
        elif isinstance(entry, entries.DelegationEnd):
            histories.pop(agent).apply(entry)
        else:
            histories[agent].apply(entry)
    return RestoredSession(histories.pop(None), choice, [*histories.values()], [*tasks.values()])


def close_what_was_open(restored: RestoredSession) -> None:
    for child in reversed(restored.unfinished):
        close_open_calls(child)
        child.add(interrupted(child))
    close_interrupted_turn(restored.history)
    for message in list(restored.history.waiting.values()):
        restored.history.add(message)
        close_interrupted_turn(restored.history)


def replay(records: Iterable[Record], describe: Describe) -> Iterator[Event]:
    """Yield the events of a log. Earlier releases logged no end for a turn, so one is supplied."""
    open_turn, undone = None, _UndoneFiles()
    for agent, entry in records:
        if agent is None:
            yield from undone.notices(entry)
        for event in _events(entry, agent, describe):
            if isinstance(event, events.TurnStarted):
                if open_turn:
                    yield events.TurnEnded(open_turn, "end_turn")
                open_turn = event.turn_id
            elif isinstance(event, events.TurnEnded):
                open_turn = None
            event.agent = agent
            yield event
        if isinstance(entry, entries.DelegationEnd) and (report := entry.report):
            yield events.Notice("info" if report.state == "finished" else "warning", report.notice)
    if open_turn:
        yield events.TurnEnded(open_turn, "end_turn")


class _UndoneFiles:
    """Tells of the undos that took back only files, since the turns that they undid still show."""

    def __init__(self) -> None:
        self._titles: dict[str, str] = {}  # The keys are the ids of prompts and of rewinds.

    def notices(self, entry: Entry) -> Iterator[Event]:
        match entry:
            case UserMessage(is_prompt=True):
                self._titles[entry.id] = one_line(entry.typed_text, 60)
            case entries.Rewind(conversation=False) if entry.prompt_id in self._titles:
                title = self._titles[entry.id] = self._titles[entry.prompt_id]
                yield events.Notice("info", f"Only the files were taken back, to before “{title}”.")
            case entries.Redo() if entry.rewind_id in self._titles:
                title = self._titles[entry.rewind_id]
                yield events.Notice("info", f"The files of “{title}” were brought back.")


def _events(entry: Entry, agent: str | None, describe: Describe) -> Iterator[Event]:
    match entry:
        case UserMessage():
            if entry.is_prompt and agent is None:
                yield events.TurnStarted(entry.id)
                yield events.PromptReplayed(entry)
        case entries.TurnEnd():
            if why := entry.why_unfinished:
                yield events.Notice("warning", why)
            yield events.TurnEnded(entry.turn_id, entry.stop_reason, entry.message, entry.check)
        case Reply():
            yield from _reply_events(entry, describe)
        case ToolResult():
            yield finished(entry)
        case entries.Checklist():
            yield events.PlanChanged(entry.steps)
        case entries.Compaction():
            yield events.CompactionFinished.of(entry)
        case entries.Delegation():
            yield events.SubagentStarted.of(entry)
        case entries.DelegationEnd():
            yield events.SubagentFinished(entry.stop_reason, entry.error)
        case (
            entries.Reminder()
            | entries.Retraction()
            | entries.ImageRemoval()
            | entries.Steering()
            | entries.Unstarted()
            | entries.Choice()
            | entries.Rewind()
            | entries.Redo()
        ):
            pass
        case _:
            assert_never(entry)


def _reply_events(reply: Reply, describe: Describe) -> Iterator[Event]:
    for part in reply.parts:
        if isinstance(part, Text | Reasoning):
            if part.text:
                kind = events.TextDelta if isinstance(part, Text) else events.ReasoningDelta
                yield kind(reply.id, part.text)
        else:
            given = part.parsed_arguments()
            headline = describe(part.name, given)
            yield events.ToolCallStarted(part.id, part.name, headline)
            yield events.ToolCallInput(part.id, headline, given, complete=True)
