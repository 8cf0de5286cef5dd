"""Real inference servers on loopback, with a very small model."""

import contextlib
import os
import signal
import socket
import subprocess

import httpx

from .programs import SMALL_MODEL, program, until

_MODELFILE = """FROM {}
TEMPLATE \"\"\"{{{{ range .Messages }}}}<|im_start|>{{{{ .Role }}}}
{{{{ .Content }}}}<|im_end|>
{{{{ end }}}}<|im_start|>assistant
\"\"\"
PARAMETER stop <|im_end|>
PARAMETER temperature 0
PARAMETER num_thread 1
PARAMETER num_predict 32
"""


def llama_server(window, *flags):
    port = _free_port()
    command = [program("llama", "bin/llama-server"), "-m", program("model", SMALL_MODEL), *flags]
    options = f"--host 127.0.0.1 --port {port} -c {window} -np 1 -t 1 -n 32 --temp 0"
    # With the default 16-bit cache, this build writes five times more slowly after a long prompt.
    options += " -ctk q8_0 -ctv q8_0"
    command += f"{options} --offline --no-webui --cache-ram 0".split()
    return _serving(command, port, "/health")


@contextlib.contextmanager
def ollama_server(folder):
    """Its one model is `small`."""
    ollama, port = program("ollama", "bin/ollama"), _free_port()
    env = {"PATH": os.environ["PATH"], "HOME": str(folder), "OLLAMA_HOST": f"127.0.0.1:{port}"}
    env["OLLAMA_NO_CLOUD"] = "1"
    (folder / "Modelfile").write_text(_MODELFILE.format(program("model", SMALL_MODEL)))
    with _serving([ollama, "serve"], port, "/api/version", env) as url:
        subprocess.run(
            [ollama, "create", "small"], cwd=folder, env=env, check=True, capture_output=True
        )
        yield url


def _free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


@contextlib.contextmanager
def _serving(command, port, health, env=None):
    url, quiet = f"http://127.0.0.1:{port}", subprocess.DEVNULL

    def is_ready():
        assert server.poll() is None, f"{command[0]} ended"
        with contextlib.suppress(httpx.TransportError):
            return httpx.get(url + health, trust_env=False).is_success

    with subprocess.Popen(
        command, env=env, stdout=quiet, stderr=quiet, start_new_session=True
    ) as server:
        try:
            until(is_ready)
            yield url
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(server.pid, signal.SIGKILL)
