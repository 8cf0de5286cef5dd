"""Server-sent events and JSON lines, framed on bytes: JSON may hold U+2028, which ends no line."""

import codecs

from msgspec import Struct


class ServerEvent(Struct, frozen=True, gc=False):
    name: bytes
    data: bytes


class LineReader:
    """Frames JSON lines: each line that starts an object is an event."""

    def __init__(self) -> None:
        self._partial = bytearray()
        self._after_cr = False

    def feed(self, chunk: bytes) -> list[ServerEvent]:
        if not chunk:
            return []
        if self._after_cr:
            chunk = chunk.removeprefix(b"\n")
        self._after_cr = chunk.endswith(b"\r")
        *lines, rest = chunk.replace(b"\r\n", b"\n").replace(b"\r", b"\n").split(b"\n")
        if lines and self._partial:
            lines[0] = bytes(self._partial) + lines[0]
            self._partial.clear()
        self._partial += rest
        return [event for line in lines if (event := self._take(line))]

    def finish(self) -> list[ServerEvent]:
        """Return the last event, if the stream ended before that event did."""
        return self.feed(b"\n\n\n")

    def _take(self, line: bytes) -> ServerEvent | None:
        return ServerEvent(b"", line) if line.startswith(b"{") else None


class EventReader(LineReader):
    """Frames server-sent events."""

    def __init__(self) -> None:
        super().__init__()
        self._name = b""
        self._data: list[bytes] = []

    def _take(self, line: bytes) -> ServerEvent | None:
        if not line:
            event = ServerEvent(self._name, b"\n".join(self._data)) if self._data else None
            self._name, self._data = b"", []
            return event
        if line.startswith(b"data: "):
            self._data.append(line[6:])
            return None
        field, _, value = line.removeprefix(codecs.BOM_UTF8).partition(b":")
        if field in (b"data", b"error"):  # Older llama.cpp sends failures in an `error` field.
            self._data.append(value.removeprefix(b" "))
        if field in (b"event", b"error"):
            self._name = value.strip() if field == b"event" else field
        return None
