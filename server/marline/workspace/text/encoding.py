"""Decoding a file's bytes, such that encoding the text gives the same bytes again."""

import codecs
import contextlib
import io
from typing import NamedTuple

from marline.formats.patterns import lazy_pattern

from .blocks import BLOCK_CHARS, blocks

DEFAULT_ENCODING = "windows-1252"

_BOMS = (
    (codecs.BOM_UTF32_LE, "utf-32-le"),
    (codecs.BOM_UTF32_BE, "utf-32-be"),
    (codecs.BOM_UTF8, "utf-8"),
    (codecs.BOM_UTF16_LE, "utf-16-le"),
    (codecs.BOM_UTF16_BE, "utf-16-be"),
)
_SNIFF_BYTES = 8192
# Python's codec refuses five bytes that Windows passes through as control characters.
_WINDOWS_TABLE = "".join(bytes([n]).decode("cp1252", "ignore") or chr(n) for n in range(256))
_WINDOWS_MAP = codecs.charmap_build(_WINDOWS_TABLE)
_CONTROL = lazy_pattern("[\0-\x08\x0e-\x1a]")


class Undecodable(ValueError):
    """A file is not text. The message completes a sentence that starts with the file's name."""


class Encoding(NamedTuple):
    """How a file's text is stored, in enough detail to write the same bytes back."""

    name: str = "utf-8"
    bom: bytes = b""
    # A character may have two codes. These are the file's codes that differ from Python's.
    codes: tuple[tuple[str, bytes], ...] = ()

    @property
    def is_unicode(self) -> bool:
        return self.name.startswith("utf-")

    def encode(self, text: str) -> bytes:
        """Return the text's bytes. Raises UnicodeEncodeError for a character that has no code."""
        if self.name == DEFAULT_ENCODING:
            return codecs.charmap_encode(text, "strict", _WINDOWS_MAP)[0]
        for character, code in self.codes:
            text = text.replace(character, _escaped(code))
        if self.is_unicode and len(text) > BLOCK_CHARS:
            parts = (b.encode(self.name, _errors(self.name)) for b in blocks(text, 0, len(text)))
            return b"".join([self.bom, *parts])
        return self.bom + text.encode(self.name, _errors(self.name))

    def can_hold(self, text: str) -> bool:
        try:
            self.encode(text)
        except UnicodeEncodeError:
            return False
        return True


def assumed_by(setting: str | None) -> str:
    """Return the encoding to assume for a value of the `encoding` setting.

    Only an unset value gives DEFAULT_ENCODING, since a named one is changed to its codec's name.
    """
    return codecs.lookup(setting).name if setting else DEFAULT_ENCODING


def decode(data: bytes, assumed: str = DEFAULT_ENCODING) -> tuple[str, Encoding] | None:
    """Return what `decode_text` does, or None if the data is not text."""
    try:
        return decode_text(data, assumed)
    except Undecodable:
        return None


def decode_text(data: bytes, assumed: str) -> tuple[str, Encoding]:
    """Return the text and its encoding, which is `assumed` unless Unicode. Raises Undecodable."""
    for bom, name in _BOMS:
        if data.startswith(bom):
            if decoded := _decode_as(data[len(bom) :], Encoding(name, bom)):
                return decoded
            raise Undecodable(f"starts as {name}, but is cut short, damaged or binary")
    if b"\0" in (head := data[:_SNIFF_BYTES]):
        if decoded := _decode_bare_utf16(data, head):
            return decoded
        raise Undecodable(f"is a binary file of {len(data):,} bytes")
    with contextlib.suppress(UnicodeDecodeError):
        return data.decode(), Encoding()
    if assumed == "utf-8" or (assumed == DEFAULT_ENCODING and _is_mostly_utf8(data)):
        return data.decode(errors="surrogateescape"), Encoding()
    if assumed in (DEFAULT_ENCODING, "cp1252"):
        return codecs.charmap_decode(data, "strict", _WINDOWS_TABLE)[0], Encoding(DEFAULT_ENCODING)
    return _decode_assumed(data, assumed)


def _is_mostly_utf8(data: bytes) -> bool:
    """Return whether the data is UTF-8 but for a few stray bytes. New text should then match."""
    marked = data.decode(errors="replace")
    stray = marked.count("\ufffd")
    return len(marked) - len(marked.encode("ascii", "ignore")) - stray >= stray


def _decode_assumed(data: bytes, name: str) -> tuple[str, Encoding]:
    try:
        text, encoding = data.decode(name), Encoding(name)
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise Undecodable(
            f"is neither Unicode nor valid {name}, which the `encoding` setting names: "
            f"line {line} has the byte 0x{data[error.start]:02X}"
        ) from None
    if text.encode(name, "replace") != data:
        text, encoding = _decode_with_codes(data, name)
        if not encoding.can_hold(text) or encoding.encode(text) != data:
            raise Undecodable(f"would not be written back the same in {name}")
    return text, encoding


def _decode_with_codes(data: bytes, name: str) -> tuple[str, Encoding]:
    """Decode data in an encoding that has several codes for some characters.

    A character keeps the code that it first has. A second code for it stays as stray bytes.
    """
    decoder, start = codecs.getincrementaldecoder(name)(), 0
    codes: dict[str, bytes] = {}
    text = io.StringIO()
    for end in range(1, len(data) + 1):
        if character := decoder.decode(data[end - 1 : end]):
            code, start = data[start:end], end
            text.write(character if codes.setdefault(character, code) == code else _escaped(code))
    unusual = (pair for pair in codes.items() if pair[0].encode(name, "replace") != pair[1])
    return text.getvalue(), Encoding(name, codes=tuple(unusual))


def _escaped(code: bytes) -> str:
    return code.decode("ascii", "surrogateescape")


def _decode_bare_utf16(data: bytes, head: bytes) -> tuple[str, Encoding] | None:
    """Decode UTF-16 that has no BOM, which shows as a zero in nearly every other byte."""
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
    return "surrogatepass" if name.startswith(("utf-16", "utf-32")) else "surrogateescape"
