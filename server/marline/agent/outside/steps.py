"""An outside agent's updates, as the events and log entries of a subagent."""

from typing import Any

import msgspec
from msgspec import Struct

from marline.agent.agent import AgentParts
from marline.agent.tool_calls import finished
from marline.domain import events
from marline.domain.messages import Headline, Reply, Text, ToolCall, ToolResult, new_id
from marline.formats.json import to_json
from marline.formats.text import head_and_tail, one_line, well_formed

_KINDS = ("read", "edit", "delete", "move", "search", "execute", "think", "fetch")


class Step(Struct, rename="camel", omit_defaults=True):
    """One of the agent's tool calls, with all that it has said of it so far."""

    tool_call_id: str
    title: str | None = None
    kind: str | None = None
    status: str | None = None
    content: list[dict[str, Any]] | None = None
    locations: list[dict[str, Any]] | None = None
    raw_input: Any = None
    own_id: str = ""  # This is its id in marline's log.
    refusal: str = ""  # It says why marline refused the step.

    @property
    def headline(self) -> Headline:
        kind = self.kind if self.kind in _KINDS else "other"
        return Headline(one_line(self.title or "A step", 200), kind or "other")

    @property
    def input(self) -> dict[str, Any]:
        return self.raw_input if isinstance(self.raw_input, dict) else {}

    @property
    def output(self) -> str:
        return "\n".join(filter(None, (_text(item.get("content")) for item in self.content or ())))


class Steps:
    """Follows one agent's updates. Anything that is malformed or unknown is passed over."""

    def __init__(self, name: str, child: AgentParts) -> None:
        self._name = name
        self._child = child
        self._open: dict[str, Step] = {}
        self._ended: set[str] = set()
        self._message_id = new_id()
        self._text: list[str] = []
        self._cost_usd = 0.0
        self.refusals: list[str] = []

    async def follow(self, update: dict[str, Any]) -> None:
        emit = self._child.emit
        match update:
            case {"sessionUpdate": "agent_message_chunk"} if text := _text(update.get("content")):
                self._text.append(text)
                await emit(events.TextDelta(self._message_id, text))
            case {"sessionUpdate": "agent_thought_chunk"} if text := _text(update.get("content")):
                await emit(events.ReasoningDelta(self._message_id, text))
            case {"sessionUpdate": "tool_call" | "tool_call_update"}:
                if str(update.get("toolCallId")) not in self._ended:
                    await self.step(update)
            case {"sessionUpdate": "usage_update", "cost": {"amount": int() | float() as amount}}:
                if update["cost"].get("currency") == "USD" and amount > self._cost_usd:
                    agent = self._child.history.agent or ""
                    self._child.meter.by_subagent[agent] += amount - self._cost_usd
                    self._cost_usd = amount

    async def step(self, fields: dict[str, Any]) -> Step:
        """Start or change a step. Raise msgspec.ValidationError if the fields are malformed."""
        given = msgspec.convert(fields | {"ownId": new_id(), "refusal": ""}, Step)
        emit = self._child.emit
        step = self._open.setdefault(given.tool_call_id, given)
        if step is given:
            self.end_message()
            await emit(events.ToolCallStarted(step.own_id, "outside", step.headline))
            await emit(events.ToolCallInput(step.own_id, step.headline, step.input, complete=True))
        else:
            for name in ("title", "kind", "status", "content", "locations", "raw_input"):
                setattr(step, name, getattr(given, name) or getattr(step, name))
            if given.title or given.raw_input:
                await emit(events.ToolCallInput(step.own_id, step.headline, step.input, False))
        if given.status == "in_progress":
            await emit(events.ToolCallRunning(step.own_id))
        elif given.status in ("completed", "failed"):
            await self._end(step)
        return step

    def end_message(self) -> str:
        """Log the text since the last step, and return it."""
        text, self._text = well_formed("".join(self._text)), []
        if text.strip():
            self._child.history.add(Reply((Text(text),), self._name, self._message_id))
        self._message_id = new_id()
        return text.strip()

    async def end_all(self) -> None:
        for step in list(self._open.values()):
            await self._end(step)

    async def _end(self, step: Step) -> None:
        """A call is logged with its result, since the agent's calls may overlap."""
        if self._open.pop(step.tool_call_id, None) is None:
            return
        self._ended.add(step.tool_call_id)
        if step.refusal:
            self.refusals.append(f"{step.headline.title}: {step.refusal}")
        history, most = self._child.history, self._child.limits.result_chars
        mask = history.redactor.mask
        text = mask(head_and_tail(well_formed(step.output), most)) or "(no output)"
        if step.refusal:
            text = step.refusal
        elif step.status not in ("completed", "failed"):
            text += "\n[This step had not ended.]"
        result = ToolResult(step.own_id, text, step.status != "completed")
        call = ToolCall(step.own_id, mask(step.headline.title), to_json(step.input).decode())
        history.add(Reply((call,), self._name))
        history.add(result)
        await self._child.emit(finished(result))


def _text(block: object) -> str:
    match block:
        case {"type": "text", "text": str(text)}:
            return text
    return ""
