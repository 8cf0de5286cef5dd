"""What the model is told of how a command ended."""

import re

from marline.formats.patterns import lazy_pattern

_SCANNED_CHARS = 20_000
_BLOCKED = (
    r"(?i)read-only file system|permission denied|operation not permitted|resource busy|"
    r"network is unreachable|(not|n't) (resolve|connect)|connection refused|name resolution|"
    r"name or service not known|no such host|"
    r"\bE(ROFS|ACCES|NOTFOUND|AI_AGAIN|NETUNREACH|CONNREFUSED)\b|"
    r"/tmp/.*no such file|could not write config|^bwrap: |sandbox keeps read-only|"
    r"ENOENT.*mkdir|cross-device link|unable to create temporary"
)
SANDBOXED = (
    "[This ran in the sandbox, which blocks the network but for HTTP(S) through its proxy, "
    "writing outside the workspace or to .git/hooks, .git/config and .marline, and reading "
    "credentials; /tmp and localhost are its own. If that is in the way and the task needs it, "
    "repeat the command with outside_sandbox, and the user is asked.]"
)
_FAILED_START = r"bwrap: Can't (create file at|mkdir|find source path|bind mount).*(\n\[.*\])+"
_PATCH_COMMAND = lazy_pattern(r"\bapply_?patch: (command )?not found$", re.MULTILINE)
_NO_PATCH_COMMAND = (
    "[apply_patch is a tool, not a command, so the patch was not applied. Call the apply_patch "
    "tool with it, and run other commands in a call of their own.]"
)
_LEFT_RUNNING = lazy_pattern(r"(?<![&\\])&\s*(disown|echo [^\n;&|]*)?\s*$")
_ENDED_TOO = "[What & started has ended with the command. Set background to keep it running.]"


def ending(status: int | str) -> str:
    return f"Killed by {status}" if isinstance(status, str) else f"Exit code {status}"


def sandbox_hint(output: str) -> str:
    """Return a hint if the output looks like a refusal, since a sandbox reports none itself."""
    return SANDBOXED if re.search(_BLOCKED, _ends(output)) else ""


def is_failed_start(result: str) -> bool:
    """Whether bubblewrap never started a command, because a path vanished while it was mounted."""
    return bool(re.fullmatch(_FAILED_START, result))


def patch_hint(output: str) -> str:
    return _NO_PATCH_COMMAND if _PATCH_COMMAND.search(_ends(output)) else ""


def background_hint(command: str) -> str:
    return _ENDED_TOO if _LEFT_RUNNING.search(command[-200:]) else ""


def _ends(output: str) -> str:
    return f"{output[:_SCANNED_CHARS]}\n{output[-_SCANNED_CHARS:]}"
