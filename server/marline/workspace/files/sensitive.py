"""Which paths may hold secrets, and which configure git or marline.

Both need the user's consent.
"""

from pathlib import Path

from marline.formats.patterns import lazy_pattern

from .buffers import UNTITLED

_SECRET_NAME = lazy_pattern(
    r"""(?ix)
    (?!.*\.(example|sample|template|dist)$)
    ( \.env([._-].*)? | .*\.env | \.envrc | \.dev\.vars
    | .*\.(pem|key|p12|pfx|jks|keystore|kdbx|tfvars|tfstate)
    | id_(rsa|dsa|ecdsa|ed25519)(_sk)?
    | [._]netrc | \.(npmrc|pypirc|pgpass|htpasswd|git-credentials)
    | \.?(credentials|secrets?)\.(json|ya?ml|toml)
    )"""
)
_SECRET_FOLDERS = {".ssh", ".aws", ".gnupg", ".kube"}
_PROTECTED_NAMES = {".git", ".marline", ".mcp.json"}


def is_secret_name(name: str) -> bool:
    return _SECRET_NAME.fullmatch(name.removeprefix(UNTITLED)) is not None


def is_secret(relative: Path) -> bool:
    return is_secret_name(relative.name) or not _SECRET_FOLDERS.isdisjoint(relative.parts)


def is_protected(relative: Path) -> bool:
    """Return whether a write to this path can make git or marline run commands later."""
    return any(part.casefold() in _PROTECTED_NAMES for part in relative.parts)
