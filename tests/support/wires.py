"""How each wire says the same answer, and what its real server would refuse.

A signature here names its wire and model, so one that goes to the wrong place is caught.
"""

import base64
import itertools
import json
from dataclasses import dataclass, field

from .model_server import fault_in

_numbers = itertools.count()


@dataclass
class Answer:
    text: str = ""
    reasoning: str = ""
    calls: list = field(default_factory=list)  # of (name, arguments); text is for a custom tool
    finish: str = "stop"
    read: int = 100  # the whole prompt
    cached: int = 40
    written: int = 20


def halves(text):
    return [piece for piece in (text[: len(text) // 2], text[len(text) // 2 :]) if piece]


def signature(wire, model, about=""):
    return base64.b64encode(json.dumps([wire, model, about]).encode()).decode()


def data(chunk, name=None, end="\n"):
    head = f"event: {name}{end}" if name else ""
    return f"{head}data: {json.dumps(chunk, ensure_ascii=False)}{end}{end}".encode()


def named(kind, **fields):
    return data({"type": kind, **fields}, kind)


class Chat:
    path = "/v1/chat/completions"

    def frames(self, answer, model):
        def chunk(**fields):
            about = {"id": "c", "object": "chat.completion.chunk", "created": 1, "model": model}
            return data(about | fields)

        def delta(finish=None, **fields):
            return chunk(choices=[{"index": 0, "delta": fields, "finish_reason": finish}])

        yield delta(role="assistant")
        yield from (delta(reasoning_content=piece) for piece in halves(answer.reasoning))
        yield from (delta(content=piece) for piece in halves(answer.text))
        for index, (name, arguments) in enumerate(answer.calls):
            # As Kimi writes them. No other wire takes such an id.
            opening = {"id": f"functions.{name}:{next(_numbers)}", "type": "function"}
            yield delta(tool_calls=[{"index": index, **opening, "function": {"name": name}}])
            for piece in halves(json.dumps(arguments)):
                yield delta(tool_calls=[{"index": index, "function": {"arguments": piece}}])
        yield delta({"refusal": "content_filter"}.get(answer.finish, answer.finish))
        usage = {"prompt_tokens": answer.read, "completion_tokens": answer.written}
        usage |= {"total_tokens": 0, "prompt_tokens_details": {"cached_tokens": answer.cached}}
        yield chunk(choices=[], usage=usage)
        yield b"data: [DONE]\n\n"

    def error(self, message):
        return data({"error": {"message": message}})

    def fault(self, body, model):
        return fault_in(body["messages"])


class Messages:
    path = "/v1/messages"

    def frames(self, answer, model):
        usage = {"input_tokens": answer.read - answer.cached - 5, "output_tokens": 1}
        usage |= {"cache_read_input_tokens": answer.cached, "cache_creation_input_tokens": 5}
        message = {"id": "m", "type": "message", "role": "assistant", "model": model, "content": []}
        yield named("message_start", message=message | {"usage": usage})
        yield named("ping")
        for index, (block, deltas) in enumerate(self._blocks(answer, model)):
            yield named("content_block_start", index=index, content_block=block)
            yield from (named("content_block_delta", index=index, delta=delta) for delta in deltas)
            yield named("content_block_stop", index=index)
        reason = {"stop": "end_turn", "length": "max_tokens"}.get(answer.finish, answer.finish)
        counts = {"output_tokens": answer.written, "input_tokens": None}
        yield named("message_delta", delta={"stop_reason": reason}, usage=counts)
        yield named("message_stop")

    def _blocks(self, answer, model):
        for thought in (answer.reasoning, "") if answer.reasoning else ():
            deltas = [{"type": "thinking_delta", "thinking": piece} for piece in halves(thought)]
            signed = {"type": "signature_delta", "signature": signature("messages", model, thought)}
            yield {"type": "thinking", "thinking": "", "signature": ""}, [*deltas, signed]
        if answer.reasoning:
            yield {"type": "redacted_thinking", "data": signature("messages", model)}, []
        if answer.text:
            deltas = [{"type": "text_delta", "text": piece} for piece in halves(answer.text)]
            yield {"type": "text", "text": ""}, deltas
        for name, arguments in answer.calls:
            pieces = ["", *halves(json.dumps(arguments) if arguments else "")]
            block = {"type": "tool_use", "id": f"toolu_{next(_numbers)}", "name": name, "input": {}}
            yield block, [{"type": "input_json_delta", "partial_json": piece} for piece in pieces]

    def error(self, message):
        return named("error", error={"type": "api_error", "message": message})

    def fault(self, body, model):
        if json.dumps(body).count('"cache_control"') > 4:
            return "more than 4 cache markers"
        waiting, roles = [], [message["role"] for message in body["messages"]]
        if roles != (["user", "assistant"] * len(roles))[: len(roles)]:
            return "roles must alternate"
        for message in body["messages"]:
            blocks = message["content"]
            if [block.get("tool_use_id") for block in blocks[: len(waiting)]] != waiting:
                return "a call without its result"
            waiting = [block["id"] for block in blocks if block["type"] == "tool_use"]
            if not all(id.replace("_", "").replace("-", "").isalnum() for id in waiting):
                return "an id of the wrong shape"
            if not blocks or any(not block.get("text", "x").strip() for block in blocks):
                return "a blank block"
            for block in (block for block in blocks if "thinking" in block["type"]):
                wanted = signature("messages", model, block.get("thinking", ""))
                if block.get("signature", block.get("data")) != wanted:
                    return "a foreign or changed block"
        return "a call without its result" if waiting else None


class Responses:
    path = "/v1/responses"

    def frames(self, answer, model):
        numbers, output = itertools.count(), []

        def event(kind, **fields):
            return named(f"response.{kind}", sequence_number=next(numbers), **fields)

        response = {"id": "r", "object": "response", "created_at": 1, "model": model, "output": []}
        yield event("created", response=response | {"status": "in_progress"})
        for index, (added, done, steps) in enumerate(self._items(answer, model)):
            yield event("output_item.added", output_index=index, item=added)
            yield from (event(k, output_index=index, item_id=added["id"], **f) for k, f in steps)
            output.append(added | done)
            yield event("output_item.done", output_index=index, item=output[-1])
        usage = {"input_tokens": answer.read, "output_tokens": answer.written}
        usage["input_tokens_details"] = {"cached_tokens": answer.cached}
        why = {"length": "max_output_tokens", "refusal": "content_filter"}.get(answer.finish)
        status = "incomplete" if why else "completed"
        ending = {"status": status, "incomplete_details": why and {"reason": why}}
        yield event(status, response=response | ending | {"output": output, "usage": usage})

    def _items(self, answer, model):
        if thought := answer.reasoning:
            part = {"type": "summary_text", "text": ""}
            added = {"type": "reasoning", "id": f"rs_{next(_numbers)}", "summary": []}
            done = {"summary": [part | {"text": thought}]}
            done["encrypted_content"] = signature("responses", model)
            steps = [("reasoning_summary_part.added", {"summary_index": 0, "part": part})]
            kind = "reasoning_summary_text.delta"
            steps += [(kind, {"summary_index": 0, "delta": piece}) for piece in halves(thought)]
            yield added | {"encrypted_content": "partial"}, done, steps
        if text := answer.text:
            part = {"type": "output_text", "text": "", "annotations": []}
            added = {"type": "message", "id": f"msg_{next(_numbers)}", "role": "assistant"}
            added |= {"content": [], "phase": "commentary" if answer.calls else "final_answer"}
            steps = [("content_part.added", {"content_index": 0, "part": part})]
            about = {"content_index": 0, "logprobs": []}
            steps += [("output_text.delta", about | {"delta": piece}) for piece in halves(text)]
            yield added, {"content": [part | {"text": text}], "status": "completed"}, steps
        for name, arguments in answer.calls:
            number, whole = next(_numbers), json.dumps(arguments)
            if isinstance(arguments, str):
                added = {"type": "custom_tool_call", "id": f"ctc_{number}", "name": name}
                steps = [("custom_tool_call_input.delta", {"delta": p}) for p in halves(arguments)]
                steps.append(("custom_tool_call_input.done", {"input": arguments}))
                done = {"input": arguments}
                done["status"] = "incomplete" if answer.finish == "length" else "completed"
                yield added | {"call_id": f"call_{number}", "input": ""}, done, steps
                continue
            added = {"type": "function_call", "id": f"fc_{number}", "call_id": f"call_{number}"}
            steps = [("function_call_arguments.delta", {"delta": p}) for p in halves(whole)]
            yield added | {"name": name, "arguments": ""}, {"arguments": whole}, steps

    def error(self, message):
        return named("response.failed", response={"error": {"code": "x", "message": message}})

    def fault(self, body, model):
        items, has_reasoned = body["input"], False
        for kind, prefix in (("function_call", "fc_"), ("custom_tool_call", "ctc_")):
            made = [item for item in items if item["type"] == kind]
            answered = [item["call_id"] for item in items if item["type"] == f"{kind}_output"]
            if [item["call_id"] for item in made] != answered:
                return "calls and results differ"
            if not all(item.get("id", prefix).startswith(prefix) for item in made):
                return "an id of another type of item"
        for item, following in zip(items, [*items[1:], {}], strict=True):
            if item["type"] == "reasoning":
                has_reasoned = True
                if item["encrypted_content"] != signature("responses", model):
                    return "foreign reasoning"
                if "id" not in following:
                    return "reasoning without its following item"
            elif "id" not in item:
                has_reasoned = False
            elif not has_reasoned:
                return "an item without its reasoning"
        return None if body["store"] is False else "it would be stored"


class Gemini:
    path = ":streamGenerateContent?alt=sse"

    def frames(self, answer, model):
        def chunk(*parts, **fields):
            candidate = {"content": {"role": "model", "parts": list(parts)}, **fields}
            usage = {"promptTokenCount": answer.read}
            if fields:
                usage |= {"candidatesTokenCount": answer.written - 3, "thoughtsTokenCount": 3}
                usage["cachedContentTokenCount"] = answer.cached
            return data({"candidates": [candidate], "usageMetadata": usage}, end="\r\n")

        signed = {"thoughtSignature": signature("gemini", model)}
        yield from (chunk({"text": piece, "thought": True}) for piece in halves(answer.reasoning))
        yield from (chunk({"text": piece}) for piece in halves(answer.text))
        for index, (name, arguments) in enumerate(answer.calls):
            made = {"functionCall": {"name": name, "args": arguments}}
            yield chunk(made | ({} if index else signed))
        reason = {"stop": "STOP", "length": "MAX_TOKENS", "refusal": "SAFETY"}[answer.finish]
        yield chunk(
            {"text": ""} | (signed if answer.text and not answer.calls else {}), finishReason=reason
        )

    def error(self, message):
        return data({"error": {"code": 500, "message": message, "status": "INTERNAL"}})

    def fault(self, body, model):
        waiting, valid = [], (signature("gemini", model), "skip_thought_signature_validator")
        for content in body["contents"]:
            parts = content["parts"]
            if [p["functionResponse"]["name"] for p in parts if "functionResponse" in p] != waiting:
                return "calls and results differ"
            calls = [part for part in parts if "functionCall" in part]
            waiting = [part["functionCall"]["name"] for part in calls]
            if calls and "thoughtSignature" not in calls[0]:
                return "an unsigned call"
            if not parts or any(
                part.get("thoughtSignature", valid[0]) not in valid for part in parts
            ):
                return "no parts, or a foreign one"
        return "a call without its result" if waiting else None


class Ollama:
    path = "/api/chat"

    def frames(self, answer, model):
        def line(message, **fields):
            chunk = {"model": model, "message": {"role": "assistant", "content": "", **message}}
            return json.dumps({"done": False} | chunk | fields, ensure_ascii=False).encode() + b"\n"

        yield from (line({"thinking": piece}) for piece in halves(answer.reasoning))
        yield from (line({"content": piece}) for piece in halves(answer.text))
        for name, arguments in answer.calls:
            yield line({"tool_calls": [{"function": {"name": name, "arguments": arguments}}]})
        counts = {"prompt_eval_count": answer.read, "eval_count": answer.written}
        yield line({}, done=True, done_reason=answer.finish, **counts)

    def error(self, message):
        return json.dumps({"error": message}).encode() + b"\n"

    def fault(self, body, model):
        messages = body["messages"]
        made = [(c["id"], c["function"]["name"]) for m in messages for c in m.get("tool_calls", [])]
        if made != [(m["tool_call_id"], m["tool_name"]) for m in messages if m["role"] == "tool"]:
            return "calls and results differ"
        return None if body["truncate"] is False and body["options"]["num_ctx"] else "it may be cut"


WIRES = {
    "chat": Chat(),
    "responses": Responses(),
    "messages": Messages(),
    "gemini": Gemini(),
    "ollama": Ollama(),
}
