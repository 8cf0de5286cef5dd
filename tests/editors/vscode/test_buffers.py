"""The agent in the user's buffers: edits, review, inline edits and code actions."""

import json
import re
import shutil

import pytest

from tests.editors.vscode.browser import Js
from tests.support.git import commit, save
from tests.support.model_server import Hold, call, edit, read, say, shell, write
from tests.support.programs import until

TEXT = "one\n-\n-\ntwo\n-\n-\nthree\n"


def lens(code, title):
    return code.editor.locator(".codelens-decoration a:visible", hasText=title)


WORKING_DAY = {
    "editor.formatOnSave": True,
    "files.trimTrailingWhitespace": True,
    "files.autoSave": "afterDelay",
    "files.autoSaveDelay": 300,
    "git.enabled": True,
}
JSON = '{\n    "one": 1,\n    "two": 2,\n    "three": 3\n}'


def use_settings(code, title, settings):
    save(code.project, {".vscode/settings.json": json.dumps(settings | {"window.title": title})})
    until(lambda: title in code.page.title())


@pytest.fixture(params=["plain", "working day"])
def day(code, request):
    """On a working day, format on save and auto save are on, and git has a dirty tree."""
    if request.param != "plain":
        commit(code.project, {"notes": "old\n"})
        save(code.project, {"notes": "new\n"})
        use_settings(code, request.param, WORKING_DAY)
    yield request.param
    use_settings(code, "plain", {})
    shutil.rmtree(code.project / ".git", ignore_errors=True)


def agree(code, name, text):
    code.expect_buffer(text)
    until(lambda: (code.project / name).read_text() == text)


@pytest.mark.parametrize("how", ["Reject the Changes of This Turn", "Undo the Last Turn"])
def test_what_a_formatter_did_to_the_agents_lines_goes_with_them(code, model, day, how):
    code.set_mode("Auto")
    code.open(name := f"{how[:4]}-{day[:4]}.json", JSON)
    script = f"sed -i s/three/THREE/ {name}"
    model.replies(edit(name, '"one": 1,', '"one":[1,{"a":2}],') + shell(script))
    code.ask("Nest.")
    until(lambda: "THREE" in (code.project / name).read_text())
    code.run("View: Focus Active Editor Group")
    code.editor.getByText("THREE").first().waitFor()
    code.press("Control+s")
    until(lambda: ('"a": 2' in (code.project / name).read_text()) == (day != "plain"))
    code.run(f"marline: {how}")
    agree(code, name, JSON)


def test_typing_goes_on_through_a_save_and_a_commands_change(code, model, day):
    code.set_mode("Auto")
    code.open(name := f"typing-{day[:4]}.txt", TEXT)
    command = shell(f"sed -i s/two/TWO/ {name}")
    model.replies(edit(name, "one", "ONE"), [hold := Hold(), *command], edit(name, "TWO", "2"))
    code.send("Go.")
    until(hold.reached.is_set)
    code.run("View: Focus Active Editor Group")
    code.press("Control+End")
    code.page.keyboard.type("return ")
    hold.released.set()
    code.see("Done.")
    code.page.keyboard.type("None")
    code.press("Control+s")
    agree(code, name, "ONE\n-\n-\n2\n-\n-\nthree\nreturn None")
    code.run("marline: Undo the Last Turn")
    agree(code, name, f"{TEXT}return None")
    assert not code.toasts.getByText("is newer").count()


def test_a_move_is_reviewed_and_hunks_follow_a_rename(code, model, day):
    code.set_mode("Edit")
    code.open(name := f"named-{day[:4]}.txt", TEXT)
    (code.project / "logo.png").write_bytes(b"\0\1")
    move = call("move_file", source="logo.png", destination="new.png")
    model.replies(edit(name, "one", "ONE") + move)
    code.ask("Tidy.")
    code.chat.getByText("Moved logo.png to new.png").first().waitFor(state="attached")
    code.rename(name, f"re{name}")
    code.editor.locator(f'.monaco-editor[data-uri$="/re{name}"]').waitFor()
    lens(code, "Reject").waitFor()
    code.run("marline: Open Chat")
    code.button("Reject all changes").click()
    agree(code, f"re{name}", TEXT)
    until((code.project / "logo.png").exists)


def test_an_unsaved_buffer_is_edited_while_the_user_types(code, model):
    code.set_mode("Auto")
    code.open("typed.txt", TEXT)
    code.press("Control+End")
    code.page.keyboard.type("😀 unsaved ")
    first, second = Hold(), Hold()
    model.replies(
        read("typed.txt"),
        [first, *edit("typed.txt", "one", "ONE\nand a half")],
        [second, *edit("typed.txt", "two", "TWO")],
    )
    code.send("Go.")
    code.run("View: Focus Active Editor Group")
    for hold in (first, second):
        until(hold.reached.is_set)
        code.page.keyboard.type("as ")
        hold.released.set()
        code.page.keyboard.type("it edits ", delay=20)
    code.see("Done.")
    code.page.keyboard.type("!")  # the focus and the cursor are where they were
    wanted = "ONE\nand a half\n-\n-\nTWO\n-\n-\nthree\n😀 unsaved as it edits as it edits !"
    code.expect_buffer(wanted)
    assert "😀 unsaved" in model.last.results[0]
    assert (code.project / "typed.txt").read_text() == TEXT

    model.replies(shell("sed -i s/three/THREE/ typed.txt"))
    code.ask("A command sees it saved, and the buffer follows the command.")
    code.expect_buffer(wanted.replace("three", "THREE"))


def test_hunks_are_kept_and_rejected(code, model, day):
    code.set_mode("Edit")
    code.open(name := f"hunks-{day[:4]}.txt", TEXT)
    edits = [edit(name, word, word.upper()) for word in ("one", "two", "three")]
    model.replies(read(name), *edits)
    code.ask("Shout.")
    until(lambda: lens(code, "Reject").count() == 3)
    colours = code.editor.locator(".view-overlays .cdr").evaluateAll(
        Js("marks => marks.map(mark => getComputedStyle(mark).backgroundColor)")
    )
    assert len([colour for colour in colours if colour != "rgba(0, 0, 0, 0)"]) == 3

    lens(code, "Reject").first().click()
    code.expect_buffer("one\n-\n-\nTWO\n-\n-\nTHREE\n")
    until(lambda: lens(code, "Reject").count() == 2)
    code.run("View: Focus Active Editor Group")
    for key, line in (("Alt+F5", 4), ("Alt+F5", 7), ("Shift+Alt+F5", 4)):
        code.press(key)
        code.page.getByText(f"Ln {line}, Col 1").waitFor()
    code.press("Control+k", "y")
    until(lambda: lens(code, "Reject").count() == 1)

    code.button("Review all changes").click()
    original = code.editor.locator(".monaco-diff-editor .editor.original")
    code.expect_buffer("one\n-\n-\nTWO\n-\n-\nthree\n", original)
    code.run("View: Close Editor")
    original.waitFor(state="detached")
    lens(code, "Reject").waitFor()
    code.run("marline: Reject the Changes of This Turn")
    code.expect_buffer("one\n-\n-\nTWO\n-\n-\nthree\n")
    code.button("Review all changes").waitFor(state="detached")

    model.replies(read(name), edit(name, "one", "1"))
    code.ask("Count.")
    assert "rejected" in model.requests[-3].messages[-1]["content"]
    lens(code, "Keep").waitFor()
    code.run("marline: Keep the Changes to This File")
    lens(code, "Keep").waitFor(state="detached")
    code.expect_buffer("1\n-\n-\nTWO\n-\n-\nthree\n")
    code.run("marline: Undo the Last Turn")
    code.see("Undid")
    code.expect_buffer("one\n-\n-\nTWO\n-\n-\nthree\n")
    assert code.prompts() == ["Shout."]


def test_inline_edit(code, model, day):
    code.open(name := f"inline-{day[:4]}.txt", TEXT)
    code.press("Shift+End", "Control+k", "g")
    model.replies(edit(name, "one", "uno"))
    code.enter(f"Edit the selection in {name}", "In Spanish")
    code.expect_buffer(TEXT.replace("one", "uno"))
    assert re.search(r"(?s)In Spanish.*selected in lines 1-1]\none\n", model.requests[0].text)
    code.panel.getByRole("tab", name="In Spanish", exact=True).waitFor()
    lens(code, "Reject").click()
    code.expect_buffer(TEXT)
    code.panel.getByRole("tab").first().waitFor(state="detached")


def test_an_inline_edit_explains_takes_follow_ups_and_is_undone_first(code, model):
    code.set_mode("Edit")
    model.replies(write("other.txt", "The chat's work."))
    code.ask("Write another file.")
    code.open("followed.txt", TEXT)
    model.replies(say("Which `language`?"))
    code.press("Control+k", "g")
    code.enter("Edit the line in followed.txt", "Translate")
    code.toasts.getByText("marline changed nothing. Which “language”?").waitFor()
    model.replies(edit("followed.txt", "one", "uno"))
    code.toasts.getByRole("button", name="Follow up").click()
    code.enter("Follow up on “Translate”", "Spanish")
    lens(code, "Follow up").waitFor()
    code.status.locator(".codicon-comment").waitFor()
    model.replies(edit("followed.txt", "uno", "UNO"))
    lens(code, "Follow up").click()
    code.enter("Follow up on “Translate”", "Louder")
    code.expect_buffer(TEXT.replace("one", "UNO"))
    assert [text.split()[0] for text in model.last.prompts] == ["Translate", "Spanish", "Louder"]
    code.status.locator(".codicon-comment").waitFor()
    code.run("marline: Keep the Changes to This File")
    code.panel.getByRole("tab").first().waitFor(state="detached")

    code.run("marline: Open a Past Session…")
    sessions = code.page.locator(".quick-input-list")
    sessions.getByText("Write another file.").waitFor()
    assert not sessions.getByText("Translate").count()
    code.press("Escape")
    code.run("marline: Undo the Last Turn")
    code.see("Undid “Louder”")
    code.expect_buffer(TEXT.replace("one", "uno"))
    assert (code.project / "other.txt").exists()


def test_tabs_follow_files_that_are_moved_or_removed(code, model):
    code.set_mode("Auto")
    for name in ("doomed.txt", "clean.txt", "unsaved.txt"):
        code.open(name, f"This is {name}.\n")
    code.page.keyboard.type("Typed. ")
    move = call("move_file", source="clean.txt", destination="by-tool.txt")
    command = shell("mv unsaved.txt by-command.txt && rm doomed.txt")
    model.replies(move + command, [hold := Hold(), *shell("mv by-command.txt last.txt")])
    code.send("Tidy.")
    until(lambda: sorted(code.tab_names()) == ["by-command.txt", "by-tool.txt"])
    code.page.keyboard.type("In the chat.")
    assert code.input.inputValue() == "In the chat."
    code.run("View: Focus Active Editor Group")
    code.editor.locator('.monaco-editor.focused[data-uri$="/by-command.txt"]').waitFor()
    code.press("ArrowLeft", "ArrowRight")
    hold.released.set()
    code.see("Done.")
    code.editor.locator('.monaco-editor.focused[data-uri$="/last.txt"]').waitFor()
    code.page.getByText("Ln 1, Col 8").waitFor()
    code.page.keyboard.type("On. ")
    code.press("Control+s")
    agree(code, "last.txt", "Typed. On. This is unsaved.txt.\n")
    assert not (code.project / "unsaved.txt").exists()


def test_a_code_action_runs_in_the_chat(code, model):
    code.set_mode("Edit")
    code.open("action.json", "[1 2]\n")
    code.button("Attach 1 problem").waitFor()
    model.replies(edit("action.json", "1 2", "1, 2"))
    code.press("End", "ArrowLeft", "ArrowLeft", "Control+.")
    row = code.page.locator(".action-widget").getByText("marline: fix “Expected comma”")
    row.hover(force=True)  # the menu ignores the pointer until it moves
    row.click()
    code.see("Done.")
    code.expect_buffer("[1, 2]\n")
    assert code.prompts() == ["Fix the cause of this problem. json reports: Expected comma"]


def test_a_name_in_a_diagnostic_is_no_mention(code, model):
    (code.project / "odd").write_text("a namesake")
    code.open("action.css", "@odd {}\n")
    code.button("Attach 1 problem").waitFor()
    code.press("Home", "ArrowRight", "Control+.")
    row = code.page.locator(".action-widget").getByText("marline: fix “Unknown at rule @odd”")
    row.hover(force=True)
    row.click()
    code.see("Done.")
    assert "a namesake" not in model.last.text
