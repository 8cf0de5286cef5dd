"""The entry point of `marline acp`."""

import gc
import os
import sys
from importlib import import_module

from marline.runtime.bytecode_bundle import bundled_imports

# anyio and httpx import these only on first use, which would be too late for the bundle.
_USED_AT_ONCE = ("anyio._backends._asyncio", "httpcore")


def serve() -> None:
    with bundled_imports(os.path.join(os.path.dirname(__file__), "imports.py")):
        import anyio

        from marline_protocol.stdio import Stdio

        stdio = Stdio()  # This precedes the other imports, in case one of them prints.
        from marline.config.logfile import start_logging

        from .server import serve_acp

        for module in _USED_AT_ONCE:
            import_module(module)

    start_logging()
    gc.freeze()
    gc.set_threshold(20_000)  # By default the collector runs several times in each round.
    gc.enable()
    # After each system call the event loop waits this long for a busy thread. The default is 5 ms.
    sys.setswitchinterval(0.001)
    anyio.run(serve_acp, stdio)
