"""A tool call on its way through the hooks, which see each of its changes as a call of its own."""

from collections.abc import Mapping
from typing import Any

from marline.domain.errors import ToolError
from marline.domain.events import Emit, ToolCallInput
from marline.domain.messages import Headline, ToolCall, ToolResult
from marline.domain.tools import Invocation, Subcall, Tool
from marline.formats.json import to_json
from marline.formats.text import one_line
from marline.runtime.hook_chain import HookChain


class HookedCall:
    """A tool call, with its arguments as the hooks have rewritten them so far."""

    def __init__(self, call: ToolCall, hooks: HookChain, tools: Mapping[str, Tool[Any]]) -> None:
        self.call = call
        self.arguments: Any = None  # They are set once they are validated.
        self.was_rewritten = False
        self._hooks = hooks
        self._tools = tools
        self._rewritten_subcalls: list[Subcall] = []

    async def run_call_hooks(self, tool: Tool[Any], emit: Emit) -> None:
        """Validate the call, and let the hooks change it. Raises ToolError if one denies it."""
        self.arguments = tool.validate(self.call.parsed_arguments())
        changed = await self._for_whole(tool.subcalls(self.arguments)).tool_call(self.call)
        if changed is not self.call:
            self.call = changed
            await self._report_rewrite(tool, emit)
            self.arguments = tool.validate(changed.parsed_arguments())
        self.arguments = await tool.prepare(self.arguments)
        subcalls, rewritten = tool.subcalls(self.arguments), []
        if lacking := next((sub.name for sub in subcalls if sub.name not in self._tools), None):
            raise ToolError(f"Not allowed: part of this needs {lacking}, which you do not have.")
        for subcall in subcalls:
            changed = await self._hooks.tool_call(self._as_call(subcall))
            rewritten.append(Subcall(subcall.name, changed.parsed_arguments()))
        if rewritten != subcalls:
            self._rewritten_subcalls = rewritten
            await self._report_rewrite(tool, emit)
            self.arguments = tool.with_subcalls(self.arguments, rewritten)

    async def run_result_hooks(self, result: ToolResult, invocation: Invocation) -> ToolResult:
        subcalls = []
        if self.arguments is not None:
            subcalls = self._tools[self.call.name].subcalls(self.arguments, not result.is_error)

        async def run() -> ToolResult:
            hooked = await self._for_whole(subcalls).tool_result([self.call], result)
            if hooked.is_error and not result.is_error:  # A hook has withheld it.
                return hooked
            return await self._hooks.tool_result([*map(self._as_call, subcalls)], hooked)

        tool = self._tools.get(self.call.name)
        if tool and self._hooks.sees_results_of([tool.name, *(sub.name for sub in subcalls)]):
            return await tool.with_result_hooks(invocation, run)
        return await run()

    def headline(self, tool: Tool[Any]) -> Headline:
        """Return a headline that names the files to be changed, which a hook may have chosen."""
        whole = tool.headline(self.call.parsed_arguments())
        parts = [self._tools[sub.name].headline(sub.arguments) for sub in self._rewritten_subcalls]
        if not parts:
            return whole
        title = one_line("; ".join(dict.fromkeys(part.title for part in parts)), 2000)
        paths = dict.fromkeys(path for part in parts for path in part.paths)
        return Headline(title, whole.kind, tuple(paths))

    def _for_whole(self, subcalls: list[Subcall]) -> HookChain:
        """Return the hooks that see the call as it was made.

        Most hooks expect one change a call. They would fail on a list of edits, and one that
        allows only the tools that it knows would refuse every patch.
        """
        if any(subcall.name == self.call.name for subcall in subcalls):
            return HookChain()
        return self._hooks.naming(self.call.name) if subcalls else self._hooks

    def _as_call(self, subcall: Subcall) -> ToolCall:
        return ToolCall(self.call.id, subcall.name, to_json(subcall.arguments).decode())

    async def _report_rewrite(self, tool: Tool[Any], emit: Emit) -> None:
        self.was_rewritten = True
        given = self.call.parsed_arguments()
        await emit(ToolCallInput(self.call.id, self.headline(tool), given, True))
