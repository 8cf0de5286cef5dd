"""Looking at changes: the preview, the review's keys, the diff, moved files and inline edits."""

from tests.support.model_server import call, edit, read, say, shell
from tests.support.programs import until

WORDS = """vim.iter(vim.api.nvim_buf_get_extmarks(0, -1, 0, -1, { details = true }))
  :filter(function(mark) return mark[4].hl_group == '%s' end)
  :map(function(mark) return vim.fn.getline(mark[2] + 1):sub(mark[3] + 1, mark[4].end_col) end)
  :totable()"""


def test_a_preview_word_marks_the_diff_and_the_keys(each_nvim, model, file):
    nvim, saved = each_nvim, file.read_text().strip()
    nvim.command("nnoremap <buffer> gh :let g:mine = 1<CR>")
    changes = [{"old_text": f"= {n}", "new_text": f"= {n}0"} for n in (1, 3, 5)]
    model.replies(read("a.py"), call("edit_file", path="a.py", edits=changes))
    nvim.command("Marline ask Scale")
    nvim.see("allow · deny", "Allow once")
    left = [row.partition("│")[0].strip(" ▎").split("  ")[0] for row in nvim.screen.split("\n")]
    assert left[:3] == ["one = 1", "one = 10", "two = 2"] and nvim.text("a.py") == saved
    assert nvim.get(WORDS % "MarlineRemovedWord") == ["1", "3", "5"]
    nvim.command("Marline allow")
    nvim.see("3 changes in 1 file", "gh/gH keep · reject")
    nvim.see_no("allow · deny")
    assert nvim.get(WORDS % "MarlineAddedWord") == ["10", "30", "50"]

    nvim.press("gggs")
    until(lambda: nvim.text("marline://before") == saved)
    assert nvim.get("{ vim.wo.diff, vim.fn.tabpagenr() }") == [True, 2]
    nvim.press("gh")
    until(lambda: nvim.text("marline://before").startswith("one = 10"))
    assert nvim.get("vim.fn.line('.')") == 3
    nvim.press("gHgh")
    until(lambda: nvim.get("vim.fn.tabpagenr('$')") == 1)
    assert nvim.text("a.py") == "one = 10\ntwo = 2\nthree = 3\nfour = 4\nfive = 50"
    assert nvim.get("{ vim.wo.diff, vim.fn.maparg(']g') }") == [False, ""]
    nvim.press("gh")
    until(lambda: nvim.get("vim.g.mine"))


def test_a_line_that_is_typed_into_a_change_is_not_marked_as_the_agents(nvim, model, file):
    spans = """vim.iter(vim.api.nvim_buf_get_extmarks(0, -1, 0, -1, { details = true }))
      :filter(function(mark) return mark[4].hl_group == 'MarlineAdded' end)
      :map(function(mark) return { mark[2], mark[4].end_row } end):totable()"""
    nvim.command("Marline mode edit")
    model.replies(edit("a.py", "two = 2\n", "two = 2\nx = 1\ny = 2\nz = 3\n"))
    nvim.ask("Add")
    nvim.press("3Gomine<Esc>")
    until(lambda: nvim.get(spans) == [[2, 3], [4, 6]])
    nvim.press("6GgH")
    until(lambda: nvim.text("a.py") == file.read_text().strip().replace("2\n", "2\nmine\n"))


def test_buffers_follow_their_files(each_nvim, model, file, workspace):
    nvim, names = each_nvim, "vim.fn.map(vim.fn.getbufinfo({ buflisted = 1 }), 'v:val.name')"
    for name in ("gone.txt", "typed.txt"):
        (workspace / name).write_text("text\n")
    nvim.command("edit typed.txt | split gone.txt | split a.py | 3 | Marline mode auto")
    nvim.run("vim.fn.setbufline('typed.txt', 1, 'mine')")
    model.replies(call("move_file", source="a.py", destination="pkg/b%.py"))
    model.replies(shell("rm gone.txt typed.txt"))
    nvim.ask("Tidy")
    until(lambda: nvim.get(names) == [f"{workspace}/pkg/b%.py", f"{workspace}/typed.txt"])
    assert nvim.get("{ vim.fn.line('.'), vim.fn.winnr('$') }") == [3, 5]
    assert nvim.text("typed.txt") == "mine"
    nvim.press("A0<Esc>:write<CR>")
    until(lambda: "three = 30" in (workspace / "pkg/b%.py").read_text())
    assert not file.exists()
    nvim.press("A1<Esc>")
    model.replies(read("pkg/b%.py"), say("Seen."))
    nvim.ask("Look", "Seen.")
    assert "three = 301" in model.last.results[-1]


def test_files_that_go_together_close_without_an_error(each_nvim, model, workspace):
    nvim = each_nvim
    for name in ("b.txt", "c.txt"):
        (workspace / name).write_text(f"{name}\n")
    nvim.command("edit b.txt | split c.txt | split a.py | Marline mode auto")
    model.replies(shell("rm a.py b.txt c.txt"))
    nvim.ask("Tidy")
    until(
        lambda: nvim.get("vim.fn.map(vim.fn.getbufinfo({ buflisted = 1 }), 'v:val.name')") == [""]
    )
    assert "E211" not in nvim.get("vim.fn.execute('messages')")


def test_an_inline_edit_takes_a_follow_up_and_is_undone_first(nvim, model, file):
    nvim.ask("A chat")
    model.replies(edit("a.py", "two", "TWO"), say("Yes."), edit("a.py", "TWO", "Two"), say("Yes."))
    nvim.command("2Marline edit capitals")
    nvim.see("1 to review")
    assert nvim.get("require('marline.chat.sessions').latest.title") == "capitals"
    nvim.command("Marline followup only the first")
    until(lambda: "Two = 2" in nvim.text("a.py"))
    assert "capitals" in model.last.text
    nvim.see_no("is editing")
    reason = "I left it, " + "since it is right as it stands, " * 4 + "all in all."
    model.replies(say(reason))
    nvim.command("2Marline edit once more")
    nvim.see("No change. I left it", "in all.")
    assert "only the first" in model.last.text

    nvim.command("Marline sessions")
    nvim.see("A chat", "Type number")
    assert "capitals" not in nvim.screen
    nvim.pick("A chat")
    for title in ("once more", "only the first", "capitals"):
        nvim.command("Marline undo")
        nvim.see(f"Undid “{title}”")
    assert nvim.text("a.py") == file.read_text().strip() and "Done." in nvim.text("chat")
    nvim.command("Marline redo")
    nvim.see("Redid “capitals”")
    is_loaded = "function(it) return it.state == 'open' and not it.is_stale end"
    until(lambda: nvim.get(f"vim.iter(require('marline.chat.sessions').all):all({is_loaded})"))
    until(lambda: "TWO = 2" in nvim.text("a.py"))

    # A further inline edit closes the session of one that was kept, which can still be undone.
    nvim.see("keep · reject")
    nvim.command("wincmd h | Marline keep all")
    nvim.see_no("keep · reject")
    nvim.command("4Marline edit nothing")
    nvim.see("No change. Done.")
    for title in ("nothing", "capitals"):
        nvim.command("Marline undo")
        nvim.see(f"Undid “{title}”")
    assert nvim.text("a.py") == file.read_text().strip()
