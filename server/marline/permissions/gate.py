"""A session's permissions: its mode, its rules, and the questions put to its user."""

import os
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import AbstractAsyncContextManager, asynccontextmanager, nullcontext
from pathlib import Path

import anyio
from msgspec import Struct, field, structs

from marline.config.settings import PermissionSettings
from marline.domain.errors import NotPermitted, ToolError
from marline.domain.messages import FileChange
from marline.domain.permissions import (
    FOR_SESSION,
    Ask,
    Connect,
    Fetch,
    Mode,
    Need,
    Option,
    PermissionQuestion,
    Read,
    RefusedCall,
    Use,
    Write,
)
from marline.formats.json import to_json
from marline.formats.markdown import fenced
from marline.runtime.threads import run_abandonable
from marline.store.rules import RuleStore
from marline.workspace.execution.sandbox.plan import hidden_paths
from marline.workspace.roots import resolve
from marline.workspace.workspace import Workspace

from .objection import Objection
from .policy import Policy
from .rules import parse_rule

Preview = Callable[[], Awaitable[tuple[FileChange, ...]]]

_ONCE = Option("allow_once", "Allow once", "allow_once")
_REJECT = Option("reject_once", "Reject", "reject_once")
_MAX_REASONS = 4


class Gate(Struct, kw_only=True):
    """A session's permissions: its mode, its rules, and the way to ask its user.

    The gate belongs to no workspace. It judges each call by the policy of the caller's workspace.
    """

    mode: Mode
    configured: PermissionSettings
    stored: RuleStore
    ask_user: Ask | None
    # This block is open while a question waits, be it for its turn or for its answer.
    pending: Callable[[PermissionQuestion], AbstractAsyncContextManager[object]] = nullcontext
    refused: list[RefusedCall] = field(default_factory=list)  # These are of the current turn.
    _session_rules: list[str] = field(default_factory=list)
    # The user has waived these objections, which no rule covers, for exactly these needs.
    _waived: set[tuple[tuple[Need, ...], Objection]] = field(default_factory=set)
    _asking: anyio.Lock = field(default_factory=lambda: anyio.Lock(fast_acquire=True))
    _hidden: tuple[str, ...] = field(
        default_factory=lambda: tuple(f"{path}{os.sep}" for path in hidden_paths())
    )

    def policy(self, workspace: Workspace, read_only: bool = False) -> Policy:
        """Return the current policy. The rules are read anew, as another daemon may change them."""
        stored = self.stored.all()
        allow = [*self.configured.allow, *(rule for effect, rule in stored if effect == "allow")]
        allow += self._session_rules
        setting, mode = workspace.sandbox.setting, self.mode
        is_copy = workspace.roots.origin is not None
        if is_copy and mode is Mode.ASK:  # The merge asks about the edits.
            mode = Mode.EDIT
        is_wanted = is_copy or mode is Mode.AUTO
        is_sandboxed = setting == "required" or (setting == "auto" and is_wanted)
        deny = [*self.configured.deny, *(rule for effect, rule in stored if effect == "deny")]
        return Policy(
            mode=Mode.PLAN if read_only else mode,
            roots=workspace.roots,
            project=workspace.project,
            allow=tuple(map(parse_rule, allow)),
            deny=tuple(map(parse_rule, deny)),
            hidden=self._hidden,
            sandbox=workspace.sandbox if is_sandboxed else None,
        )

    def may_show(self, workspace: Workspace, file: Path) -> bool:
        return self.policy(workspace).may_show(file)

    def may_attach(self, workspace: Workspace, file: Path) -> bool:
        return self.policy(workspace).may_attach(file)

    async def authorize(
        self,
        needs: list[Need],
        question: PermissionQuestion,
        *,
        policy: Callable[[], Policy],
        preview: Preview | None = None,
        before_asking: Callable[[], object] = lambda: None,
        is_approved: bool = False,
    ) -> None:
        """Return if the call may run, and otherwise raise NotPermitted, which says why not.

        A call `is_approved` if the user wrote it. Only a deny rule can then hold it back.
        """
        if not (objections := await self._objections(needs, first := policy(), is_approved)):
            return
        if self.ask_user:
            before_asking()
        async with self._turn_to_ask(question) as has_waited:
            # The answer to another question may have settled this one meanwhile.
            if has_waited or policy() != first:
                objections = await self._objections(needs, policy(), is_approved)
            if objections:
                targets = _targets(needs)
                if preview and not any(objection.about_reading for objection in objections):
                    question = structs.replace(question, changes=await preview())
                # A headline does not show all the arguments of an MCP call or a fetch.
                if any(isinstance(need, Use | Fetch) for need in needs):
                    arguments = fenced(to_json(question.input).decode(), "json")
                    question = structs.replace(question, detail=f"{arguments}\n")
                await self._settle(needs, objections, question)
                await self._objections(needs, policy(), is_approved)  # The mode may have changed.
                if _targets(needs) != targets:
                    raise ToolError("A link changed while the user was asked. Nothing was done.")

    async def ask(self, question: PermissionQuestion) -> Option | None:
        async with self._turn_to_ask(question):
            return await self.ask_user(question) if self.ask_user else None

    @asynccontextmanager
    async def _turn_to_ask(self, question: PermissionQuestion) -> AsyncIterator[bool]:
        """Wait until no other question is open. Give whether there was one."""
        async with self.pending(question):
            must_wait = self._asking.locked()
            async with self._asking:
                yield must_wait

    async def _objections(
        self, needs: list[Need], policy: Policy, is_approved: bool
    ) -> list[Objection]:
        """Return the reasons to ask the user. Raise NotPermitted if the call is denied outright."""
        if all(isinstance(need, Read | Connect) for need in needs):
            objections = policy.objections(needs)
        else:
            objections = await run_abandonable(policy.objections, needs)
        if denial := next((found for found in objections if found.effect == "deny"), None):
            raise NotPermitted(f"Not allowed: {denial.reason}.\nDo not try to get around this.")
        standing = (found for found in objections if (tuple(needs), found) not in self._waived)
        return [found for found in standing if found.by_deny_rule or not is_approved]

    async def _settle(
        self, needs: list[Need], objections: list[Objection], question: PermissionQuestion
    ) -> None:
        every = list(dict.fromkeys(objection.reason for objection in objections))
        reasons = "; ".join(every[:_MAX_REASONS])
        if len(every) > _MAX_REASONS:
            reasons += f"; {len(every) - _MAX_REASONS} more such reasons"
        if self.ask_user is None:
            setting = "sandbox_hosts" if isinstance(needs[0], Connect) else "--mode"
            raise NotPermitted(
                f"Not allowed: this needs the user's permission ({reasons}), and there is nobody "
                f"to ask (see {setting}).\nDo not try to get around this; say what you need."
            )
        wanted = list(dict.fromkeys(objection.rule for objection in objections))
        rules = list(map(str, wanted)) if all(wanted) and len(wanted) <= _MAX_REASONS else []
        detail = f"{question.detail}Asking because {reasons}."
        answer = await self.ask_user(
            structs.replace(question, detail=detail, options=_options(rules))
        )
        if answer is None:
            raise NotPermitted("The permission question got no answer, so this call did not run.")
        if answer.id == _REJECT.id:
            advice = "Do not try it again in another way; go on without it, or ask what they want."
            said = answer.reason and f"They said: {answer.reason}"
            raise NotPermitted(f"The user rejected this call.\n{said or advice}")
        if answer.id == FOR_SESSION:
            self._session_rules += rules
            self._waived.update((tuple(needs), found) for found in objections if not rules)
        elif answer.kind == "allow_always":
            for rule in rules:
                await self.stored.add_when_free("allow", rule)


def _options(rules: list[str]) -> tuple[Option, ...]:
    """Return the answers to a question.

    Clients choose by kind. They expect one `allow_once`, and the first `allow_always` to be stored.
    """
    named = ", ".join(rules)
    always = Option("allow_always", f"Always allow {named} in this project", "allow_always")
    session = Option(FOR_SESSION, f"Allow {named or 'this call'} for this session", "allow_always")
    return (_ONCE, always, session, _REJECT) if rules else (_ONCE, session, _REJECT)


def _targets(needs: list[Need]) -> list[Path]:
    return [resolve(need.path) for need in needs if isinstance(need, Read | Write)]
