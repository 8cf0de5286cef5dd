"""Caching a fact about a model on disk, such as its window or its prices, across restarts."""

import contextlib
import hashlib
import time
from typing import Generic, TypeVar

import msgspec

from marline.config import paths
from marline.formats.json import to_json

T = TypeVar("T")

_SECONDS = 7 * 86_400  # After this a fact is learned again, since it may have changed.


class CachedFact(Generic[T]):
    """One file in a folder of the cache. One that is missing, old or damaged counts as empty."""

    def __init__(self, kind: type[T], folder: str, *identity: object) -> None:
        name = hashlib.sha256(to_json(identity)).hexdigest()[:32]
        self._kind, self._file = kind, paths.cache_folder() / folder / name

    def read(self) -> T | None:
        with contextlib.suppress(OSError, msgspec.DecodeError):
            if self._file.stat().st_mtime > time.time() - _SECONDS:
                return msgspec.json.decode(self._file.read_bytes(), type=self._kind)
        return None

    def write(self, fact: T | None) -> None:
        with contextlib.suppress(OSError):
            if fact is None:
                return self._file.unlink()
            paths.create_private(self._file)
            self._file.write_bytes(to_json(fact))
