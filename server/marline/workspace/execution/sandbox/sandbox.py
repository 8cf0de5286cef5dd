"""Confining a workspace's commands, with whichever sandbox the system has."""

import contextlib
import os
import socket
import subprocess
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from marline.config import paths, trust
from marline.config.settings import Settings
from marline.domain.errors import ToolError
from marline.formats.text import one_line
from marline.workspace.execution.programs import distrust, find_program
from marline.workspace.roots import TMP, Origin, Roots, resolve

from .caches import Caches, cache_variables
from .confinement import Confinement, inode
from .keeper import PYTHON, Keeper
from .npm_settings import npm_variables
from .plan import GIT_WRAPPER, AccessPlan, PathAccess, access_to, git_folders, plan_for, with_files
from .temporary_folder import TemporaryFolder

if TYPE_CHECKING:
    from .bubblewrap import Bubblewrap
    from .seatbelt import Seatbelt

_START_SECONDS = 30
_START_TRIES = 2
_OWN_LOOPBACK = "localhost,127.0.0.1,::1,0.0.0.0"


class _Running(NamedTuple):
    system: "Bubblewrap | Seatbelt"
    keeper: Keeper
    temporary: Path
    held: contextlib.ExitStack


class Sandbox:
    """The sandbox of one workspace. Its methods block, and any thread may call them.

    It starts on first use. A keeper process then holds the private network that all its commands
    share. It ends once the sandbox `is_idle` and runs no job, but the temporary folder stays.
    """

    def __init__(
        self, roots: Roots, project: Path, settings: Settings, keeps_cache: bool = True
    ) -> None:
        """Without `keeps_cache`, whatever commands cache is removed when the sandbox closes."""
        self._caches = Caches(roots.origin.project if roots.origin else project, keeps_cache)
        self._roots = roots
        self._project = project
        self._running: _Running | None = None
        self._temporary: TemporaryFolder | None = None
        self._commands = 0
        self._has_failed = False
        self.is_idle = False
        self.has_worked = False
        self.is_absence_reported = False
        self._lock = threading.RLock()
        self.use(settings)

    def use(self, settings: Settings) -> None:
        """Apply new settings, and stop trusting programs in the folders that commands can write.

        An earlier process may have run commands in those folders. A folder that holds the user's
        home stays trusted until a command runs, since marline needs the programs there.
        """
        self.setting, self.has_network = settings.sandbox, settings.sandbox_network
        self.hosts = settings.sandbox_hosts
        named = (self._project / os.path.expanduser(name) for name in settings.sandbox_folders)
        self._writable = [*self._roots.folders, *map(resolve, named)]
        if self.setting != "off":
            home = Path(os.path.expanduser("~"))
            distrust(folder for folder in self._writable if not home.is_relative_to(folder))

    def is_expected(self) -> bool:
        """Whether commands are likely to be confined. This starts nothing."""
        if self.has_worked or self._has_failed:
            return self.has_worked
        return sys.platform == "darwin" or bool(find_program("bwrap", self._writable))

    def is_relied_on(self) -> bool:
        """Whether a command will either be confined or not run at all."""
        return self.has_worked or not self.why_missing()

    def why_missing(self) -> str | None:
        """Return why commands cannot be confined, or None. Each call tries to start the sandbox."""
        with self._lock:
            why = None
            for _ in range(_START_TRIES):
                try:
                    if not (self._running and self._running.keeper.is_running):
                        self._start()
                except (OSError, subprocess.SubprocessError) as error:
                    self._stop_keeper()
                    self._has_failed, why = True, _explained(error)
                else:
                    self.has_worked = True
                    return None
            return why

    def access(self) -> Callable[[Path], PathAccess]:
        """Return a function that says what a command may do with a resolved path."""
        return partial(access_to, _system_type().unshared() | self._plan())

    def own_tmp(self, path: Path) -> Path | None:
        """Return where the file is that commands know by this path in /tmp, if it is their own."""
        if not path.is_relative_to(TMP) or not self.is_relied_on() or not self._roots.scratch:
            return None
        top = TMP.joinpath(*path.parts[2:3])
        plan = (place for place, access in self._plan().items() if access != "hide")
        is_mounted = any(
            place == TMP or (top != TMP and top in (place, *place.parents)) for place in plan
        )
        return None if is_mounted else self._roots.scratch / path.relative_to(TMP)

    @contextlib.contextmanager
    def confined(
        self,
        argv: Sequence[str],
        cwd: Path,
        proxies_loopback: bool | None = None,
        files: AccessPlan | None = None,
    ) -> Iterator[Confinement]:
        """Yield the command line to run within the block. Raise ToolError if there is no sandbox.

        The command gets a proxy unless `proxies_loopback` is None. It may also use the `files`.
        """
        with self._lock:
            if why := self.why_missing():
                raise ToolError(
                    f"Not run, since the sandbox did not start: {why}. Try again, or ask for "
                    "outside_sandbox."
                )
            running = self._running
            assert running
            self._commands += 1
        try:
            with self._refusing_commondir(), contextlib.ExitStack() as held:
                plan = with_files(self._plan(), files) if files else self._plan()
                yield self._confine(argv, cwd, plan, proxies_loopback, running, held)
        finally:
            with self._lock:
                self._commands -= 1
                self.stop_if_idle()

    def in_mounted_copy(self, argv: Sequence[str]) -> tuple[str, ...]:
        """Return a command line that sees the copy at the project's path, but is not confined."""
        if not (origin := self._mounted):
            return tuple(argv)
        from .bubblewrap import Bubblewrap

        with self._lock:
            if why := self.why_missing():
                raise ToolError(f"The copy could not be mounted: {why}.")
            assert self._running
            keeper, cwd = self._running.keeper, self._roots.cwd_of_commands
        return (*Bubblewrap(self._writable).mounting(origin, cwd, keeper), *argv)

    def stop_if_idle(self) -> None:
        with self._lock:
            if self.is_idle and not self._commands:
                self._stop_keeper()

    def close(self) -> None:
        with self._lock:
            self._stop_keeper()
            if self._temporary:
                self._temporary.remove()
                self._temporary = None

    @property
    def _mounted(self) -> Origin | None:
        origin = self._roots.origin
        return origin if origin and origin.is_mounted else None

    def _plan(self) -> AccessPlan:
        plan = plan_for(self._writable, self._project)
        for top in {self._project, *self._writable}:
            if not (os.path.exists(file := top / paths.MCP_FILE) or trust.is_trusted(top)):
                plan.pop(file, None)  # It would have no effect, and a placeholder is a nuisance.
        if origin := self._roots.origin:
            plan |= dict.fromkeys([*origin.folders, origin.project, origin.objects], "read")
        visible = _system_type().unshared() | plan
        needed = (GIT_WRAPPER, resolve(Path(sys.base_prefix)))
        return plan | {path: "read" for path in needed if access_to(visible, path) == "hide"}

    def _confine(
        self,
        argv: Sequence[str],
        cwd: Path,
        plan: AccessPlan,
        proxies_loopback: bool | None,
        running: _Running,
        held: contextlib.ExitStack,
    ) -> Confinement:
        system, keeper, temporary, _ = running
        distrust(self._writable)
        cache = self._caches.own_folder() or temporary
        plan[cache] = "write"
        shared = self._mounted.shared if self._mounted else {}
        caches = [c for c in keeper.overlays if c not in shared and access_to(plan, c) == "read"]
        overlays = {c: merged for c, merged in keeper.overlays.items() if c in (*caches, *shared)}
        plan |= dict.fromkeys(caches, "overlay")
        if overlays:
            keeper.refresh_overlays()
        request, inside = f".git-request-{os.urandom(6).hex()}", system.seen_inside(temporary)
        variables = cache_variables(overlays, cache) | {
            "SANDBOX_PYTHON": PYTHON,
            "SANDBOX_GIT_WRAPPER": str(GIT_WRAPPER),
            "SANDBOX_GIT_REQUEST": str(inside / request),
        }
        variables |= held.enter_context(npm_variables(plan, temporary, inside))
        proxy = None
        if proxies_loopback is not None and not self.has_network:
            proxy = held.enter_context(keeper.socket())
            proxy.bind(("127.0.0.1", 0))
            proxy.listen(socket.SOMAXCONN)
            variables |= _proxy_variables(proxy.getsockname()[1], proxies_loopback)
        prefix = system.prefix(
            plan, cwd, temporary, keeper.pid, self.has_network, overlays, self._mounted
        )
        # A shell extends PATH, since an editor's terminal has a PATH of its own.
        with_git = ["/bin/sh", "-c", 'PATH=$0:$PATH; exec "$@"', str(GIT_WRAPPER / "bin")]
        setting = ["/usr/bin/env", *(f"{name}={value}" for name, value in variables.items())]
        configs = (folder / "config" for folder in self._git_folders())
        return Confinement(
            argv=(*held.enter_context(prefix), *setting, *with_git, *argv),
            keeper=keeper,
            guarded={path: inode(path) for path in system.exposed_if_replaced(plan)},
            proxy=proxy,
            git_request=temporary / request,
            git_configs={c: inode(c) for c in configs if plan.get(c) == "read"},
        )

    def _stop_keeper(self) -> None:
        running, self._running = self._running, None
        if running:
            running.held.close()

    def _start(self) -> None:
        self._stop_keeper()
        system = _system_type()(self._writable)
        if not (self._temporary and self._temporary.path.is_dir()):
            self._temporary = TemporaryFolder()
        temporary, plan = self._temporary.path, plan_for(self._writable, self._project)
        with contextlib.ExitStack() as held:
            layers = held.enter_context(self._caches.layers(plan)) if system.has_overlays else {}
            if system.has_overlays and self._mounted:
                layers = layers | self._mounted.shared
            keeper = Keeper(system.keeper(), layers)
            held.callback(keeper.stop)
            self._running = _Running(system, keeper, temporary, held.pop_all())
        # The trial has an empty plan, so that nothing in the workspace can make it fail.
        with system.prefix({}, Path("/"), temporary, keeper.pid, False) as prefix:
            argv = [*prefix, "/bin/sh", "-c", ":"]
            tried = subprocess.run(
                argv, input=b"", capture_output=True, env={}, timeout=_START_SECONDS
            )
        if tried.returncode:
            raise OSError(tried.stderr.decode(errors="replace"))
        self._roots.scratch = system.tmp_outside(temporary)

    def _git_folders(self) -> list[Path]:
        return [folder for top in {self._project, *self._writable} for folder in git_folders(top)]

    @contextlib.contextmanager
    def _refusing_commondir(self) -> Iterator[None]:
        """Rename any `commondir` file that the block creates, and raise ToolError.

        Such a file makes git take its settings and hooks from another folder.
        """
        files = (folder / "commondir" for folder in self._git_folders())
        absent = [file for file in dict.fromkeys(files) if not os.path.lexists(file)]
        try:
            yield
        finally:
            made = list(filter(os.path.lexists, absent))
            for file in made:
                file.rename(file.with_name(f"commondir.refused-{os.urandom(4).hex()}"))
        if made:
            raise ToolError(
                f"The command ran, but it may not create {made[0]}; that was set aside."
            )


def _proxy_variables(port: int, proxies_loopback: bool) -> dict[str, str]:
    address = f"http://127.0.0.1:{port}"
    usual = dict.fromkeys(("http_proxy", "https_proxy", "all_proxy"), address)
    usual["no_proxy"] = "" if proxies_loopback else _OWN_LOOPBACK
    # Yarn ignores the usual variables, and npm prefers its own.
    others = ("npm_config_proxy", "npm_config_https_proxy", "YARN_HTTP_PROXY", "YARN_HTTPS_PROXY")
    variables = usual | {name.upper(): value for name, value in usual.items()}
    return variables | dict.fromkeys(others, address)


def _explained(error: Exception) -> str:
    why = one_line(str(error), 300).rstrip(".")
    return f"{why}. {cure}" if (cure := _system_type().cure(why)) else why


def _system_type() -> "type[Bubblewrap | Seatbelt]":
    if sys.platform == "darwin":
        from .seatbelt import Seatbelt

        return Seatbelt
    from .bubblewrap import Bubblewrap

    return Bubblewrap
