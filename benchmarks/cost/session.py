"""One job played through one agent over ACP, in a new project and an empty home."""

import json
import subprocess
import tempfile
import threading
from pathlib import Path

from tests.support.daemon import choose
from tests.support.programs import program
from tests.support.rpc import Rpc

from .model import Model
from .project import Project

_PROMPT_SECONDS = 600


def play(kind, agent, index):
    """Return the model, which has kept all exchanges. Raise an error if the job is not done."""
    model = Model()
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        home, root = Path(folder, "home"), Path(folder, "project")
        home.mkdir()
        folders = (root / ".venv/bin", program("ripgrep", "bin"), program("hosts", "bin"))
        env = {
            "PATH": ":".join(map(str, (*folders, "/usr/bin", "/bin"))),
            "HOME": str(home),
            "LANG": "C.UTF-8",
            "TERM": "dumb",
            "OPENAI_API_KEY": "sk-scripted-0123456789",
            "PIP_CONFIG_FILE": "/dev/null",
            "PIP_INDEX_URL": f"http://{index.host}/simple",
            "PIP_DISABLE_PIP_VERSION_CHECK": "1",
            "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1",
        }
        project = Project(root, env)
        job = kind(project)
        project.commit()
        model.script = job.script(model, agent)
        env = env | agent.configure(home, model.url, index.host)
        try:
            _converse(agent.command(), env, root, job.prompts)
        finally:
            model.close()
        if model.fault or next(model.script, None) or not job.is_done():
            raise RuntimeError(f"{agent.name} did not finish {kind.name}") from model.fault
    return model


def _converse(command, env, root, prompts):
    pipe = subprocess.PIPE
    with subprocess.Popen(command, env=env, cwd=root, stdin=pipe, stdout=pipe, text=True) as agent:
        client = Rpc(lambda frame: print(json.dumps(frame), file=agent.stdin, flush=True))
        client.serves["session/request_permission"] = choose("allow_once")
        reader = threading.Thread(target=_listen, args=(agent.stdout, client), daemon=True)
        reader.start()
        try:
            client.call("initialize", protocolVersion=1, clientCapabilities={})
            session = client.call("session/new", cwd=str(root), mcpServers=[])["sessionId"]
            for prompt in prompts:
                blocks = [{"type": "text", "text": prompt}]
                answer = client.request("session/prompt", sessionId=session, prompt=blocks)
                answer.result(_PROMPT_SECONDS)
                client.result(answer)
        finally:
            agent.terminate()
            reader.join()


def _listen(lines, client):
    for line in lines:
        if line.endswith("\n"):
            client.take(json.loads(line))
