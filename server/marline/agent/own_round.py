"""Replies that marline writes in the model's place.

A round of its own calls that ends a turn needs a last reply of text. Without that, some wires would
take the next turn for the rest of this one, and would let the model do no thinking in it.
"""

from functools import partial
from typing import Any

from msgspec import structs

from marline.domain.events import Emit, TextDelta, ToolCallInput, ToolCallStarted
from marline.domain.messages import Reply, Text, ToolCall, ToolResult, new_id
from marline.domain.tools import Tool
from marline.formats.json import Json, to_json
from marline.formats.text import well_formed

from .agent import AgentParts
from .model_calls import Completion
from .tool_calls import end_open_calls, log_result

OwnCall = tuple[str, Json]  # A call is a tool's name and its arguments.

_AUTHOR = "marline"  # This stands for the model's id.


def own_reply(*parts: str | OwnCall) -> Reply:
    made = (
        Text(well_formed(part))
        if isinstance(part, str)
        else ToolCall(new_id(), part[0], to_json(part[1]).decode())
        for part in parts
    )
    return Reply(tuple(made), _AUTHOR)


async def as_completion(agent: AgentParts, reply: Reply) -> Completion:
    """Show a reply as if it had streamed, and return it for the loop to log and run."""
    await _show(agent, reply, agent.hooks.watching(agent.emit, agent.history.agent))
    return Completion(reply, "stop", None)


async def run_own_calls(
    agent: AgentParts, *calls: OwnCall, using: Tool[Any] | None = None
) -> list[ToolResult]:
    """Make calls as if the model had: logged, shown and guarded. A cancel leaves a valid history.

    The newest message in the history must be the user's or a result, as before any reply. The
    tool that it is `using` stands in for the agent's own of that name.
    """
    if using:
        bridge = structs.replace(agent.bridge, tools=agent.bridge.tools | {using.name: using})
        agent = structs.replace(agent, bridge=bridge)
    agent.history.add(reply := own_reply(*calls))
    try:
        await _show(agent, reply, agent.emit)
        for call, (name, given) in zip(reply.calls, calls, strict=True):
            headline = agent.bridge.headline(name, given)
            await agent.emit(ToolCallInput(call.id, headline, given, complete=True))
        return await agent.bridge.run(reply.calls, partial(log_result, agent))
    finally:
        await end_open_calls(agent)


async def _show(agent: AgentParts, reply: Reply, emit: Emit) -> None:
    if reply.text:
        await emit(TextDelta(reply.id, reply.text))
    for call in reply.calls:
        headline = agent.bridge.headline(call.name, call.parsed_arguments())
        await emit(ToolCallStarted(call.id, call.name, headline))
