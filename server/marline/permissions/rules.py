"""Allow and deny rules: `shell(pytest *)`, `shell(make test)`, `read(.env)`, `mcp(github__*)`."""

import os
import re
import shlex
from collections.abc import Callable
from fnmatch import fnmatchcase
from functools import cached_property
from pathlib import Path

from msgspec import Struct

from marline.domain.errors import ConfigError, ToolError

from .denials import matches_denial


class Rule(Struct, frozen=True, dict=True):
    """An action and a pattern, which the user has allowed or denied.

    `action` is shell, read, edit, mcp or fetch.
    """

    action: str
    pattern: str

    def __str__(self) -> str:
        return f"{self.action}({self.pattern})"

    @cached_property
    def _words(self) -> list[str]:
        return shlex.split(self.pattern.removesuffix(" *")) if self.pattern != "*" else []

    @cached_property
    def _matches(self) -> Callable[[str], bool]:
        from marline.workspace.search.globs import glob_matcher

        return glob_matcher(os.path.expanduser(self.pattern), cover_folders=True)

    def allows_command(self, argv: list[str]) -> bool:
        open_ended = self.pattern == "*" or self.pattern.endswith(" *")
        return self._words == (argv[: len(self._words)] if open_ended else argv)

    def denies_command(self, argv: list[str]) -> bool:
        return not self._words or matches_denial(self._words, argv)

    def may_deny_command(self, argv: list[str]) -> bool:
        """Whether this deny rule would cover a command, for some value of its `$` words."""
        filled = [self._words[1:] if n and "$" in word else [word] for n, word in enumerate(argv)]
        return self.denies_command([word for words in filled for word in words])

    def matches_name(self, action: str, name: str) -> bool:
        return self.action == action and fnmatchcase(name, self.pattern)

    def matches_path(self, path: Path, bases: tuple[Path, ...]) -> bool:

        def matches(name: str) -> bool:
            # A denial of what is in a folder has to stop `rm -r` on the folder too.
            return self._matches(name) or (path.is_dir() and self._matches(f"{name}/*"))

        if self.pattern.startswith(("/", "~/")):
            return matches(path.as_posix().lstrip("/"))
        return any(
            path.is_relative_to(b) and matches(path.relative_to(b).as_posix()) for b in bases
        )

    def names_path(self, path: Path, bases: tuple[Path, ...]) -> bool:
        return any(base / os.path.expanduser(self.pattern) == path for base in bases)


def parse_rule(text: str) -> Rule:
    found = re.fullmatch(r"(?s)(shell|read|edit|mcp|fetch)\(\s*(\S.*?)\s*\)", text.strip())
    try:
        if found and found[1] in ("read", "edit") and "{" in found[2]:
            from marline.workspace.search.globs import alternatives

            alternatives(found[2])
        if found and (found[1] != "shell" or shlex.split(found[2])):
            if found[1] != "fetch":
                return Rule(found[1], found[2])
            if re.fullmatch(r"[\w.*-]+|[0-9a-fA-F:.]+(/\d+)?", found[2]):  # This is a bare host.
                return Rule(found[1], found[2].lower())
    except ToolError as error:
        raise ConfigError(f"The rule {text!r} is too large. {error}") from None
    except ValueError:
        pass
    raise ConfigError(
        f"{text!r} is no permission rule; write one like shell(pytest *), read(.env), "
        "edit(docs/**), fetch(*.python.org) or mcp(github__*)."
    )


def host_rule(entry: str) -> tuple[Rule, int | None]:
    """Read an entry of `sandbox_hosts` as a rule, with the one port that it may be limited to."""
    found = re.fullmatch(r"\[(.*)\](?::(\d+))?|([^:]*):(\d+)", entry.strip())
    host, port = (found[1] or found[3], found[2] or found[4]) if found else (entry, None)
    try:
        return parse_rule(f"fetch({host})"), int(port) if port else None
    except ConfigError:
        raise ConfigError(
            f"`sandbox_hosts` cannot hold {entry!r}; write a host such as example.org, "
            "*.example.org or localhost:8080, with no scheme or path."
        ) from None
