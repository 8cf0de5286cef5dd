"""The client that the MCP conformance suite runs: the real daemon, a model, and a willing user."""

import json
import os
import sys
import tempfile
from pathlib import Path

from tests.support.authorization import write_browser
from tests.support.daemon import Daemon
from tests.support.model_server import ModelServer, call, say
from tests.support.rpc import Refused

SIGN_INS = 3  # The user gives up after these.


def call_each_tool(request):
    if request.messages[-1]["role"] == "tool":
        return say("Done.")
    tools = [name for name in request.tool_names if name.startswith("suite__")]
    return [step for name in tools for step in call(name, a=2, b=3)] or say("No tools.")


def main(url, home):
    context = json.loads(os.environ.get("MCP_CONFORMANCE_CONTEXT", "{}"))
    client = "".join(f'oauth.{key} = "{context[key]}"\n' for key in context if "client_" in key)
    (home / "config.toml").write_text(f'[mcp_servers.suite]\nurl = "{url}"\n{client}')
    (workspace := home / "project").mkdir()
    model = ModelServer()
    model.script = call_each_tool
    env = os.environ | {"MARLINE_HOME": str(home), "OPENAI_BASE_URL": model.url}
    daemon = Daemon(env | {"BROWSER": write_browser(home / "browser")}, workspace)
    daemon.serves["elicitation/create"] = lambda _: {"action": "accept", "content": {}}
    daemon.initialize(elicitation={"form": {}})
    daemon.new_session(), daemon.set_mode("auto")
    try:
        for sign_ins in range(SIGN_INS + 1):
            # A session waits for a server only once, so a busy machine may need several.
            while "slow to start" in (said := daemon.say("Go.")):
                daemon.new_session(), daemon.set_mode("auto")
            print(said := said + "".join(model.last.results[-1:]))
            if "marline login" not in said or sign_ins == SIGN_INS:
                break
            daemon.call("authenticate", methodId="mcp:suite")
    except Refused as refusal:
        sys.exit(str(refusal))
    finally:
        daemon.close()


with tempfile.TemporaryDirectory() as scratch:
    main(sys.argv[-1], Path(scratch))
