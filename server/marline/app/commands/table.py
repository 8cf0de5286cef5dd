"""The slash commands of a session, and the answers of the built-in ones, in Markdown."""

import re
from collections.abc import Awaitable, Callable
from typing import NamedTuple

from msgspec import Struct, structs

from marline.agent.user_turn import OwnRound
from marline.app.main_agent import MainAgent
from marline.app.services.knowledge import ProjectKnowledge
from marline.app.services.mcp_servers import McpServers
from marline.app.session_config import SessionConfig
from marline.app.undo.report import RewindReport
from marline.app.undo.rewind import Rewinder
from marline.app.undo.turn_diff import changes_of, diff_markdown
from marline.domain.errors import ConfigError
from marline.domain.events import Notice
from marline.domain.messages import UserMessage
from marline.formats.markdown import code_span
from marline.store.ledger import Ledger
from marline.tools.mcp.mentions import mentioned_resources
from marline.workspace.workspace import Workspace

from .choices import choose_mode, choose_model
from .code_review import prepare_review
from .context import compact, show_context
from .memory import answer_memory_command, list_memories
from .permissions import change_rules
from .prompts import PromptCommand, file_commands, mcp_commands
from .tasks import answer_tasks_command, start_in_background
from .usage import session_usage


class BuiltInCommand(NamedTuple):
    """A command that gives an answer, which the model never sees, or else a round to run."""

    run: Callable[["Commands", str], Awaitable[str | OwnRound]]
    description: str
    hint: str | None = None


Command = BuiltInCommand | PromptCommand


def split(text: str) -> tuple[str, str]:
    """Return the name after the slash, if there is one, and the words after that."""
    found = re.fullmatch(r"(?s)\s*/([\w.:-]+)(\s.*)?", text)
    return (found[1], (found[2] or "").strip()) if found else ("", "")


class Commands(Struct, kw_only=True):
    """The slash commands of one session: built in, from files, and from MCP servers."""

    agent: MainAgent
    config: SessionConfig
    workspace: Workspace
    rewinder: Rewinder
    knowledge: ProjectKnowledge
    mcp: McpServers
    ledger: Ledger

    def available(self) -> dict[str, Command]:
        from_files = file_commands(self.knowledge.skills, self.knowledge.user_files)
        reserved = {} if self.config.opening.is_delegated else _RESERVED
        return _REPLACEABLE | reserved | mcp_commands(self.mcp.servers) | from_files | reserved

    def is_command(self, message: UserMessage) -> bool:
        return split(message.typed_text)[0] in self.available()

    async def interpret(self, message: UserMessage) -> tuple[UserMessage, str | OwnRound | None]:
        """Return the message, expanded if it names a prompt, and a built-in command's answer."""
        name, words = split(message.typed_text)
        match self.available().get(name) if name else None:
            case BuiltInCommand(run):
                return message, await run(self, words)
            case PromptCommand(expand):
                message = structs.replace(message, parts=(*message.parts, *await expand(words)))
        attached = await mentioned_resources(message, self.mcp.servers, self._warn)
        return structs.replace(message, parts=(*message.parts, *attached)), None

    async def answer_at_once(self, text: str) -> str | None:
        """Only `/tasks` can, and not its `discard`, since the turn may be merging that copy."""
        name, words = split(text)
        if self.available().get(name) is not _REPLACEABLE["tasks"] or words.startswith("discard"):
            return None
        return answer if isinstance(answer := await self._tasks(words), str) else None

    async def context_and_usage(self, is_in_turn: bool) -> str:
        context = await show_context(self.agent.parts.context, is_in_turn)
        return f"{context}\n\n{await self._usage('')}"

    async def _warn(self, text: str) -> None:
        await self.config.emit(Notice("warning", text))

    async def _compact(self, focus: str) -> str:
        return await compact(self.agent.parts, focus)

    async def _context(self, _: str) -> str:
        return await show_context(self.agent.parts.context)

    async def _usage(self, _: str) -> str:
        return session_usage(self.ledger, self.config.log.session_id)

    async def _undo(self, _: str) -> str:
        return await self._report(self.rewinder.rewind(None, files=True, conversation=True))

    async def _redo(self, _: str) -> str:
        return await self._report(self.rewinder.redo())

    async def _report(self, rewind: Awaitable[RewindReport]) -> str:
        try:
            report = await rewind
        except ConfigError as nothing_to_do:
            return str(nothing_to_do)
        return (await self.agent.follow_rewind(report)).text

    async def _memory(self, words: str) -> str:
        said = answer_memory_command(self.knowledge.memories, self.config.settings, words)
        self.agent.refresh()  # `/memory off` changes the settings.
        listed = list_memories(self.knowledge.memories, self.config.settings.memory)
        how = "To change: `/memory add [--project] TEXT`, `edit N TEXT`, `forget N`, `on` or `off`."
        return f"{said}\n\n{listed}\n\n{how}".strip()

    async def _permissions(self, words: str) -> str:
        return change_rules(self.config.gate, self.config.opening.project, words)

    async def _help(self, _: str) -> str:
        rows = (
            f"- {code_span(f'/{name} [{command.hint}]' if command.hint else f'/{name}')}: "
            f"{command.description}"
            for name, command in self.available().items()
        )
        return "\n".join(["These are the commands. Anything else goes to the model.", "", *rows])

    async def _mode(self, name: str) -> str:
        return await choose_mode(self.config, name)

    async def _model(self, name: str) -> str:
        return await choose_model(self.config, name)

    async def _diff(self, _: str) -> str:
        workspace, config = self.workspace, self.config
        turns = {prompt.id for prompt in await self.rewinder.prompts(undone_too=True)}
        may_show = config.gate.policy(workspace).may_show
        return diff_markdown(await changes_of(turns, workspace, may_show, config.redactor))

    async def _review(self, base: str) -> str | OwnRound:
        return await prepare_review(self.agent.parts, base)

    async def _background(self, prompt: str) -> str | OwnRound:
        return start_in_background(self.agent.parts, prompt)

    async def _tasks(self, words: str) -> str | OwnRound:
        return await answer_tasks_command(self.agent.parts, self.agent.tasks, words)


# No file can replace one of these, and an agent that delegates to marline gets none of them.
_RESERVED = {
    "compact": BuiltInCommand(
        Commands._compact, "Summarise the conversation to free context", "what to focus on"
    ),
    "context": BuiltInCommand(Commands._context, "Show what fills the context window"),
    "usage": BuiltInCommand(Commands._usage, "Show tokens and cost"),
    "undo": BuiltInCommand(Commands._undo, "Take back the last turn and its changes to files"),
    "redo": BuiltInCommand(Commands._redo, "Bring back what /undo took"),
    "memory": BuiltInCommand(
        Commands._memory,
        "List or change what is remembered",
        "add TEXT | edit NUMBER TEXT | forget NUMBER | off",
    ),
    "permissions": BuiltInCommand(
        Commands._permissions,
        "List, add or revoke permission rules",
        "allow RULE | deny RULE | revoke NUMBER",
    ),
}

# A user's own command of the same name wins over one of these.
_REPLACEABLE = {
    "help": BuiltInCommand(Commands._help, "List the commands"),
    "mode": BuiltInCommand(
        Commands._mode, "Show or change the permission mode", "plan | ask | edit | auto"
    ),
    "model": BuiltInCommand(Commands._model, "Show or change the model", "provider/name"),
    "diff": BuiltInCommand(Commands._diff, "Show what this session changed"),
    "review": BuiltInCommand(
        Commands._review, "Review the uncommitted changes, or those since a branch", "base branch"
    ),
    "background": BuiltInCommand(
        Commands._background, "Hand a task to a subagent in a copy of the workspace", "prompt"
    ),
    "tasks": BuiltInCommand(
        Commands._tasks,
        "List, open or stop the tasks",
        "N | stop N | continue N | merge N | discard N",
    ),
}

RESERVED_NAMES = frozenset(_RESERVED)
BUILT_IN_NAMES = frozenset(_RESERVED | _REPLACEABLE)
