"""The agent's changes to buffers: making them, reviewing them and taking them back."""

import sys

import pytest

from tests.support.git import commit, git, save
from tests.support.model_server import Hold, call, edit, read, say, shell, write
from tests.support.programs import until

CODE = "def f(n):\n    return n\n\n\ndef g():\n    pass\n"
GUARD = edit("a.py", "    return n\n", "    if n=='x':\n        return [n,]\n    return n+1\n")
FORMAT_AND_AUTO_SAVE = """
vim.api.nvim_create_autocmd("BufWritePre", { pattern = "*.py", callback = function(event)
  local lines = vim.api.nvim_buf_get_lines(event.buf, 0, -1, true)
  local formatted = vim.fn.systemlist({ %r, "-m", "ruff", "format", "--isolated", "-" }, lines)
  if vim.v.shell_error == 0 and not vim.deep_equal(lines, formatted) then
    vim.api.nvim_buf_set_lines(event.buf, 0, -1, true, formatted)
  end
end })
vim.api.nvim_create_autocmd({ "InsertLeave", "TextChanged" }, {
  pattern = "*.py", nested = true, command = "silent update",
})
"""


@pytest.fixture(params=["plain", "working day"])
def start(start, request, file):
    """On a working day, format on save and auto save are on, and git has a dirty tree."""

    def start_so(*arguments, **options):
        editor = start(*arguments, **options)
        editor.is_plain = request.param == "plain"
        if not editor.is_plain:
            git(file.parent, "init", "-q", "-b", "main")
            commit(file.parent, {"notes": "old\n"})
            save(file.parent, {"notes": "new\n"})
            editor.run(FORMAT_AND_AUTO_SAVE % sys.executable)
        return editor

    return start_so


@pytest.fixture
def coding(nvim, file):
    file.write_text(CODE)
    nvim.command("edit | Marline mode auto")
    until(lambda: nvim.text("a.py") == CODE.strip())
    return nvim


def under_review(nvim):
    """The new text of the hunks, which may reach the editor after the turn has ended."""
    return "".join(hunk["newText"] for hunk in nvim.get("require('marline.editor.review').hunks()"))


def agree(nvim, file, text):
    until(lambda: nvim.text(file.name) + "\n" == text == file.read_text())


@pytest.mark.parametrize("how", ["reject all", "undo"])
def test_what_a_formatter_did_to_the_agents_lines_goes_with_them(coding, model, file, how):
    model.replies(read("a.py"), GUARD, shell("touch ran"))
    coding.ask("Guard")
    assert ('n == "x"' in file.read_text()) != coding.is_plain
    coding.see("in 2 files")
    coding.command(f"Marline {how}")
    agree(coding, file, CODE)
    until(lambda: not (file.parent / "ran").exists())


def test_typing_goes_on_through_a_save_and_a_commands_change(coding, model, file):
    command = shell("sed -i 's/f(n)/h(n)/' a.py")
    model.replies(read("a.py"), GUARD, [hold := Hold(), *command], edit("a.py", "[n,]", "[n]"))
    coding.run("vim.api.nvim_clear_autocmds({ event = 'TextChanged', pattern = '*.py' })")
    coding.command("Marline ask Guard")
    until(hold.reached.is_set)
    coding.run("vim.fn.win_gotoid(vim.fn.bufwinid('a.py'))")
    coding.press("<C-\\><C-n>Go0<C-d>    return ")
    until(lambda: coding.text("a.py").endswith("return "))
    hold.released.set()
    coding.see("Done.")
    coding.press("None<Esc>:update<CR>")
    until(lambda: "def h(n):" in file.read_text() and "return [n]" in file.read_text())
    coding.command("Marline undo")
    agree(coding, file, f"{CODE}    return None\n")


def test_a_command_that_clashes_with_unsaved_typing_asks_nothing(coding, model, file):
    coding.run("vim.api.nvim_clear_autocmds({ event = { 'TextChanged', 'InsertLeave' } })")
    coding.press("ggA  # mine<Esc>")
    model.replies(read("a.py"), shell("sed -i 's/f(n)/h(n)/' a.py"), GUARD, shell("touch ran"))
    coding.ask("Rename")
    assert "# mine" in coding.text("a.py") and "h(n)" in file.read_text()
    assert "unsaved" in model.last.results[1].lower() and "WARNING" not in coding.screen


def test_a_move_is_reviewed_and_hunks_follow_a_rename(coding, model, file, workspace):
    (workspace / "logo.png").write_bytes(b"\0\1")
    model.replies(read("a.py"), GUARD, call("move_file", source="logo.png", destination="new.png"))
    coding.ask("Tidy")
    coding.see("2 changes in 2 files")
    coding.run("vim.fn.win_gotoid(vim.fn.bufwinid('a.py')) vim.cmd('silent update')")
    coding.run("vim.lsp.util.rename('a.py', 'b.py')")
    until(lambda: coding.get("require('marline.editor.review').hunks()[1].path").endswith("b.py"))
    coding.command("Marline review")
    coding.see("Moved logo.png to new.png")
    coding.command("cclose | Marline reject all")
    agree(coding, workspace / "b.py", CODE)
    until((workspace / "logo.png").exists)


def test_review_by_file_and_turn_and_undo(nvim, model, file, workspace):
    saved = file.read_text().strip()
    nvim.command("Marline mode edit")
    model.replies(read("a.py"), edit("a.py", "one = 1\n", ""), edit("a.py", "= 4", "= 44"))
    model.replies(write("b.py", "made = 1\n"), say("First."))
    nvim.ask("Change things", "First.")
    nvim.see("3 changes in 2 files")
    left = [row.partition("│")[0].strip(" ▔▎") for row in nvim.screen.split("\n")[:2]]
    assert left[0] == "one = 1" and left[1].startswith("two = 2")  # removed, and still shown
    nvim.command("Marline review")
    until(lambda: [item["lnum"] for item in nvim.get("vim.fn.getqflist()")] == [1, 3, 1])
    nvim.command("cclose")
    nvim.command("Marline prev")
    until(lambda: nvim.get("vim.fn.expand('%:t')") == "b.py")
    nvim.command("Marline keep file")
    nvim.see("2 changes in 1 file")

    model.replies(edit("a.py", "= 5", "= 55"), say("Second."))
    nvim.ask("One more", "Second.")
    until(lambda: "55" in under_review(nvim))
    nvim.command("Marline reject turn")
    until(lambda: nvim.text("a.py") == "two = 2\nthree = 3\nfour = 44\nfive = 5")

    nvim.command("Marline undo")
    nvim.see("Undid “One more”")
    nvim.command("Marline undo")
    nvim.see("Undid “Change things”")
    assert nvim.text("a.py") == saved and not (workspace / "b.py").exists()
    assert "First." not in nvim.text("chat")
    nvim.ask("/redo", "Redid “Change things”")
    nvim.see("First.", "Redid “Change things”")
    assert "four = 44" in nvim.text("a.py")


def test_a_command_sees_the_edit_and_the_buffer_sees_the_command(each_nvim, model):
    nvim = each_nvim
    nvim.command("set noautoread | Marline mode auto")
    model.replies(read("a.py"), edit("a.py", "= 2", "= 22"), shell("sed -i s/22/222/ a.py"))
    nvim.ask("Go")
    until(lambda: "two = 222\n" in nvim.text("a.py"))
    assert nvim.get("vim.bo.modified") is False
    assert nvim.get("vim.o.autoread") is False

    nvim.run("vim.lsp.get_clients()[1]:stop()")  # it comes back, since the agent would be blind
    until(lambda: nvim.get("(vim.lsp.get_clients({ bufnr = 0 })[1] or {}).id") == 2)
    nvim.press("ggOtyped<Esc>")
    model.replies(read("a.py"), say("Seen."))
    nvim.ask("Look", "Seen.")
    assert "typed" in model.last.results[-1]


def test_an_inline_edit_and_a_code_action(nvim, model, file):
    model.replies([hold := Hold(), *edit("a.py", "two = 2", "TWO = 2")])
    nvim.press("2GV<Plug>(marline-edit)")
    nvim.see("Edit lines 2-2:")
    nvim.press("capitals<CR>")
    nvim.see("marline is editing…")
    hold.released.set()
    nvim.see("TWO = 2", "1 to review", "keep · reject")
    assert (
        "capitals" in model.requests[0].text
        and "three" not in model.requests[0].messages[-1]["content"]
    )
    assert nvim.get("vim.fn.winnr('$')") == 1 and "is editing" not in nvim.screen
    nvim.command("Marline actions")
    nvim.pick("reject the change at line 2")
    until(lambda: nvim.text("a.py") == file.read_text().strip())

    nvim.see_no("keep · reject")
    nvim.command("1Marline edit nothing")
    nvim.see("No change. Done.")
    assert nvim.get("#require('marline.chat.sessions').all") == 1

    (file.parent / "b.txt").write_text("not asked for")
    model.replies(say("It is three."))
    nvim.press("3GA  # explain, see @b.txt<Esc>")
    nvim.command("Marline actions")
    nvim.pick("do “explain")
    nvim.see("↳ a.py#L3-3", "It is three.")
    assert "three = 3" in model.last.text and "not asked for" not in model.last.text


def test_an_earlier_prompt_is_edited_or_restored_to(nvim, model, workspace):
    nvim.command("Marline mode edit")
    for name in ("x", "y", "z"):
        model.replies(write(name, "text\n"), say(f"Made {name}."))
        nvim.ask(f"Make {name}", f"Made {name}.")
    nvim.go_to("Made z.")
    nvim.press("gu")
    nvim.pick("Only the files")
    nvim.see("Undid the files of “Make z”", "Made z.")
    nvim.press("[[[[ge")
    until(lambda: nvim.text("input") == "Make y")
    assert [path.name for path in workspace.glob("?")] == ["x"]
    nvim.press(" better<C-s>")
    nvim.see("Done.")
    assert "Make y better" in model.last.text and "Made y." not in model.last.text + nvim.screen
