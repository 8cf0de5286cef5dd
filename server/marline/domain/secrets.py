"""Telling a secret by its look."""

import re

# Each kind starts with fixed letters, which a long text is searched for first.
_FORMATS = {
    "sk-": r"sk-(?=[\w-]*\d)(?=[\w-]*[A-Z]|[a-z0-9-]*[a-z0-9]{32})[\w-]{20,}",
    "k_live_": r"[sr]k_live_[A-Za-z0-9]{16,}",
    "gh": r"gh[pousr]_[A-Za-z0-9]{30,}",
    "github_pat_": r"github_pat_\w{40,}",
    "glpat-": r"glpat-[\w-]{20,}",
    "xox": r"xox[abeprs]-\d[A-Za-z0-9-]{16,}",
    "AKIA": r"AKIA[A-Z0-9]{16}\b",
    "ASIA": r"ASIA(?=[A-Z]*\d)[A-Z0-9]{16}\b",
    "AIza": r"AIza[\w-]{35}",
    "ya29.": r"ya29\.[\w-]{30,}",
    "hf_": r"hf_[A-Za-z0-9]{30,}",
    "npm_": r"npm_[A-Za-z0-9]{36}",
    "pypi-AgE": r"pypi-AgE[\w-]{50,}",
    "gsk_": r"gsk_[A-Za-z0-9]{40,}",
    "xai-": r"xai-[A-Za-z0-9]{40,}",
    "eyJ": r"eyJ[\w-]{10,}\.eyJ[\w-]{10,}\.[\w-]{16,}",
}
_PRIVATE_KEY = r"(?s)-----BEGIN [A-Z ]*PRIVATE KEY(?: BLOCK)?-----(.{0,16000}?)(?=-----END |\Z)"
_KEY_LINE = r"[A-Za-z0-9+/]{40,}={0,2}"


def tokens_in(text: str) -> set[str]:
    """Tokens in well-known formats, and the lines of private keys."""
    found = {
        token
        for start, pattern in _FORMATS.items()
        if start in text
        for token in re.findall(rf"(?a)(?:(?<![\w-])|(?<=\\n)){pattern}", text)
    }
    for body in re.findall(_PRIVATE_KEY, text) if "PRIVATE KEY" in text else ():
        found.update(re.findall(_KEY_LINE, body.replace("\\n", "\n")))
    return found
