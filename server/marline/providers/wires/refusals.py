"""Adapting a request that a server has refused, so that one feature cannot block a session."""

import re
from collections.abc import Callable, Hashable, Sequence

from msgspec import Struct

from marline.domain.chat import TOOL_MODES, ChatRequest
from marline.domain.errors import (
    AboveRateLimit,
    BodyTooLarge,
    CompletionError,
    ErrorKind,
    TooManyImages,
)
from marline.domain.messages import Image, Note, Reply, UserMessage, images_by_round, plain_text
from marline.formats.json import Json
from marline.providers.void_signatures import VoidSignatures

from .bodies import without

_ABOUT_IMAGES = r"(?i)image|multi-?modal|vision|must be a string"
# A signature is void after a change of account, and on some models after any change before it.
_ABOUT_SIGNATURES = (
    r"(?i)signature|thinking`? blocks?|encrypted.content.{0,200}(verif|decrypt|invalid|parse)"
    r"|item .{0,80}(not found|without its required)"
)
_ABOUT_OPTIONS = {
    "temperature": (
        r"(?i)temperature.{0,80}(support|deprecated|only be|permitted)"
        r"|unsupported.{0,30}temperature"
    ),
    "reasoning_effort": r"(?i)effort|thinking.?(level|budget)|support thinking|thinking.type",
    "output_schema": r"(?i)schema|response.?format|format\b|grammar|mime.?type",
}
_ABOUT_TOOL = r"function '([\w-]+)'|(?:tools|function_?declarations)[.\[](\d+)\]?\.(?!function_?d)"
_MAX_TRIED_ALONE = 4
_LEAST_MAX_TOKENS = 256

# The server's message for each thing that it refused. A key is a workaround, an image's hash,
# a tool's name, or an option with its value.
Refused = dict[Hashable, str]


class Workaround(Struct, eq=False):
    """A wire's answer to one kind of refusal: it either omits a field or changes the dialect.

    `wording` is a pattern that is searched for in the lower-cased message. `omit` is the dotted
    path of a field in the body. A change of dialect that loses something has a `caveat`.
    """

    wording: str
    omit: str = ""
    dialect: Json = {}
    when: Callable[[Json], object] = lambda body: True
    caveat: str = ""

    def fits(self, message: str, body: Json) -> bool:
        if not (re.search(self.wording, message.lower()) and self.when(body)):
            return False
        return not self.omit or without(body, self.omit) != body


class Adaptation:
    """What one request does without, which grows with each refusal until the server accepts it.

    A change of dialect loses nothing, so the adapter keeps it at once. An omission loses
    something, so the adapter keeps it only if the request is then accepted.
    """

    def __init__(
        self,
        request: ChatRequest,
        workarounds: Sequence[Workaround],
        dialect: Json,
        kept: Refused,
        void: VoidSignatures,
    ) -> None:
        self.caveats: list[str] = []
        self._workarounds = workarounds
        self._dialect = dialect
        self._kept = kept
        self._refused = dict(kept)
        self._known_void = void
        self._void: set[str] = set()
        self._max_tokens = request.max_tokens
        self._has_lowered = False
        self._suspected_images: Refused = {}
        self._image_plans: list[list[Image]] | None = None
        # A value that is refused beside one effort may be accepted beside another.
        self._options = {
            name: (name, repr(getattr(request, name)), request.reasoning_effort)
            for name in _ABOUT_OPTIONS
        }

    def why_refused(self, key: Hashable) -> str | None:
        return self._suspected_images.get(key) or self._refused.get(key)

    def why_left_out(self, image: Image) -> str | None:
        return self.why_refused(hash(image)) or self.why_refused((hash(image), id(image)))

    def is_void(self, reply: Reply) -> bool:
        is_listed = reply.id in self._void or reply.id in self._known_void
        return is_listed and any(part.signature for part in reply.parts)

    def without_options(self, request: ChatRequest) -> ChatRequest:
        refused = (name for name, option in self._options.items() if option in self._refused)
        tools = [tool for tool in request.tools if ("tool", tool.name) not in self._refused]
        request = request.replace(
            **dict.fromkeys(refused), tools=tools, max_tokens=self._max_tokens
        )
        is_unforced = request.forces_call and "tool_choice" in self._refused
        return _asking_for_a_call(request) if is_unforced else request

    def without_fields(self, body: Json) -> Json:
        for workaround in self._workarounds:
            if workaround.omit and workaround in self._refused:
                body = without(body, workaround.omit)
        return body

    def keep(self) -> None:
        """Keep the omissions for later requests, now that the server has accepted this one."""
        self._kept |= self._refused | self._suspected_images
        self._known_void.add(self._void)

    def adapt(self, error: CompletionError, sent: ChatRequest, body: Json) -> bool:
        """Change what the error is about, and return whether to send the request again.

        The change that loses least comes first: the dialect, then the content, then a field.
        """
        parts = (part for m in sent.messages if isinstance(m, UserMessage) for part in m.parts)
        images, message = [part for part in parts if isinstance(part, Image)], error.message
        if isinstance(error, BodyTooLarge):
            # Older images are for the context to drop, which then also frees them.
            is_one_round = len(images_by_round(sent.messages)) == 1
            return is_one_round and self._omit_excess_images(error, images, sent)
        if isinstance(error, AboveRateLimit):
            return self._lower_max_tokens(error)
        if error.kind not in (ErrorKind.BAD_REQUEST, ErrorKind.MODEL_NOT_FOUND):
            return False
        fitting = [each for each in self._workarounds if each.fits(message, body)]
        change = next((each for each in fitting if each.dialect), None)
        if change and change not in self._refused:
            self._dialect |= change.dialect
            self._refused[change] = self._kept[change] = message
            self.caveats += [f"{change.caveat}: {message}"] if change.caveat else []
            return True
        if self._omit_tool(message, sent) or self._omit_content(message, sent, images):
            return True
        if omission := next((each for each in fitting if each.omit), None):
            self._refused[omission] = message
        return omission is not None

    def _lower_max_tokens(self, error: AboveRateLimit) -> bool:
        """Ask for a shorter answer this once, since the limit on rate counts what is asked for."""
        if self._has_lowered or not (error.excess and self._max_tokens):
            return False
        self._has_lowered = True
        self._max_tokens -= max(error.excess, _LEAST_MAX_TOKENS)
        return self._max_tokens >= _LEAST_MAX_TOKENS

    def _omit_tool(self, message: str, sent: ChatRequest) -> bool:
        """Omit an MCP server's tool whose schema is refused, so that it costs only itself."""
        if not (found := re.search(_ABOUT_TOOL, message, re.IGNORECASE)):
            return False
        names = [tool.name for tool in sent.tools]
        name = found[1] or "".join(names[int(found[2]) :][:1])
        if name not in names or "__" not in name:
            return False
        self._refused["tool", name] = message
        self.caveats.append(f"The tool {name} was left out: {message}")
        return True

    def _omit_excess_images(
        self, error: BodyTooLarge, images: list[Image], sent: ChatRequest
    ) -> bool:
        """Omit some of the newest round's images, if those alone are more than the server takes."""
        if isinstance(error, TooManyImages):
            most = error.most if error.most and error.most < len(images) else len(images) // 2
            excess = images[: len(images) - most]
        elif sum(len(image.data) for image in images) > 4 * _earlier_text(sent):
            excess = [max(images, key=lambda image: len(image.data))]
        else:
            return False
        # The same picture may be sent again with fewer others, so this is about one object.
        self._refused |= {(hash(image), id(image)): error.message for image in excess}
        self.caveats.append(f"{len(excess)} of the new images had to be left out: {error.message}")
        return True

    def _omit_content(self, message: str, sent: ChatRequest, images: list[Image]) -> bool:
        """Omit the images, signatures or option that the message names. This suits every wire."""
        if images and re.search(_ABOUT_IMAGES, message):
            return self._omit_other_images(message, images)
        if sent.forces_call and re.search(r"(?i)tool.?choice", message):
            self._refused["tool_choice"] = message
            self.caveats.append(f"A tool call is asked for, since it cannot be forced: {message}")
            return True
        if re.search(_ABOUT_SIGNATURES, message) and (void := _void_replies(message, sent)):
            self._void |= void
            return True
        for name, wording in _ABOUT_OPTIONS.items():
            if getattr(sent, name) is not None and re.search(wording, message):
                self._refused[self._options[name]] = message
                self.caveats.append(f"{name} was left out: {message}")
                return True
        return False

    def _omit_other_images(self, message: str, images: list[Image]) -> bool:
        """Omit each of the newest images alone, and then all, since only one may be at fault."""
        if self._image_plans is None:
            self._image_plans = [images, *([image] for image in images[-_MAX_TRIED_ALONE:])]
        if not self._image_plans:
            return False
        self._suspected_images = dict.fromkeys(map(hash, self._image_plans.pop()), message)
        return True


def _void_replies(message: str, sent: ChatRequest) -> set[str]:
    """Return the ids of the signed replies, from the one that the refusal names if it names one."""
    replies = [each for each in sent.messages if isinstance(each, Reply)]
    named = re.search(r"messages\.(\d{1,9})\.content", message)
    # On the Messages wire the roles alternate, and the user's comes first.
    for suspects in (replies[int(named[1]) // 2 if named else 0 :], replies):
        if void := {reply.id for reply in suspects if any(p.signature for p in reply.parts)}:
            return void
    return set()


def _asking_for_a_call(request: ChatRequest) -> ChatRequest:
    """Return a request that asks in words for the call that its tool choice would force."""
    choice = request.tool_choice
    wanted = "one of your tools" if choice in TOOL_MODES else f"the tool {choice}"
    return request.replace(
        tool_choice=None,
        tools=[tool for tool in request.tools if choice in (*TOOL_MODES, tool.name)],
        messages=[*request.messages, UserMessage((Note(f"Now call {wanted}."),), "tool choice")],
    )


def _earlier_text(request: ChatRequest) -> int:
    """Return the size of the text that a compaction could take out of a request."""
    return sum(len(plain_text(message)) for message in request.messages[:-1])
