import json
import stat
import tomllib

from tests.support.model_server import call, refuse


def test_sessions_list_show_export_and_delete(marline, model):
    model.replies(call("shell", command="seq 30000"))
    marline("run", "Count for me")
    [info] = json.loads(marline("sessions", "list", "--json").stdout)
    session = info["session_id"]
    assert info["title"] == "Count for me" and session in marline("sessions").stdout
    assert "Done." in marline("sessions", "show", session).stdout
    assert "\n15000\n" in marline("sessions", "export", session).stdout
    entries = json.loads(marline("sessions", "--json", "export", session).stdout)["entries"]
    types = [entry["type"] for entry in entries]
    assert types == ["user", "reply", "tool_result", "reply", "turn_end"]
    assert marline("sessions", "delete", session).returncode == 0
    assert marline("sessions", "show", session).returncode == 2


def test_setup_saves_a_checked_choice_and_keeps_the_rest(
    marline, model, env, home, configure, dead_url
):
    for name in ("MARLINE_MODEL", "OPENAI_API_KEY", "OPENAI_BASE_URL"):
        del env[name]
    env["HTTPS_PROXY"] = dead_url  # so that the tokenizer's download goes nowhere
    configure("# mine\n[limits]\nretries = 1\n")
    listing = model.pages["/v1/models"]
    model.pages["/v1/models"] = lambda headers: (
        listing if headers["authorization"] == "Bearer good" else refuse(401, "No")
    )

    assert marline("setup", input=f"custom\n{model.url}\nbad\n").returncode == 1
    assert marline("setup").returncode == 2
    assert (home / "config.toml").read_text() == "# mine\n[limits]\nretries = 1\n"
    done = marline("acp", "--login", input=f"99\ncustom\n127.0.0.1:1\n{model.url}\ngood\n1\n")
    assert done.returncode == 0
    assert "tokens are estimated" in done.stdout
    text = (home / "config.toml").read_text()
    assert "# mine" in text and tomllib.loads(text)["limits"] == {"retries": 1}
    assert stat.S_IMODE((home / "config.toml").stat().st_mode) == 0o600
    assert marline("run", "Go.").stdout == "Done.\n"

    del model.pages["/v1/models"]
    assert "nothing was checked" in marline("setup", input=f"custom\n{model.url}\n\nm\n").stdout
    marline("run", "Go.")
    assert "authorization" not in model.last.headers


def test_doctor_passes_or_names_what_is_wrong(marline, env, home, dead_url):
    done = marline("doctor")
    assert done.returncode == 0
    assert "FAIL" not in done.stdout
    assert env["OPENAI_API_KEY"] not in done.stdout
    env["OPENAI_BASE_URL"] = dead_url
    (home / "marline.db").write_bytes(b"garbage" * 100)
    done = marline("doctor")
    assert done.returncode == 1
    assert "Cannot connect" in done.stdout
    assert "damaged" in done.stdout


def test_trust_lets_a_project_set_the_mode(marline, model, workspace):
    (workspace / ".marline").mkdir()
    (workspace / ".marline/config.toml").write_text('mode = "edit"')
    for step, trusted in (
        (["--version"], False),
        (["trust"], True),
        (["trust", "--revoke"], False),
    ):
        marline(*step)
        model.replies(call("write_file", path=step[-1], content=""))
        warned = "marline trust" in marline("run", "Go.").stderr
        assert (workspace / step[-1]).exists() == trusted
        assert warned == (not trusted)
