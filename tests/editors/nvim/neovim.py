"""A real Neovim with the plugin, in a terminal that tmux provides."""

import contextlib
import json
import re
import socket
import subprocess
import tempfile

import msgspec
from msgspec import msgpack

from tests.support.programs import MARLINE, PATIENCE, ROOT, is_running, program, until

PLUGIN = ROOT / "editors/nvim"
VERSIONS = {"0.12": "nvim", "0.11": "nvim11"}


class Neovim:
    def __init__(self, folder, *arguments, version="0.12", size=(120, 50), plugin=PLUGIN):
        self._sockets = tempfile.TemporaryDirectory()  # a socket's path has little room
        self._folder = folder
        self.has_quit = False
        address = f"{self._sockets.name}/nvim"
        start = [program(VERSIONS[version], "bin/nvim"), "--clean", "-n", "--listen", address]
        start += ["--cmd", f"let g:marline = {{'cmd': {json.dumps(MARLINE)}}}"]
        start += ["--cmd", "set termguicolors background=dark"]
        start += ["--cmd", f"set rtp^={plugin}"] if plugin else []
        self.tmux("new-session", "-d", "-x", str(size[0]), "-y", str(size[1]), *start, *arguments)
        self._socket = socket.socket(socket.AF_UNIX)
        self._socket.settimeout(PATIENCE)
        until(lambda: self._socket.connect_ex(address) == 0)
        until(lambda: self.get("vim.v.vim_did_enter"))

    def tmux(self, *words):
        command = [program("helix", "bin/tmux"), "-u", "-S", f"{self._sockets.name}/tmux"]
        command += ["-f", "/dev/null", *words]
        return subprocess.run(command, cwd=self._folder, capture_output=True, text=True).stdout

    def run(self, code):
        """Lua statements, which may return a value."""
        self._socket.sendall(msgpack.encode([0, 0, "nvim_exec_lua", [code, []]]))
        data = b""
        while more := self._socket.recv(2**20):
            with contextlib.suppress(msgspec.DecodeError):  # until it is whole
                _, _, error, result = msgpack.decode(data := data + more)
                assert not error, error
                return result
        raise AssertionError("Neovim has gone")

    def get(self, expression):
        return self.run(f"return {expression}")

    def press(self, keys):
        """As typed, in the notation of :map."""
        self.run(f"vim.api.nvim_input([==[{keys}]==])")

    def command(self, line):
        self.press(f"<C-\\><C-n>:{line.replace('<', '<lt>')}<CR>")

    @property
    def screen(self):
        return self.tmux("capture-pane", "-p")

    def see(self, *texts):
        return until(lambda: all(text in self.screen for text in texts))

    def see_no(self, text):
        return until(lambda: text not in self.screen)

    def text(self, name):
        """Of the buffer with this name, or of the panel's visible `chat` or `input`."""
        if name in ("chat", "input"):
            return self.get(f"vim.fn.join(vim.fn.getbufline({self.buffer(name)}, 1, '$'), '\\n')")
        return self.get(f"vim.fn.join(vim.fn.getbufline('{name}', 1, '$'), '\\n')")

    def window(self, name):
        """Lua for its id, or for -1 while it is closed, so that a test can wait for it."""
        is_it = f"vim.fn.bufname(vim.fn.winbufnr(w)):find('marline://{name}', 1, true)"
        return f"(vim.iter(vim.api.nvim_list_wins()):find(function(w) return {is_it} end) or -1)"

    def buffer(self, name):
        return f"vim.fn.winbufnr({self.window(name)})"

    def go_to(self, text):
        """Put the cursor on that text in the transcript."""
        self.press("<C-\\><C-n>")
        self.run(f"vim.fn.win_gotoid({self.window('chat')})")
        assert self.get(f"vim.fn.search([==[\\V{text}]==], 'cw')")

    def ask(self, prompt, answer="Done."):
        self.command(f"Marline ask {prompt}")
        self.see(answer)
        self.see_no("Working…")

    def pick(self, text):
        """An item of Neovim's own vim.ui.select."""
        self.see("Type number and <Enter>")
        self.tmux(
            "send-keys", re.findall(rf"(?m)^(\d+): .*{re.escape(text)}", self.screen)[-1], "Enter"
        )
        self.see_no("Type number and <Enter>")

    def highlights(self, text):
        """The groups on the first character of that text in the transcript."""
        lines = self.text("chat").split("\n")
        row = next(number for number, line in enumerate(lines) if text in line)
        column = len(lines[row].partition(text)[0].encode())
        marks = self.get(f"vim.inspect_pos({self.buffer('chat')}, {row}, {column}).extmarks")
        return [mark["opts"]["hl_group"] for mark in marks]

    @property
    def daemon(self):
        return self.get("require('marline.daemon').pid()")

    def quit(self):
        """It may not have shown an error, and may not leave its daemon behind."""
        print(self.screen)
        self.press("<C-\\><C-n>")
        messages = self.get("vim.fn.execute('messages')")
        assert not re.search(r"\bE\d+:|Error|traceback", messages), messages
        self.exit_by(":qa!", "Enter")

    def exit_by(self, *keys):
        processes = [self.get("vim.fn.getpid()"), self.daemon]
        self.tmux("send-keys", *keys)
        until(lambda: not any(map(is_running, filter(None, processes))))
        self.has_quit = True

    def close(self):
        self._socket.close()
        self.tmux("kill-server")
        self._sockets.cleanup()
