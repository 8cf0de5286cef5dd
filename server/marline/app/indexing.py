"""The code indexes of this process, and what they add to a session."""

from typing import TYPE_CHECKING

from .wiring import Extensions

if TYPE_CHECKING:
    from .application import Application
    from .session import Session


class Indexes:
    def __init__(self, app: "Application") -> None:
        self._app = app

    def extensions(self, session: "Session") -> Extensions:
        return Extensions()
