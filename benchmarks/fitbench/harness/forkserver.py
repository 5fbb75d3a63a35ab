"""The process that workers are forked from.

It is started fresh, with its thread limits already in the environment. It holds the data and
the imported libraries, so a worker costs milliseconds, and it never computes, so forking is safe.
When the harness goes away, by any means, the socket closes and the server kills what is left.
"""

import contextlib
import ctypes
import gc
import importlib
import os
import signal
import socket
import sys
import warnings
from pathlib import Path
from typing import Any

import psutil

from . import channel, worker
from .environment import thread_pools

_PR_SET_PDEATHSIG, _PR_SET_CHILD_SUBREAPER = 1, 36


class Server:
    def __init__(self, control: socket.socket) -> None:
        self.control = control
        self.workload: Any = None
        self.workers: set[int] = set()

    def serve(self) -> None:
        _prctl(_PR_SET_CHILD_SUBREAPER, 1)  # orphans of a dead worker become our children
        self.preload(["scipy.linalg"])  # it has a BLAS of its own, which `pools` has to see
        try:
            with contextlib.suppress(EOFError, ConnectionError):
                while True:
                    channel.send(self.control, self._obey(*channel.receive(self.control)))
        finally:
            for pid in list(self.workers):
                self.end(pid)

    def hold(self, workload: Any) -> None:
        self.workload = workload

    def preload(self, modules: list[str]) -> None:
        for module in modules:
            if module.partition(".")[0] in worker.SHARED_LIBRARIES:
                with contextlib.suppress(ImportError):  # the worker reports it
                    importlib.import_module(module)

    def pools(self) -> list[dict[str, Any]]:
        return thread_pools()

    def fork(self) -> int:
        _, (link, output), _, _ = socket.recv_fds(self.control, 1, 2)
        gc.freeze()  # or a worker's collections would walk, and so copy, every library's objects
        with warnings.catch_warnings(action="ignore"):  # about BLAS threads, which handle a fork
            pid = os.fork()
        if pid == 0:
            try:
                self.control.close()
                _become_worker(output)
                os.set_inheritable(link, False)
                worker.serve(socket.socket(fileno=link), self.workload)
            finally:
                os._exit(1)
        os.setpgid(pid, pid)
        os.close(link)
        os.close(output)
        self.workers.add(pid)
        return pid

    def end(self, pid: int) -> int:
        """Kill a worker and all that it started. Returns its exit code, or minus its signal."""
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(pid, signal.SIGKILL)
        os.kill(pid, signal.SIGKILL)
        self.workers.remove(pid)
        code = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
        while orphans := [p for p in psutil.Process().children() if p.pid not in self.workers]:
            for orphan in orphans:
                os.kill(orphan.pid, signal.SIGKILL)
                os.waitpid(orphan.pid, 0)
        return code

    def _obey(self, request: str, args: tuple[Any, ...]) -> Any:
        return getattr(self, request)(*args)


def _become_worker(output: int) -> None:
    _prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
    _prctl(_PR_SET_CHILD_SUBREAPER, 1)  # its daemons stay its own for as long as it lives
    with contextlib.suppress(OSError):  # if memory runs out, the kernel should pick a worker
        Path("/proc/self/oom_score_adj").write_text("1000")
    os.dup2(output, 1)
    os.dup2(output, 2)
    os.close(output)


def _prctl(option: int, value: int) -> None:
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(option, int(value), 0, 0, 0)


if __name__ == "__main__":
    Server(socket.socket(fileno=int(sys.argv[1]))).serve()
    os._exit(0)  # tearing down the libraries would only keep the harness waiting
