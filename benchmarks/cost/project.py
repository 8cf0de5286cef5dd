"""The project that the jobs work on: the installed httpx and httpcore, with tests of our own."""

import importlib.util
import shutil
import subprocess
import sysconfig
import venv
from pathlib import Path

PACKAGES = ("httpx", "httpcore")
_FILES = {
    ".gitignore": ".venv/\n__pycache__/\n.pytest_cache/\n",
    "pytest.ini": "[pytest]\ntestpaths = tests\n",
    "requirements.txt": "anyio\ncertifi\nh11\nidna\n",
    "tests/test_redirects.py": """\
import httpx
import pytest


@pytest.mark.parametrize(
    "target, is_kept",
    [("http://a.test/b", True), ("https://a.test/b", True), ("http://b.test/b", False)],
)
def test_credentials_stay_with_their_host(target, is_kept):
    def answer(request):
        if request.url.path == "/a":
            return httpx.Response(302, headers={"location": target})
        return httpx.Response(200, json="authorization" in request.headers)

    client = httpx.Client(transport=httpx.MockTransport(answer), follow_redirects=True)
    assert client.get("http://a.test/a", auth=("user", "word")).json() == is_kept
""",
    "tests/test_responses.py": """\
import httpx
import pytest


@pytest.mark.parametrize("status", range(400, 600))
def test_an_error_status_raises(status):
    response = httpx.Response(status, request=httpx.Request("GET", "http://a.test"))
    with pytest.raises(httpx.HTTPStatusError):
        response.raise_for_status()
""",
    "tests/test_urls.py": """\
import httpx
import pytest


@pytest.mark.parametrize("port", range(8000, 8020))
@pytest.mark.parametrize("host", ["a.test", "b.c.test", "10.0.0.1", "[::1]", "localhost"])
@pytest.mark.parametrize("path", ["/", "/a", "/a/b", "/a?b=c", "/a#b"])
@pytest.mark.parametrize("scheme", ["http", "https"])
def test_a_url_keeps_its_text(scheme, host, port, path):
    text = f"{scheme}://{host}:{port}{path}"
    assert str(httpx.URL(text)) == text
""",
}


class Project:
    def __init__(self, root, env):
        self.root, self._env = root, env
        for name in PACKAGES:
            installed = Path(importlib.util.find_spec(name).origin).parent
            shutil.copytree(installed, root / name, ignore=shutil.ignore_patterns("__pycache__"))
        (root / "tests").mkdir()
        for name, text in _FILES.items():
            (root / name).write_text(text)
        # The environment borrows pip and pytest, which spares each job an installation.
        venv.create(root / ".venv", symlinks=True)
        packages = next(root.glob(".venv/lib/*/site-packages"))
        (packages / "borrowed.pth").write_text(sysconfig.get_path("purelib"))

    def text(self, path):
        return (self.root / path).read_text()

    def replace(self, path, old, new):
        assert self.text(path).count(old) == 1, f"{path} has changed; choose another place"
        (self.root / path).write_text(self.text(path).replace(old, new))

    def sources(self):
        files = (file for name in PACKAGES for file in (self.root / name).rglob("*.py"))
        return sorted(str(file.relative_to(self.root)) for file in files)

    def commit(self):
        author = "-c user.name=bench -c user.email=bench@example.org"
        assert self.passes(f"git init -q -b main && git add . && git {author} commit -qm Start")

    def passes(self, command):
        done = subprocess.run(
            command, shell=True, cwd=self.root, env=self._env, stdout=subprocess.DEVNULL
        )
        return done.returncode == 0
