"""Messages that the user sends while a turn runs."""

from marline.domain.messages import UserMessage


class Inbox:
    def __init__(self) -> None:
        self.is_open = False  # only while a turn is sure to look at it again
        self.waiting: list[UserMessage] = []
