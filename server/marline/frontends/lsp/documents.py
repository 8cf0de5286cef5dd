"""The editor's open documents: following their text, and changing it."""

import anyio
import anyio.to_thread
from lsprotocol import types
from pygls.exceptions import JsonRpcException

from marline.domain.errors import ToolError
from marline.workspace.buffers import Buffer, Buffers
from marline.workspace.diffs import distance, edits
from marline.workspace.disk import Outdated
from marline.workspace.lines import gist, terminated

from ..uris import path_of
from .peer import Peer
from .positions import Positions

_ANSWER_SECONDS = 30
_ARRIVAL_SECONDS = 10  # Neovim may hold its changes back until the typing pauses
_REFUSAL_SECONDS = 0.5


class Documents:
    def __init__(self, peer: Peer, buffers: Buffers) -> None:
        self._peer = peer
        self._buffers = buffers
        self._open: dict[str, Buffer] = {}
        self._annotated: set[str] = set()
        buffers.apply = self._apply
        peer.on(types.TEXT_DOCUMENT_DID_OPEN, self._did_open)
        peer.on(types.TEXT_DOCUMENT_DID_CHANGE, self._did_change)
        peer.on(types.TEXT_DOCUMENT_DID_SAVE, self._did_save)
        peer.on(types.TEXT_DOCUMENT_DID_CLOSE, self._did_close)

    def get(self, uri: str) -> Buffer | None:
        path = None if uri in self._open else path_of(uri)
        return self._buffers.get(path) if path else self._open.get(uri)

    def positions(self, text: str) -> Positions:
        return Positions(text, self._peer.workspace.position_encoding or "utf-16")

    def annotate(self, uri: str, line: int, text: str) -> None:
        """Show a text at a line, until the document changes."""
        place = types.Range(types.Position(line, 0), types.Position(line, 1))
        note = types.Diagnostic(place, text, types.DiagnosticSeverity.Information, source="marline")
        self._annotated.add(uri)
        self._peer.text_document_publish_diagnostics(types.PublishDiagnosticsParams(uri, [note]))

    def close_all(self) -> None:
        while self._open:
            self._buffers.close(self._open.popitem()[1])

    def _did_open(self, params: types.DidOpenTextDocumentParams) -> None:
        document = params.text_document
        if path := path_of(document.uri):
            self._open[document.uri] = Buffer(document.uri, path, document.text, document.version)
            self._buffers.open(self._open[document.uri])

    def _did_change(self, params: types.DidChangeTextDocumentParams) -> None:
        uri, version = params.text_document.uri, params.text_document.version
        self._clear_note(uri)
        buffer = self.get(uri)
        text = buffer.text if buffer else None
        for change in params.content_changes:
            if isinstance(change, types.TextDocumentContentChangeWholeDocument):
                text = change.text
            elif text is not None:
                places = self.positions(text)
                start, end = sorted(map(places.offset, (change.range.start, change.range.end)))
                text = text[:start] + change.text + text[end:]
        if text is None:
            warning = (
                f"{uri} was changed without being opened, so marline sees only its saved text."
            )
            self._peer.tell(warning, types.MessageType.Warning)
        elif buffer:
            self._buffers.change(buffer, text, version)
        else:  # with its whole text, nothing is missing
            self._did_open(
                types.DidOpenTextDocumentParams(types.TextDocumentItem(uri, "", version, text))
            )

    def _did_save(self, params: types.DidSaveTextDocumentParams) -> None:
        if buffer := self.get(params.text_document.uri):
            self._buffers.mark_saved(buffer)

    def _did_close(self, params: types.DidCloseTextDocumentParams) -> None:
        self._clear_note(params.text_document.uri)
        if buffer := self.get(params.text_document.uri):
            self._open.pop(buffer.uri, None)
            self._buffers.close(buffer)

    def _clear_note(self, uri: str) -> None:
        if uri in self._annotated:
            self._annotated.remove(uri)
            self._peer.text_document_publish_diagnostics(types.PublishDiagnosticsParams(uri, []))

    async def _apply(self, buffer: Buffer, version: int, text: str) -> None:
        """The answer proves nothing: only the text that comes back does."""
        before, name = buffer.text, buffer.path.name
        changes = await anyio.to_thread.run_sync(self._text_edits, before, text)
        if buffer.version != version or self._open.get(buffer.uri) is not buffer:
            raise Outdated
        # Neovim opens at version 0, and applies an edit for 0 even over newer typing.
        named = max(version, 1) if self._peer.client_name == "Neovim" else version
        document = types.OptionalVersionedTextDocumentIdentifier(buffer.uri, named)
        edit = types.WorkspaceEdit(document_changes=[types.TextDocumentEdit(document, [*changes])])
        refusal = await self._ask(types.ApplyWorkspaceEditParams(edit))
        if not refusal and gist(before) == gist(
            text
        ):  # which some editors do not count as a change
            return

        def has_news() -> bool:
            return buffer.version != version or self._open.get(buffer.uri) is not buffer

        with anyio.move_on_after(_REFUSAL_SECONDS if refusal else _ARRIVAL_SECONDS):
            await self._buffers.changed.until(has_news)
        if not has_news():
            why = (
                f"refused the edit ({refusal})"
                if refusal
                else "accepted the edit, but it did not arrive"
            )
            raise ToolError(f"The editor {why}. As far as can be told, {name} is unchanged.")
        if refusal or not await anyio.to_thread.run_sync(_has_arrived, before, text, buffer.text):
            raise Outdated

    async def _ask(self, params: types.ApplyWorkspaceEditParams) -> str | None:
        """Why the editor says no, if it does."""
        with anyio.move_on_after(_ANSWER_SECONDS):
            try:
                answer = await self._peer.workspace_apply_edit_async(params)
            except JsonRpcException as error:
                return error.message or "no reason given"
            return (
                None
                if answer and answer.applied
                else (answer and answer.failure_reason) or "no reason given"
            )
        return "no answer"

    def _text_edits(self, before: str, after: str) -> list[types.TextEdit]:
        places = self.positions(before)
        return [types.TextEdit(places.range(e.start, e.end), e.text) for e in edits(before, after)]


def _has_arrived(before: str, wanted: str, now: str) -> bool:
    """One report may hold both the edit and what was typed after it."""
    before, wanted, now = map(terminated, (before, wanted, now))
    return now == wanted or distance(wanted, now) < distance(before, now)
