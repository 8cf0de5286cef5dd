"""The keys of the conversation, beside the editing keys that prompt_toolkit brings."""

import re
from typing import Protocol

from prompt_toolkit.buffer import Buffer
from prompt_toolkit.filters import Condition, has_completions, has_focus, is_searching
from prompt_toolkit.key_binding import KeyBindings, KeyPressEvent

from marline.formats.text import well_formed

from .fields import Fields

KEYS_HELP = """\
- `Enter` sends a message. During a turn, the model gets it after its current step.
- `Alt-Enter`, `Ctrl-J`, or `\\` and `Enter` start a new line.
- `@` attaches a file or an image, and `Tab` completes its name.
- `Up` and `Ctrl-R` bring back earlier prompts.
- `Esc` stops the turn, `Ctrl-O` prints the last folded result, and `Ctrl-D` leaves."""
_LEAVE_HINT = "Press Ctrl-C again to leave."


class Actions(Protocol):
    """What the keys do to the conversation."""

    @property
    def is_busy(self) -> bool: ...

    def submit(self, text: str) -> None: ...

    def stop(self) -> None: ...

    def unfold(self, number: str) -> None: ...

    def leave(self) -> None: ...


def key_bindings(fields: Fields, actions: Actions) -> KeyBindings:
    keys, typing, message = KeyBindings(), ~is_searching, fields.message
    has_question = Condition(lambda: fields.question is not None)
    is_empty = Condition(lambda: not (message.text or fields.answer.text))

    @keys.add("enter", filter=typing)
    def enter(event: KeyPressEvent) -> None:
        buffer = event.current_buffer
        if event.data.startswith("\x1b"):  # Some terminals report Shift-Enter in this way.
            buffer.insert_text("\n")
        elif buffer.document.char_before_cursor == "\\" and buffer.cursor_position:
            buffer.delete_before_cursor()
            buffer.insert_text("\n")
        elif buffer is fields.answer and buffer.text.split()[:1] == ["/tasks"]:
            text = well_formed(buffer.text)
            buffer.reset()
            actions.submit(text)
        elif buffer is fields.answer:
            fields.submit_answer()
        elif not _accept_completion(message) and (text := fields.take_message()).strip():
            actions.submit(text)

    @keys.add("c-j", filter=typing)
    @keys.add("escape", "enter", filter=typing)
    def new_line(event: KeyPressEvent) -> None:
        event.current_buffer.insert_text("\n")

    @keys.add("tab", filter=typing & has_question & ~has_completions)
    def switch_field(event: KeyPressEvent) -> None:
        event.app.layout.focus(fields.answer if event.current_buffer is message else message)

    @keys.add("escape", filter=typing)
    def escape(event: KeyPressEvent) -> None:
        if message.complete_state:
            message.cancel_completion()
        else:
            actions.stop()
            fields.close_question(None)

    @keys.add("c-c", filter=typing)
    def interrupt(event: KeyPressEvent) -> None:
        if actions.is_busy or fields.question:
            actions.stop()
            fields.close_question(None)
        elif message.text:
            fields.take_message()
        elif fields.hint == _LEAVE_HINT:
            actions.leave()
        else:
            fields.hint = _LEAVE_HINT

    @keys.add("c-d", filter=has_focus(message) & is_empty)
    def leave(event: KeyPressEvent) -> None:
        actions.leave()

    @keys.add("c-d", filter=has_focus(fields.answer) & Condition(lambda: not fields.answer.text))
    def dismiss(event: KeyPressEvent) -> None:
        fields.close_question(None)

    @keys.add("c-o")
    def unfold(event: KeyPressEvent) -> None:
        actions.unfold("")

    @keys.add("c-z")
    def suspend(event: KeyPressEvent) -> None:
        event.app.suspend_to_background()

    return keys


def _accept_completion(message: Buffer) -> bool:
    """Take the chosen file, or finish half a command. Return False if Enter should send."""
    if not (menu := message.complete_state):
        return False
    if chosen := menu.current_completion:
        message.complete_state = None
        if chosen.text.startswith("@") and not chosen.text.endswith("/"):
            message.insert_text(" ")
        return chosen.text.startswith("@")
    names = [completion.text for completion in menu.completions]
    if names and re.fullmatch(r"/\S*", message.text) and message.text not in names:
        message.apply_completion(menu.completions[0])
        return True
    return False
