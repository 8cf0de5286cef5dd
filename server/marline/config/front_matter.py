"""Markdown that starts with YAML between two lines of `---`."""

import re
from pathlib import Path
from typing import Any

from marline.domain.errors import ConfigError
from marline.formats.text import one_line

# People write these values without YAML's quotes, whatever is in them.
_PROSE_KEYS = ("description", "when_to_use", "argument-hint")
_GLOB_KEYS = ("paths", "globs")
# An example dialogue in a description has lines that look like keys.
_ENTRY_START = r"(?m)^(?=(?!(?:user|assistant|commentary|context):)[a-z][\w-]*:(?:\s|$))"
# A line that limits an agent must never be lost, or taken for a part of the description.
LIMITING_KEY = r"""(?mi)^[ \t]*+["']?[\w-]{0,20}(tools?|read.?only|permission\w*|hooks)["']? *+:"""


def split_front_matter(text: str, file: Path) -> tuple[dict[str, Any], str]:
    if not (text := text.lstrip()).startswith("---"):
        return {}, text.strip()
    if not (found := re.match(r"(?sm)---[ \t]*\n(.*?)^---[ \t]*$\n?(.*)", text)):
        raise ConfigError(f"The front matter of {file} has no closing `---`.")
    fields: dict[str, Any] = {}
    for entry in re.split(_ENTRY_START, found[1].replace("\xa0", " ")):
        more = _fields_in(entry, file)
        if repeated := [key for key in more if key in fields and re.match(LIMITING_KEY, f"{key}:")]:
            raise ConfigError(f"The front matter of {file} has `{repeated[0]}` twice.")
        fields |= more
    return fields, found[2].strip()


def is_set(value: object, default: bool = False) -> bool:
    """Return a field as a boolean, in any of its usual spellings."""
    return default if value is None else str(value).lower() in ("true", "yes", "on", "1")


def _fields_in(entry: str, file: Path) -> dict[str, Any]:
    """Parse one top-level entry, so that a fault in a description cannot spoil the others."""
    import yaml

    key, _, value = entry.partition(":")
    # YAML would take ` #` for a comment, and `[a]` for a list.
    is_bare = "\n" not in (text := value.strip()) and not text.startswith(tuple("'\"|>"))
    if key in _PROSE_KEYS and is_bare and (" #" in text or value.lstrip(" ").startswith("[")):
        return {key: text}
    try:
        if "*" in entry and any(isinstance(t, yaml.AliasToken) for t in yaml.scan(entry)):
            raise ValueError("it may not use aliases")
        fields = yaml.safe_load(entry) or {}
    except Exception as error:  # A value that does not fit its `!!` tag raises all kinds of error.
        if key in _PROSE_KEYS and not re.search(LIMITING_KEY, value):
            return {key: value.strip().removeprefix("|").removeprefix(">").strip()}
        if key in _GLOB_KEYS:
            return {
                key: [line.strip().removeprefix("- ").strip("[]") for line in value.split("\n")]
            }
        if key == "tools" and value.strip() == "*":
            return {key: "*"}
        raise ConfigError(
            f"The front matter of {file} is not YAML: {one_line(str(error), 150)}"
        ) from None
    if not isinstance(fields, dict):
        raise ConfigError(f"The front matter of {file} must be lines of `key: value`.")
    return {str(name): given for name, given in fields.items()}
