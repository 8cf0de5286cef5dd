"""A pattern that is compiled on first use would otherwise show its mistakes only to a user."""

import importlib
import re
from pathlib import Path

import marline
from marline.formats.patterns import lazy_pattern


def test_every_lazy_pattern_compiles():
    top, kind = Path(marline.__file__).parent, type(lazy_pattern(""))
    files = [file for file in top.rglob("*.py") if "import lazy_pattern" in file.read_text()]
    assert files
    for file in files:
        name = ".".join(file.relative_to(top.parent).with_suffix("").parts)
        values = list(vars(importlib.import_module(name)).values())
        values += [item for value in values if isinstance(value, tuple | list) for item in value]
        patterns = [value for value in values if isinstance(value, kind)]
        assert patterns, name
        assert all(re.compile(found.pattern, found.flags) for found in patterns)


def test_a_lazy_pattern_keeps_its_flags():
    assert lazy_pattern("^b", re.MULTILINE).sub("c", "a\nb") == "a\nc"
