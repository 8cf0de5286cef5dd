"""Has the real daemon write a store, and keeps it in `stores/NAME` beside its config.toml.

The name is the first argument, or else the version.
"""

import os
import shutil
import subprocess
import sys
import tempfile
from contextlib import closing
from pathlib import Path

from marline import __version__
from tests.support.authorization import AuthServer
from tests.support.daemon import Daemon
from tests.support.internet import Internet
from tests.support.model_server import (
    Finish,
    Hold,
    ModelServer,
    call,
    edit,
    read,
    refuse,
    say,
    shell,
    think,
    write,
)
from tests.support.programs import MARLINE, PATIENCE, until

from .dumps import dump

KEPT = Path(__file__).with_name("stores") / (sys.argv[1] if sys.argv[1:] else __version__)
PIXEL = "R0lGODlhAQABAAAAACwAAAAAAQABAAACAkQBADs="


def text(words):
    return {"type": "text", "text": words}


def change_files(daemon, model):
    (daemon.workspace / "calc.py").write_text("def add(a, b):\n    return a - b\n")
    daemon.new_session()
    model.replies([*think("The sign."), *read("calc.py")], edit("calc.py", "a - b", "a + b"))
    model.replies(write("notes.txt", "Fixed.\n"), shell("touch built"))
    model.replies(call("move_file", source="built", destination="ready"), say("It adds now."))
    daemon.prompt("Fix add().")
    for command in ("/undo", "/redo", "/permissions allow shell(make test)"):
        daemon.prompt(command)
    daemon.prompt("/permissions deny read(*.sqlite)")
    daemon.prompt("/memory add Call me Sam.")
    daemon.prompt("/memory add --project Use tabs here.")


def talk(daemon, model):
    daemon.new_session()
    daemon.set_mode("auto")
    daemon.call(
        "session/set_config_option",
        sessionId=daemon.session,
        configId="model",
        value="work/scripted",
    )
    steps = [{"content": "Look around", "status": "in_progress"}]
    model.replies(call("update_plan", steps=steps), shell("seq 1000 1300"))
    model.replies(call("task", description="Look", prompt="List the files."))
    model.replies(call("glob", pattern="*.py"), say("There is calc.py."), say("I have looked."))
    model.queue.insert(-1, call("task", description="Try", prompt="Try it.", isolated=True))
    model.queue.insert(-1, say("It needs no change."))
    attached = {"uri": "untitled:todo", "text": "The ferry leaves at six."}
    image = {"type": "image", "mimeType": "image/gif", "data": PIXEL}
    daemon.prompt([text("Look around."), image, {"type": "resource", "resource": attached}])
    model.replies(refuse(400, "At most 1 image(s) may be provided in one prompt."))
    daemon.prompt([text("And this one."), image])
    model.replies([*say("No."), Finish("content_filter")])
    daemon.prompt("Something refused.")
    model.replies([hold := Hold(), *say("One.")], say("Two."))
    turn = daemon.begin("Count.")
    assert hold.reached.wait(PATIENCE)
    daemon.call("_session/steering", sessionId=daemon.session, prompt=[text("And go on.")])
    hold.released.set()
    daemon.result(turn)
    daemon.prompt("/compact")
    daemon.set_mode("plan")
    daemon.prompt("After the summary.")


def keep_a_copy(daemon, model):
    """The task fails after its edit, so its copy is kept."""
    daemon.new_session()
    model.replies(call("task", description="Rename", prompt="Rename add().", isolated=True))
    model.replies(read("calc.py"), edit("calc.py", "add", "plus"), refuse(400, "Not today."))
    daemon.prompt("Have add() renamed.")


def discard_a_copy(daemon, model):
    """The copy's work is saved for an undo."""
    daemon.new_session()
    model.replies(call("task", description="Note", prompt="Write a note.", isolated=True))
    model.replies(write("later.txt", "For later.\n"), refuse(400, "Not today."))
    daemon.prompt("Have a note written.")
    model.replies(call("manage_task", id=1, action="discard"))
    daemon.prompt("Drop it.")


def prune(daemon, model):
    """The second prompt prunes the results of the first, if `prune_tokens` is low."""
    daemon.new_session()
    daemon.set_mode("auto")
    model.replies(*(shell(f"seq {n}000 {n}300") for n in range(1, 7)))
    daemon.prompt("Count far.")
    daemon.prompt("That will do.")


def hear_of_an_edit(daemon, model):
    """The second prompt carries the news that a file has changed."""
    daemon.new_session()
    (file := daemon.workspace / "tides.txt").write_text("High at six.\n")
    model.replies(read("tides.txt"))
    daemon.prompt("Read the tides.")
    file.write_text("High at seven.\n")
    daemon.prompt("When is it high?")
    file.unlink()


def sign_in(folder):
    """Return the token file after a sign-in to an MCP server and one to ChatGPT."""
    with closing(AuthServer("https://mcp.example.com")) as auth, Internet(folder) as internet:
        auth.expires_in = 100 * 365 * 86_400
        internet.hosts |= dict.fromkeys(("mcp.example.com", "auth.openai.com"), auth)
        (folder / "config.toml").write_text(f'[mcp_servers.tracker]\nurl = "{auth.root}/mcp"')
        env = {"PATH": os.defpath, "HOME": folder, "MARLINE_HOME": folder, "BROWSER": "true"}
        env |= {"https_proxy": f"http://{internet.address}", "SSL_CERT_FILE": internet.certificate}
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        for name in ("tracker", "chatgpt"):
            with subprocess.Popen([MARLINE, "login", name], cwd=folder, env=env, **pipes) as login:
                address = next(line for line in login.stdout if line.startswith("http"))
                login.communicate(auth.approve(address.strip()) + "\n")
            assert login.returncode == 0
        return (folder / "tokens.json").read_text()


def get_killed(daemon, model):
    """It leaves a call without a result, and a directive that is not yet a memory."""
    daemon.new_session(_meta={"marline": {"inline": True}})
    model.extraction = [learning := Hold()]
    daemon.prompt("From now on, answer in German.")
    assert learning.reached.wait(PATIENCE)
    model.replies(shell("nohup sleep 60"))
    before = len(daemon.calls())
    daemon.begin("Wait.")
    until(lambda: [made for made in daemon.calls()[before:] if made["status"] == "in_progress"])
    daemon.kill()


def main():
    if (KEPT / "marline.sql").exists():
        sys.exit(f"{KEPT} has a store already, and it is never rewritten.")
    with tempfile.TemporaryDirectory() as folder, closing(ModelServer()) as model:
        (home := Path(folder, "home")).mkdir()
        (project := Path(folder, "project").resolve()).mkdir()
        settings = (KEPT / "config.toml").read_text().replace("@MODEL_URL@", model.url)
        (home / "config.toml").write_text(settings)
        daemon = Daemon({"PATH": os.defpath, "HOME": folder, "MARLINE_HOME": str(home)}, project)
        daemon.initialize(_meta={"marline": {"review": True}})
        writers = (change_files, talk, keep_a_copy, discard_a_copy, prune, hear_of_an_edit)
        for write_session in (*writers, get_killed):
            write_session(daemon, model)
        for file in [home / "marline.db", *home.glob("checkpoints/*.db")]:
            (target := KEPT / file.relative_to(home)).parent.mkdir(exist_ok=True)
            target.with_suffix(".sql").write_text(
                dump(file, project).replace(str(home), "/marline")
            )
        shutil.copytree(project, KEPT / "project")
        shutil.copytree(home / "copies", KEPT / "copies", ignore=shutil.ignore_patterns("spare*"))
        shutil.copytree(home / "backups", KEPT / "backups", ignore=shutil.ignore_patterns("*-*-*"))
        (KEPT / "tokens.json").write_text(sign_in(Path(folder)))


if __name__ == "__main__":
    main()
