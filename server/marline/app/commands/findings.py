"""Reading the places that a review names, so that an editor can mark them."""

import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from marline.domain.events import Finding
from marline.formats.patterns import lazy_pattern
from marline.formats.text import one_line
from marline.workspace.roots import resolve

# An item starts at a list marker, a heading or a paragraph that is not indented.
_ITEM_START = lazy_pattern(r"(?m)^(?= ?(?:[-*+]|\d+[.)]|#+) )|\n\n(?=\S)|^(?=\S+:\d)")
# A bare path is tried only where a word starts, which keeps the search fast in a long word.
_PLACE = lazy_pattern(
    r"`([^`\n]+?):(\d{1,7})[\d:–-]*+`|(?<![^\s`*(\[])([^\s`*(\[]+?):(\d{1,7})(?:[:–-]\d+)?"
)
_DECORATION = lazy_pattern(r"^\s*([-*+]|\d+[.)]|#+)\s|\*\*|`")


def findings_in(review: str, folders: Sequence[Path]) -> Iterator[Finding]:
    """Yield a finding for each item that has a `path:line` of a file in one of the folders."""
    for item in _ITEM_START.split(review):
        for place in _PLACE.finditer(item):
            files = (folder / (place[1] or place[3]).replace("\0", "") for folder in folders)
            if file := next(filter(os.path.isfile, files), None):
                is_first = not re.search(r"[^\W\d]", item[: place.start()])
                words = _DECORATION.sub("", item[place.end() :] if is_first else item)
                message = one_line(words, 2000).lstrip(" :—–-") or "The review names this line."
                yield Finding(str(resolve(file)), max(int(place[2] or place[4]), 1), message)
                break
