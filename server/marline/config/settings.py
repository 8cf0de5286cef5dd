"""Everything that can be set. docs/settings.md describes each key."""

from typing import Annotated, Any, Literal

from msgspec import Meta, Struct, field

from marline.domain.chat import Effort
from marline.domain.permissions import Mode
from marline.domain.profile import EditFormat, PromptSize, ToolSet

Count = Annotated[int, Meta(gt=0)]
Seconds = Annotated[float, Meta(gt=0)]
Share = Annotated[float, Meta(gt=0, le=1)]
Dollars = Annotated[float, Meta(ge=0)]
SandboxSetting = Literal["auto", "required", "off"]
WireName = Literal["chat", "responses", "messages", "gemini", "ollama"]


class Table(Struct, frozen=True, forbid_unknown_fields=True):
    """A table of config.toml. An unknown key in it is an error."""


class Limits(Table, frozen=True, kw_only=True):
    context_warning: Share = 0.70
    context_danger: Share = 0.85
    context_ceiling: Share = 0.90
    prune_tokens: Count = 32_000
    default_window: Count = 128_000
    small_window: Count = 16_000
    repeat_warning: Annotated[int, Meta(ge=2)] = 3
    repeat_stop: Annotated[int, Meta(ge=2)] = 5
    repeat_cycle: Count = 5
    result_chars: Annotated[int, Meta(ge=500)] = 50_000
    kept_result_bytes: Annotated[int, Meta(ge=200)] = 10 * 2**20
    tools_at_once: Count = 8
    subagents_at_once: Count = 4
    subagent_depth: Annotated[int, Meta(ge=0)] = 2
    command_seconds: Seconds = 120
    message_bytes: Count = 64 * 2**20
    json_depth: Count = 200
    file_bytes: Count = 32 * 2**20
    diagnostics_seconds: Annotated[float, Meta(ge=0)] = 1
    checkpoint_bytes: Count = 256 * 2**20
    snapshot_bytes: Count = 2**30
    snapshot_file_bytes: Count = 10 * 2**20
    fetch_bytes: Count = 2 * 2**20
    fetch_seconds: Seconds = 30
    retries: Annotated[int, Meta(ge=0)] = 6
    retry_wait_seconds: Seconds = 120
    silence_seconds: Seconds = 600


class ProviderSettings(Table, frozen=True, kw_only=True):
    """A provider of the user's own, or changes to a preset."""

    wire: WireName | None = None
    base_url: str | None = None
    headers: dict[str, str] = field(default_factory=dict)
    api_key: str | None = None
    api_key_env: str | None = None
    api_key_command: str | None = None
    max_tokens_field: Literal["max_tokens", "max_completion_tokens"] | None = None
    replay_reasoning: Literal["never", "as_received", "always"] | None = None


class Prices(Table, frozen=True):
    """US dollars for a million tokens."""

    input: Dollars
    output: Dollars
    cache_read: Dollars | None = None
    cache_write: Dollars | None = None


class ModelSettings(Table, frozen=True, kw_only=True):
    context_window: Count | None = None
    max_output_tokens: Count | None = None
    reasoning_effort: Effort | None = None
    starts_in_reasoning: bool = False  # The model's template opens `<think>` in the prompt.
    prices: Prices | None = None
    extra_body: dict[str, Any] = field(default_factory=dict)
    # These override the fields of the model's `Profile`.
    prompt_size: PromptSize | None = None
    tool_set: ToolSet | None = None
    edit_format: EditFormat | None = None
    constrain_calls: bool | None = None
    image_pixels: Annotated[int, Meta(ge=0)] | None = None
    image_bytes: Annotated[int, Meta(ge=10_000)] | None = None


class PermissionSettings(Table, frozen=True):
    allow: tuple[str, ...] = ()
    deny: tuple[str, ...] = ()


class HookCommand(Table, frozen=True):
    command: Annotated[str, Meta(pattern=r"^[^\x00]*[^\s\x00][^\x00]*$")]
    timeout: Seconds = 30


class ToolHookCommand(HookCommand, frozen=True):
    tools: tuple[str, ...] = ("*",)  # These patterns match tool names.


class HookSettings(Table, frozen=True):
    prompt: tuple[HookCommand, ...] = ()
    tool_call: tuple[ToolHookCommand, ...] = ()
    tool_result: tuple[ToolHookCommand, ...] = ()
    turn_end: tuple[HookCommand, ...] = ()


class OAuthSettings(Table, frozen=True, kw_only=True):
    """What a sign-in needs if the server does not register clients by itself."""

    client_id: str | None = None
    client_secret: str | None = None
    callback_port: Annotated[int, Meta(ge=0, le=65_535)] = 0
    scopes: str | None = None


class McpServer(Table, frozen=True, kw_only=True):
    command: str | None = None
    args: tuple[str, ...] = ()
    env: dict[str, str] = field(default_factory=dict)
    cwd: str = "."
    url: str | None = None
    type: Literal["http", "sse"] | None = None  # By default SSE is tried if HTTP is refused.
    headers: dict[str, str] = field(default_factory=dict)
    oauth: OAuthSettings = OAuthSettings()
    timeout: Seconds = 120  # This limits both the start and any silence during a call.
    enabled: bool = True

    def __post_init__(self) -> None:
        if self.enabled and bool(self.command) == bool(self.url):
            raise ValueError("it takes either a `command` or a `url`")


class RetrievalSettings(Table, frozen=True):
    enabled: bool = True
    embedding_model: str | None = None  # None: the `semantic` extra's, if installed; "none": off
    attach: Annotated[int, Meta(ge=0, le=20)] = 0  # Each prompt gets this many chunks of code.


class Settings(Table, frozen=True, kw_only=True):
    """All settings, after the files, the environment and the flags have been merged."""

    model: str | None = None
    mode: Mode = Mode.ASK
    context_window: Count | None = None
    compaction_model: str | None = None
    fallback_models: tuple[str, ...] = ()
    reasoning_effort: Effort | None = None
    max_rounds: Count = 200
    max_cost_usd: Dollars | None = None
    memory: bool = True
    check: str | None = None
    encoding: str | None = None
    sandbox: SandboxSetting = "auto"
    sandbox_folders: tuple[str, ...] = ()
    sandbox_hosts: tuple[str, ...] = ()
    sandbox_network: bool = False
    limits: Limits = Limits()
    permissions: PermissionSettings = PermissionSettings()
    hooks: HookSettings = HookSettings()
    retrieval: RetrievalSettings = RetrievalSettings()
    mcp_servers: dict[str, McpServer] = field(default_factory=dict)
    providers: dict[str, ProviderSettings] = field(default_factory=dict)
    models: dict[str, ModelSettings] = field(default_factory=dict)
