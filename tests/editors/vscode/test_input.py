"""What goes with a message, and what becomes of one that is typed during a turn."""

import base64
import re
import shutil

from tests.editors.vscode.browser import Js
from tests.support.git import commit, save
from tests.support.model_server import Hold, call, say
from tests.support.programs import until

PNG = base64.b64decode(
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg=="
)


def test_completions_and_images(code, model, tmp_path):
    (code.project / "my nötes.md").write_text("Remember the milk.")
    (code.project / ".env").write_text("PASSWORD=hunter2")
    (tmp_path / "dot.png").write_bytes(PNG)
    (tmp_path / "dot.bmp").write_bytes(PNG)
    code.input.fill("See @.env and @nöt")
    code.chat.getByRole("option", name="my nötes.md").waitFor()
    code.input.press("Enter")
    assert code.input.inputValue() == 'See @.env and @"my nötes.md" '
    code.chat.locator("[type=file]").setInputFiles([tmp_path / "dot.bmp", tmp_path / "dot.png"])
    code.chat.getByText("dot.bmp is not a PNG").waitFor()
    code.button("Remove Image").waitFor()
    code.input.press("Enter")
    code.see("Done.")
    assert "Remember the milk." in model.last.text
    assert base64.b64encode(PNG).decode() in model.last.raw
    assert "hunter2" not in model.last.raw
    code.input.fill("/conte")
    code.chat.getByRole("option", name="/context").waitFor()
    code.press("Tab", "Enter")
    code.transcript.getByRole("cell", name="replies").waitFor()


def test_mentions_and_a_paste_with_text_and_a_picture(code, model):
    commit(code.project, {"list.txt": "eggs\nbutter\nflour\n", "tracked.txt": "old\n"})
    save(code.project, {"tracked.txt": "uncommitted\n"})
    code.open("wrong.json", '["in a tab" 2]')
    code.button("Attach 1 problem").waitFor()
    code.send("See @terminal.")
    code.toasts.getByText("@terminal needs an open terminal.").waitFor()
    until(lambda: code.input.inputValue() == "See @terminal.")
    code.run("Terminal: Create New Terminal")
    code.page.locator(".terminal-command-decoration").first().waitFor(state="attached")
    code.page.keyboard.type("printf '\\e[31mred%s\\e[0m\\n' $((40+2))\n")
    code.page.locator(".terminal-command-decoration.codicon-terminal-decoration-success").waitFor()

    code.input.fill("(@dif")
    code.chat.getByRole("option", name="The uncommitted changes").click()
    code.page.context().grantPermissions(["clipboard-read", "clipboard-write"])
    copy = Js("""async ([text, picture]) => navigator.clipboard.write([new ClipboardItem({
        'text/plain': new Blob([text], { type: 'text/plain' }),
        'image/png': new Blob([new Uint8Array(picture)], { type: 'image/png' }),
    })])""")
    text = ") @list.txt:2, @buffers, @problems and (@terminal)"
    code.page.evaluate(copy, [text, list(PNG)])
    code.input.press("Control+v")
    code.button("Remove Image").waitFor()
    assert code.input.inputValue() == f"(@diff {text}"
    code.input.press("Enter")
    code.see("Done.")
    for attached in ("+uncommitted", "butter", "in a tab", "Expected comma", "red42", "image/png"):
        assert attached in model.last.text
    assert "flour" not in model.last.text
    assert code.page.evaluate(Js("() => navigator.clipboard.readText()")) == text
    kinds = Js("async () => (await navigator.clipboard.read()).flatMap((item) => item.types)")
    assert "image/png" in code.page.evaluate(kinds)
    code.run("Terminal: Kill All Terminals")
    shutil.rmtree(code.project / ".git")


def test_the_selection_and_problems_are_context(code, model):
    code.open("broken.json", '{\n  "chosen": 1\n  "other": 2\n}\n')
    code.press("ArrowDown", "Shift+End")
    code.button("Attach broken.json:2").waitFor()
    code.button("Attach 1 problem").click()
    model.replies(call("diagnostics"))
    code.ask("Why?")
    sent = model.requests[0].text
    assert re.search(r'broken.json#L2]\n  "chosen": 1\n\[end', sent)
    assert "line 3: error: Expected comma" in sent
    assert "Expected comma" in model.last.results[0]
    code.button("Attach broken.json:2").click()
    code.ask("And now?")
    assert "broken.json" not in model.last.messages[-1]["content"]


def test_a_message_steers_or_queues(code, model):
    hold = Hold()
    model.replies([*say("At it."), hold, *call("glob", pattern="*")], say("Steered."))
    code.send("First.")
    code.see("At it.")
    code.send("Afterwards.", "Alt+Enter")
    code.send("Meanwhile.")
    waiting = code.chat.getByLabel("Waiting messages").locator("li")
    waiting.nth(1).waitFor()
    assert waiting.allTextContents() == ["Afterwards.queued", "Meanwhile.joins this turn"]
    hold.released.set()
    code.see("Done.")
    assert (code.prompts(), waiting.count()) == (["First.", "Meanwhile.", "Afterwards."], 0)
    first, second, third = (request.text for request in model.requests)
    assert "Afterwards." not in first + second
    assert "Afterwards." in third
    assert "Meanwhile." in model.requests[1].text


def test_stop_ends_the_turn_and_loses_no_message(code, model):
    hold = Hold()
    model.replies([*say("At it."), hold])
    code.send("First.")
    code.see("At it.")
    code.send("Meanwhile.")
    code.send("Afterwards.", "Alt+Enter")
    code.input.fill("Half a th")
    code.input.press("Escape")
    code.see("Stopped.")
    until(hold.hung_up.is_set)
    until(lambda: code.input.inputValue() == "Afterwards.\n\nHalf a th")
    assert (code.prompts(), len(model.requests)) == (["First.", "Meanwhile."], 1)
    model.replies(call("shell", command="touch never"))
    code.send("Again.")
    code.question.waitFor()
    code.button("Stop").click()
    code.rest()
    assert code.question.isHidden() and not (code.project / "never").exists()
