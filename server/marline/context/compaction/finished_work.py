"""Pruning the results of finished turns, which every later request would pay to read again."""

from msgspec import structs

from marline.context.conversation.history import History
from marline.domain.entries import Compaction
from marline.domain.messages import Reply, ToolResult
from marline.runtime.threads import run_abandonable

from .selection import Budget, MessageSelection

# Their results are instructions and the user's words, which hold for later turns too.
_LASTING_TOOLS = ("skill", "ask_user", "submit_plan")


async def prune_finished_work(
    history: History, budget: Budget, recent_tokens: int
) -> Compaction | None:
    """Propose to replace old results with references, if a new turn follows an answer.

    A compaction loses the provider's cache, and writing a token to it costs about as much as
    reading twelve. One that halves the history therefore pays for itself within twelve rounds.
    """
    prompt, messages = history.prompt(), history.messages
    if not prompt or len(messages) < 2 or not isinstance(messages[-2], Reply):
        return None
    if messages[-1].id != prompt.id or (
        history.compaction and prompt.id in history.compaction.kept
    ):
        return None
    # Characters are quicker to count than tokens, and rule out a history that is mostly talk.
    if sum(len(m.text) * (1 if isinstance(m, ToolResult) else -1) for m in messages) <= 0:
        return None
    calls = (call for message in messages if isinstance(message, Reply) for call in message.calls)
    spared = {call.id for call in calls if call.name in _LASTING_TOOLS}
    pruned = await run_abandonable(
        lambda: MessageSelection(history, budget).prune(recent_tokens, spared)
    )
    # Git's status changes with most turns, and would lose the cache of all that was pruned before.
    return pruned and structs.replace(pruned, keeps_facts=True)
