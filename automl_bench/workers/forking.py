"""On Linux one fresh interpreter imports the libraries, and each worker is a fork of it.

It has never run a plugin or started a thread, so a fork is safe, and takes milliseconds where a start takes a second.
"""

import contextlib
import os
import signal
import socket
import subprocess
import threading
import weakref
from collections.abc import Callable

IDLE_SECONDS = 60  # how long a released worker, or a server with none, waits for another run
FORK = 0  # any other request is a worker's id, and asks for its exit code


class ForkServer:
    """The coordinator's side. `start` runs an interpreter with the standard input that it is given."""

    def __init__(self, start: Callable[[socket.socket], subprocess.Popen]) -> None:
        self._control, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
        with theirs:
            self.close = weakref.finalize(self, _close, self._control, start(theirs))
        self.close.atexit = False  # its workers must be ended first
        self._lock = threading.Lock()

    @property
    def open(self) -> bool:
        return self.close.alive

    def ask(self, request: int, descriptors: tuple[int, ...] = ()) -> int:
        with self._lock:
            try:
                socket.send_fds(self._control, [b"%d" % request], descriptors)
                if not (answer := self._control.recv(32)):
                    raise ConnectionError("the process that starts workers has ended")
            except BaseException:  # after Ctrl-C too: its answer would be taken for the next one's
                self.close()
                raise
        return int(answer)


class Fork:
    """As much of a `Popen` as a worker needs."""

    def __init__(self, server: ForkServer) -> None:
        (their_input, requests), (replies, their_output) = os.pipe(), os.pipe()
        self.stdin, self.stdout, self._server = os.fdopen(requests, "wb"), os.fdopen(replies, "rb"), server
        try:
            self.pid = server.ask(FORK, (their_input, their_output))
        except BaseException:
            self.stdin.close()
            self.stdout.close()
            raise
        finally:
            os.close(their_input)
            os.close(their_output)

    def wait(self) -> int:
        try:
            return self._server.ask(self.pid)
        except OSError:
            return -signal.SIGKILL


def fork_workers() -> None:
    """The server's side. It returns only in a new worker, whose pipes are then its standard input and output."""
    control, workers = socket.socket(fileno=os.dup(0)), set[int]()
    control.settimeout(IDLE_SECONDS)
    with control, contextlib.suppress(ConnectionError):
        while True:
            try:
                request, pipes, *_ = socket.recv_fds(control, 32, 2)
            except TimeoutError:
                if all(os.waitid(os.P_PID, pid, os.WEXITED | os.WNOHANG | os.WNOWAIT) for pid in workers):
                    break
                continue
            if not request:
                break
            if (pid := int(request)) != FORK:
                workers.remove(pid)
                answer = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
            else:
                answer = os.fork()
                os.setpgid(answer, answer)  # on both sides, so that the group exists before either goes on
                for standard, pipe in enumerate(pipes):
                    if not answer:
                        os.dup2(pipe, standard)
                    os.close(pipe)
                if not answer:
                    return
                workers.add(answer)
            control.send(b"%d" % answer)
    for pid in workers:  # the coordinator is gone, and a worker that hangs in native code would not notice
        with contextlib.suppress(OSError):
            os.killpg(pid, signal.SIGKILL)
            os.waitpid(pid, 0)
    os._exit(0)


def _close(control: socket.socket, process: subprocess.Popen) -> None:
    control.close()
    process.kill()
    process.wait()
