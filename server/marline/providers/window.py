"""How many tokens a model takes, from the best source so far."""

import anyio
from msgspec import Struct

from .cached_fact import CachedFact

_GUESS_AFTER_OVERFLOW = 0.8


class LearnedWindow(Struct):
    """The `size` that an overflow has revealed, and the size that the server claimed then."""

    size: int
    served: int | None = None


class Window:
    """A model's context window, in tokens.

    Its size is the user's setting, or else what the server or the catalog reports, or else a
    default. A size that is learned from an overflow replaces any of these, but never exceeds the
    user's setting. It is kept in `file`, until the server reports another size than it did then.
    """

    def __init__(
        self,
        default: int,
        declared: int | None = None,
        file: CachedFact[LearnedWindow] | None = None,
    ) -> None:
        self._default = default
        self._declared = declared
        self._reported: int | None = None  # The server reports this size, or else the catalog.
        self._served: int | None = None
        self._file = file
        self._learned = file.read() if file else None
        self._accepted = 0  # This is the size of the largest request that was answered.
        self._server_asked = anyio.Event()
        self._all_asked = anyio.Event()

    @property
    def size(self) -> int:
        if self._learned:
            return min(self._learned.size, self._declared or self._learned.size)
        return self._declared or self._reported or self._default

    @property
    def is_stated(self) -> bool:
        return bool(self._declared or self._reported)

    @property
    def is_known(self) -> bool:
        return self.is_stated or bool(self._learned)

    @property
    def is_settled(self) -> bool:
        return self._all_asked.is_set()

    def report(self, size: int | None, final: bool) -> None:
        """Take one source's answer. `final` says that no other source will be asked."""
        self._reported = size or self._reported
        if size and not final:
            self._served = size
            if self._learned and self._learned.served != size:
                self.forget_learned()
        self._server_asked.set()
        if final:
            self._all_asked.set()

    def accept(self, tokens: int) -> None:
        """Note that the model answered a request of this size."""
        self._accepted = max(self._accepted, tokens)

    def learn(self, stated: int | None, refused: int, is_lasting: bool = True) -> None:
        """Take the limit that an overflow states, or else guess one below the refused request."""
        if stated:
            self._set_learned(LearnedWindow(stated, self._served), is_lasting)
        elif refused > self._accepted:
            guess = max(int(refused * _GUESS_AFTER_OVERFLOW), self._accepted)
            self._set_learned(LearnedWindow(min(self.size, guess), self._served), is_lasting)
        # A refusal of less than was once accepted may be a fluke. A second one is believed.
        self._accepted = 0

    def forget_learned(self) -> None:
        self._set_learned(None)

    async def wait_for_server(self, seconds: float) -> None:
        if not (self.is_known or self._server_asked.is_set()):
            with anyio.move_on_after(seconds):
                await self._server_asked.wait()

    async def settle(self) -> None:
        """Wait for every source, so that nothing is compacted to fit a guess."""
        if not self.is_known:
            await self._all_asked.wait()

    def _set_learned(self, learned: LearnedWindow | None, is_lasting: bool = True) -> None:
        self._learned = learned
        if self._file and is_lasting:
            self._file.write(learned)
