"""The four short jobs. Each has prompts, one script for all agents, and a check of the files."""

import re

from tests.support.model_server import say

from .index import PACKAGE

QUICK_TESTS = "python -m pytest -q tests/test_redirects.py"
ALL_PASSED = r"(?<!failed, )\b\d+ passed in"


class Rename:
    name = "rename"
    prompts = ("Rename ConnectError to ConnectionFailed everywhere.",)

    def __init__(self, project):
        self._project = project
        self._files = self._files_with("ConnectError")
        assert len(self._files) == 12

    def script(self, model, agent):
        search = agent.search(r"\bConnectError\b")
        yield from model.learn(search + agent.search("ConnectionFailed"), *self._files)
        sed = r"sed -i 's/\bConnectError\b/ConnectionFailed/g'"
        yield agent.run(f"git grep -lw ConnectError | xargs {sed}")
        checks = agent.search("ConnectError") + agent.run("python -m pytest -q")
        yield from model.confirm(checks, ALL_PASSED)
        yield say("I renamed `ConnectError` to `ConnectionFailed` in 12 files. The tests pass.")

    def is_done(self):
        renamed = self._files_with("ConnectionFailed") == self._files
        return renamed and not self._files_with("ConnectError")

    def _files_with(self, word):
        project = self._project
        return [file for file in project.sources() if re.search(rf"\b{word}\b", project.text(file))]


class BugHunt:
    name = "bug hunt"
    prompts = ("Users get a 401 when a server redirects them from http to https. Find and fix it.",)
    _RIGHT, _WRONG = '{"http": 80, "https": 443}', '{"http": 80, "https": 433}'

    def __init__(self, project):
        self._project = project
        project.replace("httpx/_client.py", self._RIGHT, self._WRONG)

    def script(self, model, agent):
        """It follows a false lead into the authentication code first."""
        client = "httpx/_client.py"
        searches = agent.search("Authorization") + agent.search("redirect")
        yield from model.learn(searches, "httpx/_auth.py", "def _redirect_headers")
        yield from model.learn(
            agent.read("httpx/_auth.py") + self._around(agent, "def _redirect_headers", 150),
            "class BasicAuth",
            "if not _is_https_redirect(request.url, url):",
        )
        searches = agent.search("_is_https_redirect|_same_origin") + agent.search(r"def port\b")
        yield from model.learn(searches, "def _is_https_redirect")
        yield from model.learn(self._around(agent, "def _is_https_redirect", 60), self._WRONG)
        yield agent.edit(client, self._WRONG, self._RIGHT)
        yield from model.confirm(agent.run(QUICK_TESTS), ALL_PASSED)
        yield say(
            "`_port_or_default` in httpx/_client.py had 433 as the port of https, so an upgrade "
            "looked like another origin and lost its credentials. It is 443 now. The tests pass."
        )

    def is_done(self):
        return self._project.passes(QUICK_TESTS)

    def _around(self, agent, text, count):
        """Read around a line whose number a search has shown."""
        before = self._project.text("httpx/_client.py").partition(text)[0]
        return agent.read("httpx/_client.py", before.count("\n") - count // 3, count)


class NoisyTests:
    """The whole suite prints 100 kB, which every agent cuts, and its one module prints 15 kB."""

    name = "noisy tests"
    prompts = ("`python -m pytest -v` fails in CI. Run it, and fix the cause.",)
    _RIGHT, _WRONG = "return 200 <= value <= 299", "return 200 <= value <= 400"

    def __init__(self, project):
        self._project = project
        project.replace("httpx/_status_codes.py", self._RIGHT, self._WRONG)

    def script(self, model, agent):
        module, codes = "tests/test_responses.py", "httpx/_status_codes.py"
        yield from model.learn(agent.run("python -m pytest -v"), f"FAILED {module}")
        if not model.sees("DID NOT RAISE", "pytest.raises(httpx.HTTPStatusError)"):
            yield from model.learn(agent.run(f"python -m pytest -q {module}"), "DID NOT RAISE")
        yield from model.learn(agent.search("def raise_for_status|is_success"), codes)
        before = self._project.text("httpx/_models.py").partition("def raise_for_status")[0]
        reads = agent.read("httpx/_models.py", before.count("\n"), 40) + agent.read(codes, 1, 90)
        yield from model.learn(reads, "if self.is_success:", self._WRONG)
        yield agent.edit(codes, self._WRONG, self._RIGHT)
        yield from model.confirm(agent.run(f"python -m pytest -v {module}"), ALL_PASSED)
        yield from model.confirm(agent.run("python -m pytest -q"), ALL_PASSED)
        yield say("`is_success` counted every status up to 400 as a success. All tests pass now.")

    def is_done(self):
        return self._project.passes("python -m pytest -q tests/test_responses.py")


class Install:
    name = "install"
    prompts = (f"Install {PACKAGE}, and pin it in requirements.txt.",)

    def __init__(self, project):
        self._project = project

    def script(self, model, agent):
        calls = agent.run(f"python -m pip install {PACKAGE}") + agent.read("requirements.txt")
        yield from model.learn(calls, "Successfully installed", f"{PACKAGE}-1.0.0", "idna")
        yield agent.edit("requirements.txt", "idna", f"idna\n{PACKAGE}==1.0.0")
        check = agent.run(f"python -c 'import {PACKAGE}' && {QUICK_TESTS}")
        yield from model.confirm(check, ALL_PASSED)
        yield say(f"I installed {PACKAGE} 1.0.0 and pinned it. It imports, and the tests pass.")

    def is_done(self):
        is_pinned = f"{PACKAGE}==1.0.0" in self._project.text("requirements.txt")
        return is_pinned and self._project.passes(f"python -c 'import {PACKAGE}'")
