"""Fuzzes marline's own parsers with atheris: `./dev bench fuzz [TARGET...] [--seconds 60]`.

An input that breaks one is saved in .tools/fuzz, and `--replay FILE` runs it again.
"""

import argparse
import asyncio
import contextlib
import difflib
import json
import os
import re
import shlex
import subprocess
import sys
import tempfile
from collections import Counter
from functools import partial
from pathlib import Path
from unittest import mock

from tests.support.programs import TOOLS

ATHERIS = TOOLS / "atheris"
FINDINGS = TOOLS / "fuzz"
PING = b'{"jsonrpc":"2.0","id":1,"method":"ping","params":{"a":["\\ud83d",-1.5e3,null]}}'
CODE = "class A:\n    def f():\n        return 1\n\nx = 'é'\n"
TARGETS = {}


def target(function):
    TARGETS[function.__name__] = function
    return function


def pieces(data, size):
    return [data[start : start + size] for start in range(0, len(data), size)]


@target
def framing(_):
    """Where the chunks are cut changes nothing, and whatever was read can be answered."""
    from marline_protocol.framing import BadFrame, FrameReader, HeaderReader, encode_frame

    def read(kind, chunks):
        reader = kind(max_bytes=400, max_depth=6)
        frames = [frame for chunk in chunks for frame in reader.feed(chunk)]
        return [
            encode_frame([f.id, f.is_response, f.error.to_wire()] if type(f) is BadFrame else f)
            for f in frames
        ]

    def check(data):
        for kind in (FrameReader, HeaderReader):
            assert read(kind, [data]) == read(kind, pieces(data, len(data) % 7 + 1))
        assert read(FrameReader, [data, b"\n[1]\n"])[-1] == b"[1]\n"

    deep, long = PING.replace(b"null", b"[" * 6 + b"]" * 6), PING.replace(b"null", b"1" * 400)
    bodies = [PING, deep, long, b'{"id":"a","result":' + b"[" * 7 + b"]" * 7 + b"}"]
    headed = [b"Content-Length: %d\r\n\r\n%b" % (len(body), body) for body in bodies]
    return check, [body + b"\n" for body in bodies] + headed


@target
def events(_):
    """A stream on any wire gives a reply that can be stored, or a classified error."""
    import httpx

    from marline.domain.errors import CompletionError
    from marline.domain.usage import Usage
    from marline.providers.errors.classify import classify_error
    from marline.providers.wires.anthropic.stream import BlockReader
    from marline.providers.wires.gemini.stream import PartReader
    from marline.providers.wires.ollama.stream import LineChunkReader
    from marline.providers.wires.openai_chat.stream import ChunkReader
    from marline.providers.wires.openai_responses.stream import ItemReader
    from marline.providers.wires.streaming import read_reply
    from tests.support import wires

    kinds = [
        (wires.Chat, ChunkReader),
        (wires.Messages, BlockReader),
        (wires.Responses, ItemReader),
        (wires.Gemini, PartReader),
        (wires.Ollama, lambda: LineChunkReader(False)),
    ]
    transport = argparse.Namespace(failure=classify_error)
    transport.endpoint = transport.preset = transport
    transport.wire = transport.provider = "fuzzed"

    def framed(reader, chunks):
        frames = reader.framing()
        return [event for chunk in chunks for event in frames.feed(chunk)] + frames.finish()

    async def check(data):
        reader, body = kinds[sum(data[:1]) % len(kinds)][1](), data[1:]
        assert framed(reader, [body]) == framed(reader, pieces(body, len(body) % 97 + 1))
        builder = new_builder(lambda name, given: None)

        async def receive(piece):
            if not isinstance(piece, Usage):
                await builder.receive(piece)

        try:
            await read_reply(httpx.Response(200, content=body), reader, transport, receive)
        except CompletionError:
            return
        assert_storable(builder.reply(False))

    answer = wires.Answer("<think>a</think>é", "Hm", [("grep", {"pattern": "a"})])
    seeds = [
        bytes([number]) + stream
        for number, (wire, _) in enumerate(kinds)
        for stream in (b"".join(wire().frames(answer, "m")), wire().error("too long: 9 > 8"))
    ]
    return check, seeds


@target
def arguments(folder):
    """However a call's arguments arrive, each snapshot can be shown and the call can be stored."""
    from marline.domain.chat import ToolPiece, ToolStart

    bridge = new_bridge(folder)
    names = sorted(bridge.tools)

    async def check(data):
        builder = new_builder(bridge.headline)
        await builder.receive(ToolStart(name := names[sum(data[:1]) % len(names)], "id"))
        for piece in pieces(data[1:].decode(errors="surrogateescape"), len(data) % 31 + 4):
            await builder.receive(ToolPiece(0, piece))
        assert_storable(reply := builder.reply(cut_off=len(data) % 2 == 0))
        bridge.headline(name, reply.calls[0].parsed_arguments())

    given = {
        "path": "~/a",
        "offset": 1.5,
        "source": "😀",
        "command": ["a"],
        "url": "a://[",
        "id": 1,
    }
    given |= {"pattern": {}, "query": None, "steps": [{"content": "a"}], "description": True}
    return check, [bytes([n]) + json.dumps(given).encode() for n in range(len(names))]


@target
def shell(folder):
    """Any line is judged at once, and plain words are what `shlex` reads. Nothing is run."""
    from marline.permissions.commands.analysis import effects_of
    from marline.permissions.commands.syntax import Command, Pipeline, parse
    from marline.permissions.commands.words import expand

    (folder / "src").mkdir()
    (folder / "src/a.py").touch()

    def check(data):
        script = parse(line := data.decode(errors="ignore"))
        if not re.search(r"(?<![a-z])/|\.\.", line):  # which would look beyond our folder
            effects_of(line, folder, folder)
        match script.body:
            case [Pipeline(commands=[Command(kind="simple", redirections=[], words=words)])]:
                read = [expand(word.source, {}, [], None) for word in words]
                is_plain = not script.opaque and not re.search(r"[#~$`&;!<\r]|\\\n", line)
                if is_plain and all(word.is_known for word in read):
                    assert [word.fields[0] for word in read] == shlex.split(line)

    seeds = [
        "cd src && grep -rn -e 'a b' --include=*.py . | head -n 3 > out 2>&1",
        'A=1 echo "$(cat src/*.py)" ~/x {a,b} \\; `ls`; (sh -c "rm -r src") &',
        "for f in src/[a-z]?*; do sed -n 1p $f; done <<END\ntext\nEND",
        "find . -name '*.py' -exec wc -l {} + || rg -g '!a' --files; eval ls # note",
        'printf a\\ b "c\\"d" \'e\'f',
    ]
    return check, [seed.encode() for seed in seeds]


@target
def patches(_):
    """A patch is refused in words, or changes the lines that it says. A true diff always fits."""
    from marline.domain.errors import ToolError
    from marline.workspace.edits.patch import UpdateSection, parse_patch
    from marline.workspace.edits.patch_hunks import FileHunks

    def check(data):
        text, patch = texts(data, 2)
        with contextlib.suppress(ToolError):
            for section in parse_patch(patch):
                if isinstance(section, UpdateSection) and isinstance(section.edit, FileHunks):
                    edited = section.edit.apply(text)
                    changes = [change for hunk in section.edit.hunks for change in hunk.changes]
                    removed = sum(change.last - change.first for change in changes)
                    lost = Counter(text.split("\n")) - Counter(edited.text.split("\n"))
                    count = sum(n for line, n in lost.items() if line.strip())
                    assert "\r" in text + patch or count <= removed, edited
        old, new = (re.findall(r"[^\r\n]+", each.replace("\ufeff", "")) for each in (text, patch))
        rows = list(difflib.unified_diff(old, new, n=len(old), lineterm=""))[2:]
        if old and new and rows:
            diff = "\n".join(["*** Begin Patch", "*** Update File: a", *rows, "*** End Patch"])
            [section] = parse_patch(diff)
            assert section.edit.apply("\n".join([*old, ""])).text == "\n".join([*new, ""])

    bodies = [
        "*** Update File: a\n@@ class A:\n@@ def f():\n-        return 1\n+        return 2\n",
        "*** Update File: a\n*** Move to: b\n@@\n \n-x = 'é'\n+x = 2\n*** End of File\n",
        "*** Update File: a\n@@ -1,2 +1,2 @@\n class A:\n-  def f():\n+  def g():\n@@\n+end\n",
        "*** Add File: c\n+one\n\n*** Delete File: d\n",
    ]
    seeds = [f"{CODE}\0```\n*** Begin Patch\n{body}*** End Patch\n```" for body in bodies]
    return check, [seed.encode() for seed in seeds]


@target
def edits(_):
    """An exact quotation changes only its own lines, and a loose one may also be refused."""
    from marline.domain.errors import ToolError
    from marline.workspace.edits.replace import replace

    def check(data):
        text, old, new = texts(data, 3)
        with contextlib.suppress(ToolError):
            edited = replace(text, old, new)
            if old in text and "\r" not in text + old + new:
                assert edited.text.split() == text.replace(old, new).split(), edited
                assert edited.is_loose or edited.text == text.replace(old, new), edited
            kept = text.split("\n")[: edited.line - 1]
            assert "\r" in text or edited.text.split("\n")[: len(kept)] == kept, edited

    pairs = ["return 1\0a = 1\nreturn a", "def f():\n  return 1\n\0def f():\n  pass\n", "x = ‘é’\0"]
    return check, [f"{CODE}\0{pair}".encode() for pair in pairs]


@target
def notebooks(_):
    """An edit of a valid notebook leaves a valid one, or is refused in words."""
    from marline.domain.errors import ToolError
    from marline.workspace.edits.notebooks import edit_cells, parse_notebook
    from marline.workspace.edits.replace import replace

    def check(data):
        text, old, new = texts(data, 3)
        try:
            edited, _ = edit_cells(text, old, lambda shown: replace(shown, old, new).text)
            parse_notebook(text)
        except ToolError:
            return
        parse_notebook(edited)

    cells = [{"cell_type": "code", "source": ["a = 1\n", "é"], "outputs": [{"text": "1"}]}]
    cells += [{"cell_type": "markdown", "source": "# Title"}, {"cell_type": "raw", "source": []}]
    notebook = {"cells": cells, "nbformat": 4, "nbformat_minor": 5}
    pairs = [
        "a = 1\0b\n[cell: code]\nc",
        "[cell 2: markdown]\n# Title\0",
        "raw]\0raw]\nx",
        ": 4\0:5",
    ]
    saved = [json.dumps(notebook, indent=indent) for indent in (None, 1)]
    return check, [f"{text}\0{pair}".encode() for text in saved for pair in pairs]


@target
def leaked_calls(_):
    """However an answer is cut, it stays the same text or becomes the same calls, never both."""
    from marline.agent.leaked_calls import LeakedCalls, ends_in_call
    from marline.domain.chat import TextPiece

    async def filtered(chunks):
        builder, passed = new_builder(lambda name, given: None), []

        async def receive(piece):
            passed.append(piece)
            await builder.receive(piece)

        leaks = LeakedCalls(["grep", "apply_patch"], receive)
        for chunk in chunks:
            await leaks.receive(TextPiece(chunk))
        await leaks.finish(is_cut_off=False)
        assert_storable(builder.reply(False))
        said = "".join(piece.text for piece in passed if isinstance(piece, TextPiece))
        return said, [piece for piece in passed if not isinstance(piece, TextPiece)]

    async def check(data):
        [answer] = texts(data, 1)
        said, calls = await filtered([answer])
        assert said == ("" if calls else answer)
        assert (said, calls) == await filtered(pieces(answer, len(data) % 9 + len(data) // 40 + 1))
        assert (await filtered([f"Like so: {answer}"]))[1] == []
        ends_in_call(answer)

    call = '{"name": "grep", "arguments": {"pattern": "a\\u00e9", "context": 1.5}}'
    seeds = [
        f"<tool_call>\n{call}\n</tool_call>",
        f"```json\n{call}\n```",
        f"[TOOL_CALLS][{call}, {call}]",
        '[TOOL_CALLS]grep[ARGS]{"pattern": "a"}',
        f'{{"type":"function","function":{call}}}',
        "<function=grep>\n<parameter=pattern>\na\n</parameter>\n</function>",
        '<function=grep>{"pattern": "a"}</function>',
        '<function_calls><invoke name="grep"><parameter name="a">b</parameter></invoke>',
        "<tool_call>grep<arg_key>a</arg_key><arg_value>b</arg_value></tool_call> is how.",
        "<tool_call> is the tag.",
        "*** Begin Patch\n*** Delete File: a\n*** End Patch",
    ]
    return check, [seed.encode() for seed in seeds]


@target
def repairs(folder):
    """A call in any agent's style is repaired or left alone, and can then be shown and stored."""
    from marline.domain.chat import ToolPiece, ToolStart
    from marline.tools.repair.calls import repaired

    bridge = new_bridge(folder)

    async def check(data):
        name, given = texts(data, 2)
        builder = new_builder(bridge.headline, repair=partial(repaired, tools=bridge.tools))
        await builder.receive(ToolStart(name, "id"))
        await builder.receive(ToolPiece(0, given))
        assert_storable(reply := builder.reply(False))
        bridge.headline(reply.calls[0].name, reply.calls[0].parsed_arguments())

    calls = {
        "Bash": {"command": ["bash", "-lc", "ls"], "workdir": "a", "timeout": 5000},
        "functions.Read": {"arguments": {"file_path": "a", "offset": "2", "limit": 1.0}},
        "MultiEdit": {"file_path": "a", "edits": '[{"old_string": "a", "new_string": 3.10}]'},
        "str_replace_editor": {"command": "view", "path": "a", "view_range": [1, -1]},
        "Grep": {"pattern": "a", "-i": "true", "-C": 2, "output_mode": "content", "type": "py"},
        "TodoWrite": {"todos": [{"content": "a", "status": "done", "activeForm": None}]},
        "write_file": {"path": "a.json", "content": {"a": [1]}},
    }
    seeds = [f"{name}\0{json.dumps(given)}" for name, given in calls.items()]
    return check, [seed.encode() for seed in (*seeds, "glob\0{'pattern': '*', 'path': None}")]


@target
def proxy(_):
    """A request is refused in one valid answer, or reaches only the host that was checked.

    Both ends are in memory, and no name is looked up.
    """
    import anyio
    import h11

    from marline.domain.errors import NotPermitted
    from marline.workspace.execution.sandbox.network import proxy
    from marline.workspace.execution.sandbox.network.streams import BROKEN
    from marline.workspace.execution.sandbox.network.upstream import Route

    class End(anyio.abc.ByteStream):
        def __init__(self, chunks):
            self.chunks, self.sent = chunks, b""

        async def receive(self, max_bytes=0):
            await anyio.lowlevel.checkpoint()
            if not self.chunks:
                raise anyio.EndOfStream
            return self.chunks.pop(0)

        async def send(self, item):
            self.sent += item

        async def aclose(self):
            self.chunks = []

        async def send_eof(self):
            pass

    async def check_host(host, port):
        if host != "allowed.test":
            raise NotPermitted("It is not listed.")

    proxy.connect_inside = mock.AsyncMock(return_value=None)
    proxy.route_to = look_up = mock.AsyncMock(return_value=Route([]))
    proxy.connect = connect = mock.AsyncMock()

    async def check(data):
        client, server = End(pieces(data, len(data) // 3 + 1)), End([b"."] * 8)
        look_up.reset_mock()
        connect.return_value = server
        with contextlib.suppress(*BROKEN):
            await proxy.serve_client(client, None, proxy.HostFilter(check_host, mock.AsyncMock()))
        if not look_up.called:
            refusal = re.fullmatch(
                rb"HTTP/1.1 40[03] ([ -~]*)\r\n.*\r\n.*\r\n\r\n\1\n", client.sent
            )
            assert refusal or not client.sent, client.sent
            return
        host, _, is_tunnel = look_up.call_args.args
        assert host == "allowed.test"
        if not is_tunnel:
            (reader := h11.Connection(h11.SERVER)).receive_data(server.sent)
            headers = dict(reader.next_event().headers)
            assert re.fullmatch(rb"(?i)allowed\.test\.*(:\d*)?", headers[b"host"]), headers
            assert b"proxy-authorization" not in headers
            while isinstance(reader.next_event(), h11.Data):
                pass
            assert not reader.trailing_data[0], "a second request went along"

    get = b"GET http://a:b@allowed.test:81/a?b HTTP/1.1\r\nHost: other.test\r\n"
    post = b"POST http://allowed.test HTTP/1.1\r\nHost: a\r\n"
    return check, [
        get + b"Proxy-Authorization: a\r\n\r\n" + get + b"\r\n",
        post + b"Content-Length: 2\r\n\r\nab",
        post + b"Transfer-Encoding: chunked\r\n\r\n1\r\na\r\n0\r\nA: b\r\n\r\n",
        b"CONNECT allowed.test:443 HTTP/1.1\r\nHost: a\r\n\r\nearly",
        b"CONNECT [2001:db8::1]:443 HTTP/1.0\r\n\r\n",
    ]


@target
def terminal(_):
    """Output of any kind leaves no escape code, and plain output stays as it is."""
    from marline.workspace.execution.terminal import TerminalEmulator, rendered, without_controls

    def check(data):
        [output], screen = texts(data, 1), TerminalEmulator()
        for piece in pieces(output, len(data) % 13 + 1):
            screen.write(piece)
        for shown in (screen.read(), rendered(output), without_controls(output)):
            assert not re.search("[\x1b\r\x08]", shown)
            assert shown == output or re.search("[\0-\x08\x0b-\x1f]", output)

    seeds = [
        "\x1b[1;31ma\x1b[0m\r\n10%\r20%\r\x1b[Kdone\b\n\x1b]8;;a\x07b\x1b]0;c\x1b\\",
        "a\nb\n\x1b[2A\x1b[2Kc\x1b[1B\x1b[9G\x1b7\x1b[300;4Hd\x1b8\x1b[1K\x1bM\x1b[J",
        "a\x1b[?1049h\x1b[H\x1b[Jb\x1b[?1049lc\x1b[2J\x1bc",
    ]
    return check, [seed.encode() for seed in seeds]


@target
def encodings(_):
    """A file that is read as text is written back with the same bytes."""
    from marline.workspace.text.encoding import assumed_by, decode

    names = [None, "utf-8", "cp1251", "shift_jis", "cp932", "gbk", "euc-kr", "big5", "iso2022_jp"]

    def check(data):
        if decoded := decode(data[1:], assumed_by(names[sum(data[:1]) % len(names)])):
            assert decoded[1].encode(decoded[0]) == data[1:]

    seeds = [
        bytes([n]) + "a 日本 я\n".encode(e or "utf-16", "replace") for n, e in enumerate(names)
    ]
    return check, [*seeds, b"\0" + "bare text".encode("utf-16-be"), b"\4\x87\x90\x81\xe0"]


@target
def markdown(folder):
    """A skill, an instructions file or a review is read, or refused with the file's name."""
    from marline.app.commands.findings import findings_in
    from marline.config.front_matter import split_front_matter
    from marline.context.project.imports import imported_paths
    from marline.context.project.variables import filled
    from marline.domain.errors import ConfigError

    (folder / "a.md").touch()

    def check(data):
        text, words = texts(data, 2)
        try:
            assert text.rstrip().endswith(split_front_matter(text, folder)[1])
        except ConfigError as error:
            assert str(folder) in str(error)
        assert "$" in text or filled(text, words, {}) == text
        filled(text, words, {"A": "b"}, ["name"], "in prose", may_count_from_zero=True)
        if not re.search(r"(?<![a-z])/|\.\.", text):  # which would look beyond our folder
            imported_paths(text, folder)
            assert all(found.line > 0 and found.message for found in findings_in(text, [folder]))

    seeds = [
        "---\nname: a\ndescription: Use: it # now\ntools: [Read, 'b']\nglobs: *.py\n---\nBody",
        "---\nwhen: 2020-01-01\nn: !!int 1\nb: !!bool yes\nt: !!timestamp 2020-01-01\n? [a]\n---\n",
        '@a.md, @"b c.md" and `@c.md`.\n```\n$1\n```\n$0 \\$2 ${A} $name $ARGUMENTS[1]\0a "b c"',
        "1. **`a.md:3-4`** is wrong.\n\n- a.md:0: so is this",
    ]
    return check, [seed.encode() for seed in seeds]


@target
def globs(folder):
    """Any glob or line of an ignore file gives a verdict at once, and a plain name fits itself."""
    from marline.workspace.search.globs import SearchGlobs, glob_matcher, split_list
    from marline.workspace.search.patterns import Patterns, as_git_reads

    def check(data):
        glob, path = (text[:250] for text in texts(data, 2))
        Patterns([as_git_reads(line) for line in glob.split("\n")]).match(path)
        fits = glob_matcher(glob)
        assert fits(path) in (True, False)
        assert not re.fullmatch(r"\w+(/\w+)*", glob) or fits(glob)
        if ".." not in glob + path and not path.startswith("/"):
            SearchGlobs(split_list(glob), folder).matches(path)

    seeds = [
        "src/**/*.{ts, tsx}, !*.d.ts",
        "app/[id]/[!a-c]?.py",
        "/a/**/\n![[:digit:]]*\\ ",
        "a/b",
    ]
    return check, [f"{seed}\0src/app/[id]/a_long_name_of_a_file.ts".encode() for seed in seeds]


@target
def tool_schemas(_):
    """A server's tool gets a valid schema, or is left out with the reason."""
    from jsonschema import Draft202012Validator

    from marline.tools.mcp.tool_schemas import listed_tool

    def check(data):
        try:
            schema = json.loads(data)
        except (ValueError, RecursionError):
            return
        if not (tool := listed_tool({"name": "a", "inputSchema": schema})).fault:
            assert tool.schema["type"] == "object"
            Draft202012Validator.check_schema(tool.schema)

    fields = {"a": {"$ref": "#/$defs/a"}, "b": {"type": ["str", "list"], "pattern": "(?=a)"}}
    schemas = [
        {"properties": fields, "required": ["a", 1], "$defs": {"a": {"items": [{"$ref": "#"}]}}},
        {"anyOf": [{"properties": {"a": {"enum": 1, "exclusiveMinimum": True}}}, {"allOf": [{}]}]},
    ]
    return check, [json.dumps(schema).encode() for schema in schemas]


def texts(data, count):
    """The input as this many texts, which NULs separate."""
    return [*data.decode(errors="ignore").split("\0", count - 1), *[""] * count][:count]


def new_bridge(folder):
    from tests.support.engine import take_turn
    from tests.support.model_server import ModelServer

    os.environ |= {"MARLINE_MODEL": "openai/scripted", "OPENAI_BASE_URL": ModelServer().url}
    return take_turn(folder).agent.bridge


def new_builder(describe, **options):
    from marline.agent.reply import ReplyBuilder
    from marline_protocol.framing import encode_frame

    async def emit(event):
        encode_frame(event)

    return ReplyBuilder("model", emit, describe, **options)


def assert_storable(reply):
    import msgspec

    from marline.formats.json import to_json

    for call in msgspec.json.decode(to_json(reply), type=type(reply)).calls:
        assert isinstance(call.parsed_arguments(), dict)


WORDS = [
    '"',
    "\\u0000",
    "\\ud83d",
    "null",
    "1e999",
    "NaN",
    "-1",
    "[]",
    "{}",
    '""',
    "\r\n",
    "$(",
    "<<",
]


def fuzz(name, folder, seconds, replay):
    sys.path.append(str(ATHERIS))
    import atheris

    (work := folder / "a/b/c").mkdir(parents=True)
    (corpus := folder / "corpus").mkdir()
    os.environ |= {"HOME": str(work), "MARLINE_HOME": str(folder / "marline")}
    with atheris.instrument_imports(include=["marline", "marline_protocol"]):
        check, seeds = TARGETS[name](work)
        import marline.agent.reply  # noqa: F401
    for number, seed in enumerate(seeds):
        (corpus / str(number)).write_bytes(seed)
    escaped = ("".join(f"\\x{byte:02x}" for byte in word.encode()) for word in WORDS)
    (folder / "words").write_text("".join(f'"{word}"\n' for word in escaped))
    loop = asyncio.new_event_loop()
    flags = [f"-max_total_time={seconds}", "-timeout=10", "-max_len=4000", "-verbosity=0"]
    flags += [f"-dict={folder}/words", f"-artifact_prefix={FINDINGS}/{name}-"]
    atheris.Setup(
        [name, *flags, "-print_final_stats=1", replay or str(corpus)],
        lambda data: (waiting := check(data)) and loop.run_until_complete(waiting),
    )
    atheris.Fuzz()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("targets", nargs="*", metavar="TARGET", help=", ".join(TARGETS))
    parser.add_argument("--seconds", type=int, default=60)
    parser.add_argument("--replay", default="")
    parser.add_argument("--folder", type=Path, help=argparse.SUPPRESS)
    given = parser.parse_args()
    if unknown := set(given.targets) - set(TARGETS):
        parser.error(f"there is no target {min(unknown)!r}")
    if given.folder:
        fuzz(*given.targets, given.folder, given.seconds, given.replay)
    if not ATHERIS.exists():
        install = ["-m", "pip", "install", "-q", "--target", ATHERIS, "atheris==3.0.0"]
        subprocess.run([sys.executable, *install], check=True)
    FINDINGS.mkdir(exist_ok=True)
    failed = False
    for name in given.targets or TARGETS:
        with tempfile.TemporaryDirectory() as folder:  # libFuzzer ends its process, so each has one
            flags = [f"--seconds={given.seconds}", f"--replay={given.replay}", f"--folder={folder}"]
            command = [sys.executable, "-m", "benchmarks.fuzz", name, *flags]
            done = subprocess.run(command, capture_output=True, text=True, errors="replace")
        runs = re.search(r"executed_units: (\d+)", done.stderr)
        print(f"{name}: {int(runs[1]) if runs else 0:,} inputs", flush=True)
        if done.returncode:
            failed = True
            print(done.stdout[-3000:], done.stderr[-1500:])
    sys.exit(failed)


if __name__ == "__main__":
    main()
