"""Between a file's bytes and its text, such that encoding the text gives the same bytes again."""

import codecs
import re
from typing import NamedTuple

_BOMS = (
    (codecs.BOM_UTF32_LE, "utf-32-le"),
    (codecs.BOM_UTF32_BE, "utf-32-be"),
    (codecs.BOM_UTF8, "utf-8"),
    (codecs.BOM_UTF16_LE, "utf-16-le"),
    (codecs.BOM_UTF16_BE, "utf-16-be"),
)
_SNIFF_BYTES = 8192
_WINDOWS = "windows-1252"
# Python's codec refuses five bytes that Windows passes through as control characters.
_WINDOWS_TABLE = "".join(bytes([n]).decode("cp1252", "ignore") or chr(n) for n in range(256))
_WINDOWS_MAP = codecs.charmap_build(_WINDOWS_TABLE)
_CONTROL = re.compile("[\0-\x08\x0e-\x1a]")


class Encoding(NamedTuple):
    name: str = "utf-8"
    bom: bytes = b""

    def encode(self, text: str) -> bytes:
        """Raises UnicodeEncodeError for a character that this encoding lacks."""
        if self.name == _WINDOWS:
            return codecs.charmap_encode(text, "strict", _WINDOWS_MAP)[0]
        return self.bom + text.encode(self.name, _errors(self.name))

    def can_hold(self, text: str) -> bool:
        try:
            self.encode(text)
        except UnicodeEncodeError:
            return False
        return True


def decode(data: bytes, assumed: str = _WINDOWS) -> tuple[str, Encoding] | None:
    """None for a binary file. One that is not Unicode is read in the `assumed` encoding."""
    for bom, name in _BOMS:
        if data.startswith(bom):
            return _decode_as(data[len(bom) :], Encoding(name, bom))
    if b"\0" in (head := data[:_SNIFF_BYTES]):
        return _decode_bare_utf16(data, head)
    try:
        return data.decode(), Encoding()
    except UnicodeDecodeError:
        pass
    # Mostly UTF-8 with stray bytes stays UTF-8, so that new text is written to match.
    marked = data.decode(errors="replace")
    stray = marked.count("\ufffd")
    if len(marked) - len(marked.encode("ascii", "ignore")) - stray >= stray:
        return _decode_as(data, Encoding())
    if assumed != _WINDOWS:
        return _decode_as(data, Encoding(assumed))
    return codecs.charmap_decode(data, "strict", _WINDOWS_TABLE)[0], Encoding(_WINDOWS)


def _decode_bare_utf16(data: bytes, head: bytes) -> tuple[str, Encoding] | None:
    """Without a BOM, UTF-16 shows as a zero in nearly every other byte."""
    for name, high_bytes in (("utf-16-le", head[1::2]), ("utf-16-be", head[0::2])):
        if high_bytes.count(0) > 0.8 * len(high_bytes):
            found = _decode_as(data, Encoding(name))
            if found and not _CONTROL.search(found[0]):
                return found
    return None


def _decode_as(data: bytes, encoding: Encoding) -> tuple[str, Encoding] | None:
    try:
        return data.decode(encoding.name, _errors(encoding.name)), encoding
    except UnicodeDecodeError:
        return None


def _errors(name: str) -> str:
    return "surrogateescape" if name == "utf-8" else "surrogatepass"
