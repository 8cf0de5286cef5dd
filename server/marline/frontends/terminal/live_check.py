"""`marline doctor --live`: a short real exchange, which tries what no test can without a key."""

import base64
import io
import random
import sys

from msgspec import Struct

from marline.agent.meter import Meter
from marline.agent.model_calls import Completion, ModelCaller
from marline.agent.reply import ReplyBuilder
from marline.config.settings import Settings
from marline.domain.chat import ChatRequest, SystemBlock, ToolSpec
from marline.domain.errors import MarlineError
from marline.domain.events import Event, Notice, Retrying
from marline.domain.messages import (
    Headline,
    Image,
    Message,
    Reasoning,
    Text,
    ToolResult,
    UserMessage,
)
from marline.domain.usage import Usage
from marline.providers.model import Model
from marline.providers.wires.adapter import Adapter
from marline.runtime.background import Background
from marline.store.ledger import Ledger

from .printing import write

_SESSION = "doctor"
_REQUESTS = 3
_PADDING_TOKENS = 5000  # Some providers cache no prompt below 4,096 tokens.
_ANSWER_TOKENS = 2048
_COLOURS = {"red": "#e00000", "green": "#00a000", "blue": "#0000e0", "yellow": "#ffee00"}
_TOOL = ToolSpec(
    "look_up",
    "Return the code of a locker.",
    {"type": "object", "properties": {"locker": {"type": "integer"}}, "required": ["locker"]},
)


class _Step(Struct):
    """The result of one step. `passed` is None if the step does not apply or proves nothing."""

    passed: bool | None
    detail: str


class LiveCheck:
    def __init__(
        self, model: Model, settings: Settings, ledger: Ledger, background: Background
    ) -> None:
        self._model = model
        self._meter = Meter(ledger, _SESSION)
        self._caller = ModelCaller(None, self._meter, settings.limits, self._show, background)
        self._effort = settings.reasoning_effort
        self._messages: list[Message] = []
        self._usages: list[Usage] = []
        self._padding = 0
        self._is_answered = False

    async def run(self) -> int:
        """Print the cost, and then each step. Return the exit status."""
        model = self._model
        await model.settle_window()
        self._padding = min(_PADDING_TOKENS, model.window.size // 4)
        tokens = Usage(_REQUESTS * (self._padding + 1500), _REQUESTS * _ANSWER_TOKENS)
        cost = await model.price(tokens)
        price = "at an unknown price" if cost is None else f"which cost about ${cost:.3f} at most"
        write(
            f"\nThe live check sends {_REQUESTS} requests to {model.id}: up to about "
            f"{tokens.input_tokens:,} tokens in and {tokens.output_tokens:,} out, {price}.\n"
        )
        if cost != 0 and sys.stdin.isatty() and _is_declined():
            return 0
        steps = {
            "tool call": self._tool_call,
            "tool result": self._tool_result,
            "reasoning sent back": self._reasoning,
            "image": self._image,
            "cache hit": self._cache,
        }
        status = 0
        for name, run_step in steps.items():
            sys.stdout.flush()
            try:
                step = await run_step()
            except MarlineError as error:
                step = _Step(False, str(error))
            mark = {True: "ok", False: "FAIL", None: "skip"}[step.passed]
            write(f"{mark:5} {name}: {step.detail}\n")
            status |= step.passed is False
        await self._meter.settle()
        spent = self._meter.turn_totals()
        paid = "an unknown amount" if spent.cost_usd is None else f"${spent.cost_usd:.4f}"
        write(
            f"It took {spent.input_tokens:,} tokens in and {spent.output_tokens:,} out: {paid}.\n"
        )
        return status

    async def _tool_call(self) -> _Step:
        question = "Work out 17 times 3, and look up that locker's code. Then answer with the code."
        done = await self._ask(UserMessage((Text(question),)))
        if not (calls := done.reply.calls):
            return _Step(False, f"the model answered without a call: {done.reply.text[:200]!r}")
        if calls[0].fault or calls[0].name != _TOOL.name:
            return _Step(False, calls[0].fault or f"the model called {calls[0].name!r}")
        return _Step(True, f"{calls[0].name} {calls[0].arguments}")

    async def _tool_result(self) -> _Step:
        if not (calls := self._open_calls()):
            return _Step(None, "there was no call")
        code = str(random.randrange(100_000, 1_000_000))
        done = await self._ask(*(ToolResult(call, f"The code is {code}.") for call in calls))
        self._is_answered = True
        if code in done.reply.text.replace(",", ""):
            return _Step(True, "the answer has the code that the tool gave")
        return _Step(False, f"the answer lacks the tool's code: {done.reply.text[:200]!r}")

    async def _reasoning(self) -> _Step:
        if not self._is_answered:
            return _Step(None, "no result was accepted")
        reply, wire = self._messages[1], self._model.wire
        if not any(
            isinstance(p, Reasoning) or getattr(p, "signature", None)
            for p in getattr(reply, "parts", ())
        ):
            return _Step(None, "the model gave no reasoning")
        if isinstance(wire, Adapter) and not wire.sends_reasoning(
            self._request(self._messages[:3])
        ):
            return _Step(None, "this server does not take it back, so it is left out")
        return _Step(True, "the server accepted it with the tool's result")

    async def _image(self) -> _Step:
        if not self._model.profile.image_pixels:
            return _Step(None, "this model has no vision")
        if not self._messages:
            return _Step(None, "the first request failed")
        name = random.choice(list(_COLOURS))
        results = (ToolResult(call, "Enough.") for call in self._open_calls())
        question = Text("Call no tool. In one word, which colour is this image?")
        done = await self._ask(*results, UserMessage((question, _square(_COLOURS[name]))))
        if name in done.reply.text.lower():
            return _Step(True, f"the model saw that it is {name}")
        return _Step(False, f"it is {name}, but the model said {done.reply.text[:200]!r}")

    async def _cache(self) -> _Step:
        if len(self._usages) < 2:
            return _Step(None, "there are no token counts of two requests")
        best = max(self._usages[1:], key=lambda usage: usage.cache_read_tokens)
        if best.cache_read_tokens:
            return _Step(True, f"{best.cache_read_tokens:,} of {best.input_tokens:,} tokens")
        if await self._model.price(Usage(1000)) == 0:
            return _Step(None, "none was reported, but this model costs nothing")
        return _Step(False, "none was reported, so each round may cost the full price")

    def _open_calls(self) -> list[str]:
        return [call.id for last in self._messages[-1:] for call in getattr(last, "calls", ())]

    def _request(self, messages: list[Message]) -> ChatRequest:
        line = "This line only makes the prompt long enough for a cache. Pay no heed to it.\n"
        system = SystemBlock(line * (self._padding // 17), ends_cached_prefix=True)
        most = min(self._model.max_tokens or _ANSWER_TOKENS, _ANSWER_TOKENS)
        return ChatRequest([system], messages, [_TOOL], most, reasoning_effort=self._effort)

    async def _ask(self, *new: Message) -> Completion:
        def new_builder() -> ReplyBuilder:
            return ReplyBuilder(self._model.id, self._show, lambda name, _: Headline(name, "other"))

        messages = [*self._messages, *new]
        done = await self._caller.call(self._model, self._request(messages), "main", new_builder)
        self._messages = [*messages, done.reply]
        self._usages += filter(None, [done.usage])
        return done

    async def _show(self, event: Event) -> None:
        if isinstance(event, Notice | Retrying):
            write(f"      {event.text}\n")


def _is_declined() -> bool:
    try:
        return input("Go on? [Y/n] ").strip().lower() not in ("", "y", "yes")
    except EOFError:
        return True


def _square(colour: str) -> Image:
    import PIL.Image

    PIL.Image.new("RGB", (64, 64), colour).save(png := io.BytesIO(), "PNG")
    return Image("image/png", base64.b64encode(png.getvalue()).decode())
