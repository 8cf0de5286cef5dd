"""Attaching the files and images that a prompt names."""

import os
import re
from collections.abc import Awaitable, Callable, Iterator, Sequence
from pathlib import Path
from urllib.parse import unquote

from msgspec import Struct

from marline.domain.errors import ConfigError, ToolError
from marline.domain.events import Emit, Notice
from marline.domain.messages import Image, Resource
from marline.domain.profile import Profile
from marline.formats.markdown import without_code
from marline.formats.patterns import lazy_pattern
from marline.formats.text import one_line, well_formed
from marline.tools.files.media.kinds import MEDIA_SUFFIXES
from marline.workspace.files.files import Files, NotText
from marline.workspace.roots import Roots, resolve
from marline.workspace.text.line_endings import lines_of

from .editor_context import open_files, reported_problems, uncommitted_changes

_IMAGE_SUFFIXES = MEDIA_SUFFIXES - {".pdf"}
_MENTION = lazy_pattern(
    r"""(?<![^\s(\[{<,;"'“（，])@"""
    r"""(?:"([^"\n]+)"(:\d[\d-]*|#[\w-]+)?|'([^'\n]+)'|((?:\\ |(?![,;]@)[^\s，。）])+))"""
)
_LINES = lazy_pattern(r"(.+?)(?::|#L)(\d{1,9})(?:-L?(\d{1,9})|:\d+)?")
_PUNCTUATION = ".,;:!?)]}>'\"`”*"
# This looks ahead, because a name may have spaces, so each path may also be part of a longer one.
_IMAGE_PATH = lazy_pattern(
    r"""(?i)(?<![^\s'"])(?=((?:file:///|~?/|[a-z]:\\).{1,500}?(?:"""
    + "|".join(map(re.escape, _IMAGE_SUFFIXES))
    + r"))(?!\w))"
)
_MAX_PASTED_IMAGES = 8  # More paths than this are a listing, and not a choice of images.


class Attachments(Struct, kw_only=True):
    """Reads what the user attaches to a prompt, under a session's rules and for its model."""

    files: Files
    profile: Profile
    max_chars: int
    may_attach: Callable[[Path], bool]
    read: Callable[[Path], Awaitable[str]]
    emit: Emit

    @property
    def roots(self) -> Roots:
        return self.files.roots

    async def named_in(self, text: str) -> list[Resource | Image]:
        """Return each `@file` of a prompt, and each image whose absolute path is in it.

        A terminal pastes such a path when a file is dragged onto it. The path may also be part of
        a pasted log, so only an `@file` that cannot be attached raises ConfigError.
        """
        parts = await self.mentioned_in(text)
        mentioned = {self.roots.absolute(name) for names in _mentions(text) for name in names}
        pasted = [file for file in dict.fromkeys(_image_paths(text)) if file not in mentioned]
        for file in pasted if len(pasted) <= _MAX_PASTED_IMAGES else ():
            try:
                parts.append(await self.image(file))
            except ConfigError as error:
                await self.emit(Notice("warning", str(error)))
        return parts

    async def image(self, file: Path) -> Image:
        """Return an image within the model's limits. Raise ConfigError if that is impossible."""
        from marline.tools.files.media.viewer import Viewer

        name = self.roots.short(file)
        try:
            if not os.path.isfile(file):
                raise ToolError("there is no such file.")
            if not self.may_attach(file):
                raise ToolError("reading it is denied, or needs permission.")
            if not (picture := await Viewer().picture(resolve(file), "it", self.profile)):
                raise ToolError("it is not an image, or is damaged.")
            if not picture.image:
                raise ToolError("this model has no vision.")
        except ToolError as error:
            raise ConfigError(f"Cannot attach {name}: {error}") from None
        return picture.image

    async def mentioned_in(self, text: str, own: Sequence[Resource] = ()) -> list[Resource | Image]:
        """Return what the mentions stand for. Others, such as `@property`, are just words.

        `own` is what the client has attached itself. An image has no name, so a link names it.
        """
        attached = {p.name for p in own if p.text or Path(p.name).suffix.lower() in _IMAGE_SUFFIXES}
        parts: list[Resource | Image] = []
        missing = []
        for names in dict.fromkeys(_mentions(text)):
            if any(str(self.roots.absolute(name)) in attached for name in names if name):
                continue
            if (found := await self._mentioned(names)) is not None:
                parts += (part for part in found if part not in parts)
            elif re.fullmatch(r"[^:(]*[./][^:(]*(:[\d-]+)?", names[1]):
                missing.append(f"@{names[1]}")
        if missing:
            listed = one_line(", ".join(dict.fromkeys(missing)), 200)
            await self.emit(Notice("warning", f"Not attached, as there is no such file: {listed}"))
        return parts

    async def _mentioned(self, names: tuple[str, ...]) -> list[Resource | Image] | None:
        for name in filter(None, names):
            if self._exists(file := self.roots.absolute(name)):
                return [await self._attachment(file)]
            if (found := _LINES.fullmatch(name)) and self._exists(self.roots.absolute(found[1])):
                lines = sorted((int(found[2]), int(found[3] or found[2])))
                return [await self._attachment(self.roots.absolute(found[1]), lines)]
        match names[1]:
            case "diff":
                return [await uncommitted_changes(self.roots.cwd, self.may_attach, self.max_chars)]
            case "problems" | "diagnostics":
                return [reported_problems(self.files, self.may_attach, self.max_chars)]
            case "buffers":
                return await self._buffers()
        return None

    def _exists(self, file: Path) -> bool:
        return os.path.exists(file) or bool(self.files.editor_state.buffers.get(file))

    async def _buffers(self) -> list[Resource | Image]:
        """Return the open documents. Those for which there is no room go by name."""
        parts: list[Resource | Image] = []
        room = self.max_chars
        for file in open_files(self.files):
            buffer = self.files.editor_state.buffers.get(file)
            if buffer and len(buffer.text) <= room:
                room -= len(buffer.text)
                parts.append(await self._attachment(file))
            else:
                parts.append(Resource(file.as_uri(), well_formed(self.roots.short(file))))
        return parts

    async def _attachment(self, file: Path, lines: Sequence[int] = ()) -> Resource | Image:
        """Return a file's content, or else a link, which the model can follow with its tools."""
        if file.suffix.lower() in _IMAGE_SUFFIXES and os.path.isfile(file):
            return await self.image(file)
        uri, name = file.as_uri(), well_formed(self.roots.short(file))
        if os.path.isdir(file):
            return Resource(uri, os.path.join(name, ""))
        why = "reading it is denied, or needs permission"
        if self.may_attach(file):
            try:
                text = await self.read(resolve(file))
                if lines:
                    first, last = max(lines[0], 1), lines[1]
                    text = "\n".join(lines_of(text)[first - 1 : last]) or "[There is no such line.]"
                    span = f"{first}-{last}" if last > first else str(first)
                    uri, name = f"{uri}#L{span}", f"{name}:{span}"
                if len(text) <= self.max_chars:
                    return Resource(uri, name, well_formed(text))
                why = f"it has over {self.max_chars:,} characters"
            except NotText:
                why = "it is not text"
            except (ToolError, OSError) as error:
                raise ConfigError(f"Cannot attach {name}: {error}") from None
        await self.emit(Notice("warning", f"The model gets only the name of {name}, as {why}."))
        return Resource(uri, name)


def _mentions(text: str) -> Iterator[tuple[str, ...]]:
    """Yield each mention as it stands, without its punctuation, and without a possessive."""
    for double, lines, single, bare in _MENTION.findall(without_code(text).replace("\0", " ")):
        name = double + lines or single or bare.replace("\\ ", " ")
        word = name.rstrip(_PUNCTUATION)
        yield name, word, re.sub(r"['’]s$", "", word)


def _image_paths(text: str) -> Iterator[Path]:
    """Yield the existing images. Terminals quote a path, escape it, or paste it as a URI."""
    for written in _IMAGE_PATH.findall(text):
        unescaped = re.sub(r"\\(.)", r"\1", written.replace("'\\''", "'"))
        spellings = (written, unescaped, unquote(written.removeprefix("file://")))
        if found := next(filter(os.path.isfile, map(os.path.expanduser, spellings)), None):
            yield Path(found)
