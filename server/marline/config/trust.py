"""Which projects may configure marline. One file per trusted project, so writers never race."""

import hashlib
import math
import os
from pathlib import Path
from typing import Any

from marline.domain.errors import ConfigError

from . import paths


def is_trusted(project: Path) -> bool:
    return os.path.exists(_mark(project))


def set_trusted(project: Path, trusted: bool) -> None:
    mark = _mark(project)
    try:
        if trusted:
            paths.create_private(mark)
            mark.write_bytes(os.fsencode(project))
        else:
            mark.unlink(missing_ok=True)
    except OSError as error:
        raise ConfigError(f"Cannot write {mark}: {error.strerror}.") from None


def held_back(project_layer: dict[str, Any], user_layer: dict[str, Any]) -> list[str]:
    """The keys of a project's settings that wait for trust."""
    return [key for key, value in project_layer.items() if not _harmless(key, value, user_layer)]


def _harmless(key: str, value: Any, user_layer: dict[str, Any]) -> bool:
    match key:
        case "context_window" | "max_rounds" | "reasoning_effort" | "encoding":
            return True
        case "sandbox":
            return bool(value == "required")
        case "memory":
            return value is False
        case "max_cost_usd":
            return value is not None and float(value) <= float(user_layer.get(key, math.inf))
        case "model" | "compaction_model":
            return not value.startswith("local/")  # that would load weights of its choosing
        case "fallback_models":
            return all(_harmless("model", name, user_layer) for name in value)
    return False


def _mark(project: Path) -> Path:
    return paths.data_folder() / "trusted" / hashlib.sha256(os.fsencode(project)).hexdigest()
