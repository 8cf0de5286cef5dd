"""`/compact` and `/context`."""

from marline.agent.agent import AgentParts
from marline.agent.next_reply import report_usage
from marline.context.context import Context
from marline.domain.errors import CompletionError
from marline.domain.messages import Reply, ToolResult, UserMessage
from marline.tools.files.code_search import attached_code


async def compact(agent: AgentParts, focus: str) -> str:
    if len(agent.history.live) < 2:
        return "There is nothing to compact yet."
    try:
        compaction, why = await agent.context.compact_now(focus), "There was nothing to gain."
    except CompletionError as error:
        compaction, why = None, f"No summary could be made: {error}"
    await report_usage(agent)
    if compaction is None:
        return f"The context is as it was. {why}"
    if compaction.method != "summary":
        return "Older messages were set aside."
    return f"The model now goes on from this summary:\n\n{compaction.summary}"


async def show_context(context: Context, is_in_turn: bool = False) -> str:
    if not is_in_turn:  # The prefix must not change within a turn.
        await context.model.settle_window()
        context.begin_turn()
    sizes = dict(context.prefix.sizes)
    kinds = {"your messages, summaries": UserMessage, "replies": Reply, "tool results": ToolResult}
    for label, kind in kinds.items():
        messages = (message for message in context.history.messages if isinstance(message, kind))
        sizes[label] = context.counter.messages(messages)
    if attached := sum(map(context.counter.text, attached_code(context.history.messages))):
        sizes["your messages, summaries"] -= attached
        sizes["retrieved code"] = attached
    tokens, window = context.estimate.tokens(), context.window
    rows = (f"| {label} | {size:,} | {size / window:.1%} |" for label, size in sizes.items())
    assumed = "" if context.model.window.is_known else " The window is assumed; set context_window."
    status = context.thresholds.status(tokens)
    return (
        f"{tokens:,} of {window:,} tokens ({tokens / window:.0%}, {status}) on "
        f"`{context.model.id}`.{assumed}\n\n| part | tokens, about | of the window |\n"
        "| --- | ---: | ---: |\n" + "\n".join(rows)
    )
