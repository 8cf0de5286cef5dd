"""Linux: each command gets mounts and processes of its own, and joins the session's network."""

import contextlib
import errno
import os
import re
import shutil
import stat
import sys
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from marline.workspace.execution.programs import find_program
from marline.workspace.roots import TMP, Origin, below, resolve

from .keeper import Keeper
from .placeholders import mount_point
from .plan import GIT_WRAPPER, AccessPlan, access_above, access_to

# Services such as Docker and the user's systemd listen here, and would run anything.
_EMPTIED = ("/run",)
_KEPT_IN_RUN = ("current-system", "wrappers", "opengl-driver", "systemd/resolve", "resolvconf")
_SYSTEM_GIT, _MOVED_GIT = Path("/usr/bin/git"), Path("/run/marline/git")
_NAMESPACES = ("--unshare-user", "--unshare-pid", "--unshare-ipc")
_ISOLATION = (*_NAMESPACES, "--die-with-parent", "--new-session", "--cap-drop", "ALL")
_MAX_REBUILT_ENTRIES = 400  # Each entry is a mount, which takes time at every start.
_APPARMOR_RULE = "/proc/sys/kernel/apparmor_restrict_unprivileged_userns"
_APPARMOR_CURE = (
    "AppArmor does this on Ubuntu 24.04 and later. To exempt bubblewrap, put `profile bwrap "
    "/usr/bin/bwrap flags=(unconfined) { userns, }` in /etc/apparmor.d/bwrap after the line `abi "
    "<abi/4.0>,` and run `sudo apparmor_parser -r /etc/apparmor.d/bwrap`"
)


class Bubblewrap:
    """Builds the command lines that confine a command on Linux."""

    def __init__(self, writable: Sequence[Path]) -> None:
        if sys.platform != "linux":
            raise OSError(f"marline has none for {sys.platform}")
        self._bwrap: str = _required("bwrap", "bubblewrap", writable)
        self._nsenter: str = _required("nsenter", "util-linux", writable)
        # A setuid bubblewrap gives the keeper no right to mount.
        self.has_overlays: bool = not os.stat(self._bwrap).st_mode & stat.S_ISUID

    @staticmethod
    def unshared() -> AccessPlan:
        """Return the machine's folders that a command has empty ones in place of."""
        emptied = (resolve(Path(name)) for name in _EMPTIED if os.path.isdir(name))
        return dict.fromkeys([TMP, *emptied], "hide")

    @staticmethod
    def cure(failure: str) -> str | None:
        if not re.search(r"RTM_NEW(ADDR|LINK)|uid map: Permission denied|not permitted", failure):
            return None
        is_likely = "RTM_NEW" in failure or "uid map" in failure or os.path.exists(_APPARMOR_RULE)
        return _APPARMOR_CURE if is_likely else None

    def seen_inside(self, temporary: Path) -> Path:
        return TMP

    def tmp_outside(self, temporary: Path) -> Path:
        return temporary

    def keeper(self) -> list[str]:
        """Return the prefix for the keeper, a process that holds the session's private network."""
        may_mount = ["--cap-add", "ALL"] if self.has_overlays else []
        return [self._bwrap, "--unshare-user", "--unshare-net", *may_mount, "--dev-bind", "/", "/"]

    def exposed_if_replaced(self, plan: AccessPlan) -> list[Path]:
        """Return the paths whose mount is lost if they are replaced from outside."""
        plan = _needed({path: access for path, access in plan.items() if os.path.exists(path)})
        rebuilt = _rebuilt(plan)
        return [
            path
            for path, access in plan.items()
            if (access == "hide" or (access == "read" and access_above(plan, path) == "write"))
            and access_above(plan, path) != "overlay"
            and path.parent not in rebuilt
            and not path.name.endswith("_history")
        ]

    @contextlib.contextmanager
    def prefix(
        self,
        plan: AccessPlan,
        cwd: Path,
        temporary: Path,
        keeper: int,
        network: bool,
        overlays: Mapping[Path, Path] | None = None,
        origin: Origin | None = None,
    ) -> Iterator[list[str]]:
        """Yield the prefix that confines a command, which must run within the block."""
        joined = self._joining(keeper)
        joined += ([] if network else ["--net"]) + (["--mount"] if overlays else [])
        guarded = [p for p in plan if plan[p] != "write" and access_above(plan, p) == "write"]
        with contextlib.ExitStack() as held:
            for path in guarded:
                try:
                    held.enter_context(mount_point(path))
                except OSError as error:
                    if error.errno not in (errno.EACCES, errno.EPERM, errno.EROFS):
                        raise
                    # Even if marline may not create the path, a command could after a chmod.
                    nearest = next(filter(os.path.exists, (path, *path.parents)))
                    plan = plan if nearest == path else plan | {nearest: "read"}
            existing = {path: access for path, access in plan.items() if os.path.exists(path)}
            command = [self._bwrap, *_ISOLATION, *_mounts(existing, temporary, overlays or {})]
            if origin:
                command += _copy_over_project(origin, _pinned(existing), overlays or {})
                cwd = origin.original(cwd)
            command += "--chdir", str(cwd), "--setenv", "TMPDIR", str(TMP), "--"
            yield joined + command

    def mounting(self, origin: Origin, cwd: Path, keeper: Keeper) -> list[str]:
        """Return the prefix that puts a copy in its project's place, and changes nothing else."""
        command = [*self._joining(keeper.pid), "--mount", self._bwrap, "--dev-bind", "/", "/"]
        command += "--unshare-user", "--unshare-pid", "--die-with-parent", "--proc", "/proc"
        # The link to git's objects leads into the project, so a mount takes its place.
        copy, objects = str(origin.copy), str(origin.objects)
        command += "--tmpfs", str(origin.objects.parent), "--bind", copy, copy
        command += "--ro-bind-try", objects, objects
        command += _copy_over_project(origin, {origin.copy: "write"}, keeper.overlays)
        return [*command, "--chdir", str(cwd), "--"]

    def _joining(self, keeper: int) -> list[str]:
        return [self._nsenter, f"--target={keeper}", "--user", "--preserve-credentials"]


def _required(name: str, package: str, writable: Sequence[Path]) -> str:
    if found := find_program(name, writable):
        return found
    if unsafe := shutil.which(name):
        raise OSError(
            f"{unsafe} is in a folder that commands can write to; install {package} elsewhere"
        )
    raise OSError(f"{name} is not on PATH; install {package}")


def _mounts(plan: AccessPlan, temporary: Path, overlays: Mapping[Path, Path]) -> Iterator[str]:
    emptied = [folder for folder in Bubblewrap.unshared() if folder != TMP]
    kept = (path for name in _KEPT_IN_RUN if os.path.exists(path := Path("/run", name)))
    plan = dict.fromkeys(kept, "read") | plan  # type: ignore[assignment]
    plan = _pinned(_needed(plan | {s: "hide" for s in _sockets() if s not in plan}))
    rebuilt = _rebuilt(plan)
    # A mount point cannot be swapped for a link, which the next command's mounts would follow.
    emptied += {TMP / p.parts[2] for p in plan if TMP in p.parents[1:] and TMP not in plan}
    yield from ("--ro-bind", "/", "/")
    if root := plan.pop(Path("/"), None):
        yield from _mount(Path("/"), root, plan)
    yield from ("--dev", "/dev", "--proc", "/proc", "--bind", str(temporary), str(TMP))
    for folder in emptied:
        yield from ("--tmpfs", str(folder))
    for path in sorted({*plan, *rebuilt}):
        if path in rebuilt:
            yield from _rebuild(path, rebuilt[path], plan)
        elif plan[path] == "overlay":
            yield from ("--bind", str(overlays[path]), str(path))
        else:
            yield from _mount(path, plan[path], plan)
    if plan and access_to(plan, _SYSTEM_GIT) == "read" and os.path.isfile(_SYSTEM_GIT):
        # The wrapper must also hold for `/usr/bin/git`, and for a login shell's own PATH.
        real = _MOVED_GIT if os.path.exists(_MOVED_GIT) else _SYSTEM_GIT
        yield from ("--ro-bind", str(real), str(_MOVED_GIT))
        yield from ("--ro-bind", str(GIT_WRAPPER / "bin/git"), str(resolve(_SYSTEM_GIT)))
    hidden = [path for path, access in plan.items() if access == "hide" and os.path.isdir(path)]
    for folder in [*hidden, *rebuilt, *(p for p in emptied if TMP in p.parents and p not in plan)]:
        yield from ("--remount-ro", str(folder))


def _copy_over_project(
    origin: Origin, plan: AccessPlan, overlays: Mapping[Path, Path]
) -> Iterator[str]:
    """Yield the mounts that put a copy at its project's path, with the shared folders inside.

    Editable installs and absolute paths then lead to the copy.
    """
    for path in sorted(path for path in plan if below(path, origin.copy) and plan[path] != "hide"):
        option = "--bind" if plan[path] == "write" else "--ro-bind"
        yield from (option, str(path), str(origin.original(path)))
    for folder in origin.shared:
        option = "--bind" if folder in overlays else "--ro-bind-try"
        yield from (option, str(overlays.get(folder, folder)), str(folder))


def _needed(plan: AccessPlan) -> AccessPlan:
    """Return the plan without the hidden paths that are out of sight anyway."""
    whole = Bubblewrap.unshared() | plan
    return {p: a for p, a in plan.items() if a != "hide" or access_above(whole, p) != "hide"}


def _rebuilt(plan: AccessPlan) -> dict[Path, list[str]]:
    """Return the read-only folders that hold a credentials file, each with its other entries.

    Programs such as git replace such a file whenever they use it, which would remove a mount over
    it. The command therefore gets a new folder, in which each of the other entries is mounted.
    """
    files = [p for p in plan if plan[p] == "hide" and os.path.isfile(p)]
    rebuilt = {}
    for folder in {file.parent for file in files if not file.name.endswith("_history")}:
        # A draft of the file, such as `.git-credentials.lock`, is left out too.
        secret = tuple(file.name for file in files if file.parent == folder)
        with contextlib.suppress(OSError):
            names = [name for name in os.listdir(folder) if not name.startswith(secret)]
            is_plain = access_to(plan, folder) == "read" and folder != folder.parent
            if is_plain and len(names) <= _MAX_REBUILT_ENTRIES:
                rebuilt[folder] = names
    return rebuilt


def _rebuild(folder: Path, names: list[str], plan: AccessPlan) -> Iterator[str]:
    yield from ("--tmpfs", str(folder))
    for path in (folder / name for name in names):
        with contextlib.suppress(OSError):
            if path.is_symlink():
                yield from ("--symlink", os.readlink(path), str(path))
            elif path not in plan and path.exists():
                yield from ("--ro-bind-try", str(path), str(path))


def _mount(path: Path, access: str, plan: AccessPlan) -> Sequence[str]:
    if access != "hide":
        return "--bind" if access == "write" else "--ro-bind", str(path), str(path)
    if not os.path.isdir(path):
        return "--ro-bind", "/dev/null", str(path)  # This mount allows no device to be opened.
    has_more = any(path in other.parents for other in plan)
    return "--perms", "0111" if has_more else "0000", "--tmpfs", str(path)


def _pinned(plan: AccessPlan) -> AccessPlan:
    """Return the plan with a mount for each writable folder above a guarded path.

    Renaming such a folder would expose the path, and a mount point cannot be renamed.
    """
    guarded = (path for path, access in plan.items() if access != "write")
    above = {parent for path in guarded for parent in path.parents if parent not in plan}
    return plan | {folder: "write" for folder in above if access_above(plan, folder) == "write"}


def _sockets() -> set[Path]:
    """Return the machine's Unix sockets. A read-only mount does not stop a connection to one."""
    with open("/proc/net/unix", errors="surrogateescape") as table:
        names = {row[7] for line in table if len(row := line.rstrip("\n").split(None, 7)) == 8}
    return {resolve(path) for name in names if name[0] == "/" and (path := Path(name)).is_socket()}
