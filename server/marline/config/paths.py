"""Where marline keeps things, and which folder is the project."""

import contextlib
import os
from functools import lru_cache
from pathlib import Path

PROJECT_FOLDER = ".marline"
MCP_FILE = ".mcp.json"

_MAX_POINTER_BYTES = 4096


def config_folder() -> Path:
    return _folder("user_config_path")


def data_folder() -> Path:
    return _folder("user_data_path")


def cache_folder() -> Path:
    """Return the folder for files that can be downloaded or built again."""
    return _folder("user_cache_path")


def user_config_file() -> Path:
    return config_folder() / "config.toml"


def project_config_file(project: Path) -> Path:
    return project / PROJECT_FOLDER / "config.toml"


def store_file() -> Path:
    return data_folder() / "marline.db"


def token_file() -> Path:
    return data_folder() / "tokens.json"


def log_file() -> Path:
    return data_folder() / "marline.log"


def project_root(cwd: Path) -> Path:
    """Return the nearest folder with a repository or project settings, below the home folder."""
    home = Path(os.path.expanduser("~"))
    for folder in (cwd, *cwd.parents):
        if folder == home:
            break
        if os.path.exists(folder / ".git") or _has_settings(folder):
            return folder
    return cwd


def main_worktree(project: Path) -> Path:
    """Return the main checkout of a project that is a linked git worktree, or else the project."""
    folder = worktree_folder(project)
    common = folder.parent.parent if folder else project
    return common.parent if common.name == ".git" else common


def worktree_folder(top: Path) -> Path | None:
    """Return the git folder of a linked worktree.

    Anyone can write a `.git` file, so the folder that it names counts only if that points back.
    """
    folder = pointed_at(top / ".git")
    is_own = folder and folder.parent.name == "worktrees"
    return folder if folder and is_own and pointed_at(folder / "gitdir") == top / ".git" else None


def pointed_at(file: Path) -> Path | None:
    """Return the path that one of git's one-line files names, with its links followed."""
    with contextlib.suppress(OSError, ValueError):
        if file.is_file() and file.stat().st_size < _MAX_POINTER_BYTES:
            name = file.read_text().removeprefix("gitdir:").strip()
            return Path(os.path.realpath(file.parent / name))
    return None


def create_private(file: Path) -> None:
    """Create a file, if it is missing, that only its owner can read."""
    file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    # Closing any descriptor of an existing file would drop this process's locks on it.
    if not file.exists():
        file.touch(mode=0o600)


def _has_settings(folder: Path) -> bool:
    """Whether a folder has project settings, and not just the sandbox's empty `.marline`."""
    try:
        return bool(set(os.listdir(folder / PROJECT_FOLDER)) - {".gitignore"})
    except OSError:
        return False


def _folder(platform_default: str) -> Path:
    if home := os.environ.get("MARLINE_HOME"):
        home = os.path.expanduser(home)
        return _resolved(home if os.path.isabs(home) else os.path.join(os.getcwd(), home))
    import platformdirs

    return _resolved(getattr(platformdirs, platform_default)("marline", False))


@lru_cache(maxsize=16)
def _resolved(folder: str | Path) -> Path:
    """Follow a folder's links only once, since every prompt and every round asks for it."""
    return Path(os.path.realpath(folder))
