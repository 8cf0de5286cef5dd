"""Calling a function in a child process, where it stalls no stream and leaves no memory in use."""

import gc
import pickle
from base64 import b64decode, b64encode
from collections.abc import Callable
from typing import Any, TypeVar, TypeVarTuple

from marline.domain.errors import ToolError

from .child_process import Parent, niced_child

T = TypeVar("T")
Ts = TypeVarTuple("Ts")

_GIT_VARIABLES = ("GIT_CONFIG_", "XDG_CONFIG_HOME")


async def run_in_child(work: Callable[[*Ts], T], *arguments: *Ts) -> T:
    """Return what a module's function returns. Raise ToolError if it fails."""
    # Someone waits for this work, so it comes before indexing, though after the streams.
    async with niced_child(__name__, variables=_GIT_VARIABLES, niceness=4) as child:
        await child.send(_packed((work, arguments)))
        failure, result = _unpacked(await child.receive())
    if failure:
        raise ToolError(failure)
    answer: T = result
    return answer


def _packed(value: object) -> str:
    """File names need not be valid Unicode, so JSON alone would not carry them."""
    return b64encode(pickle.dumps(value)).decode()


def _unpacked(text: str) -> Any:
    return pickle.loads(b64decode(text))


def main() -> None:
    gc.disable()
    parent = Parent()
    work, arguments = _unpacked(parent.receive())
    try:
        parent.send(_packed((None, work(*arguments))))
    except (OSError, ToolError) as error:
        why = isinstance(error, OSError) and error.strerror
        parent.send(_packed((why or str(error), None)))


if __name__ == "__main__":
    main()
