"""The command line. It imports only the front end that was asked for."""

import gc
import io
import os
import sys
from importlib import import_module
from typing import TYPE_CHECKING, NoReturn

if TYPE_CHECKING:
    import argparse

_MODULES = {
    "chat": "terminal.chat.main",
    "usage": "terminal.sessions",
    "logout": "terminal.login",
    "mcp": "mcp.main",
}


def main() -> NoReturn:
    # Importing httpx would load its command line, and with it rich and click, on every start.
    sys.modules.setdefault("httpx._main", None)  # type: ignore[arg-type]
    words = sys.argv[1:]
    # ACP clients add `--login` to the daemon's arguments, or put it in their place.
    words = ["setup"] if words in (["--login"], ["acp", "--login"]) else words
    if _means_chat(words):
        words = ["chat", *words]
    try:
        status = _serve_acp() if words == ["acp"] else _run_command(_parser().parse_args(words))
        sys.stdout.flush()
    except KeyboardInterrupt:
        status = 130
    except OSError:  # Standard output is closed or full.
        status = 1
    # A thread may still be blocked on stdin or in a download, and nothing is left to save.
    os._exit(status)


def _means_chat(words: list[str]) -> bool:
    """Return whether a person in a terminal gave no command, and at most the flags of `chat`."""
    first = words[0] if words else "--"
    is_ours = len(first) > 2 and ("--help".startswith(first) or "--version".startswith(first))
    is_for_chat = first.startswith("-") and not is_ours and first != "-h"
    return is_for_chat and os.isatty(0) and os.isatty(1)


def _serve_acp() -> int:
    gc.disable()  # Imports make little garbage, and searching for it delays the first token.
    from marline.frontends.acp.main import serve

    serve()
    return 0


def _run_command(arguments: "argparse.Namespace") -> int:
    if arguments.command == "lsp":
        from marline.frontends.lsp.main import serve

        return serve()

    import logging

    from marline.config import paths
    from marline.config.logfile import start_logging
    from marline.domain.errors import ConfigError, MarlineError
    from marline.frontends.terminal.printing import print_notice

    start_logging()
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # The locale may lack a character.
    name = arguments.command
    try:
        module = import_module(f"marline.frontends.{_MODULES.get(name, f'terminal.{name}')}")
        status: int = getattr(module, name)(arguments)
    except MarlineError as error:
        print_notice(f"marline: {error}")
        return 2 if isinstance(error, ConfigError) else 1
    except BrokenPipeError:
        raise
    except Exception as error:
        logging.getLogger(__name__).exception("%s failed", name)
        print_notice(f"marline: {name} failed with {error!r}; {paths.log_file()} has the details.")
        return 1
    return status


def _parser() -> "argparse.ArgumentParser":
    import argparse

    from marline.version import __version__

    parser = argparse.ArgumentParser(
        "marline",
        description="A coding agent for terminals, editors and scripts.",
        epilog="In a terminal, marline without a command is marline chat.",
    )
    parser.add_argument("--version", action="version", version=f"marline {__version__}")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def add(name: str, about: str) -> argparse.ArgumentParser:
        return commands.add_parser(name, help=about, description=about, allow_abbrev=False)

    def add_actions(
        command: argparse.ArgumentParser, *names: str
    ) -> dict[str, argparse.ArgumentParser]:
        command.add_argument("--json", action="store_true")
        choices = command.add_subparsers(dest="action")
        actions = {name: choices.add_parser(name) for name in names}
        for action in actions.values():
            action.add_argument("--json", action="store_true", default=argparse.SUPPRESS)
        return actions

    chat = add("chat", "open a conversation in this folder")
    chat.add_argument("prompt", nargs="?", help="the first message")
    _add_session_flags(chat).add_argument(
        "--resume", nargs="?", const="", metavar="ID", help="go on with this session, or pick one"
    )

    add("acp", "serve the Agent Client Protocol on stdio")
    lsp = add("lsp", "serve the Language Server Protocol on stdio")
    lsp.add_argument("--stdio", action="store_true", help="changes nothing; some clients add it")

    mcp = add("mcp", "serve the Model Context Protocol on stdio, for another agent to delegate to")
    mcp.add_argument("folders", nargs="*", metavar="FOLDER", help="where it may work; else here")
    _add_settings(mcp)

    run = add("run", "run one turn in this folder")
    run.add_argument("prompt", help="what to do; - reads it from stdin")
    run.add_argument("input", nargs="?", choices=["-"], help="wait for piped input, however slow")
    run.add_argument("--json", action="store_true", help="print one event a line")
    run.add_argument("--output-schema", metavar="FILE", help="answer in JSON that fits this schema")
    run.add_argument(
        "--fail-on-refusal", action="store_true", help="exit with 1 if a tool call was not allowed"
    )
    run.add_argument("--timeout", type=_seconds, metavar="SECONDS", help="pause after this long")
    _add_session_flags(run).add_argument(
        "--resume", metavar="ID", help="go on with this session, in its folder"
    )

    sessions = add("sessions", "list, show, export, fork or delete stored sessions")
    actions = add_actions(sessions, "list", "show", "export", "fork", "delete")
    for name in ("show", "export", "fork", "delete"):
        actions[name].add_argument("id")
    actions["fork"].add_argument(
        "--before",
        type=int,
        metavar="N",
        help="leave out this prompt, as numbered by show, and all after it",
    )

    usage = add("usage", "show tokens and cost")
    usage.add_argument("--json", action="store_true")
    usage.add_argument("--session", metavar="ID", help="only this session")

    memory = add("memory", "list or change what is remembered")
    memory.set_defaults(words=(), scope="user")
    changes = add_actions(memory, "list", "add", "edit", "forget", "on", "off")
    changes["add"].add_argument("words", nargs="+", metavar="TEXT")
    changes["add"].add_argument(
        "--project",
        dest="scope",
        action="store_const",
        const="project",
        default="user",
        help="only for this project",
    )
    changes["edit"].add_argument("words", nargs="+", metavar="NUMBER TEXT")
    changes["forget"].add_argument("words", nargs="+", metavar="NUMBER", help="or all")

    add("setup", "choose a model").add_argument("--model", metavar="PROVIDER/NAME")
    for name, about in (("login", "sign in"), ("logout", "sign out")):
        add(name, about).add_argument("name", metavar="NAME", help="chatgpt, or an MCP server")
    add("doctor", "check the installation").add_argument(
        "--live", action="store_true", help="also run a short exchange with the model, which costs"
    )
    add("trust", "let this project configure marline").add_argument("--revoke", action="store_true")
    return parser


def _add_session_flags(command: "argparse.ArgumentParser") -> "argparse._MutuallyExclusiveGroup":
    """Add the flags that `run` and `chat` share, and return the group for `--resume`."""
    _add_settings(command)
    for flag, value, about in (
        ("--add-dir", "FOLDER", "work in this folder too"),
        ("--image", "FILE", "attach this image"),
        ("--instructions", "TEXT", "add this to the system prompt"),
    ):
        command.add_argument(flag, action="append", default=[], metavar=value, help=about)
    earlier = command.add_mutually_exclusive_group()
    earlier.add_argument(
        "--continue",
        dest="continue_last",
        action="store_true",
        help="go on with this folder's last session",
    )
    return earlier


def _add_settings(command: "argparse.ArgumentParser") -> None:
    add = command.add_argument
    add("--mode", choices=("plan", "ask", "edit", "auto"), help="what needs no asking")
    add("--model", metavar="PROVIDER/NAME")
    efforts = ("none", "minimal", "low", "medium", "high", "xhigh", "max")
    add("--reasoning-effort", choices=efforts, help="how hard the model thinks")
    add("--allow", action="append", default=[], metavar="RULE", help="such as 'shell(pytest *)'")
    add("--deny", action="append", default=[], metavar="RULE", help="such as 'shell(git push *)'")
    add("--max-rounds", type=int, metavar="N", help="pause after this many model calls")
    add("--max-cost-usd", type=float, metavar="USD", help="pause once the session has cost this")


def _seconds(text: str) -> float:
    import argparse

    if not text.replace(".", "", 1).isdecimal() or not float(text):
        raise argparse.ArgumentTypeError(f"{text!r} is not a number of seconds above 0")
    return float(text)
