"""The embedded model: a llama.cpp server in a child process, started by the first request."""

import contextlib
import sys
import tempfile
from typing import IO

import anyio
from anyio.abc import Process
from msgspec import structs

from marline.config.settings import Limits, ModelSettings
from marline.domain.chat import ChatRequest, Final, Receive
from marline.domain.errors import ConfigError
from marline.formats.json import Json
from marline.formats.text import one_line
from marline.providers.endpoints.endpoint import Endpoint
from marline.providers.endpoints.presets import EMBEDDED, Preset
from marline.providers.wires.openai_chat.adapter import ConstrainedChatCompletions
from marline.runtime.background import Background
from marline.runtime.child_process import Child, ChildEnded, child_environment

from . import serve
from .weights import require_weights

_SILENCE_SECONDS = 86_400  # Reading a prompt can take very long on a CPU.


class Embedded:
    """The wire of the embedded model, which passes each request to a server that it starts."""

    def __init__(
        self, name: str, window: int, options: ModelSettings, background: Background
    ) -> None:
        self._name = name
        self._file = require_weights(name)
        self._window = window
        self._background = background
        self._is_smollm3 = serve.is_smollm3(self._file)
        defaults = {"temperature": 0} if self._is_smollm3 else {}
        self._options = structs.replace(options, extra_body=defaults | options.extra_body)
        self._started: anyio.Event | None = None
        self._server: ConstrainedChatCompletions | None = None
        self._failure = ""

    async def constrain(self, request: ChatRequest, receive: Receive) -> Final:
        return await (await self._running()).constrain(request, receive)

    async def chat(self, request: ChatRequest, receive: Receive) -> Final:
        if self._is_smollm3 and request.tools:
            # Without a stop, SmolLM3 guesses an edit before it has the result of its read.
            request = request.replace(stop=["</tool_call>"])
        return await (await self._running()).chat(request, receive)

    async def _running(self) -> ConstrainedChatCompletions:
        if self._started is None:
            self._started = anyio.Event()
            self._background.start(self._serve, self._started)
        await self._started.wait()
        if self._server is None:
            raise ConfigError(
                f"The embedded model {self._file} did not load ({self._failure}); "
                "if the file is damaged, delete it and run `marline setup`."
            )
        return self._server

    async def _serve(self, started: anyio.Event) -> None:
        """Run the server until it dies or the app closes. A later request starts another."""
        try:
            with tempfile.TemporaryFile() as errors:
                process = await self._spawn(errors)
                try:
                    self._server = self._connect(await Child(process, errors).receive())
                    started.set()
                    await process.wait()
                except ChildEnded:
                    errors.seek(0)
                    self._failure = _cause(errors.read().decode(errors="replace"))
                finally:
                    with anyio.CancelScope(shield=True), contextlib.suppress(ProcessLookupError):
                        process.kill()
                        await process.aclose()
        except OSError as error:
            self._failure = str(error)
        finally:
            self._server = self._started = None
            started.set()

    async def _spawn(self, errors: IO[bytes]) -> Process:
        # -P keeps the user's project, which may hold a `json.py`, off the import path.
        command = [sys.executable, "-P", "-m", serve.__name__, str(self._file), str(self._window)]
        env = child_environment("CUDA", "GGML")
        return await anyio.open_process(command, stderr=errors, env=env, start_new_session=True)

    def _connect(self, report: Json) -> ConstrainedChatCompletions:
        url, key = report["url"] + "/v1", report["key"]
        endpoint = Endpoint(provider=EMBEDDED, base_url=url, key=key, preset=Preset())
        limits = Limits(silence_seconds=_SILENCE_SECONDS)
        return ConstrainedChatCompletions(endpoint, self._name, self._options, limits)


def _cause(stderr: str) -> str:
    lines = stderr.strip().splitlines() or ["it ended without a word"]
    return one_line(next((line for line in lines if "error" in line.lower()), lines[-1]), 200)
