"""Open hunks as code lenses and code actions."""

from collections.abc import Iterator

import msgspec
from lsprotocol import types

from marline.app.application import Application
from marline.app.review_feed import follow_reviews
from marline.app.session import Hunks, Session
from marline.workspace.changes.hunks import FileHunk

from ..uris import document_path, path_of
from .actions import as_action
from .peer import Peer

KEEP = "marline.keep"
REJECT = "marline.reject"


class VerdictArguments(msgspec.Struct, rename="camel"):
    session_id: str
    hunk_id: str | None = None
    uri: str | None = None
    turn_id: str | None = None


class ReviewActions:
    """Offers to keep or reject the open hunks of all sessions, and carries out the choice."""

    def __init__(self, app: Application, peer: Peer) -> None:
        self._app = app
        self._peer = peer

    async def resolve(self, keep: bool, given: VerdictArguments) -> None:
        session = self._app.session(given.session_id)
        path = None if given.uri is None else document_path(given.uri)
        await session.resolve_hunks(keep, given.hunk_id, path, given.turn_id)

    async def lenses(self, params: types.CodeLensParams) -> list[types.CodeLens]:
        found = await self._hunks_in(params.text_document.uri)
        return [lens for session, hunks in found for h in hunks for lens in _lenses(session, h)]

    async def actions(self, params: types.CodeActionParams) -> list[types.CodeAction]:
        uri = params.text_document.uri
        found = [(session.id, h) for session, hunks in await self._hunks_in(uri) for h in hunks]
        return list(_actions(found, uri, params.range)) if found else []

    async def refresh_lenses_on_change(self) -> None:
        async def refresh(session: Session, hunks: Hunks) -> None:
            self._peer.workspace_code_lens_refresh(None)

        await follow_reviews(self._app.editor_state.changed, self._app.sessions, refresh)

    async def _hunks_in(self, uri: str) -> list[tuple[Session, list[FileHunk]]]:
        path = path_of(uri)
        return [
            (session, hunks)
            for session in (list(self._app.sessions.values()) if path else ())
            for hunks in (await session.hunks(path)).values()
            if hunks
        ]


def _actions(
    found: list[tuple[str, FileHunk]], uri: str, span: types.Range
) -> Iterator[types.CodeAction]:
    """Yield the actions on hunks, each of which comes with its session's id.

    Those on a file or a turn are for one session only, since nothing would tell two apart.
    """
    # A removal has no line of its own, so the lines on both sides of it count.
    here = [
        (owner, hunk)
        for owner, hunk in found
        if hunk.first - (hunk.first == hunk.last) <= span.end.line
        and span.start.line < max(hunk.last, hunk.first + 1)
    ]
    scopes = [(_name_of(hunk), owner, {"hunkId": hunk.id}) for owner, hunk in here]
    chosen, nearest = (here or found)[0]
    whose = "" if all(owner == chosen for owner, _ in found) else " of that session"
    scopes.append((f"all changes{whose} to this file", chosen, {"uri": uri}))
    scopes.append(("all changes of that turn", chosen, {"turnId": nearest.turn}))
    for scope, owner, filters in scopes:
        for verb, command in (("keep", KEEP), ("reject", REJECT)):
            yield as_action(f"{verb} {scope}", command, {"sessionId": owner, **filters})


def _name_of(hunk: FileHunk) -> str:
    return f"“{hunk.summary}”" if hunk.summary else f"the change at line {hunk.first + 1}"


def _lenses(session: Session, hunk: FileHunk) -> Iterator[types.CodeLens]:
    added, removed = (text.count("\n") for text in (hunk.new_text, hunk.old_text))
    start, arguments = types.Position(hunk.first, 0), [{"sessionId": session.id, "hunkId": hunk.id}]
    keep = f"Keep: {hunk.summary}" if hunk.summary else f"Keep +{added} -{removed}"
    for title, name in ((keep, KEEP), ("Reject", REJECT)):
        command = types.Command(title, command=name, arguments=arguments)
        yield types.CodeLens(types.Range(start, start), command)
