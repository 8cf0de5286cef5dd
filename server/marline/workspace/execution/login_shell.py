"""The PATH of the user's login shell, which a process started by a desktop app lacks."""

import os
import re
import subprocess
import threading
from functools import cache

from marline.formats.patterns import lazy_pattern

from .programs import is_distrusted

_SECONDS = 10
_MARK = "MARLINE_PATH_FOLLOWS"
_SYSTEM_FOLDER = lazy_pattern(r"(/usr(/local)?)?/(s?bin|games)|/snap/bin")
_PASSED_ON = ("HOME", "USER", "LOGNAME", "SHELL", "LANG", "TMPDIR", "ZDOTDIR", "XDG_CONFIG_HOME")

_lock = threading.Lock()


def login_variables() -> dict[str, str]:
    """Return the PATH that commands should have, unless it is marline's own. This blocks once."""
    shell, own = os.environ.get("SHELL", ""), os.get_exec_path()
    added = [folder for folder in own if not _SYSTEM_FOLDER.fullmatch(folder)]
    is_from_terminal = added and os.environ.get("TERM", "dumb") not in ("dumb", "linux")
    if is_from_terminal or not os.path.isabs(shell):
        return {}
    with _lock:
        login = _login_path(shell)
    if set(login) <= set(own):
        return {}
    # What the parent added, such as a virtual environment, stays in front.
    first = [folder for folder in added if folder not in login]
    return {"PATH": os.pathsep.join(dict.fromkeys([*first, *login, *own]))}


@cache
def _login_path(shell: str) -> list[str]:
    """Ask an interactive login shell, since tools such as nvm are set up only for those."""
    import tempfile

    env = {name: os.environ[name] for name in _PASSED_ON if name in os.environ}
    env["PATH"] = os.pathsep.join(f for f in os.get_exec_path() if not is_distrusted(f))
    argv = [shell, "-i", "-l", "-c", f"echo; echo {_MARK}; /usr/bin/printenv PATH"]
    # A file takes the output, since a program that the profile starts would keep a pipe open.
    with tempfile.TemporaryFile() as output:
        try:
            subprocess.run(
                argv,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=subprocess.DEVNULL,
                cwd=os.path.expanduser("~"),
                env=env,
                timeout=_SECONDS,
                start_new_session=True,
            )
        except (OSError, subprocess.TimeoutExpired):
            return []
        output.seek(0)
        found = re.search(rf"{_MARK}\n(.*)", os.fsdecode(output.read()))
    return list(filter(os.path.isabs, found[1].split(os.pathsep))) if found else []
