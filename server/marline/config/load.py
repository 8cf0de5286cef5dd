"""Merging settings: flags over the environment, over the project's file, over the user's."""

import codecs
import os
import re
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, NamedTuple, get_args

import msgspec

from marline.domain.chat import Effort
from marline.domain.errors import ConfigError
from marline.domain.permissions import Mode
from marline.domain.profile import EditFormat, PromptSize, ToolSet

from . import paths, settings, trust
from .documents import read_document
from .settings import Settings

Layer = dict[str, Any]

# Each setting that is not a table can be given as a variable, such as MARLINE_MODEL.
_DEFAULTS = msgspec.structs.asdict(Settings())
_VARIABLES = [key for key in _DEFAULTS if not isinstance(_DEFAULTS[key], dict | settings.Table)]
_CHOICES = {
    "reasoning_effort": Effort,
    "sandbox": settings.SandboxSetting,
    "wire": settings.WireName,
    "prompt_size": PromptSize,
    "tool_set": ToolSet,
    "edit_format": EditFormat,
}
# Python's own escapes, and encodings whose files would always be read as Unicode.
_UNUSABLE_ENCODINGS = r".*escape|idna|punycode|charmap|utf-(?!8$)|iso2022|hz"
_LISTS: dict[str, Callable[[str], Any]] = {
    "fallback_models": lambda value: value.replace(",", " ").split(),
    "sandbox_hosts": lambda value: value.replace(",", " ").split(),
    "sandbox_folders": lambda value: list(filter(None, value.split(os.pathsep))),
}


class Loaded(NamedTuple):
    """The merged settings, and warnings about those that were ignored."""

    settings: Settings
    warnings: list[str]


def load_settings(project: Path | None, flags: Mapping[str, Any] | None = None) -> Loaded:
    merged = read_layer(paths.user_config_file())
    warnings = []
    if project and (file := paths.project_config_file(project)) != paths.user_config_file():
        layer, is_trusted = read_layer(file), trust.is_trusted(project)
        if not is_trusted and (held := trust.keys_needing_trust(layer, merged)):
            warnings.append(
                f"Ignored {', '.join(held)} in {file}: run `marline trust` in that project first."
            )
            layer = {key: value for key, value in layer.items() if key not in held}
        merged = _merge(merged, layer)
        main = project if is_trusted else paths.main_worktree(project)
        if main != project and trust.is_trusted(main):
            rules = read_layer(paths.project_config_file(main)).get("permissions", {})
            merged = _merge(merged, {"permissions": rules})
    for key in _VARIABLES:
        if value := os.environ.get(variable := f"MARLINE_{key.upper()}", "").strip():
            merged[key] = _LISTS.get(key, str)(value)
            _validate({key: merged[key]}, variable)
    given = {key: value for key, value in (flags or {}).items() if value is not None}
    return Loaded(checked_settings(_merge(merged, given)), warnings)


def checked_settings(arguments: Layer) -> Settings:
    return _validate(arguments, "the arguments")


def read_layer(file: Path) -> Layer:
    text = read_document(file)
    if not text:
        return {}
    import tomllib

    try:
        layer = tomllib.loads(text)
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise ConfigError(f"{file} is not valid TOML; fix or remove this: {error}.") from None
    _validate(layer, str(file))
    return layer


def _merge(lower: Layer, upper: Layer, adding: bool = False) -> Layer:
    """Merge two layers of settings, with `upper` winning and tables merged key by key.

    Rules and hooks add up, so that no project can drop the user's guards.
    """
    merged = dict(lower)
    for key, value in upper.items():
        below = merged.get(key)
        if key == "mcp_servers" and below:
            value = below | value  # A server is replaced whole, never mixed with another.
        elif isinstance(below, dict) and isinstance(value, dict):
            value = _merge(below, value, adding=key in ("permissions", "hooks"))
        elif adding and isinstance(below, list):
            value = below + value
        merged[key] = value
    return merged


def _validate(layer: Layer, source: str) -> Settings:
    try:
        checked = msgspec.convert(layer, Settings, strict=False)
    except msgspec.ValidationError as error:
        raise ConfigError(f"In {source}, {_explain(str(error))}") from None
    if checked.encoding is not None and not _is_file_encoding(checked.encoding):
        raise ConfigError(
            f"In {source}, `encoding` cannot be {checked.encoding!r}. It names the character set "
            "of files that are not Unicode, such as windows-1251, koi8-r, shift_jis, gbk or euc-kr."
        )
    return checked


def _is_file_encoding(name: str) -> bool:
    try:
        "a".encode(name)  # Encoding a text also rules out codecs such as base64.
    except (LookupError, ValueError):
        return False
    return not re.match(_UNUSABLE_ENCODINGS, codecs.lookup(name).name)


def _explain(problem: str) -> str:
    """Turn msgspec's validation error into advice for the user."""
    reason, _, place = problem.partition(" - at `$.")
    place = place.rstrip("`").replace("[...]", ".*")
    if unknown := re.search(r"unknown field `(.*)`", reason):
        import difflib

        tables = settings.Table.__subclasses__() + settings.HookCommand.__subclasses__()
        keys = {key for table in tables for key in table.__struct_fields__}
        close = difflib.get_close_matches(unknown[1], keys, 2)
        if not close:
            fix = "remove it."
        elif close[0] == unknown[1]:
            fix = "it belongs under another heading (top-level keys come before any)."
        else:
            fix = f"did you mean `{'` or `'.join(close)}`?"
        return f"`{unknown[1]}` is not a setting{f' of [{place}]' if place else ''}; {fix}"
    if place == "mode":
        return f"`mode` must be one of {', '.join(Mode)}."
    if choices := _CHOICES.get(place.rpartition(".")[2]):
        return f"`{place}` must be one of {', '.join(get_args(choices))}."
    return f"`{place}` needs another value: {reason[0].lower()}{reason[1:]}."
