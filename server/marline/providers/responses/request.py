"""Building a Responses request. It carries the whole history, and the server keeps nothing."""

import hashlib
from collections.abc import Iterator

from marline.domain.chat import TOOL_MODES, ChatRequest
from marline.domain.messages import (
    Image,
    Message,
    Reasoning,
    Reply,
    Text,
    ToolResult,
    UserPart,
    part_text,
)
from marline.domain.text import Json, to_json

from ..bodies import stated
from ..chat.request import answer_format
from ..portable import answered, data_url

_LEAST_CAP = 16


def build_body(request: ChatRequest, model: str) -> Json:
    schema, choice, effort = request.output_schema, request.tool_choice, request.reasoning_effort
    named = choice and choice not in TOOL_MODES and {"type": "function", "name": choice}
    return stated(
        model=model,
        stream=True,
        store=False,
        include=["reasoning.encrypted_content"],
        # Requests that begin alike go to the machine that has their beginning cached.
        prompt_cache_key=hashlib.sha256(to_json(request.instructions)).hexdigest()[:32],
        max_output_tokens=request.max_tokens and max(request.max_tokens, _LEAST_CAP),
        temperature=request.temperature,
        reasoning=stated(effort=effort, summary=None if effort == "none" else "auto"),
        text=schema and {"format": {"type": "json_schema", **answer_format(schema)}},
        tools=[
            # Strict is the default here, and would make every optional argument required.
            stated(
                type="function",
                name=t.name,
                description=t.description,
                parameters=t.parameters,
                strict=False,
            )
            for t in request.tools
        ],
        tool_choice=(named or choice) if request.tools else None,
        instructions=request.instructions,
        input=[item for message in request.messages for item in _items(message)],
    )


def _items(message: Message) -> Iterator[Json]:
    if isinstance(message, ToolResult):
        yield {"type": "function_call_output", "call_id": message.id, "output": message.text}
    elif isinstance(message, Reply):
        yield from _reply_items(message)
    else:
        yield {"type": "message", "role": "user", "content": list(map(_content, message.parts))}


def _reply_items(reply: Reply) -> Iterator[Json]:
    """An item's id ties it to the reasoning before it, so it goes back only with that."""
    follows_reasoning = False
    for part in answered(reply):
        if isinstance(part, Reasoning):
            follows_reasoning = True
            yield part.signature
            continue
        origin = part.signature or {}
        item_id = origin.get("id") if follows_reasoning else None
        if not isinstance(part, Text):
            call = {"call_id": part.id, "name": part.name, "arguments": part.arguments}
            yield stated(type="function_call", id=item_id, **call)
            continue
        message = stated(type="message", role="assistant", phase=origin.get("phase"))
        if item_id:
            content = [{"type": "output_text", "text": part.text, "annotations": []}]
            yield message | {"id": item_id, "status": "completed", "content": content}
        else:
            yield message | {"content": part.text}


def _content(part: UserPart) -> Json:
    if isinstance(part, Image):
        return {"type": "input_image", "image_url": data_url(part), "detail": "auto"}
    return {"type": "input_text", "text": part_text(part)}
