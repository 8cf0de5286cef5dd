"""Writing a message: its context, and what becomes of it during a turn."""

import base64
import os
import signal

from tests.support.model_server import Hold, call, read, say, shell
from tests.support.programs import until

PNG = b"\x89PNG\r\n\x1a\n" + bytes(20)
WAITING = "require('marline.chat.sessions').shown.waiting"
PROBLEM = """vim.diagnostic.set(vim.api.nvim_create_namespace('lint'), vim.fn.bufnr('a.py'), {
  { lnum = 1, col = 0, message = 'two is odd', source = 'lint' },
  { lnum = 4, col = 0, message = 'five is even' },
})"""


def test_context(start, model, workspace, env, tmp_path):
    (workspace / "my notes.txt").write_bytes(b"noted \xff here")
    (workspace / ".env").write_text("TOKEN=hunter2")
    (clipboard := tmp_path / "wl-paste").write_text(f"#!/bin/sh\ncat {tmp_path}/copied\n")
    (tmp_path / "copied").write_bytes(PNG)
    clipboard.chmod(0o755)
    env["PATH"] = f"{tmp_path}:{env['PATH']}"
    nvim = start()

    def sent(keys):
        count = len(model.requests)
        nvim.press(keys)
        until(lambda: len(model.requests) > count and nvim.text("chat").count("Done.") > count)
        nvim.see_no("Working…")
        return str(model.last.messages[-1]["content"])

    nvim.run(PROBLEM)
    selected = sent("2GA # new<Esc>Vj:Marline ask Why?<CR>")
    assert "two = 2 # new\nthree = 3" in selected and "line 2: error: two is odd (lint)" in selected
    assert "four" not in selected and "five" not in selected

    nvim.command("Marline add")
    nvim.press("<C-u>Read @mynot")
    nvim.see('@"my notes.txt"')
    mentioned = sent("<C-n> and @diagnostics, @.env, not me@a.py or @nobody.<C-s>")
    assert "noted ÿ here" in mentioned and "five is even" in mentioned
    assert "hunter2" not in mentioned and "four = 4" not in mentioned

    nvim.command("Marline paste")
    assert base64.b64encode(PNG).decode() in sent("What is this?<C-s>")

    nvim.press("See @a.py#L90-99<C-s>")
    nvim.see("a.py has no lines 90-99.")
    assert nvim.text("input") == "See @a.py#L90-99"
    nvim.press("<Esc>S/cont")
    nvim.see("/context", "Show what fills")
    nvim.press("<C-n><C-s>")
    nvim.see("of the window")

    model.replies(call("diagnostics"))
    nvim.press("Any problems?<C-s>")
    until(lambda: model.last.results and "two is odd (lint)" in model.last.results[0])


def test_messages_during_a_turn(nvim, model):
    model.replies([first := Hold(), *read("a.py")], say("Steered."), say("Dequeued."))
    nvim.command("Marline")
    nvim.press("Begin<C-s>")
    until(first.reached.is_set)
    nvim.press("Later on<C-q>Right now<C-s>")
    nvim.see("Queued for the next turn", "Joins this turn")
    first.released.set()
    nvim.see("Steered.", "Dequeued.")
    assert "Right now" in model.requests[1].text and "Later on" not in model.requests[1].text
    assert [nvim.text("chat").count(text) for text in ("Right now", "Later on", "⋯")] == [1, 1, 0]

    # Stop closes the question, and gives back what was queued, in the order of writing.
    model.replies(shell("touch x"))
    nvim.press("Again<C-s>")
    nvim.see("Allow once")
    nvim.press("Not sent<C-q>Nor this<C-q>Joined<C-s>Draft")
    until(lambda: nvim.get(f"({WAITING}[3] or {{}}).state") == "injected")
    nvim.press("<C-c>")
    nvim.see("Stopped.")
    nvim.press("<C-\\><C-n>Aed")  # <C-c> leaves Insert mode only if Neovim was busy.
    until(lambda: nvim.text("input") == "Not sent\n\nNor this\n\nDrafted")
    assert "Allow once" not in nvim.text("chat")
    assert nvim.text("chat").count("Joined") == 1

    # So does a daemon that dies. What it had stored is in the conversation instead, even if all
    # the messages have the same text.
    model.replies([last := Hold()])
    nvim.press("<C-\\><C-n>ggcGOnce more<C-s>")
    until(last.reached.is_set)
    nvim.press("Once more<C-s>Queueing<C-q>")
    nvim.see("Joins this turn", "Queued")
    until(lambda: nvim.get(f"{WAITING}[1].state") == "injected")
    os.kill(daemon := nvim.daemon, signal.SIGSTOP)
    try:
        nvim.press("Once more<C-s>")
        until(lambda: nvim.get(f"#{WAITING}") == 3)
    finally:
        os.kill(daemon, signal.SIGKILL)
    until(lambda: "was restarted" in nvim.text("chat"))
    assert nvim.text("input") == "Queueing\n\nOnce more"
    assert nvim.text("chat").count("Once more") == 2


def test_mentions_of_the_editor_and_beside_punctuation(nvim, model, workspace):
    (workspace / "my notes.txt").write_text("first\nsecond\nthird\n")
    nvim.ask("Hello")
    nvim.command("Marline ask See @terminal")
    nvim.see("There is no terminal")
    nvim.command("wincmd h | split | terminal printf 'out%s' put".replace("%", "\\%"))
    nvim.see("output")
    nvim.press("<C-w>jA # unsaved<Esc>")
    nvim.command("Marline ask")
    nvim.press(", (@buff")
    nvim.see("@buffers")
    model.replies(say("Seen."))
    nvim.press('<C-n>), @"my notes.txt"#L2-2 and @a.py#diagnostics.<C-s>')
    nvim.see("Seen.")
    sent = model.last.messages[-1]["content"]
    assert "output" in sent and "one = 1 # unsaved" in sent
    assert sent.count("second") == 1 and "third" not in sent
    assert "Not attached" not in nvim.text("chat")
