"""The scripted model. It follows a job's script, and knows only what the request shows it."""

import json
import re

from marline.context.tokens.tokenizers import load_encoding
from tests.support.model_server import ModelServer, refuse, say

from .agents import WINDOW
from .prices import Exchange

_SUMMARY_TOKENS = 1000
_TRIES = 3


class Model(ModelServer):
    """`script` is a generator that yields a reply for each of the agent's rounds."""

    def __init__(self):
        super().__init__()
        self.exchanges = []
        self.fault = None
        self._encoding = load_encoding("o200k_base")
        self._tokens = {}
        self._results = []
        self._unanswered = 0
        self.count = lambda raw: sum(map(len, self._parts(json.loads(raw))))

    def answer(self, request):
        with self._lock:
            self.requests.append(request)
            if request.tokens > WINDOW:
                message = f"This model's maximum context length is {WINDOW} tokens."
                return refuse(400, message, "context_length_exceeded")
            is_round = bool(request.tool_names)
            reply = self._next_step(request) if is_round else say(self._aside(request))
            written = sum(len(self._encoded(_text(step))) for step in reply)
            self.exchanges.append(Exchange(self._parts(request.body), written, is_round))
            return reply

    def sees(self, *texts):
        """Whether the tool results in the current request hold each line of these texts."""
        shown = "\n".join(self._results)
        return all(line.strip() in shown for text in texts for line in text.splitlines())

    def was_told(self, pattern):
        """Whether the results of the last reply match a pattern."""
        return bool(re.search(pattern, "\n".join(self._results[-self._unanswered :])))

    def learn(self, calls, *texts):
        """Make the calls, and again if the agent has dropped what the next step needs."""
        for _ in range(_TRIES):
            yield calls
            if self.sees(*texts):
                return
        raise LookupError(f"The results never showed {texts}, but: {self._results[-1:]}")

    def confirm(self, calls, pattern):
        """Make the calls until their own results, not older ones, match the pattern."""
        for _ in range(_TRIES):
            yield calls
            if self.was_told(pattern):
                return
        raise LookupError(f"The results never matched {pattern}, but: {self._results[-1:]}")

    def _next_step(self, request):
        self._results = [_text(m) for m in request.messages if m["role"] == "tool"]
        try:
            reply = next(self.script)
        except (LookupError, StopIteration) as fault:
            self.fault = self.fault or fault
            return say("I cannot go on.")
        calls = [made for step in reply for made in step.get("tool_calls", [])]
        for index, made in enumerate(calls):
            made.update(index=index, type="function")
        self._unanswered = len(calls)
        return reply

    def _aside(self, request):
        """Answer with a title, no memories, or a summary of a twentieth of the request's size."""
        if request.is_extraction:
            return "{}"
        if "title" in _text(request.messages[0])[:100]:
            return "Work on the client"
        return " ".join(["work"] * min(request.tokens // 20, _SUMMARY_TOKENS))

    def _parts(self, body):
        """Return the tokens of the tools and then of each message, as a cache orders them."""
        tools = [
            json.dumps(tool["function"], separators=(",", ":")) for tool in body.get("tools", [])
        ]
        messages = (f"<{m['role']}>\n{_text(m)}\n" for m in body["messages"])
        return [self._encoded(text) for text in ("\n".join(tools), *messages)]

    def _encoded(self, text):
        if text not in self._tokens:
            self._tokens[text] = tuple(self._encoding.encode_ordinary(text))
        return self._tokens[text]


def _text(message):
    content = message.get("content") or ""
    if isinstance(content, list):
        content = "\n".join(part.get("text", "") for part in content)
    calls = (made["function"] for made in message.get("tool_calls") or [])
    # Agents space the arguments differently when they send them back, which should cost nothing.
    return content + "".join(
        f"\n{made['name']}{json.dumps(json.loads(made['arguments']), sort_keys=True)}"
        for made in calls
    )
