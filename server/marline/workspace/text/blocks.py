"""Working on a text in blocks, since one pass over a huge one would stall all other threads."""

BLOCK_CHARS = 2**18


def find(text: str, wanted: str, start: int = 0) -> int:
    """Return what `str.find` does, for a `wanted` that is not empty."""
    for at in range(start, len(text), BLOCK_CHARS):
        if (found := text.find(wanted, at, at + BLOCK_CHARS + len(wanted))) >= 0:
            return found
    return -1


def blocks(text: str, start: int, end: int) -> list[str]:
    """Return the blocks that make up `text[start:end]`."""
    return [text[at : min(at + BLOCK_CHARS, end)] for at in range(start, end, BLOCK_CHARS)]
