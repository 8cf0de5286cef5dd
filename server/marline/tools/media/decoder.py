"""The child process that decodes one file: `python -m …decoder FILE`.

A bad file can make a decoder crash, hang or fill the memory, which must not happen to the daemon.
"""

import contextlib
import sys
import time
from concurrent.futures import ThreadPoolExecutor, wait
from pathlib import Path

import msgspec

from marline.providers.local.child import Parent

from .images import decode_image
from .orders import Decoded, Order, Unreadable
from .pdfs import decode_pdf

_MAX_MEMORY_BYTES = 2**30


def main() -> None:
    parent = Parent()
    _limit_memory()
    order = msgspec.convert(parent.receive(), Order)
    decoding = ThreadPoolExecutor().submit(decode_file, Path(sys.argv[1]), order)
    # Processor time is counted, so that a busy machine does not fail a good file.
    while time.process_time() < order.seconds:
        if wait([decoding], timeout=0.1).done:
            return parent.send(decoding.result())
    parent.send(Decoded(f"is too complex: it was not decoded after {order.seconds} s"))


def decode_file(path: Path, order: Order) -> Decoded:
    try:
        return decode_pdf(path, order) if order.kind == "PDF" else decode_image(path, order)
    except Unreadable as error:
        return Decoded(str(error))
    except MemoryError:
        return Decoded("is too large to decode in 1 GiB of memory")
    except Exception as error:  # decoders raise all kinds
        return Decoded(f"is a damaged or truncated {order.kind}: {str(error).rstrip('.')}")


def _limit_memory() -> None:
    if sys.platform != "win32":
        import resource

        with contextlib.suppress(ValueError, OSError):  # a lower limit may be in force
            resource.setrlimit(resource.RLIMIT_DATA, (_MAX_MEMORY_BYTES, _MAX_MEMORY_BYTES))
            resource.setrlimit(resource.RLIMIT_CORE, (0, 0))


if __name__ == "__main__":
    main()
