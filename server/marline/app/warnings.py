"""A session's warnings. Each is shown once, in a turn, where every client has a place for it."""

from marline.domain.events import Emit, Notice


class Warnings:
    def __init__(self) -> None:
        self._known: set[str] = set()
        self._waiting: list[str] = []

    def add(self, text: str) -> None:
        if text not in self._known:
            self._known.add(text)
            self._waiting.append(text)

    async def show(self, emit: Emit) -> None:
        while self._waiting:
            await emit(Notice("warning", self._waiting.pop(0)))
