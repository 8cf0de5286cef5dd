"""How each agent is started, and how a capable model would use its tools."""

import json
import os
import shlex

from tests.support.model_server import call
from tests.support.programs import MARLINE, program

WINDOW = 128_000
_ANSWER_TOKENS = 8192


class Marline:
    name = "marline"

    def command(self):
        return [MARLINE, "acp"]

    def configure(self, home, model_url, index_host):
        settings = home / "marline" / "config.toml"
        settings.parent.mkdir()
        settings.write_text(f'mode = "auto"\nsandbox_hosts = ["{index_host}"]\n')
        return {
            "MARLINE_HOME": str(settings.parent),
            "MARLINE_MODEL": "openai/scripted",
            "MARLINE_CONTEXT_WINDOW": str(WINDOW),
            "OPENAI_BASE_URL": model_url,
            "TIKTOKEN_CACHE_DIR": str(program("ranks")),
        }

    def run(self, command):
        return call("shell", command=command)

    def search(self, pattern):
        return call("grep", pattern=pattern)

    def read(self, path, first=None, count=None):
        return call("read_file", path=path, **({"offset": first, "limit": count} if first else {}))

    def edit(self, path, old, new):
        return call("edit_file", path=path, old_text=old, new_text=new)


class Goose:
    """It searches and reads with the shell, as its prompt advises, so reads have no numbers."""

    name = "goose"

    def command(self):
        return shlex.split(os.environ.get("GOOSE_CMD", ""))

    def configure(self, home, model_url, index_host):
        return {
            "GOOSE_PROVIDER": "openai",
            "GOOSE_MODEL": "scripted",
            "GOOSE_CONTEXT_LIMIT": str(WINDOW),
            "GOOSE_DISABLE_KEYRING": "1",
            "GOOSE_TELEMETRY_OFF": "1",
            "GOOSE_TELEMETRY_ENABLED": "false",
            "OPENAI_HOST": model_url.removesuffix("/v1"),
        }

    def run(self, command):
        return call("shell", command=command)

    def search(self, pattern):
        return self.run(f"rg -n --heading {shlex.quote(pattern)}")

    def read(self, path, first=None, count=None):
        return self.run(f"sed -n {first},{first + count - 1}p {path}" if first else f"cat {path}")

    def edit(self, path, old, new):
        return call("edit", path=path, before=old, after=new)


class Opencode:
    """Its tools ask for absolute paths, but accept the shorter relative ones."""

    name = "opencode"

    def command(self):
        return shlex.split(os.environ.get("OPENCODE_CMD", ""))

    def configure(self, home, model_url, index_host):
        provider = {
            "npm": "@ai-sdk/openai-compatible",
            "options": {"baseURL": model_url, "apiKey": "none"},
            "models": {"scripted": {"limit": {"context": WINDOW, "output": _ANSWER_TOKENS}}},
        }
        settings = home / ".config" / "opencode" / "opencode.json"
        settings.parent.mkdir(parents=True)
        chosen = {"model": "bench/scripted", "enabled_providers": ["bench"], "share": "disabled"}
        settings.write_text(json.dumps(chosen | {"provider": {"bench": provider}}))
        downloads = ("AUTOUPDATE", "MODELS_FETCH", "LSP_DOWNLOAD", "DEFAULT_PLUGINS")
        offline = {"OPENCODE_PURE": "1", "npm_config_offline": "true"}
        return offline | {f"OPENCODE_DISABLE_{name}": "1" for name in downloads}

    def run(self, command):
        return call("bash", command=command)

    def search(self, pattern):
        return call("grep", pattern=pattern)

    def read(self, path, first=None, count=None):
        return call("read", filePath=path, **({"offset": first, "limit": count} if first else {}))

    def edit(self, path, old, new):
        return call("edit", filePath=path, oldString=old, newString=new)


AGENTS = (Marline(), Goose(), Opencode())
