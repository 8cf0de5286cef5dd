"""The price of a session under a prompt cache, in units of one uncached input token."""

from dataclasses import dataclass
from itertools import takewhile
from typing import NamedTuple

_SMALLEST_CACHED = 1024


class Tariff(NamedTuple):
    cached: float
    new: float
    output: float


CLAUDE = Tariff(cached=0.1, new=1.25, output=5)
GPT = Tariff(cached=0.1, new=1, output=8)


class Exchange(NamedTuple):
    parts: list  # These are the tokens of the tools, and then of each message.
    output: int
    is_round: bool


@dataclass
class Bill:
    rounds: int = 0
    asides: int = 0
    cached: int = 0
    new: int = 0
    output: int = 0
    preamble: int = 0  # The tools and the system prompt have this many tokens.

    @classmethod
    def of(cls, exchanges):
        bill = cls()
        for number, (parts, output, is_round) in enumerate(exchanges):
            shared = max((_shared(parts, old.parts) for old in exchanges[:number]), default=0)
            cached = shared if shared >= _SMALLEST_CACHED else 0
            bill.rounds += is_round
            bill.asides += not is_round
            bill.cached += cached
            bill.new += sum(map(len, parts)) - cached
            bill.output += output
        bill.preamble = sum(map(len, next(e for e in exchanges if e.is_round).parts[:2]))
        return bill

    def price(self, tariff=CLAUDE, is_warm=False):
        """With `is_warm`, an earlier session has left the preamble in the cache."""
        spared = is_warm * self.preamble * (tariff.new - tariff.cached)
        reading = self.cached * tariff.cached + self.new * tariff.new - spared
        return reading + self.output * tariff.output


def _shared(parts, others):
    """Return the number of tokens with which both requests start."""
    count = 0
    for part, other in zip(parts, others, strict=False):
        if part is not other and part != other:
            pairs = zip(part, other, strict=False)
            return count + len(list(takewhile(lambda pair: pair[0] == pair[1], pairs)))
        count += len(part)
    return count
