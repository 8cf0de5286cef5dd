"""Turning a command's output into the text that a terminal would show. These calls block.

Lines are never wrapped, and every character is one column wide.
"""

import re

from marline.formats.patterns import lazy_pattern

_ROWS = 200  # The cursor cannot reach lines that have scrolled out of these rows.
_COLUMNS = 500  # The cursor can be sent this far past the end of a line.
_MAX_BLANKS = 2**20  # This limits all padding, since a few bytes can ask for hundreds.
_MAX_CLEARED_LINES = _ROWS  # A program may clear the screen for each frame.
_PIECE_CHARS = 2**16  # A regular expression blocks other threads while it runs.

_CSI = r"\x1b\[(?P<parameters>[0-?]{0,64})[ -/]{0,8}(?P<command>[@-~])"
_STRING = r"\x1b[\]PX^_][^\x07\x1b\n]*"  # A title, a link or an image runs up to its terminator.
_ESCAPE = r"\x1b[ -/]{0,8}[0-~]?"
_COLOUR = lazy_pattern(r"\x1b\[[0-9;:]{0,64}m")
_CONTROL = lazy_pattern(rf"[\r\x07\x08\x0e\x0f]|{_CSI}|{_STRING}|{_ESCAPE}")
_FRAMES = lazy_pattern(r"\r(?:[^\x00-\x1f]*+\r)+")  # A plain progress bar draws such frames.
_UNFINISHED = lazy_pattern(rf"(?:{_STRING}|\x1b(?:\[[0-?]{{0,64}})?[ -/]{{0,8}})\Z")
_END_OF_CSI = lazy_pattern(r"\A\[?[0-9;?]{0,64}[A-Za-z]")
_OTHER_SCREEN = ("?47", "?1047", "?1049")
_HOME = ("\x1b[H", "\x1b[1;1H", "\x1b[0;0H")
_CLEARED = "[More output was cleared from the screen here.]"


def rendered(output: str) -> str:
    terminal = TerminalEmulator()
    terminal.write(output)
    return terminal.read()


def without_controls(output: str) -> str:
    """Return all the text that was printed, even what was overwritten later."""
    kept, unfinished = [], ""
    for start in range(0, len(output), _PIECE_CHARS):
        piece, unfinished = _split_unfinished(unfinished + output[start : start + _PIECE_CHARS])
        kept.append(_CONTROL.sub("", piece))
    return "".join(kept)


def after_cut(output: str) -> str:
    """Return output whose start was cut off, without the rest of a cut escape sequence."""
    return _END_OF_CSI.sub("", output, 1) if "\x1b" in output[:_PIECE_CHARS] else output


def _split_unfinished(output: str) -> tuple[str, str]:
    """Split off an escape sequence that has not ended yet, keeping only the part that matters."""
    last = output.rfind("\x1b")
    if last < 0 or not _UNFINISHED.match(output, last):
        return output, ""
    is_string = re.match(_STRING, output[last : last + 2])
    return output[:last], output[last : last + 2] if is_string else output[last:]


def _overlaid(frames: re.Match[str]) -> str:
    """Return one frame that has the effect of many, and is far quicker to draw."""
    line = ""
    for frame in reversed(frames[0].split("\r")):
        if len(frame) > len(line):
            line += frame[len(line) :]
    return f"\r{line}\r"


class _Row:
    def __init__(self) -> None:
        self.cells: list[str] = []
        self.is_redrawn = False  # If it is, trailing blanks only cover older text.
        self.last_read: str | None = None

    def read(self) -> list[str]:
        """Return the row's text in a list, or an empty list if it is as it was at the last read."""
        text = "".join(self.cells)
        text = text.rstrip(" ") if self.is_redrawn else text
        is_new, self.last_read = text != self.last_read, text
        return [text] if is_new else []


class TerminalEmulator:
    """A screen with scrollback that output is written to, in pieces that may be cut anywhere."""

    def __init__(self) -> None:
        self._scrolled: list[str] = []
        self._rows = [_Row()]
        self._row = self._column = 0
        self._saved_cursor = (0, 0)
        self._main_screen: list[_Row] | None = None  # A full-screen program sets these rows aside.
        self._unfinished = ""
        self._blanks_left = _MAX_BLANKS
        self._previous_control = ""
        self._last_cleared: list[str] = []
        self._cleared_lines = 0

    @property
    def current_line(self) -> str:
        return "".join(self._rows[self._row].cells)

    def write(self, output: str) -> None:
        for start in range(0, len(output), _PIECE_CHARS):
            piece = self._unfinished + output[start : start + _PIECE_CHARS]
            piece, self._unfinished = _split_unfinished(piece)
            piece = _COLOUR.sub("", piece).replace("\r\n", "\n")
            piece, done = _FRAMES.sub(_overlaid, piece), 0
            for control in _CONTROL.finditer(piece):
                if control.start() > done:
                    self._print(piece[done : control.start()])
                self._apply_control(control)
                done, self._previous_control = control.end(), control[0]
            self._print(piece[done:])

    def read(self) -> str:
        """Return the lines that are new or have changed since the last read, each of them whole."""
        rows = [*(self._main_screen or ()), *self._rows]
        lines = self._scrolled + [line for row in rows for line in row.read()]
        self._scrolled, self._blanks_left = [], _MAX_BLANKS
        self._last_cleared, self._cleared_lines = [], 0
        return "\n".join(lines)

    def read_finished(self) -> str:
        """Return the new lines above the cursor, with their ends. Only `read` returns redraws."""
        rows = [] if self._main_screen else self._rows[: self._row]
        unread = (row for row in rows if row.last_read is None)
        lines = self._scrolled + [line for row in unread for line in row.read()]
        self._scrolled = []
        return "".join(f"{line}\n" for line in lines)

    def _print(self, text: str) -> None:
        first, *others = text.split("\n")
        self._put(first)
        for number, line in enumerate(others):
            if self._row == len(self._rows) - 1:
                return self._add_lines(others[number:])
            self._row, self._column = self._row + 1, 0
            self._put(line)

    def _put(self, text: str) -> None:
        if not text:
            return
        row = self._rows[self._row]
        if (gap := self._column - len(row.cells)) < 0:
            row.is_redrawn = True
        elif gap:
            blanks = max(min(gap, self._blanks_left), 1)
            self._blanks_left -= blanks
            row.cells += " " * blanks
            self._column = len(row.cells)
        row.cells[self._column : self._column + len(text)] = text
        self._column += len(text)

    def _add_lines(self, lines: list[str]) -> None:
        if (excess := len(self._rows) + len(lines) - _ROWS) > 0:
            for row in self._rows[:excess]:
                self._scrolled += row.read()
            del self._rows[:excess]
            if len(lines) > _ROWS:
                self._scrolled.append("\n".join(lines[:-_ROWS]))
            self._saved_cursor = (self._saved_cursor[0] - excess, self._saved_cursor[1])
        for line in lines[-_ROWS:]:
            self._rows.append(row := _Row())
            row.cells += line
        self._row, self._column = len(self._rows) - 1, len(lines[-1])

    def _apply_control(self, control: re.Match[str]) -> None:
        match control[0]:
            case "\r":
                self._column = 0
            case "\b":
                self._column = max(self._column - 1, 0)
            case "\x1b7" | "\x1b[s":
                self._saved_cursor = (self._row, self._column)
            case "\x1b8" | "\x1b[u":
                self._move(*self._saved_cursor)
            case "\x1bM":
                self._move(self._row - 1, self._column)
            case "\x1bc":
                self._erase_screen(2)
            case _ if control["command"]:
                self._apply_csi(control["command"], control["parameters"])

    def _apply_csi(self, command: str, parameters: str) -> None:
        first, _, second = parameters.partition(";")
        number = int(first) if first.isdigit() else 0
        count = number or 1
        match command:
            case "K":
                self._erase_line(number)
            case "J":
                self._erase_screen(number)
            case "A" | "F":
                self._move(self._row - count, self._column if command == "A" else 0)
            case "B" | "E":
                self._move(self._row + count, self._column if command == "B" else 0)
            case "C":
                self._move(self._row, self._column + count)
            case "D":
                self._move(self._row, self._column - count)
            case "G":
                self._move(self._row, count - 1)
            case "H" | "f":
                if (missing := min(count, _ROWS) - len(self._rows)) > 0 and self._blanks_left > 0:
                    self._blanks_left -= missing
                    self._add_lines([""] * missing)
                self._move(count - 1, int(second) - 1 if second.isdigit() else 0)
            case "h" if first in _OTHER_SCREEN and not self._main_screen:
                self._main_screen = self._rows
                self._erase_screen(2)
            case "l" if first in _OTHER_SCREEN and self._main_screen:
                self._rows, self._main_screen = self._main_screen, None
                self._move(len(self._rows), len(self._rows[-1].cells))

    def _move(self, row: int, column: int) -> None:
        self._row = max(min(row, len(self._rows) - 1), 0)
        self._column = max(min(column, len(self._rows[self._row].cells) + _COLUMNS), 0)

    def _erase_line(self, part: int) -> None:
        """Erase a part of the line: 0 is from the cursor on, 1 is up to the cursor, 2 is all."""
        cells = self._rows[self._row].cells
        if part == 0:
            del cells[self._column :]
        elif part == 2 or self._column + 1 >= len(cells):
            cells.clear()
        else:
            start = max(self._column - _COLUMNS, 0)
            cells[start : self._column + 1] = " " * (self._column + 1 - start)

    def _erase_screen(self, part: int) -> None:
        is_at_home = self._previous_control in _HOME and self._row == self._column == 0
        if part == 2 or (part == 0 and is_at_home):
            if not self._main_screen:
                self._keep_in_scrollback()
            self._rows, self._row, self._column = [_Row()], 0, 0
        elif part == 0:
            self._erase_line(0)
            del self._rows[self._row + 1 :]

    def _keep_in_scrollback(self) -> None:
        lines = [line for row in self._rows for line in row.read()]
        while lines and not lines[-1]:
            lines.pop()
        if not lines or lines == self._last_cleared:
            return
        self._last_cleared = lines
        self._cleared_lines += len(lines)
        if self._cleared_lines <= _MAX_CLEARED_LINES:
            self._scrolled += lines
        elif self._scrolled[-1:] != [_CLEARED]:
            self._scrolled.append(_CLEARED)
