"""The slash commands that marline answers itself, in Markdown. None enters the model's history."""

import re
from collections.abc import Awaitable, Callable
from typing import TYPE_CHECKING, NamedTuple

from marline.agent.rounds import report_usage
from marline.domain.errors import ConfigError
from marline.domain.messages import Reply, ToolResult, UserMessage
from marline.permissions.rules import parse_rule
from marline.tools.code_search import attached_code

from .memory_commands import change_memory, list_memories
from .rewinding import Report
from .usage_report import usage_markdown

if TYPE_CHECKING:
    from .session import Session


class Command(NamedTuple):
    run: Callable[["Session", str], Awaitable[str]]
    description: str
    hint: str | None = None


def split(text: str) -> tuple[str, str]:
    """The name after the slash, if there is one, and the words after that."""
    found = re.fullmatch(r"(?s)\s*/([\w.:-]+)(\s.*)?", text)
    return (found[1], (found[2] or "").strip()) if found else ("", "")


async def _compact(session: "Session", focus: str) -> str:
    agent = session.agent
    if len(agent.history.live) < 2:
        return "There is nothing to compact yet."
    compaction = await agent.context.compact_now(focus)
    await report_usage(agent)
    if compaction is None:
        return "The context is as it was: there was nothing to gain, or no summary could be made."
    if compaction.method != "summary":
        return "Older messages were set aside."
    return f"The model now goes on from this summary:\n\n{compaction.summary}"


async def _context(session: "Session", _: str) -> str:
    context = session.agent.context
    context.model.in_use.set()
    await context.model.window.settle()
    context.begin_turn()
    sizes = dict(context.prefix.sizes)
    kinds = {"your messages, summaries": UserMessage, "replies": Reply, "tool results": ToolResult}
    for label, kind in kinds.items():
        messages = (message for message in context.history.messages if isinstance(message, kind))
        sizes[label] = context.counter.messages(messages)
    if attached := sum(map(context.counter.text, attached_code(context.history.messages))):
        sizes["your messages, summaries"] -= attached
        sizes["retrieved code"] = attached
    tokens, window = context.gauge.tokens(), context.window
    rows = (f"| {label} | {size:,} | {size / window:.1%} |" for label, size in sizes.items())
    assumed = "" if context.model.window.is_known else " The window is assumed; set context_window."
    status = context.room.status(tokens)
    return (
        f"{tokens:,} of {window:,} tokens ({tokens / window:.0%}, {status}) on "
        f"`{context.model.id}`.{assumed}\n\n| part | tokens, about | of the window |\n"
        "| --- | ---: | ---: |\n" + "\n".join(rows)
    )


async def _usage(session: "Session", _: str) -> str:
    return usage_markdown(session.app.ledger, session.id)


async def _undo(session: "Session", _: str) -> str:
    return await _reported(session, session.rewinder.rewind(None, files=True, conversation=True))


async def _redo(session: "Session", _: str) -> str:
    return await _reported(session, session.rewinder.redo())


async def _reported(session: "Session", step: Awaitable[Report]) -> str:
    try:
        report = await step
    except ConfigError as nothing_to_do:
        return str(nothing_to_do)
    return (await session.go_on_from(report)).text(session.gate.roots)


async def _memory(session: "Session", words: str) -> str:
    verb, rest = re.split(r"\s+|$", words, maxsplit=1)
    store, said = session.knowledge.memories, ""
    try:
        if verb == "add" and re.match(r"--project\s", rest):
            said = change_memory(
                store, session.settings, verb, rest.removeprefix("--project"), "project"
            )
        elif verb not in ("", "list"):
            said = change_memory(store, session.settings, verb, rest)
    except ConfigError as error:
        said = str(error)
    session.refresh()
    how = "To change: `/memory add [--project] TEXT`, `edit N TEXT`, `forget N`, `on` or `off`."
    return f"{said}\n\n{list_memories(store, session.settings.memory)}\n\n{how}".strip()


async def _permissions(session: "Session", words: str) -> str:
    gate = session.gate
    verb, _, rest = words.partition(" ")
    stored = [rule for _, rule in gate.stored.all()]
    numbered = {str(number): rule for number, rule in enumerate(stored, 1)}
    try:
        if verb in ("allow", "deny"):
            gate.stored.add("allow" if verb == "allow" else "deny", str(parse_rule(rest)))
        elif verb == "revoke":
            named = [numbered.get(rest := rest.strip(), rest)]
            if rest != "all" and named[0] not in stored:
                raise ConfigError(f"There is no rule {rest!r} to revoke.")
            for rule in stored if rest == "all" else named:
                gate.stored.remove(rule)
        elif verb not in ("", "list"):
            raise ConfigError(f"/permissions has no {verb!r}.")
    except ConfigError as error:
        return f"{error}\n\n{_rules(session)}"
    return _rules(session)


def _rules(session: "Session") -> str:
    gate = session.gate
    lines = [f"{n}. {effect} `` {rule} ``" for n, (effect, rule) in enumerate(gate.stored.all(), 1)]
    for effect, rules in (("allow", gate.configured.allow), ("deny", gate.configured.deny)):
        lines += [f"- {effect} `` {rule} `` (in config.toml)" for rule in rules]
    return (
        f"Mode: {gate.mode}. Rules for {gate.project}:\n\n"
        + ("\n".join(lines) or "None.")
        + "\n\nTo change: `/permissions allow RULE`, `deny RULE`, `revoke NUMBER` or `revoke all`."
    )


COMMANDS = {
    "compact": Command(_compact, "Summarise the conversation to free context", "what to focus on"),
    "context": Command(_context, "Show what fills the context window"),
    "usage": Command(_usage, "Show tokens and cost"),
    "undo": Command(_undo, "Take back the last turn and its changes to files"),
    "redo": Command(_redo, "Bring back what /undo took"),
    "memory": Command(
        _memory,
        "List or change what is remembered",
        "add TEXT | edit NUMBER TEXT | forget NUMBER | off",
    ),
    "permissions": Command(
        _permissions,
        "List, add or revoke permission rules",
        "allow RULE | deny RULE | revoke NUMBER",
    ),
}
