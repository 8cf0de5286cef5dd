"""Several chats, their past, and a daemon that dies."""

import json
import os
import re
import signal

from tests.editors.lossy_daemon import LossyDaemon
from tests.editors.vscode.browser import Js
from tests.editors.vscode.test_input import PNG
from tests.support.model_server import Hold, read, say, shell, write
from tests.support.programs import until


def test_edit_and_resend_and_restore(code, model):
    code.set_mode("Edit")
    file = code.project / "story.txt"
    model.replies(write("story.txt", "1"), say("Done."), write("story.txt", "2"))
    code.ask("One.")
    code.ask("Two.")
    code.button("Edit and resend").nth(1).click()
    code.chat.getByLabel("Edit the prompt").fill("Deux.")
    model.replies(say("Bien."))
    code.press("Enter")
    code.see("Bien.")
    assert (code.prompts(), file.read_text()) == (["One.", "Deux."], "1")
    assert "Two." not in model.last.text

    code.button("Restore to here").first().click()
    code.pick("Files and conversation")
    code.see("Undid")
    until(lambda: code.input.inputValue() == "One.")
    assert code.prompts() == []
    assert not file.exists()
    code.button("Redo").click()
    code.see("Redid")
    code.see("Bien.")
    until(lambda: code.prompts() == ["One.", "Deux."])
    assert file.read_text() == "1"


def test_edit_and_resend_shows_what_it_could_not_take_back(code, model):
    code.set_mode("Edit")
    model.replies(write("__clash__.txt", "The agent's.\n"))
    code.ask("Write it.")
    (code.project / "__clash__.txt").write_text("The user's.\n")
    code.button("Edit and resend").click()
    model.replies(say("Again."))
    code.press("Enter")
    code.see("Again.")
    report = code.transcript.locator(".report").textContent()
    assert re.search("Could not undo all.*__clash__.txt", report)
    assert "/redo" not in report


def test_a_second_window_and_a_reload_lose_nothing(code, model, server, tmp_path):
    code.set_mode("Edit")
    model.replies(write("taken.txt", "1"), say("Done."), [*say("At it."), Hold()])
    code.ask("Write the file that is taken back.")
    code.button("Restore to here").click()
    code.pick("Only the files")
    code.see("Undid the files")
    code.send("Be cut.")
    code.see("At it.")
    code.send("Queued.", "Alt+Enter")
    (tmp_path / "dot.png").write_bytes(PNG)
    code.chat.locator("[type=file]").setInputFiles(tmp_path / "dot.png")
    code.button("Remove Image").waitFor()
    code.input.fill("Half a th")
    code.new_chat()
    code.set_mode("Plan")
    code.button("Model: openai/scripted").click()
    code.pick("Another model…")
    code.enter("Model", "openai/other")
    code.button("Model: openai/other").waitFor()

    second = server.open(code.project, beside=code)
    try:
        second.run("marline: Open Chat")
        second.button("Mode: Ask").waitFor()
        assert second.panel.getByRole("tab").count() == 0
        assert second.chat.locator(".problem").isHidden()
        code.page.bringToFront()
        code.reload()
        code.button("Mode: Plan").waitFor()
    finally:
        second.close()
    code.button("Model: openai/other").waitFor()
    code.ask("So that the next test gets a new chat.")
    tab = code.panel.getByRole("tab", name="Write the file")
    assert tab.evaluate(Js("tab => tab.clientWidth")) > 100
    tab.click()
    code.see("Only the files were taken back")
    code.button("Remove Image").waitFor()
    assert code.input.inputValue() == "Queued.\n\nHalf a th"
    code.transcript.getByRole("button", name=re.compile("Continue|Send again")).click()
    until(lambda: code.transcript.getByText("Done.").count() == 2)
    code.rest()
    code.panel.getByLabel("Close Write the file").click()
    code.dialog.getByText("This chat has a message that was not sent.").waitFor()
    code.dialog.getByRole("button", name="Cancel").click()
    assert code.input.inputValue() == "Queued.\n\nHalf a th"


def test_a_reload_returns_only_the_messages_that_the_session_lacks(server, model, tmp_path):
    daemon = LossyDaemon(tmp_path)
    (settings := server.folder / "lossy/.vscode/settings.json").parent.mkdir(parents=True)
    settings.write_text(json.dumps({"marline.path": str(daemon.path)}))
    model.replies([*say("At it."), Hold()])
    code = server.open(server.folder / "lossy")
    try:
        code.run("marline: Open Chat")
        code.trust()
        code.button("Model: openai/scripted").waitFor()
        code.send("Begun.")
        code.see("At it.")
        code.send("Joined.")
        code.send("Undelivered.")
        code.send("Queued.", "Alt+Enter")
        code.input.fill("A draft")
        code.set_mode("Plan")  # The daemon answers in order, so by now it has the messages.
        daemon.mend()
        code.reload()
        code.see("Joined.")
        until(lambda: "A draft" in code.input.inputValue())
        assert code.input.inputValue() == "Undelivered.\n\nQueued.\n\nA draft"
        assert code.prompts() == ["Begun.", "Joined."]
    finally:
        code.close()


def test_chats_run_side_by_side_and_give_notice(code, model):
    asking, ending = Hold(), Hold()
    model.replies([asking, *shell("touch '[x](command:y)'")], say("Quick."), [ending, *say("Ah.")])
    code.send("Slow one.")
    until(asking.reached.is_set)
    code.new_chat()
    code.button("Model: openai/scripted").click()
    code.pick("Another model…")
    code.enter("Model", "openai/other")
    code.button("Model: openai/other").waitFor()
    code.ask("Quick one.", "Quick.")
    assert model.last.body["model"] == "other"

    asking.released.set()
    code.toasts.getByText("marline waits for permission: touch").waitFor()
    assert code.toasts.locator(".notification-list-item-message a").count() == 0
    code.status.locator(".codicon-question").waitFor()
    code.toasts.getByRole("button", name="Show").click()
    code.button("Reject").click()
    code.run("View: Close Primary Side Bar")
    code.page.locator(".part.sidebar").waitFor(state="hidden")
    ending.released.set()
    code.toasts.getByText("marline has finished: Slow one.").waitFor()
    assert code.page.locator(".part.sidebar").isHidden()

    code.status.click()
    code.see("Ah.")
    code.panel.getByLabel("Close Slow one.").click()
    code.see("Quick.")
    code.run("marline: Open a Past Session…")
    code.pick("Slow one.")
    code.see("Ah.")
    assert code.prompts() == ["Slow one."]


def test_a_killed_daemon_is_restarted_and_the_session_goes_on(code, model, server):
    code.open("kept.txt", "saved\n")
    code.page.keyboard.type("un")
    code.ask("Before.")
    model.replies(shell("touch never"))
    code.send("During.")
    code.question.waitFor()
    code.send("During.")  # Only their ids tell the three messages with this text apart.
    code.send("Afterwards.", "Alt+Enter")
    code.chat.getByText("queued").waitFor()
    code.set_mode("Edit")  # the daemon answers in order, so by now it has the message
    until(lambda: len(server.daemons()) == 1)  # A closed window's daemon takes time to end.
    [pid] = server.daemons()
    os.kill(pid, signal.SIGSTOP)
    try:
        code.send("During.")
        code.chat.getByText("joins this turn").nth(1).waitFor()
    finally:
        os.kill(pid, signal.SIGKILL)
    code.see("The daemon ended by SIGKILL, and was restarted.")
    code.rest()
    assert code.input.inputValue() == "Afterwards.\n\nDuring."
    assert code.question.isHidden()
    code.ask("Is @kept.txt there?")
    assert code.prompts() == ["Before.", "During.", "During.", "Is @kept.txt there?"]
    assert re.search("(?s)Before.*During.*unsaved", model.last.text)

    model.replies(read("kept.txt"), write("kept.txt", "new\n"))
    code.ask("The new daemon has the buffer.")
    code.expect_buffer("new\n")
    assert (code.project / "kept.txt").read_text() == "saved\n"
