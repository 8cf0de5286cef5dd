import os
import socket
import subprocess
import sys
from pathlib import Path
from unittest import mock

import pytest
from hypothesis import HealthCheck, settings

from marline.providers.catalog import CatalogEntry, Listing
from tests.support.acp_schema import check_conversation
from tests.support.daemon import Daemon
from tests.support.editor import Editor
from tests.support.engine import take_turn
from tests.support.internet import Internet
from tests.support.model_server import ModelServer, call
from tests.support.programs import MARLINE, PATIENCE, standard_path
from tests.support.rpc import Child, Rpc

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.fixture
def anyio_backend():
    return "asyncio"


@pytest.fixture
def model():
    server = ModelServer()
    yield server
    server.close()
    assert not server.faults


@pytest.fixture
def workspace(tmp_path):
    (tmp_path / "project").mkdir()
    return tmp_path / "project"


@pytest.fixture
def home(tmp_path):
    (tmp_path / "marline").mkdir()
    return tmp_path / "marline"


@pytest.fixture
def dead_url():
    """An address that we hold and that refuses connections."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{held.getsockname()[1]}/v1"


@pytest.fixture
def env(tmp_path, home, model):
    """The whole environment, of this process and of its children."""
    variables = {
        "PATH": f"{standard_path()}:{Path(sys.executable).parent}",
        "CI": os.environ.get("CI", ""),
        "HOME": str(tmp_path),
        "LANG": "C.UTF-8",
        "MARLINE_HOME": str(home),
        "MARLINE_MODEL": "openai/scripted",
        "MARLINE_SANDBOX": "off",  # but for its own tests, so that none depends on this machine's
        "OPENAI_BASE_URL": model.url,
        "OPENAI_API_KEY": "sk-test-0123456789abcdef",
    }
    with mock.patch.dict(os.environ, variables, clear=True):
        # Asking the catalog about the scripted model would slow every test down.
        CatalogEntry(None, "scripted").cached.write(Listing(until=2**40))
        yield os.environ


@pytest.fixture
def internet(env, tmp_path):
    """A proxy that stands in for every HTTPS host, so that presets keep their real addresses."""
    for name in ("MARLINE_MODEL", "OPENAI_BASE_URL", "OPENAI_API_KEY"):
        del env[name]
    with Internet(tmp_path) as internet:
        env |= {"https_proxy": f"http://{internet.address}", "SSL_CERT_FILE": internet.certificate}
        yield internet


@pytest.fixture
def configure(home):
    return lambda text: (home / "config.toml").write_text(text)


@pytest.fixture
def nothing_set_up(env, configure, dead_url):
    for name in ("MARLINE_MODEL", "OPENAI_BASE_URL", "OPENAI_API_KEY"):
        del env[name]
    servers = ("ollama", "llamacpp", "lmstudio")
    configure("".join(f'[providers.{name}]\nbase_url = "{dead_url}"\n' for name in servers))


@pytest.fixture
def spawn(env, workspace):
    """Starts daemons. In the end each must exit in silence, with every frame valid."""
    daemons = []

    def spawn(opening=True, popen=None, **capabilities):
        daemons.append(daemon := Daemon(dict(env), workspace, **popen or {}))
        daemon.initialized = daemon.initialize(**capabilities)
        if opening:
            daemon.opened = daemon.new_session(**({} if opening is True else opening))
        return daemon

    yield spawn
    statuses = [daemon.close() for daemon in daemons]
    for daemon, status in zip(daemons, statuses, strict=True):
        assert status in (0, -9)
        assert daemon.process.stderr.read().decode() == ""
        check_conversation(daemon.frames)
    log = Path(env["MARLINE_HOME"], "marline.log")
    assert not log.is_file() or "Traceback" not in log.read_text()


@pytest.fixture
def daemon(spawn):
    return spawn()


@pytest.fixture
def open_editor(env, workspace, spawn):
    """Starts `marline lsp`, each time for a new editor."""
    children = []

    def open_editor(**options):
        children.append(child := Child("lsp", dict(env)))
        return Editor(child, workspace, **options)

    yield open_editor
    for child in children:
        assert child.close() in (0, 1)
        assert child.process.stderr.read().decode() == ""


@pytest.fixture
def plugin(spawn, workspace):
    """A daemon with the whole extension, in `edit` mode. Its `editor` is on the same pipe."""

    def plugin(session=None, **features):
        wanted = dict.fromkeys(("lsp", "buffers", "review", "checkpoints"), True) | features
        daemon = spawn(opening=session is None, _meta={"marline": wanted})
        daemon.load(session) if session else daemon.set_mode("edit")
        tunnel = Rpc(lambda frame: daemon.send(method="_marline/lsp", params=frame))
        daemon.hears["_marline/lsp"] = tunnel.take
        daemon.editor = editor = Editor(tunnel, workspace) if wanted["lsp"] else None
        daemon.serves["_marline/save"] = lambda params: editor.save(*params["uris"])
        daemon.ask = lambda verb, **params: daemon.call(
            f"_marline/{verb}", sessionId=daemon.session, **params
        )
        return daemon

    return plugin


@pytest.fixture
def marline(env, workspace):
    def run(*arguments, input="", cwd=workspace):
        command = [MARLINE, *arguments]
        done = subprocess.run(
            command, cwd=cwd, input=input, capture_output=True, text=True, timeout=4 * PATIENCE
        )
        assert "Traceback" not in done.stderr
        return done

    return run


@pytest.fixture
def use(env, model, workspace):
    """Has the model make calls, one a round, and gives the result of the last."""

    def use(name, /, before=(), mode="auto", **arguments):
        model.replies(*before, call(name, **arguments))
        take_turn(workspace, mode=mode)
        return model.last.results[-1]

    return use
