"""What the transcript says of retries, failures and checks, and what can be done with an answer."""

import os
import signal

from tests.support.model_server import CUT, Hold, raw_call, refuse, say, think, write
from tests.support.programs import until

TABLE = "| name | n | about |\n|---|--:|---|\n| `a\\|b` | 1 | short |\n| 名前 | 100 | %s |\n"


def test_retries_failures_and_cut_turns(nvim, model):
    void = [*think("Hm."), *say("Void text"), *raw_call("read_file", '{"path": "a'), CUT]
    model.replies(void, refuse(429, "Slow down", retry_after="0"), say("The whole answer."))
    nvim.ask("First", "The whole answer.")
    chat = nvim.text("chat")
    assert chat.count("attempt") == 1 and "(attempt 3)" in chat
    assert "Void" not in chat and "Read" not in chat and "Thought" not in chat

    model.replies(refuse(400, "No `pkg/__init__.py` or *.py*"), [*say("Doomed"), Hold()])
    nvim.ask("Second", "Go on with this turn")
    assert "No pkg/__init__.py or *.py*" in nvim.text("chat")
    nvim.go_to("Go on with")
    nvim.press("<CR>")
    nvim.see("Doomed")
    os.kill(nvim.daemon, signal.SIGKILL)
    until(lambda: "was restarted" in nvim.text("chat"))
    nvim.see("Go on with this turn")
    assert "No pkg/__init__.py" in nvim.text("chat")
    nvim.press("go")
    nvim.see("Done.")
    nvim.see_no("Go on with")
    assert model.last.prompts[-1].endswith("Go on.")


def test_the_check_and_an_undo_of_files_are_marked_after_a_reload(start, model, configure):
    configure('check = "test -e __init__.py"\nmode = "edit"')
    nvim = start()
    model.replies(write("__init__.py", "x = 1\n"))
    nvim.ask("Make it", "✓ The check test -e __init__.py passed.")
    nvim.go_to("Done.")
    nvim.press("gu")
    nvim.pick("Only the files")
    nvim.see("Undid the files", "__init__.py")
    assert nvim.text("chat").count("passed") == 1
    nvim.command("Marline restart")
    nvim.see("Only the files were taken back", "✓ The check test -e __init__.py passed.")
    assert nvim.text("chat").count("passed") == 1


def test_links_code_blocks_and_tables(nvim, model, workspace):
    (workspace / "my notes%.txt").write_text("a\nb\nc\n")
    long = "x = '" + "word " * 500 + "'"
    links = "See (a.py:4), `my notes%.txt:2` and gone.py:1.\n"
    code = f"```\n{long}\n```\n1. Then:\n   ```python\n   if x:\n       y()\n   ```\n"
    model.replies(say(links, code, TABLE % ("many words " * 5), "\nDone."))
    nvim.ask("Show")
    assert nvim.text("chat").partition("```\nname")[2].split("\n")[:6] == [
        " │   n │ about",
        "─────┼─────┼───────────────────────────────────",
        "a|b  │   1 │ short",
        "名前 │ 100 │ many words many words many words",
        "     │     │ many words many words",
        "",
    ]
    nvim.command(f"call win_execute(luaeval(\"{nvim.window('chat')}\"), 'vertical resize 80')")
    until(lambda: "many words " * 4 + "many words" in nvim.text("chat"))

    place = "{ vim.fn.expand('%:t'), vim.fn.line('.') }"
    for text, expected in (("notes%", ["my notes%.txt", 2]), (":4", ["a.py", 4])):
        nvim.go_to(text)
        nvim.press("gf")
        until(lambda expected=expected: nvim.get(place) == expected)
    nvim.go_to("gone.py")
    nvim.press("gf")
    nvim.see("There is no file at the cursor.")

    nvim.go_to("word word")
    nvim.press('"agy')
    until(lambda: nvim.get("vim.fn.getreg('a')") == long + "\n")
    nvim.press("<C-w>h2GVj<Esc>")
    nvim.go_to("y()")
    nvim.press("gp")
    nvim.pick("Replace lines 2-3")
    until(lambda: nvim.text("a.py") == "one = 1\nif x:\n    y()\nfour = 4\nfive = 5")
    nvim.go_to("y()")
    nvim.press("gp")
    nvim.pick("Have the agent")
    until(lambda: "Apply this code" in model.last.text)
    assert "if x:\n    y()" in model.last.prompts[-1]


def test_each_layout_fits_80_columns(start, model):
    nvim = start(size=(80, 24))
    model.replies(say("w" * 70 + " a.py:3"))
    nvim.ask("Hello", "a.py:3")
    for layout, shows_file in (("bottom", True), ("float", False), ("tab", False)):
        nvim.command(f"Marline layout {layout}")
        nvim.see("w" * 70, "Message…", "-- INSERT --")
        until(lambda shows_file=shows_file: ("two = 2" in nvim.screen) == shows_file)
        nvim.go_to("a.py:3")
        nvim.press("gf")
        until(lambda: nvim.get("{ vim.fn.bufname(), vim.fn.line('.') }") == ["a.py", 3])
        nvim.see("three = 3")
    nvim.command("Marline")
    nvim.press("<Esc>q")
    until(lambda: nvim.get("#vim.api.nvim_list_wins()") == 1)


def test_the_panel_follows_the_screen_s_size(start):
    nvim = start(size=(120, 50))
    nvim.command("Marline")
    nvim.see("Message…")
    nvim.tmux("resize-window", "-x", "200", "-y", "50")
    until(lambda: nvim.get(f"vim.fn.winwidth({nvim.window('chat')})") == 80)
    nvim.command("Marline layout bottom")
    until(lambda: nvim.get(f"vim.fn.winwidth({nvim.window('chat')})") == 200)
    nvim.tmux("resize-window", "-x", "80", "-y", "30")
    until(lambda: nvim.get(f"vim.api.nvim_win_get_height({nvim.window('chat')})") == 11)
    assert nvim.get(f"vim.api.nvim_win_get_height({nvim.window('input')})") == 3
