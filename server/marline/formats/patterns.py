"""Regular expressions that are compiled on first use.

Most sessions use few of the patterns in the daemon's modules, and compiling all delays the start.
"""

import re
from typing import Any, cast


def lazy_pattern(source: str, flags: int = 0) -> re.Pattern[str]:
    """Return a pattern to use by its methods. The functions of `re` do not accept it."""
    return cast(re.Pattern[str], _LazyPattern(source, flags))


class _LazyPattern:
    def __init__(self, source: str, flags: int) -> None:
        self._arguments = source, flags

    def __getattr__(self, name: str) -> Any:
        member = getattr(re.compile(*self._arguments), name)
        setattr(self, name, member)
        return member
