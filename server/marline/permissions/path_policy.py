"""Which paths may be read or changed, under a mode and a set of rules."""

import os
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec import Struct

from marline.domain.permissions import Mode
from marline.workspace.execution.sandbox.plan import PathAccess
from marline.workspace.files.sensitive import is_protected, is_secret
from marline.workspace.roots import Roots, below, resolve

from .objection import PLANNING, Objection, denied_by
from .rules import Rule
from .suggestions import rule_for_path

if TYPE_CHECKING:
    from .commands.operands import PathUse


class PathPolicy(Struct, frozen=True, kw_only=True):
    """The part of a `Policy` that judges paths."""

    mode: Mode
    roots: Roots
    project: Path
    allow: tuple[Rule, ...] = ()
    deny: tuple[Rule, ...] = ()
    hidden: tuple[str, ...] = ()  # The sandbox hides these paths. Each ends with a separator.

    def may_search(self, file: Path, granted: Path) -> bool:
        """Whether a search of `granted`, which has been allowed, may show this file in it."""
        inside = resolve(file).is_relative_to(granted)
        return file == granted or not any(self._check_path("read", file, allow_outside=inside))

    def may_show(self, file: Path) -> bool:
        """Whether a file's text may reach the model with no question asked."""
        return not any(self._check_path("read", file))

    def may_attach(self, file: Path) -> bool:
        """Whether the text of a file that came with a prompt may reach the model."""
        return not any(self._check_path("read", file, allow_outside=True))

    def _check_contents(self, folder: Path) -> Iterator[Objection]:
        """Refuse to move or remove a folder that holds a denied file."""
        rules = [rule for rule in self.deny if rule.action in ("read", "edit")]
        if rules and os.path.isdir(folder):
            from marline.workspace.search.walk import walk_files

            for file in map(Path, walk_files(resolve(folder), ignoring=False)):
                if rule := next((r for r in rules if r.matches_path(file, self._bases)), None):
                    name = self.roots.short(file)
                    yield Objection("deny", f"the folder holds `{name}`, and a rule denies {rule}")
                    return

    def _check_path(
        self,
        access: "PathUse",
        given: Path,
        allow_outside: bool = False,
        in_sandbox: Callable[[Path], PathAccess] | None = None,
    ) -> Iterator[Objection]:
        """Check one use of a path. What the sandbox rules on, by `in_sandbox`, is not asked."""
        path, name = resolve(given), self.roots.short(given)
        # A link's own name counts as well as its target's.
        spellings = {path} if path == given else {path, resolve(given.parent) / given.name}
        spellings |= {Path(name)} if self.roots.is_scratch(path) else set()
        changes, shows = access in ("write", "touch", "create"), access in ("read", "touch")
        action, origin = "edit" if changes else "read", self.roots.origin
        ruled = spellings | set(map(self._original, spellings))
        for rule in self.deny:
            applies = shows if rule.action == "read" else changes and rule.action == "edit"
            if applies and any(rule.matches_path(p, self._bases) for p in ruled):
                yield denied_by(rule)
        if access == "write" and self.mode is Mode.PLAN:
            yield Objection("deny", PLANNING)
        is_users = bool(origin and origin.is_users(path))
        if origin and is_users and changes and not (access == "touch" and origin.is_shared(path)):
            yield Objection("deny", f"`{path}` is the user's own, and you work in a copy")
        granted = in_sandbox(path) if in_sandbox else None
        if granted == "hide" or self.roots.is_scratch(path):
            return
        is_inside = self.roots.root_of(path) or (not changes and below(path, self.project))
        if not (is_inside or is_users or allow_outside or granted or self._allows(action, path)):
            yield self._ask(f"`{path}` is outside the workspace", action, path, about_reading=True)
        if (
            shows
            and self._is_sensitive(is_secret, spellings)
            and not self._allows_by_name("read", path)
        ):
            yield self._ask(f"`{name}` may hold secrets", "read", path, about_reading=True)
        if (
            changes
            and granted != "read"
            and self._is_sensitive(is_protected, spellings)
            and not self._allows_by_name("edit", path)
        ):
            reason = f"`{name}` configures git, marline or an account"
            # A program's argument may be no path at all, so it earns no right to edit one.
            yield self._ask(reason, "edit", path) if access == "write" else Objection("ask", reason)

    def _ask(self, reason: str, action: str, path: Path, about_reading: bool = False) -> Objection:
        rule = rule_for_path(action, self._original(path), self._original(self.roots.cwd))
        return Objection("ask", reason, rule, about_reading=about_reading)

    def _original(self, path: Path) -> Path:
        """Rules name the user's own files, and hold for those of a copy too."""
        return self.roots.origin.original(path) if self.roots.origin else path

    def _is_sensitive(self, test: Callable[[Path], bool], spellings: set[Path]) -> bool:
        """Whether any spelling of a path passes `test`, or is one that the sandbox hides."""
        for path in spellings:
            root, text = self.roots.root_of(path), f"{path}{os.sep}"
            if test(Path(below(path, root) or "") if root else path):
                return True
            hiding = filter(text.startswith, self.hidden) if text.startswith(self.hidden) else ()
            if any(not f"{root}{os.sep}".startswith(top) for top in hiding):
                return True
        return False

    @property
    def _bases(self) -> tuple[Path, ...]:
        origin, own = self.roots.origin, (self.project, *self.roots.folders)
        return (*own, origin.project, *origin.folders) if origin else own

    def _allows(self, action: str, path: Path) -> bool:
        """Return whether a rule allows an action on a path.

        A relative pattern is about the workspace, even where the project is wider.
        """
        bases = self._bases if self.roots.root_of(path) else ()
        rules = (rule for rule in self.allow if rule.action in (action, "edit"))
        return any(rule.matches_path(self._original(path), bases) for rule in rules)

    def _allows_by_name(self, action: str, path: Path) -> bool:
        """Whether an allow rule spells out this path. A wildcard never opens a sensitive file."""
        path = self._original(path)
        return any(r.action == action and r.names_path(path, self._bases) for r in self.allow)
