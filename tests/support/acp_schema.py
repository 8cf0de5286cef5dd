"""Checking a conversation against ACP's official schema, and against the rules it cannot state."""

import json
import os
import re
from functools import cache

from jsonschema import Draft202012Validator

from .programs import program

_GATES = {
    "notice": ("session", "notices"),
    "compaction_update": ("session", "compaction"),
    "subagent_update": ("subagents",),
    "session_message": ("subagents",),
}


_valid = set()


def _forbid_unknown_keys(node, is_value=False):
    """The schema takes any extra key. Parts that are merged into a value must stay open."""
    if not isinstance(node, dict):
        return
    if is_value and '"$ref"' in json.dumps(node):
        node["unevaluatedProperties"] = False
    for value in (*node.get("properties", {}).values(), node.get("items")):
        _forbid_unknown_keys(value, is_value=True)
    for keyword in ("allOf", "anyOf", "oneOf"):
        for part in node.get(keyword, ()):
            _forbid_unknown_keys(part)


@cache
def _validators():
    file = program("acp", "node_modules/@agentclientprotocol/sdk/schema/v1/schema.json")
    definitions = json.loads(file.read_text())["$defs"]
    unstable = json.loads(file.with_name("schema.unstable.json").read_text())["$defs"]
    for name in ("ForkSessionResponse", "SessionForkCapabilities"):
        definitions[name] = unstable[name]
    fork = unstable["SessionCapabilities"]["properties"]["fork"]
    definitions["SessionCapabilities"]["properties"]["fork"] = fork
    validators = {}
    for name, definition in definitions.items():
        _forbid_unknown_keys(definition)
        if name == "Error" or "x-method" in definition:
            root = {"$defs": definitions, "$ref": f"#/$defs/{name}", "unevaluatedProperties": False}
            key = definition.get("x-method", name), name.endswith("Response")
            validators[key] = Draft202012Validator(root)
    return validators


@cache
def _words():
    """Every string in the schema, which covers each value that it tells apart from others."""
    schema = json.dumps(_validators()["Error", False].schema)
    assert not re.search(r'"(pattern|maxLength|uniqueItems)": [^{]|"minLength": (?!1\b|{)', schema)
    return {"", *re.findall(r'"([^"\\]*)"[:,\]}]', schema)}


def _shape(value):
    if isinstance(value, dict):
        return tuple((key, _shape(inner)) for key, inner in value.items())
    if isinstance(value, list):
        return frozenset(map(_shape, value))
    return "any text" if isinstance(value, str) and value not in _words() else repr(value)


def _validate(method, is_response, value):
    """Validating is slow, so frames that differ only in free text are validated once."""
    if (shape := (method, is_response, _shape(value))) not in _valid:
        _validators()[method, is_response].validate(value)
        _valid.add(shape)


def check_conversation(frames):
    """`frames` are (sent by the agent?, frame) in the order that the client saw them."""
    methods, sessions, calls, client = {}, set(), {}, {}
    is_loading = False
    for from_agent, frame in frames:
        method, params = frame.get("method"), frame.get("params")
        if not from_agent:
            if method and "id" in frame:
                methods[json.dumps(frame["id"])] = method
            if method == "initialize" and isinstance(params, dict):
                client = params.get("clientCapabilities", {})
            if method in ("session/load", "session/resume"):
                sessions.add(params.get("sessionId"))
            if method == "session/load":
                is_loading = True
            continue
        assert frame["jsonrpc"] == "2.0"
        if "error" in frame:
            _validate("Error", False, frame["error"])
        elif "result" in frame:
            if not (asked := methods[json.dumps(frame["id"])]).startswith("_"):
                _validate(asked, True, frame["result"])
            sessions.add(frame["result"].get("sessionId"))
        elif not method.startswith("_"):
            _validate(method, False, params)
            assert isinstance(frame.get("id", 0), int)
            if "sessionId" in params:
                assert params["sessionId"] in sessions, "a session was used before it was announced"
            if method == "session/update":
                # Until the replay starts, updates still belong to the turn that the load ends.
                if is_loading and params["update"]["sessionUpdate"] == "user_message_chunk":
                    is_loading = False
                    calls.clear()
                _check_update(params["update"], client, sessions, calls)
            elif method == "session/request_permission":
                assert calls[params["toolCall"]["toolCallId"]] == "pending" or "plan" in str(params)
                assert {"title", "kind", "rawInput"} <= params["toolCall"].keys()


def _check_update(update, client, sessions, calls):
    kind = update["sessionUpdate"]
    for key in _GATES.get(kind, ()):
        client = client.get(key)
        assert client is not None, f"{kind} was sent to a client that did not ask for it"
    if kind == "subagent_update":
        sessions.add(update["sessionId"])
    if kind in ("tool_call", "tool_call_update"):
        before = calls.get(update["toolCallId"])
        assert (before is None) == (kind == "tool_call"), "a call is announced once, and first"
        assert before not in ("completed", "failed"), "a call was updated after its end"
        calls[update["toolCallId"]] = update.get("status", before)
        for place in update.get("locations", ()):
            assert os.path.isabs(place["path"]) and place.get("line", 1) >= 1
