"""One agent's conversation as the model sees it, which is a function of the log."""

from typing import assert_never

from msgspec import structs

from marline.domain.entries import (
    Checklist,
    Choice,
    Compaction,
    Delegation,
    DelegationEnd,
    Entry,
    ImageRemoval,
    Log,
    PlanStep,
    Redo,
    Reminder,
    Retraction,
    Rewind,
    Steering,
    TaskReport,
    TurnEnd,
    Unstarted,
)
from marline.domain.messages import (
    RECAP_ID,
    Image,
    Message,
    Note,
    Reply,
    Resource,
    ToolCall,
    ToolResult,
    UserMessage,
    part_text,
)
from marline.formats.text import head_and_tail, well_formed
from marline.runtime.redaction import Redactor

from .recap import PLAN_CLIP, plan_text, recap
from .shortening import shortened, without_images

GIT_TOPIC = "git"  # These reminders correct the project facts, and expire with them.
_FREED_IMAGE = Image("", "")  # This stands for an image that is never sent again.


class History:
    """One agent's conversation, built by applying the log's entries in order.

    An entry is committed to the log before it is applied, so a session that is opened again shows
    the model the same messages. A message that has been sent is never edited, except by a
    compaction, because that would invalidate the provider's prompt cache.
    """

    def __init__(self, log: Log, redactor: Redactor, agent: str | None = None) -> None:
        self.log = log
        self.redactor = redactor
        self.agent = agent  # A subagent has an id here, and the main agent has None.
        self.messages: list[Message] = []  # These are sent to the model.
        self.epoch = 0  # It changes whenever `messages` changes other than by growing.
        self.live: dict[str, Message] = {}  # These are in the context, and not yet shortened.
        self.prompts: dict[str, UserMessage] = {}  # All are kept, since a recap may quote any.
        self.compaction: Compaction | None = None
        self.plan: tuple[PlanStep, ...] = ()
        self.waiting: dict[str, UserMessage] = {}  # The model has yet to get this steering.
        self.standing: dict[str, str] = {}  # This has the newest reminder on each topic.
        self.project_facts: str | None = None  # This is their text in the conditional zone.
        self.runs: list[Delegation] = []  # Only a subagent has any.
        self.reports: dict[str, TaskReport] = {}  # The keys are the ids of the runs' calls.
        self.delivered: dict[str, str] = {}  # These tasks' reports went with these messages.
        self._open_turn: str | None = None
        self._is_answered = False
        self._reminders: dict[str, list[Reminder]] = {}
        self._recap: Note | None = None
        self._standing_in_recap: dict[str, str] = {}
        self._calls: list[ToolCall] = []  # These are the calls of the newest reply.
        self.unstarted: set[str] = set()  # These calls are known not to have begun.
        self._logged_unstarted: tuple[str, ...] = ()
        self._before_prompt: tuple[str | None, tuple[PlanStep, ...]] = (None, ())

    @property
    def summary(self) -> str | None:
        return self.compaction.summary if self.compaction else None

    @property
    def unanswered_turn(self) -> str | None:
        """The id of the newest turn, if the log has neither its end nor a final reply.

        The reply counts because the logs of earlier releases have no entry for a turn's end.
        """
        return None if self._is_answered else self._open_turn

    def add(self, entry: Entry) -> None:
        entry = self._masked(entry)
        self.log.append(self.agent, entry)
        self.apply(entry)
        if isinstance(entry, Reply):
            self.unstarted = {call.id for call in entry.calls}

    def log_unstarted(self) -> None:
        """Log which calls have not begun, so that this is known even after a kill."""
        self.add(Unstarted(tuple(sorted(self.unstarted))))

    async def start_call(self, call_id: str) -> None:
        self.unstarted.discard(call_id)
        if call_id in self._logged_unstarted:
            self.log_unstarted()
            await self.log.committed()

    def remind(self, topic: str | None, text: str) -> None:
        """Inform the model of a change, by a note on the newest message, which is not yet sent.

        A reminder with a topic stands until the next one on that topic, even across a compaction,
        and it is not repeated while it stands.
        """
        text = well_formed(text)
        standing = self.standing.get(topic) if topic else None
        if text and standing != text and (not standing or standing != self.redactor.mask(text)):
            self.add(Reminder(self.messages[-1].id, text, topic, is_news=topic is None))

    def open_calls(self) -> list[ToolCall]:
        return [call for call in self._calls if call.id not in self.live]

    def prompt(self) -> UserMessage | None:
        """Return the user's newest message, unless a compaction has left only a quote of it."""
        newest = next(reversed(self.prompts.values()), None)
        return newest if newest and newest.id in self.live else None

    def shows_whole(self, message_id: str) -> bool:
        quoted, clips = (
            (self.compaction.quoted, self.compaction.clips) if self.compaction else ((), {})
        )
        return (message_id in self.live or message_id in quoted) and message_id not in clips

    def apply(self, entry: Entry) -> None:
        match entry:
            case UserMessage() | Reply():
                self._calls = entry.calls if isinstance(entry, Reply) else []
                self.unstarted, self._logged_unstarted = set(), ()
                self._is_answered = isinstance(entry, Reply) and not entry.calls
                if isinstance(entry, UserMessage) and entry.is_prompt:
                    self._open_turn = entry.id
                    self.prompts[entry.id] = entry
                    self._before_prompt = (self.summary, self.plan)
                self.waiting.pop(entry.id, None)
                self.live[entry.id] = entry
                self.messages.append(entry)
                if len(self.live) == 1 and self._recap:
                    self._render()
            case ToolResult():
                self._add_result(structs.replace(entry, changes=(), full_text=None))
            case Reminder(in_zone=True):
                self.project_facts = entry.text
            case Reminder():
                self._add_reminder(entry)
            case Steering():
                self.waiting[entry.message.id] = entry.message
            case Unstarted():
                self.unstarted, self._logged_unstarted = set(entry.call_ids), entry.call_ids
            case Rewind(conversation=True):
                self.waiting.clear()
            case Checklist():
                self.plan = entry.steps
            case Retraction():
                self._open_turn = None
                self._retract(entry.message_id)
            case TurnEnd():
                self._open_turn = None
            case Compaction():
                self._compact(entry)
            case ImageRemoval():
                self._remove_images(entry.message_ids)
            case Delegation():
                self.runs.append(entry)
            case DelegationEnd(report=TaskReport() as report):
                self.reports[self.runs[-1].call_id] = report
            case Rewind() | Redo() | Choice() | DelegationEnd():
                pass
            case _:
                assert_never(entry)

    def preview(self, compaction: Compaction) -> list[Message]:
        """Return what `messages` would be after this compaction."""
        kept = (self.live[key] for key in compaction.kept)
        shown = [self.shown(message, compaction.clips, standing=False) for message in kept]
        return _with_recap(self._recap_for(compaction), shown)

    def shown(self, message: Message, clips: dict[str, int], standing: bool = True) -> Message:
        message = shortened(message, clips.get(message.id))
        for reminder in self._reminders.get(message.id, ()):
            if standing or reminder.topic is None:
                message = _with_note(message, Note(reminder.text))
        return message

    def _masked(self, entry: Entry) -> Entry:
        """Mask the secrets that notes and attachments bring. What the user types is left alone."""
        match entry:
            case Reminder():
                return structs.replace(entry, text=self.redactor.mask(entry.text))
            case TurnEnd(message=str(message)):
                return structs.replace(entry, message=self.redactor.mask(message))
            case Steering():
                return Steering(self._masked_message(entry.message))
        return self._masked_message(entry) if isinstance(entry, UserMessage) else entry

    def _masked_message(self, entry: UserMessage) -> UserMessage:
        parts = tuple(
            structs.replace(p, text=self.redactor.mask(p.text))
            if isinstance(p, Note | Resource) and p.text
            else p
            for p in entry.parts
        )
        return entry if parts == entry.parts else structs.replace(entry, parts=parts)

    def _add_result(self, result: ToolResult) -> None:
        """Results are logged as they finish, and sent in the order of their calls."""
        order = [call.id for call in self._calls]
        later = [key for key in order[order.index(result.id) + 1 :] if key in self.live]
        self.messages.insert(len(self.messages) - len(later), result)
        self.live[result.id] = result
        for key in later:
            self.live[key] = self.live.pop(key)

    def _add_reminder(self, reminder: Reminder) -> None:
        if reminder.report_of:
            self.delivered[reminder.report_of] = reminder.message_id
        self._reminders.setdefault(reminder.message_id, []).append(reminder)
        if reminder.topic:
            self.standing[reminder.topic] = reminder.text
        for index in reversed(range(len(self.messages))):
            if self.messages[index].id == reminder.message_id:
                self.messages[index] = _with_note(self.messages[index], Note(reminder.text))
                break

    def _retract(self, message_id: str) -> None:
        while message_id in self.live:
            gone, _ = self.live.popitem()
            self.delivered = {run: key for run, key in self.delivered.items() if key != gone}
        self.prompts.pop(message_id, None)
        self._calls = []
        summary, self.plan = self._before_prompt
        if self.compaction and self.summary != summary:  # It mentions the refused prompt.
            self.compaction = structs.replace(self.compaction, summary=summary or "")
            self._recap, self._standing_in_recap = (
                self._recap_for(self.compaction),
                dict(self.standing),
            )
        self._render()

    def _remove_images(self, message_ids: tuple[str, ...]) -> None:
        for key in (key for key in message_ids if key in self.live):
            self.live[key] = shown = without_images(self.live[key])
            if key in self.prompts and isinstance(shown, UserMessage):
                self.prompts[key] = shown
        self._render()

    def _compact(self, compaction: Compaction) -> None:
        # A prompt that leaves can only be quoted from now on, so its images can be freed.
        for key in (self.live.keys() & self.prompts.keys()).difference(compaction.kept):
            parts = (_FREED_IMAGE if isinstance(p, Image) else p for p in self.prompts[key].parts)
            self.prompts[key] = structs.replace(self.prompts[key], parts=tuple(parts))
        if not compaction.keeps_facts:
            self.project_facts = None
            self.standing.pop(GIT_TOPIC, None)
        self._recap, self._standing_in_recap = self._recap_for(compaction), dict(self.standing)
        # A message that was cut to a reference never grows again, so its text can be freed.
        self.live = {
            key: shortened(self.live[key], 0 if compaction.clips.get(key) == 0 else None)
            for key in compaction.kept
        }
        self._reminders = {
            key: [reminder for reminder in reminders if reminder.topic is None]
            for key, reminders in self._reminders.items()
            if key in self.live
        }
        self._calls = []
        self.compaction = compaction
        self._render()

    def _render(self) -> None:
        clips = self.compaction.clips if self.compaction else {}
        self.messages = _with_recap(self._recap, [self.shown(m, clips) for m in self.live.values()])
        reminders = (reminder for key in self.live for reminder in self._reminders.get(key, ()))
        self.standing = self._standing_in_recap | {r.topic: r.text for r in reminders if r.topic}
        self.epoch += 1

    def _recap_for(self, compaction: Compaction) -> Note | None:
        clips, plan = compaction.clips, plan_text(self.plan)
        prompts = [shortened(self.prompts[key], clips.get(key)).text for key in compaction.quoted]
        plan = head_and_tail(plan, clips.get(PLAN_CLIP, len(plan)))
        return recap(compaction.summary, prompts, plan, self.standing.values())


def _with_note(message: Message, note: Note) -> Message:
    if isinstance(message, ToolResult):
        return structs.replace(message, text=f"{message.text}\n\n{part_text(note)}")
    if isinstance(message, UserMessage):
        return structs.replace(message, parts=(*message.parts, note))
    return message


def _with_recap(note: Note | None, messages: list[Message]) -> list[Message]:
    if note is None:
        return messages
    if messages and isinstance(first := messages[0], UserMessage):
        return [structs.replace(first, parts=(note, *first.parts)), *messages[1:]]
    return [UserMessage((note,), RECAP_ID), *messages]
