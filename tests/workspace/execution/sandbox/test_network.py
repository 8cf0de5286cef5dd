"""The sandbox's proxy and forwarded ports. Every server here is the test's own, on loopback."""

import functools
import http.server
import io
import json
import re
import socket
import subprocess
import tarfile
import threading
import urllib.request
import zipfile

import pytest

from tests.support.daemon import choose, choose_id
from tests.support.internet import Internet
from tests.support.model_server import call, shell
from tests.support.programs import program, until

GET = "python -c 'import sys, urllib.request as u; print(u.urlopen(sys.argv[1]).read())'"


class Quiet(http.server.SimpleHTTPRequestHandler):
    def log_message(self, *_):
        self.server.paths.append(self.path)


@pytest.fixture
def site(tmp_path):
    (root := tmp_path / "site").mkdir()
    (root / "page").write_text("Served.")
    handler = functools.partial(Quiet, directory=root)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        server.root, server.paths, server.url = root, [], f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def proxy(env, tmp_path, site):
    """The user's own proxy, which leads to the site under two names."""
    with Internet(tmp_path) as proxy:
        proxy.hosts = dict.fromkeys(("packages.example", "other.example"), site)
        env["https_proxy"] = f"http://{proxy.address}"
        trusting = ("SSL_CERT_FILE", "PIP_CERT", "NODE_EXTRA_CA_CERTS", "GIT_SSL_CAINFO")
        env |= dict.fromkeys(trusting, proxy.certificate)
        yield proxy


def publish(root):
    """Put a wheel, an npm package and a git repository on the site."""
    (index := root / "simple/tiny").mkdir(parents=True)
    with zipfile.ZipFile(index / "tiny-1-py3-none-any.whl", "w") as wheel:
        wheel.writestr("tiny.py", "")
        wheel.writestr("tiny-1.dist-info/METADATA", "Metadata-Version: 2.1\nName: tiny\nVersion: 1")
        wheel.writestr("tiny-1.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true")
        wheel.writestr("tiny-1.dist-info/RECORD", "")
    package = {"name": "small", "version": "1.0.0"}
    with tarfile.open(root / "small.tgz", "w:gz") as archive:
        member = tarfile.TarInfo("package/package.json")
        member.size = len(data := json.dumps(package).encode())
        archive.addfile(member, io.BytesIO(data))
    package["dist"] = {"tarball": "https://packages.example/small.tgz"}
    listing = {"name": "small", "dist-tags": {"latest": "1.0.0"}, "versions": {"1.0.0": package}}
    (root / "small").write_text(json.dumps(listing))
    make = "git init -q r && cd r && git commit -qm A --allow-empty && git update-server-info"
    subprocess.run(make, shell=True, cwd=root, check=True)


def test_pip_npm_and_git_reach_a_listed_host(start, env, proxy, site, workspace):
    publish(site.root)
    env["MARLINE_SANDBOX_HOSTS"] = "packages.example"
    env["PATH"] += f":{program('hosts', 'bin')}"
    env["PIP_CONFIG_FILE"] = "/dev/null"
    run = start()
    said = run(
        """set -e; host=https://packages.example
        pip install -q --disable-pip-version-check -t libs -i $host/simple tiny
        npm install --prefix . --no-audit --no-update-notifier --registry $host small
        git clone -q $host/r/.git clone"""
    )
    assert said.endswith("[Exit code 0]"), said
    for made in ("libs/tiny.py", "node_modules/small/package.json", "clone/.git"):
        assert (workspace / made).exists()
    assert not run.daemon.questions


@pytest.mark.parametrize(
    ("answer", "asked"), [("allow_once", 3), ("allow_session", 2), ("allow_always", 1)]
)
def test_a_new_host_is_asked_about(start, proxy, answer, asked):
    runs, twice = [start(), start()], f"{GET} https://other.example/page; " * 2
    for run in (runs[0], *runs):
        run.daemon.serves["session/request_permission"] = choose_id(answer)
        assert run(twice).count("Served.") == 2
    questions = [question for run in runs for question in run.daemon.questions]
    assert [q["toolCall"]["title"] for q in questions] == ["Connect to other.example:443"] * asked
    assert runs[0].daemon.calls()[0]["title"] == "bash script"


def test_a_rejected_or_denied_host_is_never_contacted(start, env, configure, proxy):
    configure('sandbox_hosts = ["*.example"]\n[permissions]\ndeny = ["fetch(other.example)"]')
    run = start()
    run.daemon.serves["session/request_permission"] = choose("reject_once")
    assert "rule denies fetch(other.example)" in run(f"{GET} https://other.example/page")
    assert "rejected" in run(f"{GET} https://third.test/; {GET} https://third.test/")
    assert len(run.daemon.questions) == 1
    assert not proxy.reached


def test_with_nobody_to_ask_it_fails_with_the_reason(marline, model, proxy):
    model.replies(shell(f"{GET} https://other.example/page"))
    done = marline("run", "--mode", "auto", "--json", "Go.")
    assert "403 marline's sandbox blocked other.example" in model.last.results[0]
    assert "sandbox_hosts" in model.last.results[0]
    [refused] = json.loads(done.stdout.splitlines()[-1])["refused"]
    assert refused["title"] == "Connect to other.example:443"
    assert not proxy.reached


def test_a_socks_proxy_is_honoured(start, env, proxy):
    env["all_proxy"] = env.pop("https_proxy").replace("http:", "socks5:")
    assert "Served." in start()(f"{GET} https://other.example/page")
    assert proxy.reached == [("socks", "other.example")]


def test_a_private_address_needs_a_written_rule(start, env, configure, site, dead_url):
    env["MARLINE_SANDBOX_HOSTS"] = "*"
    run, by_number = start(), f"http://2130706433:{site.server_port}"  # This is 127.0.0.1.
    for url in (site.url, by_number):
        assert "private address" in run(f"no_proxy= NO_PROXY= {GET} {url}/page")
    assert not run.daemon.questions
    assert not site.paths
    env["MARLINE_SANDBOX_HOSTS"] = f"localhost:{site.server_port} 127.0.0.1:1"
    run = start()
    assert "Served." in run(f"{GET} {site.url}/page")
    assert "private address" in run(f"{GET} {dead_url}")
    del env["MARLINE_SANDBOX_HOSTS"]
    configure('[permissions]\nallow = ["fetch(localhost)"]')
    assert "Served." in start()(f"{GET} {site.url}/page")


def test_a_host_that_is_allowed_and_then_refused_is_not_shown_as_reached(start, site):
    run, place = start(), f"2130706433:{site.server_port}"  # This name leads to 127.0.0.1.
    run.daemon.serves["session/request_permission"] = choose("allow_once")
    assert "private address" in run(f"{GET} http://{place}/page; " * 2) and not site.paths
    assert run.daemon.calls()[-1]["title"] == f"You allowed: Connect to {place}"
    assert run.daemon.notices().count(f"blocked a connection to {place}. Not allowed: 127.") == 1


def test_a_bad_entry_is_named(marline, env):
    env["MARLINE_SANDBOX_HOSTS"] = "https://packages.example/simple"
    done = marline("run", "Go.")
    assert done.returncode == 2
    assert "`sandbox_hosts` cannot hold 'https://packages.example/simple'" in done.stderr


def test_a_job_s_port_is_forwarded_while_it_runs(start, model, site, workspace):
    (workspace / "page").write_text("From the job.")
    run = start()  # The user's own server has the same port, so the job must get another.
    run(f"python -m http.server {site.server_port} -b 127.0.0.1", background=True)
    address = until(lambda: re.search(r"http://127.0.0.1:\d+", run.daemon.notices()))[0]
    assert urllib.request.urlopen(f"{address}/page").read() == b"From the job."
    model.replies(call("job", id=1, stop=True))
    run.daemon.prompt()
    assert f"The user opens {address}" in str(model.last.messages)
    with pytest.raises(OSError, match="refused"):
        urllib.request.urlopen(address)


def test_a_port_that_no_job_opened_is_not_forwarded(start, model, workspace):
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        port = held.getsockname()[1]
        run = start()
        run("until [ -e open ]; do sleep 0.05; done; python -m http.server 0", background=True)
        listen = f"import socket, time; s = socket.create_server(('', {port})); open('open', 'w')"
        model.replies(shell(f'python -c "{listen}; time.sleep(600)"'))
        turn = run.daemon.begin()
        until(run.daemon.notices)  # The job's own port came after the other.
        assert run.daemon.notices().count("is serving") == 1
        with pytest.raises(ConnectionRefusedError):
            socket.create_connection(("127.0.0.1", port))
        run.daemon.cancel()
        run.daemon.result(turn)
