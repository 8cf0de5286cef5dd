"""Permission questions as elicitations."""

from mcp import types
from msgspec import structs

from marline.domain.permissions import Option, Question

from ..question_text import question_text

_FORM = {
    "type": "object",
    "properties": {
        "allow": {"type": "boolean", "title": "Allow this once", "default": True},
        "reason": {"type": "string", "title": "If not, why not"},
    },
}


def can_ask(client: types.ClientCapabilities | None) -> bool:
    asks = client.elicitation if client else None
    return asks is not None and (asks.form is not None or asks.url is None)


def form_for(question: Question) -> types.ElicitRequestFormParams:
    return types.ElicitRequestFormParams(message=question_text(question), requested_schema=_FORM)


def option_for(question: Question, answer: object) -> Option | None:
    """Never "always": a host may answer by itself, and a rule would outlast it."""
    if not isinstance(answer, types.ElicitResult) or answer.action == "cancel":
        return None
    given = answer.content or {}
    allows = answer.action == "accept" and given.get("allow", True) is True
    option = next(
        o for o in question.options if o.kind == ("allow_once" if allows else "reject_once")
    )
    return structs.replace(option, remark=str(given.get("reason") or ""))
