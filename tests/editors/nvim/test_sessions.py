import json

import pytest

from tests.editors.lossy_daemon import LossyDaemon
from tests.support.model_server import CUT, Hold, edit, read, say, shell
from tests.support.programs import MARLINE, until


def test_several_at_once_and_stored_ones(nvim, model, marline, workspace):
    model.pages["/v1/models"] = {"data": [{"id": "scripted"}, {"id": "other"}]}
    model.replies(say("From the terminal."))
    marline("run", "An old question")
    model.replies([slow := Hold(), *shell("touch made")], say("Quick answer."))
    nvim.command("Marline ask Slow one")
    until(slow.reached.is_set)
    nvim.command("Marline new")
    nvim.press("Quick one<C-s>Unsent")
    nvim.see("Quick answer.")
    slow.released.set()
    nvim.see("another waits")

    nvim.press("<Esc>gs")
    nvim.pick("Slow one")
    nvim.see("Allow once")
    assert "Quick answer." not in nvim.text("chat") and nvim.text("input") == ""
    nvim.go_to("Allow once")
    nvim.press("<CR>")
    nvim.see("Done.")
    assert (workspace / "made").exists()
    nvim.command("Marline close")
    nvim.see("Quick answer.", "Unsent")

    nvim.command("Marline sessions")
    nvim.pick("An old question")
    nvim.see("From the terminal.")
    until(lambda: "openai/other" in nvim.get("vim.fn.getcompletion('Marline model ', 'cmdline')"))
    nvim.press("<Esc>gm")
    nvim.pick("openai/other")
    nvim.press("gM")
    nvim.pick("Plan")
    nvim.see("plan · openai/other")
    nvim.ask("Go on")
    assert model.last.body["model"] == "other" and "An old question" in model.last.text


def test_a_restart_keeps_the_draft_the_queue_the_review_and_the_panel(start, model, workspace):
    (workspace / "b.txt").write_text("old\n")
    first = start()
    first.command("Marline mode edit")
    model.replies(read("b.txt"), edit("b.txt", "old", "new"), say("Changed."), [hold := Hold()])
    first.ask("Change it", "Changed.")
    first.command("Marline")
    first.command("Marline")
    first.press("Again<C-s>")
    until(hold.reached.is_set)
    first.press("Queued<C-q>A draft")
    first.command("mksession")
    first.quit()

    second = start()
    second.command("Marline next")
    second.see("keep · reject")
    assert second.get("vim.fn.expand('%:t')") == "b.txt"
    second.command("Marline continue")
    second.see("/ Change it", "Changed.", "Go on with this turn")
    until(lambda: second.text("input") == "Queued\n\nA draft")
    second.command("bdelete")
    second.see_no("Changed.")
    second.quit()

    third = start("-S", "Session.vim")
    third.see("Changed.", "1 change in 1 file", "A draft")
    assert third.get("#vim.api.nvim_list_wins()") == 3
    third.command("wincmd b | source Session.vim | echo 'Sourced.'")
    third.see("Sourced.", "Changed.", "A draft")
    until(lambda: third.get("#vim.api.nvim_list_wins()") == 3)
    third.command("Marline close")
    third.command("Marline")
    until(lambda: third.text("input") == "Queued\n\nA draft")


@pytest.mark.parametrize("ending", ["quit", "close"])
@pytest.mark.parametrize("session", ["new", "stored"])
def test_only_the_messages_that_the_session_lacks_return(
    start, marline, model, tmp_path, session, ending
):
    daemon = LossyDaemon(tmp_path)
    if session == "stored":
        marline("run", "An old question")
    nvim = start("--cmd", f"let g:marline.cmd = '{daemon.path}'")
    model.replies([hold := Hold()])
    nvim.command("Marline continue" if session == "stored" else "Marline")
    nvim.see("openai/scripted", "-- INSERT --")
    nvim.press("Begun<C-s>")
    until(hold.reached.is_set)
    nvim.press("Queued<C-q>Joined<CR>it<C-s>Undelivered<C-s>A draft")
    nvim.command("Marline mode plan")
    nvim.see("plan · ")  # The daemon answers in order, so by now it has the messages.
    if ending == "quit":
        nvim.quit()
        nvim = start()
    else:
        nvim.command("Marline close")
        daemon.mend()
        nvim.command("Marline restart")
        nvim.see("The daemon was restarted.")
    if session == "new":  # The panel's empty session takes the draft, and passes it on.
        nvim.command("Marline")
        until(lambda: "Begun" in nvim.text("input"))
    nvim.command("Marline continue")
    nvim.see("Go on with this turn")
    until(lambda: nvim.text("input") == "Queued\n\nUndelivered\n\nA draft")
    assert [nvim.text("chat").count(text) for text in ("Begun", "Joined")] == [1, 1]


@pytest.mark.parametrize("command", ["Marline", "Marline continue"])
def test_a_draft_that_has_only_its_text_returns(start, marline, workspace, command):
    marline("run", "An old question")
    nvim = start()
    folder = nvim.get("require('marline.state').folder('drafts')")
    record = {"cwd": str(workspace), "text": "Left\n\nover"}
    (workspace / folder / "1-1.json").write_text(json.dumps(record))
    nvim.command(command)
    until(lambda: nvim.text("input") == record["text"])


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("a%\nb", ""),
        ("a%\nb\n\nc", "c"),
        ("c\n\na%\nb", "c"),
        ("c\n\na%\nb\n\na%\nb", "c\n\na%\nb"),
        ("a%\nb, changed", "a%\nb, changed"),
    ],
)
def test_a_stored_message_leaves_the_input_only_as_it_was_written(nvim, before, after):
    nvim.run(f"vim.api.nvim_buf_set_lines(0, 0, -1, true, vim.split([[{before}]], '\\n'))")
    nvim.run("require('marline.ui.input').take_out(0, 'a%\\nb')")
    assert nvim.text("a.py") == after


def test_a_message_that_returns_while_quit_is_typed_is_kept(start, model, configure):
    configure("limits.retries = 0")
    first = start()
    model.replies([hold := Hold(), *say("Half"), CUT])
    first.command("Marline")
    first.press("Begun<C-s>")
    until(hold.reached.is_set)
    first.press("Queued<C-q><C-\\><C-n>:qa!")
    first.see(":qa!")
    hold.released.set()
    until(lambda: first.get("require('marline.chat.sessions').shown.returning") == ["Queued"])
    first.exit_by("Enter")
    second = start()
    second.command("Marline")
    until(lambda: second.text("input") == "Queued")


def test_sessions_go_by_project(nvim, model, workspace, tmp_path):
    (other := tmp_path / "other").mkdir()
    (workspace / "sub").mkdir()
    nvim.ask("In the first")
    nvim.see(f"{workspace.name}/ In the first")
    nvim.command(f"tabnew | tcd {other}")
    model.replies(say("Elsewhere."))
    nvim.ask("In the second", "Elsewhere.")
    nvim.see("other/ In the second")
    assert str(other) in model.last.text and "In the first" not in model.last.text
    nvim.command(f"tcd {workspace}/sub")
    nvim.see(f"{workspace.name}/ In the first")


def test_a_daemon_of_version_2_still_serves(start, model, workspace, tmp_path):
    (workspace / "b.txt").write_text("noted")
    # This filter hides the newer features from the daemon, and the newer version from the plugin.
    (older := tmp_path / "older").write_text(
        '#!/bin/sh\nsed -uE \'1s/"(retries|moves|findings|symbols|mentions)":true/"x":0/g\' |'
        f' {MARLINE} "$@" | sed -uE \'1s/"version":[0-9]+/"version":2/\'\n'
    )
    older.chmod(0o755)
    nvim = start("--cmd", f"let g:marline.cmd = '{older}'")
    nvim.ask("Hello")
    model.replies(say("Read."), edit("a.py", "two", "TWO"))
    nvim.ask("See (@b.txt)", "Read.")
    assert "noted" in model.last.text and "symbol" not in model.last.tool_names
    nvim.command("2Marline edit capitals")
    nvim.see("TWO = 2", "1 to review")
    assert "Change nothing else" in model.last.prompts[-1]
