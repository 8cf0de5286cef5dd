"""The line below the input."""

from prompt_toolkit.formatted_text import StyleAndTextTuples
from rich.cells import cell_len

from marline.app.session import Session
from marline.domain.events import UsageChanged

from ..escaping import printable

_SEPARATOR = " · "
_MIN_MODEL_CELLS = 8
_CONTEXT_STYLES = {"normal": "dim", "warning": "ansiyellow", "danger": "ansired"}


def status_line(session: Session, usage: UsageChanged | None, width: int) -> StyleAndTextTuples:
    """Return the mode, model, context, cost and jobs. The model's name gives way first."""
    share = round(100 * usage.tokens / max(usage.window, 1)) if usage else 0
    cost = session.cost_usd
    rest = [
        (_CONTEXT_STYLES[usage.status if usage else "normal"], f"context {share}%"),
        ("dim", "no price" if cost is None else f"${cost:.{3 if 0 < cost < 0.1 else 2}f}"),
    ]
    if jobs := session.job_count:
        rest.append(("dim", f"{jobs} job{'s' * (jobs > 1)}"))
    mode, model = f"{session.mode} mode", printable(session.model_id)
    room = width - 1 - sum(len(text + _SEPARATOR) for text in (mode, *(t for _, t in rest)))
    while cell_len(model) > max(room, _MIN_MODEL_CELLS):
        model = "…" + model[2:]
    line: StyleAndTextTuples = [("dim", mode)]
    for part in [("dim", model), *rest] if room >= _MIN_MODEL_CELLS else rest:
        line += [("dim", _SEPARATOR), part]
    return line
