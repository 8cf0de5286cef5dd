import pytest

from marline.config.settings import ModelSettings
from marline.domain.errors import ConfigError
from marline.providers.families import profile_of
from tests.support.engine import take_turn
from tests.support.model_server import refuse


@pytest.mark.parametrize(
    ("name", "edit_format", "sees"),
    [
        ("claude-sonnet-5-5", "replace", True),
        ("gpt-5.4-mini", "patch", True),
        ("gpt-4.1", "patch", True),
        ("gpt-4o", "replace", True),
        ("openai/gpt-oss-120b", "patch", False),
        ("gemini-3.8-flash", "replace", True),
        ("deepseek-chat", "replace", False),
        ("HuggingFaceTB--SmolLM3-3B.gguf", "whole", False),
        ("qwen2.5-coder:1.5b", "whole", False),
        ("gemma3:270m", "whole", True),
        ("gemma-3n-e4b-it", "whole", True),
        ("llama3.2:latest", "whole", True),
        ("Qwen/Qwen3-30B-A3B", "replace", True),
        ("mixtral-8x7b", "replace", True),
        ("glm-4-9b-chat-1m", "replace", True),
        ("Qwen2_5_72B", "replace", True),
        ("stablelm-2-1_6b", "whole", True),
        ("minimax-m2", "replace", True),
    ],
)
def test_a_name_gives_its_familys_profile(name, edit_format, sees):
    profile = profile_of(name, ModelSettings())
    assert profile.edit_format == edit_format
    assert profile.is_short == (edit_format == "whole")
    assert bool(profile.image_pixels) == sees


def test_settings_override_each_part(env, model, workspace, configure):
    configure('[models."openai/scripted"]\nedit_format = "patch"\nprompt_size = "short"')
    take_turn(workspace)
    assert "apply_patch" in model.last.tool_names
    assert "task" in model.last.tool_names
    assert "How to work" not in model.last.text
    configure('[models."openai/scripted"]\ntool_set = "core"')
    take_turn(workspace)
    assert "task" not in model.last.tool_names
    assert "How to work" in model.last.text


def test_a_wrong_format_is_named_with_the_right_ones(env, workspace, configure):
    configure('[models."openai/scripted"]\nedit_format = "diff"')
    with pytest.raises(ConfigError, match="must be one of replace, patch, whole"):
        take_turn(workspace)


def test_another_model_brings_its_own_tools(daemon, model):
    daemon.prompt()
    assert "apply_patch" not in model.last.tool_names
    daemon.prompt("/model openai/gpt-5.4")
    daemon.prompt()
    assert "apply_patch" in model.last.tool_names
    assert "edit_file" not in model.last.tool_names


def test_a_fallback_brings_its_own_tools_for_that_turn(configure, spawn, model):
    configure('fallback_models = ["openai/gpt-5.4"]\n[limits]\nretries = 0')
    model.replies(refuse(529, "Overloaded"))
    daemon = spawn()
    daemon.prompt()
    assert "apply_patch" in model.last.tool_names
    daemon.prompt()
    assert "apply_patch" not in model.last.tool_names
