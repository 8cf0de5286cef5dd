"""Whether a tool call may go ahead, must ask, or is refused, under a mode and a set of rules."""

import contextlib
import os
import re
import time
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec import structs

from marline.domain.permissions import Connect, Fetch, Mode, Need, Read, Run, Use, Write
from marline.formats.patterns import lazy_pattern
from marline.workspace.execution.processes import shell_argv
from marline.workspace.execution.sandbox.sandbox import Sandbox
from marline.workspace.files.sensitive import is_secret_name
from marline.workspace.roots import resolve

from .objection import PLANNING, Objection, denied_by
from .path_policy import PathPolicy
from .rules import Rule, host_rule
from .suggestions import rule_for_command

if TYPE_CHECKING:
    from .commands.effects import Call, CommandEffects

_PROBE_SECONDS = 3  # All the parts of a line that run ahead of time share this.
# Packages come with public certificates and test keys, which are no secrets of the user's.
_INSTALLED = lazy_pattern(r"/(site-packages|node_modules)/.*\.(pem|key|p12|pfx)$")
_DESTROY_TREES = ("rm", "find", "chmod", "chown", "rsync")


class Policy(PathPolicy, frozen=True, kw_only=True):
    """A snapshot of the mode and the rules, which judges what a tool call needs."""

    sandbox: Sandbox | None = None  # None if commands run without one

    def objections(self, needs: Iterable[Need]) -> list[Objection]:
        """Return the objections to these needs. With none, the call may go ahead.

        For a command this reads the disk, and may block for a while.
        """
        return list(dict.fromkeys(found for need in needs for found in self._check_need(need)))

    def effects_of(self, line: str) -> "CommandEffects":
        """Analyse a command line by its text alone. This blocks, as `objections` does."""
        from .commands.analysis import effects_of

        return effects_of(line, self.roots.cwd, self.project, self.sandbox)

    def only_reads(self, command: "str | CommandEffects") -> bool:
        """Whether plan mode would let a command run, judging by its text alone. This blocks."""
        effects = self.effects_of(command) if isinstance(command, str) else command
        planning = structs.replace(self, mode=Mode.PLAN)
        return all(found.effect != "deny" for found in planning._check_command(effects))

    def only_runs(self, line: str, rules: Sequence[Rule]) -> bool:
        """Whether a command line plainly runs nothing but what the given rules allow."""
        effects = self.effects_of(line)
        if effects.opaque or effects.hides_programs:
            return False
        has_writes = any(use.access == "write" for use in effects.paths)
        return not has_writes and all(_is_allowed(call, rules) for call in effects.calls)

    def for_port(self, port: int) -> "Policy":
        """Return the policy for a sandboxed command's connections, with `sandbox_hosts`."""
        hosts = map(host_rule, self.sandbox.hosts if self.sandbox else ())
        rules = (rule for rule, only_port in hosts if only_port in (None, port))
        return structs.replace(self, allow=(*self.allow, *rules))

    def opens_loopback(self) -> bool:
        """Whether sandboxed commands may reach something on this machine's own loopback."""
        ports = {host_rule(host)[1] or 0 for host in (self.sandbox.hosts if self.sandbox else ())}
        policies = [self.for_port(port) for port in ports] or [self]
        return any(not p.address_denial(own) for p in policies for own in ("127.0.0.1", "::1"))

    def address_denial(self, text: str) -> str | None:
        """Return why nothing may be fetched from this IP address, or None if it is allowed."""
        from ipaddress import ip_address

        from .hosts import is_public, names_address

        def naming(rules: tuple[Rule, ...]) -> Rule | None:
            fetching = (rule for rule in rules if rule.action == "fetch")
            return next((r for r in fetching if names_address(r.pattern, ip_address(text))), None)

        if rule := naming(self.deny):
            return denied_by(rule).reason
        if is_public(ip_address(text)) or naming(self.allow):
            return None
        return f"{text} is a private address, and there is no rule fetch({text})"

    def _check_need(self, need: Need) -> Iterator[Objection]:
        match need:
            case Read(path):
                yield from self._check_path("read", path)
            case Write(path):
                yield from self._check_path("write", path)
                yield from self._check_contents(path)
                if self.mode is Mode.ASK and not self._allows("edit", resolve(path)):
                    yield Objection("ask", "it changes a file", Rule("edit", "**"))
            case Run():
                yield from self._check_run(need)
            case Fetch(host):
                yield from self._check_host(host)
            case Connect(host, port):
                yield from self.for_port(port)._check_host(host)
            case Use():
                yield from self._check_mcp_tool(need)

    def _check_host(self, host: str) -> Iterator[Objection]:
        """Check a host. A private address is never asked about: only a written rule opens one."""
        from .hosts import is_public, literal_address

        address = literal_address(host)
        if rule := _rule_naming(self.deny, "fetch", host):
            yield denied_by(rule)
        elif address and (why := self.address_denial(str(address))):
            yield Objection("deny", why)
        elif address and not is_public(address):
            return
        elif not _rule_naming(self.allow, "fetch", host):
            rule = Rule("fetch", host) if re.fullmatch(r"[\w.:-]+", host) else None
            yield Objection("ask", f"it contacts `{host}`", rule)

    def _check_mcp_tool(self, use: Use) -> Iterator[Objection]:
        """Check a call to an MCP tool.

        A server's claim that a tool only reads admits the tool to plan mode, but does not skip the
        question.
        """
        if rule := _rule_naming(self.deny, "mcp", use.tool):
            yield denied_by(rule)
        elif self.mode is Mode.PLAN and not use.only_reads:
            yield Objection("deny", f"{PLANNING}, and `{use.tool}` may change something")
        elif self.mode is not Mode.AUTO and not _rule_naming(self.allow, "mcp", use.tool):
            yield Objection("ask", "it uses a tool of an MCP server", Rule("mcp", use.tool))

    def _check_run(self, run: Run) -> Iterator[Objection]:
        from .commands.analysis import effects_of

        if run.outside_sandbox and self.sandbox:  # Few reasons are shown, so this one is first.
            yield Objection("ask", "it would run outside the sandbox, with all your rights")
        is_auto = self.mode is Mode.AUTO
        # In auto mode nothing hangs on a pipe's content, unless a rule denies something.
        deadline = time.monotonic() + _PROBE_SECONDS
        evaluate = partial(self._output_of, deadline) if self.deny or not is_auto else None
        effects = effects_of(run.command, self.roots.cwd, self.project, self.sandbox, evaluate)
        sandbox = self.sandbox if is_auto and not run.outside_sandbox else None
        yield from self._check_command(
            effects, sandbox if sandbox and sandbox.is_relied_on() else None
        )

    def _output_of(self, deadline: float, line: str, folder: Path) -> str | None:
        """Return the output of a line that only reads and needs no question, by running it."""
        from .commands.analysis import effects_of
        from .commands.probing import probe

        if time.monotonic() > deadline:
            return None
        evaluate = partial(self._output_of, deadline)
        effects = effects_of(line, folder, self.project, self.sandbox, evaluate)
        planning = structs.replace(self, mode=Mode.PLAN)
        if any(planning._check_path("list", folder)) or any(planning._check_command(effects)):
            return None
        with contextlib.suppress(OSError):
            return probe(shell_argv(line), folder, self.sandbox, deadline - time.monotonic())
        return None

    def _check_command(
        self, effects: "CommandEffects", confining: Sandbox | None = None
    ) -> Iterator[Objection]:
        """Check a command line. `confining` is a sandbox that takes the place of questions."""
        has_denials = any(rule.action == "shell" for rule in self.deny)
        if (
            (effects.is_broken and not confining)
            or (effects.incomplete and self.mode is not Mode.AUTO)
            or (effects.hides_programs and has_denials)
        ):
            reason = "what the command does cannot be told from its text"
            if self.mode is Mode.PLAN:
                yield Objection("deny", f"{PLANNING}, and {reason}")
            else:
                yield Objection("ask", reason)
        yield from self._check_calls(effects.calls)
        yield from self._check_command_paths(effects, confining)

    def _check_calls(self, calls: "list[Call]") -> Iterator[Objection]:
        denials = [rule for rule in self.deny if rule.action == "shell"]
        has_main_program = any(
            not (call.is_read_only or call.is_set_up or call.files_made is not None)
            for call in calls
        )
        for call in calls:
            name = _name_of(call.argv)
            if rule := next(
                (r for r in denials if any(map(r.denies_command, call.spellings))), None
            ):
                yield denied_by(rule)
            elif rule := next((r for r in denials if r.may_deny_command(call.argv)), None):
                yield Objection("ask", f"its arguments are not all known, and a rule denies {rule}")
            if call.is_read_only or self.mode is Mode.AUTO:
                continue
            if self.mode is Mode.PLAN:
                yield Objection("deny", f"{PLANNING}, and `{name}` may change something")
            elif call.is_set_up and has_main_program:
                continue
            elif not (_is_allowed(call, self.allow) or self._may_edit_all(call.files_made)):
                yield Objection("ask", f"it runs `{name}`", rule_for_command(call.argv))

    def _may_edit_all(self, paths: list[Path] | None) -> bool:
        if paths is None:
            return False
        is_free = self.mode is Mode.EDIT
        return all(
            (is_free and self.roots.root_of(p)) or self._allows("edit", p)
            for p in map(resolve, paths)
        )

    def _check_command_paths(
        self, effects: "CommandEffects", confining: Sandbox | None
    ) -> Iterator[Objection]:
        in_sandbox = confining.access() if confining else None
        origin = self.roots.origin
        for access, given, program in dict.fromkeys(effects.paths):
            path = origin.in_copy(given, shared_too=True) if origin and origin.is_mounted else given
            # The sandbox would not keep `rm -r ..` from emptying the workspace.
            reaches_in = access == "touch" and program in _DESTROY_TREES
            reaches_in = reaches_in and any(resolve(path) in f.parents for f in self.roots.folders)
            yield from self._check_path(access, path, in_sandbox=None if reaches_in else in_sandbox)
            is_in_copy = origin and self.roots.root_of(resolve(path))  # The merge asks about it.
            is_free = access != "write" or self.mode is Mode.AUTO or is_in_copy
            if not (is_free or self._allows("edit", resolve(path))):
                yield self._ask(f"it writes `{self.roots.short(path)}`", "edit", path)
        for folder in effects.whole_folders:
            yield from self._check_contents(folder)
        has_read_denial = any(rule.action == "read" for rule in self.deny)
        for file in effects.shown:
            is_link = os.path.islink(file)
            is_notable = is_link or "/." in file or file.startswith(self.hidden)
            is_notable = is_notable or is_secret_name(os.path.basename(file))
            if has_read_denial or (is_notable and not _INSTALLED.search(file)):
                # A denied file that the command does not name leads to a question, not a refusal.
                for found in self._check_path("read", Path(file), not is_link, in_sandbox):
                    is_denied = found.effect == "deny"
                    yield Objection("ask", found.reason, by_deny_rule=is_denied)


def _is_allowed(call: "Call", rules: Iterable[Rule]) -> bool:
    return any(r.action == "shell" and any(map(r.allows_command, call.spellings)) for r in rules)


def _rule_naming(rules: Iterable[Rule], action: str, name: str) -> Rule | None:
    return next((rule for rule in rules if rule.matches_name(action, name)), None)


def _name_of(argv: list[str]) -> str:
    """Name a command, with the word that keeps a program such as git from only reading."""
    telling = {"git": r"[a-z-]+", "sed": r"-\w*i.*|--in-place", "find": r"-(delete|exec\w*)"}
    words = (word for word in argv[1:] if re.fullmatch(telling.get(argv[0], "(?!)"), word))
    return f"{argv[0]} {next(words, '')}".strip()
