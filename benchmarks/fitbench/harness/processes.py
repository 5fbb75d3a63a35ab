"""The harness's side of its processes: starts them, watches them and kills them."""

import contextlib
import os
import selectors
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Callable
from functools import cached_property
from typing import Any, Self

import psutil

from . import channel
from .environment import describe_environment

THREAD_VARIABLES = (
    *("OMP_NUM_THREADS", "OMP_THREAD_LIMIT", "OPENBLAS_NUM_THREADS", "GOTO_NUM_THREADS"),
    *("MKL_NUM_THREADS", "BLIS_NUM_THREADS", "VECLIB_MAXIMUM_THREADS", "NUMBA_NUM_THREADS"),
    *("NUMEXPR_NUM_THREADS", "RAYON_NUM_THREADS", "LOKY_MAX_CPU_COUNT"),
)
_POLL_S = 0.05
_OUTPUT_BYTES = 4000


class Fault(Exception):
    """A request that gave no result. `fatal` means that the worker is gone too."""

    def __init__(self, status: str, message: str, traceback: str = "", fatal: bool = False) -> None:
        self.status, self.message, self.traceback, self.fatal = status, message, traceback, fatal


class Server:
    """A fork server for one thread count."""

    def __init__(self, threads: int) -> None:
        env = os.environ | dict.fromkeys(THREAD_VARIABLES, str(threads))
        env |= {"PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path))}
        env.pop("MKL_DOMAIN_NUM_THREADS", None)
        self._control, theirs = socket.socketpair()
        self._mid_request = False
        with theirs:
            # In a session of its own, it survives a signal to ours for long enough to clean up.
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-m", f"{__package__}.forkserver", str(theirs.fileno())],
                env=env,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                pass_fds=[theirs.fileno()],
                start_new_session=True,
            )

    def ask(self, request: str, *args: Any, descriptors: list[int] | None = None) -> Any:
        if self._mid_request:
            raise EOFError  # Ctrl-C cut the last exchange in half; closing still cleans up
        self._mid_request = True
        channel.send(self._control, (request, args))
        if descriptors:
            socket.send_fds(self._control, [b"!"], descriptors)
        reply = channel.receive(self._control)
        self._mid_request = False
        return reply

    @cached_property
    def environment(self) -> dict[str, Any]:
        return describe_environment(self.ask("pools"))

    def close(self) -> None:
        self._control.close()
        self._process.wait()


class Servers(dict[int, Server]):
    """A run's fork servers, by thread count, each started on first use."""

    def __missing__(self, threads: int) -> Server:
        return self.setdefault(threads, Server(threads))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for server in self.values():
            server.close()


class Worker:
    """One process, for one backend. Between requests it is stopped, with its threads and children,
    so that it cannot disturb the timing of another."""

    def __init__(self, server: Server, memory_mb: float | None = None) -> None:
        self._server, self._output, self.alive = server, b"", True
        self._link, theirs = socket.socketpair()
        self._pipe, their_output = os.pipe()
        with theirs, os.fdopen(their_output, "wb"):
            self._process = psutil.Process(
                server.ask("fork", descriptors=[theirs.fileno(), their_output])
            )
        self._selector = selectors.DefaultSelector()
        self._selector.register(self._link, selectors.EVENT_READ)
        self._selector.register(self._pipe, selectors.EVENT_READ)
        self._resident = self._process.memory_info().rss
        self._memory_mb = memory_mb or 0.75 * psutil.virtual_memory().available / 1e6

    @property
    def output(self) -> str:
        return self._output.decode(errors="replace")

    def ask(
        self, request: str, *args: Any, timeout: float, on_checkpoint: Callable[..., Any] = id
    ) -> Any:
        self._signal(signal.SIGCONT)
        self._link.settimeout(timeout)
        try:
            channel.send(self._link, (request, args))
            kind, content = self._await_reply(timeout, on_checkpoint)
        except TimeoutError:
            self.close()
            message = f"killed after {timeout:.3g} s; --timeout allows more"
            raise Fault("timeout", message, fatal=True) from None
        except (EOFError, ConnectionError, psutil.NoSuchProcess):
            self._drain()
            raise Fault("error", _cause_of_death(self.close()), self.output, fatal=True) from None
        self._signal(signal.SIGSTOP)
        self._drain()
        if kind != "result":
            raise Fault(kind, *content)
        return content

    def close(self) -> int:
        """Kill the worker and all that it started. Returns its exit code."""
        if self.alive:
            self.alive = False
            self._selector.close()
            os.close(self._pipe)
            with self._link, contextlib.suppress(EOFError, ConnectionError):
                return int(self._server.ask("end", self._process.pid))
        return 0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _await_reply(self, timeout: float, on_checkpoint: Callable[..., Any]) -> tuple[str, Any]:
        started, polls = time.monotonic(), 0
        family = [self._process]
        while (waited := time.monotonic() - started) < timeout:
            for key, _ in self._selector.select(_POLL_S):
                if key.fileobj is not self._link:
                    self._read_output()
                elif (message := channel.receive(self._link))[0] == "checkpoint":
                    on_checkpoint(message[1])
                else:
                    return message[0], message[1]
            if waited > (polls + 1) * _POLL_S:
                polls = int(waited / _POLL_S)
                if polls % 5 == 0:  # finding children means reading the whole process table
                    family = [self._process, *self._process.children(recursive=True)]
                self._check_health(family)
        raise TimeoutError

    def _check_health(self, family: list[psutil.Process]) -> None:
        # A child of the worker can hold the socket open, so its closing is not the only sign.
        if self._process.status() == psutil.STATUS_ZOMBIE:
            raise EOFError
        used = self._process.memory_info().rss - self._resident
        for child in family[1:]:
            with contextlib.suppress(psutil.Error):
                used += max(child.memory_info().rss - self._resident, 0)  # a fork shares that much
        if used / 1e6 > self._memory_mb:
            self.close()
            message = f"killed at the memory limit of {self._memory_mb:,.0f} MB (--memory-limit)"
            raise Fault("error", message, fatal=True)

    def _read_output(self) -> None:
        if chunk := os.read(self._pipe, 1 << 16):
            self._output = (self._output + chunk)[-_OUTPUT_BYTES:]
        else:
            self._selector.unregister(self._pipe)

    def _drain(self) -> None:
        if any(key.fd == self._pipe for key, _ in self._selector.select(0)):
            self._read_output()

    def _signal(self, number: int) -> None:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(self._process.pid, number)


def _cause_of_death(code: int) -> str:
    if code >= 0:
        return f"exited with code {code}"
    hint = ", probably for lack of memory" if -code == signal.SIGKILL else ""
    return f"crashed with {signal.Signals(-code).name} ({signal.strsignal(-code)}){hint}"
