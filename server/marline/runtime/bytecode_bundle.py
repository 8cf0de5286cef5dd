"""Importing the start-up modules from one file of bytecode, which saves a tenth of the start.

Python finds, opens and unmarshals each of those hundreds of modules by itself. The bundle lies
among the `.pyc` files and works as they do: it is written on first use if the folder allows that,
and a module whose source has changed is compiled again.
"""

import contextlib
import marshal
import mmap
import os
import sys
from collections.abc import Iterator, Sequence
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from importlib.util import MAGIC_NUMBER, cache_from_source
from types import CodeType

# The folder of a module's package, its source file, that file's time and size, and its code.
_Entry = tuple[str, str, tuple[int, int], CodeType]


@contextlib.contextmanager
def bundled_imports(source: str) -> Iterator[None]:
    """Serve the imports in the block from a bundle, which replaces the bytecode of `source`."""
    file = cache_from_source(source)
    finder = _Finder(file)
    sys.meta_path.insert(sys.meta_path.index(PathFinder), finder)
    try:
        yield
    finally:
        sys.meta_path.remove(finder)
    if finder.has_missed and not sys.dont_write_bytecode:
        _write(file, finder.used)


class _Finder:
    """Finds the modules inside packages. `sys.path` alone decides which package a name means."""

    def __init__(self, file: str) -> None:
        self._file = file
        self._bundled = _read(file)
        self.used: dict[str, _Entry] = {}
        self.has_missed = False

    def find_spec(
        self, name: str, path: Sequence[str] | None, _target: object = None, /
    ) -> ModuleSpec | None:
        if not isinstance(path, list) or len(path) != 1:
            return None
        entry = self._bundled.get(name)
        if not entry or entry[0] != path[0] or entry[2] != _stamp(entry[1]):
            if not (entry := _compiled(name, path[0])):
                return None
            self.has_missed = True
        _, source, _, code = self.used[name] = entry
        # `spec_from_file_location` would take several times as long.
        spec = ModuleSpec(name, _Loader(name, source, code), origin=source)
        spec.has_location, spec.cached = True, self._file
        if source.endswith(f"{os.sep}__init__.py"):
            spec.submodule_search_locations = [os.path.dirname(source)]
        return spec


class _Loader(SourceFileLoader):
    def __init__(self, name: str, source: str, code: CodeType) -> None:
        super().__init__(name, source)
        self._codes = [code]  # A module's own code is needed once, so it is then let go.

    def get_code(self, fullname: str) -> CodeType | None:
        return self._codes.pop() if self._codes else super().get_code(fullname)


def _compiled(name: str, folder: str) -> _Entry | None:
    spec = PathFinder.find_spec(name, [folder])
    if not (spec and spec.origin and isinstance(spec.loader, SourceFileLoader)):
        return None
    stamp, code = _stamp(spec.origin), spec.loader.get_code(name)
    return (folder, spec.origin, stamp, code) if stamp and code else None


def _stamp(file: str) -> tuple[int, int] | None:
    try:
        status = os.stat(file)
    except OSError:
        return None
    return status.st_mtime_ns, status.st_size


def _read(file: str) -> dict[str, _Entry]:
    with (
        contextlib.suppress(OSError, EOFError, ValueError, TypeError),
        open(file, "rb") as stream,
        mmap.mmap(stream.fileno(), 0, access=mmap.ACCESS_READ) as data,
    ):
        if data[: len(MAGIC_NUMBER)] == MAGIC_NUMBER:
            with memoryview(data)[len(MAGIC_NUMBER) :] as entries:
                return dict(marshal.loads(entries))
    return {}


def _write(file: str, entries: dict[str, _Entry]) -> None:
    unfinished = f"{file}.{os.getpid()}"
    try:
        os.makedirs(os.path.dirname(file), exist_ok=True)
        with open(unfinished, "xb") as stream:
            stream.write(MAGIC_NUMBER + marshal.dumps(entries))
        os.replace(unfinished, file)
    except OSError:
        with contextlib.suppress(OSError):
            os.unlink(unfinished)
