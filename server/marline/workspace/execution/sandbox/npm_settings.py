"""The harmless settings of a hidden `~/.npmrc`.

Without them, npm would take a private package's name to the public registry, and would run the
install scripts that the user has turned off.
"""

import contextlib
import os
from collections.abc import Iterator
from pathlib import Path

from marline.formats.patterns import lazy_pattern
from marline.workspace.roots import resolve

from .plan import AccessPlan, access_to

_VARIABLE = "npm_config_userconfig"
_HARMLESS = lazy_pattern(
    r"\s*((@[\w.-]+:)?registry|cafile|strict-ssl|ignore-scripts|save-exact|save-prefix|"
    r"legacy-peer-deps|engine-strict|package-lock|before|min-release-age|minimum-release-age|"
    r"audit|fund|update-notifier)\s*="
)
# These are a user and password in an address, a query, and a comment.
_PRIVATE = lazy_pattern(r"(?<=://)([^/\s]*|[^/\s:]*:(?!\d+/)[^@\s]*)@|[?;#].*")
# Some registries take a token as a part of the path: a long one, with a digit or a capital.
_TOKEN = lazy_pattern(r"(?<=[^/]/)(?=[^/]*[A-Z\d])[^/]{12,}")


@contextlib.contextmanager
def npm_variables(plan: AccessPlan, temporary: Path, seen_as: Path) -> Iterator[dict[str, str]]:
    """Yield the variables that lead npm to a copy of the settings, which lasts for the block.

    The copy is a file, because a setting in a variable would override the project's `.npmrc`.
    """
    if not (settings := _hidden_settings(plan)):
        yield {}
        return
    copy = temporary / f".npmrc-{os.urandom(6).hex()}"
    # A full disk must not stop the command that would free it.
    with contextlib.suppress(OSError), open(copy, "x", encoding="utf-8") as file:
        file.write(settings)
    try:
        yield {_VARIABLE: str(seen_as / copy.name)}
    finally:
        with contextlib.suppress(OSError):
            copy.unlink()


def _hidden_settings(plan: AccessPlan) -> str:
    file = resolve(Path(os.path.expanduser("~/.npmrc")))
    has_other_file = _VARIABLE in map(str.lower, os.environ)
    if has_other_file or not os.path.isfile(file) or access_to(plan, file) != "hide":
        return ""
    try:
        lines = file.read_text("utf-8-sig", "replace").splitlines()
    except OSError:
        return ""
    return "".join(f"{_without_secrets(line)}\n" for line in filter(_HARMLESS.match, lines))


def _without_secrets(line: str) -> str:
    """An address keeps its host, so that npm does not turn to the public registry."""
    line = _PRIVATE.sub("", line).strip()
    return _TOKEN.sub("left-out", line) if "://" in line else line
