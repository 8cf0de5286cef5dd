"""What a small model is shown of the project before it is asked: a listing and a few excerpts."""

import itertools
import os
import re
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path, PurePosixPath
from typing import NamedTuple

import anyio.to_thread
from msgspec import Struct

from marline.domain.errors import StoreError, ToolError
from marline.domain.text import Json, well_formed
from marline.permissions.policy import Policy
from marline.permissions.sensitive import is_secret
from marline.retrieval.pieces import Piece, pieces_of
from marline.retrieval.ranking import Hit
from marline.retrieval.scoring import is_test_file
from marline.retrieval.sources import Sources
from marline.retrieval.words import best_matches
from marline.workspace.files import Files
from marline.workspace.lines import lines_of
from marline.workspace.roots import resolve
from marline.workspace.seen import Seen
from marline.workspace.walk import walk_files

from ..agent import FindCode
from .declarations import declared, has_word
from .intent import FILE_NAME, names_in_code

# On a CPU a token takes up to a tenth of a second to read and more to write, so all this is small.
_WHOLE_FILE_CHARS = 1200
_WHOLE_PROJECT_BYTES = 800
_EXCERPTS = 3
_EXCERPTS_CHARS = 2400
_LISTING_CHARS = 200
_LEAST_SHARE_OF_BEST = 0.6  # of the best score, for another hit to be shown
_HITS = 10
_MAX_WALKED = 20_000


class Excerpt(NamedTuple):
    """A small file, or one definition of a large one."""

    path: str
    line: int | None  # where it starts, or None for the whole file
    text: str

    @property
    def label(self) -> str:
        return self.path if self.line is None else f"{self.path}:{self.line}"

    @property
    def read_arguments(self) -> Json:
        start = {} if self.line is None else {"offset": self.line}
        return {"path": self.path, **start, "limit": max(len(lines_of(self.text)), 1)}


class Briefing(NamedTuple):
    excerpts: list[Excerpt]
    listed: list[str]  # the paths in the listing
    unlisted: int

    @property
    def listing(self) -> str:
        more = f" and {self.unlisted:,} more" if self.unlisted else ""
        return f"The project's files: {', '.join(self.listed) or 'none'}{more}."

    def without(self, barred: list[Excerpt]) -> "Briefing":
        paths = {excerpt.path for excerpt in barred}
        excerpts = [excerpt for excerpt in self.excerpts if excerpt.path not in paths]
        return Briefing(excerpts, [p for p in self.listed if p not in paths], self.unlisted)


class Project(Struct):
    """The workspace as far as the permission policy lets it be shown with no question asked."""

    files: Files
    seen: Seen
    policy: Callable[[], Policy]
    find_code: FindCode | None  # None where there is no index

    async def briefing(self, request: str, earlier_paths: Sequence[str]) -> Briefing:
        """`earlier_paths` are the files that the conversation has been about."""
        policy = self.policy()
        paths, is_tiny = await anyio.to_thread.run_sync(self._paths, abandon_on_cancel=True)
        named = [*_named_in(request, paths), *filter(self.exists, re.findall(FILE_NAME, request))]
        found = await self.excerpts(named, request)
        if is_tiny:
            every = [e for e in await self.excerpts(paths, request) if e.text.strip()]
            best = best_matches(request, [f"{e.path} {e.text}" for e in every], len(every))
            found += [*(every[number] for number in best), *every]
        else:
            found += await self._best_matches(request, has_named=bool(found))
            found += await self._code_under_test(found)
            found = _within_budget([*found, *await self.excerpts(earlier_paths, request)])
        excerpts = list(dict.fromkeys(found))
        ranked = dict.fromkeys([*(excerpt.path for excerpt in excerpts), *paths])
        shown = (path for path in ranked if policy.may_show(self.files.roots.absolute(path)))
        listed = _first_that_fit(shown, _LISTING_CHARS)
        is_whole = sum(len(path) + 2 for path in ranked) <= _LISTING_CHARS
        return Briefing(excerpts, listed, 0 if is_whole else len(ranked) - len(listed))

    async def excerpts(self, paths: Iterable[str], request: str) -> list[Excerpt]:
        """Of each file that can be shown, the part that bears most on the request."""
        found = [await self._excerpt(path, request) for path in dict.fromkeys(paths)]
        return [excerpt for excerpt in found if excerpt]

    async def users_of(self, name: str) -> list[Excerpt]:
        """The code that still has this name, as far as the index knows."""
        hits = [hit for hit in await self._hits(name) if has_word(hit.piece.text, name)]
        return await self._excerpts_of(hits)

    async def text_of(self, path: str) -> str | None:
        """None for a file that is missing, binary or not to be shown."""
        try:
            file = self.files.roots.absolute(path)
            return (
                (await self.files.read(resolve(file))).text
                if self.policy().may_show(file)
                else None
            )
        except (ToolError, OSError):
            return None

    def exists(self, path: str) -> bool:
        return os.path.isfile(self.files.roots.absolute(path))

    def is_known(self, excerpt: Excerpt) -> bool:
        """Whether the model has read this very text already."""
        file = resolve(self.files.roots.absolute(excerpt.path))
        return self.seen.knows_whole(file) and not self.seen.is_stale(file, excerpt.text)

    def _paths(self) -> tuple[list[str], bool]:
        """The project's own files, the shallow ones first, and whether all of them fit a prompt."""
        roots = self.files.roots
        walked = [
            roots.short(Path(f)) for f in itertools.islice(walk_files(roots.cwd), _MAX_WALKED)
        ]
        environments = tuple(p.removesuffix("pyvenv.cfg") for p in walked if "/pyvenv.cfg" in p)
        skips = Sources(roots.cwd, is_secret, ()).skips
        paths = [
            path
            for path in walked
            if not (skips(path) or "/." in f"/{path}" or path.startswith(environments))
            and well_formed(path) == path
        ]
        sizes = itertools.accumulate(os.lstat(roots.cwd / path).st_size + 20 for path in paths)
        is_tiny = all(size <= _WHOLE_PROJECT_BYTES for size in sizes)
        return sorted(paths, key=lambda path: path.count("/")), is_tiny

    async def _best_matches(self, request: str, has_named: bool) -> list[Excerpt]:
        hits = await self._hits(request)
        names = names_in_code(request)
        good = [hit for hit in hits if _defines(hit.piece, names)]
        good = good or [hit for hit in hits if hit.score >= _LEAST_SHARE_OF_BEST * hits[0].score]
        return await self._excerpts_of(good[: 1 if has_named else _EXCERPTS])

    async def _code_under_test(self, found: list[Excerpt]) -> list[Excerpt]:
        """A request that leads to a test is about the code that the test calls."""
        if not (found and is_test_file(found[0].path)):
            return []
        called = set(re.findall(r"(\w+)\(", found[0].text))
        hits = [
            hit for hit in await self._hits(" ".join(called)) if not is_test_file(hit.piece.path)
        ]
        defining = [hit for hit in hits if _defines(hit.piece, called)]
        return await self._excerpts_of((defining or hits)[:1])

    async def _hits(self, query: str) -> Sequence[Hit]:
        try:
            return await self.find_code(query, _HITS) if self.find_code else []
        except StoreError:
            return []  # The model can still choose from the listing.

    async def _excerpts_of(self, hits: Iterable[Hit]) -> list[Excerpt]:
        short = self.files.roots.short
        found = [await self._excerpt(short(hit.file), hit.piece) for hit in hits]
        return list(dict.fromkeys(excerpt for excerpt in found if excerpt))

    async def _excerpt(self, path: str, wanted: str | Piece) -> Excerpt | None:
        if path.endswith((".ipynb", ".pdf")) or (text := await self.text_of(path)) is None:
            return None
        if len(text) <= _WHOLE_FILE_CHARS:
            return Excerpt(path, None, text)
        if isinstance(wanted, str):
            if not (best := await anyio.to_thread.run_sync(_best_piece, path, text, wanted)):
                return None
            wanted = best
        lines = lines_of(text)[wanted.line - 1 : wanted.last_line]
        return Excerpt(path, wanted.line, "\n".join(lines))


def _defines(piece: Piece, names: set[str]) -> bool:
    return piece.name.rpartition(".")[2] in names or not names.isdisjoint(declared(piece.text))


def _named_in(request: str, paths: Sequence[str]) -> list[str]:
    """The files that a request names, perhaps without their folders."""
    names = set(re.findall(rf"{FILE_NAME}|\b[A-Z]\w*file\b|\bREADME\b", request))
    named = (p for p in paths if {(file := PurePosixPath(p)).name, file.stem} & names)
    return list(itertools.islice(named, _EXCERPTS))


def _best_piece(path: str, text: str, request: str) -> Piece | None:
    """The piece that shares most words with the request, or else the last, where code is added."""
    pieces = pieces_of(path, text)
    query = request.replace(PurePosixPath(path).name, " ")
    best = best_matches(query, [f"{p.name} {p.name} {p.text}" for p in pieces], 1)
    return pieces[best[0] if best else -1] if pieces else None


def _within_budget(excerpts: list[Excerpt]) -> list[Excerpt]:
    """The first is always kept."""
    kept: list[Excerpt] = []
    for excerpt in dict.fromkeys(excerpts):
        if not kept or sum(len(e.text) for e in (*kept, excerpt)) <= _EXCERPTS_CHARS:
            kept.append(excerpt)
    return kept


def _first_that_fit(paths: Iterable[str], chars: int) -> list[str]:
    listed: list[str] = []
    for path in paths:
        if (chars := chars - len(path) - 2) < 0:
            break
        listed.append(path)
    return listed
