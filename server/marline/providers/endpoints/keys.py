"""The API keys in use. A command that prints one runs once, and again when that is refused."""

import os
import subprocess
from weakref import WeakKeyDictionary

import anyio

from marline.domain.errors import ConfigError
from marline.formats.text import one_line
from marline.runtime.loop_lock import LoopLock
from marline.runtime.redaction import Redactor

from .presets import OWN_IF_ADDRESSED, PRESETS

_SECONDS = 60  # A password manager may ask the user first.

_printed: dict[str, str] = {}
_held: WeakKeyDictionary[object, str] = WeakKeyDictionary()
_asking = LoopLock("marline_key_command")


def checked_key(given: str | None, provider: str) -> str | None:
    key = (given or "").strip()
    if not (key.isascii() and key.isprintable()):
        raise ConfigError(
            f"The key for {provider} has a character that no key has; paste it again."
        )
    return key or None


def hold_key(holder: object, key: str | None) -> None:
    """A program may give a key that no setting knows of."""
    if key:
        _held[holder] = key


def keys_in_use() -> set[str]:
    return {*_printed.values(), *_held.copy().values()}


async def key_from(command: str, provider: str, refused: str | None = None) -> str:
    """Return the key that a command prints. It runs again only if that key was refused.

    The cache belongs to the process, since a password manager may ask the user at each run, and a
    program's adapters and event loops have no common owner.
    """
    if _printed.get(command) in (None, refused):
        async with _asking.get():
            if _printed.get(command) in (None, refused):
                _printed[command] = await _run(command, provider)
    return _printed[command]


async def _run(command: str, provider: str) -> str:
    what = f"The api_key_command of {provider}"
    # Users' commands may read the variables that marline took up later, so those stay.
    others = {p.key_variable for name, p in PRESETS.items() if name not in OWN_IF_ADDRESSED}
    env = {name: value for name, value in os.environ.items() if name not in others}
    try:
        with anyio.fail_after(_SECONDS):
            # The command runs at home, so that a project's files have no say in what runs.
            done = await anyio.run_process(
                command, stdin=subprocess.DEVNULL, check=False, cwd=os.path.expanduser("~"), env=env
            )
    except TimeoutError:
        raise ConfigError(f"{what} did not end within {_SECONDS} s.") from None
    except (OSError, ValueError) as error:
        raise ConfigError(f"{what} did not start: {error}") from None
    printed = done.stdout.decode(errors="replace").strip().partition("\n")[0]
    if done.returncode:
        said = Redactor(lambda: [printed]).hide_keys(done.stderr.decode(errors="replace"))
        raise ConfigError(
            f"{what} failed with exit code {done.returncode}. {one_line(said, 200)}".strip()
        )
    if not (key := checked_key(printed, provider)):
        raise ConfigError(f"{what} printed no key.")
    return key
