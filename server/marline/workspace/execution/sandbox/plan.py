"""Which paths a sandboxed command may write, only read, or not see. The nearest entry decides."""

import contextlib
import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Literal

from marline.config import paths
from marline.workspace.roots import resolve

# A write to an "overlay" succeeds, but only the sandbox sees it.
PathAccess = Literal["write", "overlay", "read", "hide"]
AccessPlan = dict[Path, PathAccess]

GIT_WRAPPER = resolve(Path(__file__).with_name("git"))

_CREDENTIALS = """
    .ssh .gnupg .aws .azure .kube .docker .oci .password-store .terraform.d .vault-token
    .netrc .git-credentials .npmrc .pypirc .pgpass .my.cnf .gem/credentials
    .cargo/credentials .cargo/credentials.toml .cache/huggingface/token
    .config/gcloud .config/gh .config/glab-cli .config/git/credentials .config/op .config/rclone
    .config/containers/auth.json .config/github-copilot .codex .claude/.credentials.json
    .local/share/keyrings .local/share/kwalletd .local/share/opencode Library/Keychains
    .mozilla .config/google-chrome .config/chromium .bash_history .zsh_history
""".split()  # noqa: SIM905


def plan_for(writable: Sequence[Path], project: Path) -> AccessPlan:
    """Return the access that a command gets, given the folders that it may write."""
    plan: AccessPlan = {project: "read"}
    plan |= dict.fromkeys(writable, "write")
    for top in dict.fromkeys([project, *writable]):
        for folder in git_folders(top):
            plan[folder] = "write"
            plan |= dict.fromkeys(map(resolve, _git_controls(folder)), "read")
        if os.path.isfile(top / ".git"):
            plan[resolve(top / ".git")] = "read"
        plan |= {resolve(top / name): "read" for name in (paths.PROJECT_FOLDER, paths.MCP_FILE)}
    secret, own = filter(os.path.exists, _credentials()), _own_folders()
    # The settings can expose a credential folder, but never one of marline's own.
    plan = dict.fromkeys(secret, "hide") | plan | dict.fromkeys(own, "hide")  # type: ignore[assignment]
    return plan | {resolve(paths.config_folder() / "skills"): "read"}


def with_files(plan: AccessPlan, files: AccessPlan) -> AccessPlan:
    """Return the plan with more access to single files. One that may be written is created.

    Credentials stay hidden. A file is left out if a command could have put a link in its place.
    """
    secret: AccessPlan = dict.fromkeys(_credentials(), "hide")
    more: AccessPlan = {}
    for given, access in files.items():
        is_exposed = any(access_to(plan, resolve(step)) == "write" for step in given.parents)
        if not (is_exposed or access_to(secret, file := resolve(given)) == "hide"):
            if access == "write" and not os.path.lexists(file):
                with contextlib.suppress(OSError):
                    file.touch()
            if os.path.isfile(file):
                more[file] = access
    return more | plan


def hidden_paths() -> list[Path]:
    """Return the credentials, existing or not, and marline's own folders."""
    return [*_credentials(), *_own_folders()]


def access_to(plan: AccessPlan, path: Path) -> PathAccess:
    return plan.get(path) or access_above(plan, path)


def access_above(plan: AccessPlan, path: Path) -> PathAccess:
    """Return the access that a path inherits from the nearest folder in the plan."""
    return next((plan[parent] for parent in path.parents if parent in plan), "read")


def git_folders(top: Path) -> list[Path]:
    """Return the git folders that a commit in `top` writes to.

    A command can write a `.git` file, so the folder that such a file names counts only if it really
    is this worktree's or this submodule's.
    """
    if os.path.islink(dot_git := top / ".git"):
        return []
    if os.path.isdir(dot_git):
        return [dot_git]
    if folder := paths.worktree_folder(top):
        return [folder.parent.parent, folder]
    if not (folder := paths.pointed_at(dot_git)):
        return []
    is_submodule = any(folder.is_relative_to(above / ".git/modules") for above in top.parents)
    return [folder] if is_submodule else []


def _credentials() -> list[Path]:
    home = resolve(Path(os.path.expanduser("~")))
    files = (home / name for name in _CREDENTIALS)
    return [resolve(file) if os.path.exists(file) else file for file in files]


def _own_folders() -> list[Path]:
    return [paths.config_folder(), paths.data_folder(), paths.cache_folder()]


def _git_controls(folder: Path) -> Iterator[Path]:
    """Yield the paths that can make git run a program, in submodules and worktrees too."""
    if os.path.exists(folder / "HEAD") and not os.path.exists(folder / "gitdir"):
        yield from (folder / "config", folder / "hooks")
    others = ("config.worktree", "commondir", "gitdir")
    yield from filter(os.path.exists, (folder / name for name in others))
    is_repository = os.path.exists(folder / "HEAD")
    for above in (folder / "modules", folder / "worktrees") if is_repository else (folder,):
        with contextlib.suppress(OSError):
            for below in [e for e in os.scandir(above) if e.is_dir(follow_symlinks=False)]:
                yield from _git_controls(Path(below.path))
