"""On Linux one fresh interpreter imports the libraries, and each worker is a fork of it.

That fork server never runs a plugin or starts a thread, so forking it is safe. A fork takes milliseconds, while
a new interpreter takes a second.
"""

import contextlib
import os
import signal
import socket
import subprocess
import threading
import weakref
from collections.abc import Callable

IDLE_SECONDS = 60  # how long an idle worker, or a server without workers, waits for another run
FORK = 0  # the request for a new worker; any other is a worker's pid, and asks for its exit code


class ForkServer:
    """The coordinator's handle on the server. `start` launches it with the given socket as standard input."""

    def __init__(self, start: Callable[[socket.socket], subprocess.Popen]) -> None:
        self._control, server_end = socket.socketpair(type=socket.SOCK_SEQPACKET)
        with server_end:
            self.close = weakref.finalize(self, _close, self._control, start(server_end))
        self.close.atexit = False  # at exit, its workers must be killed before it is
        self._lock = threading.Lock()

    @property
    def is_open(self) -> bool:
        return self.close.alive

    def request(self, message: int, descriptors: tuple[int, ...] = ()) -> int:
        with self._lock:
            try:
                socket.send_fds(self._control, [b"%d" % message], descriptors)
                if not (answer := self._control.recv(32)):
                    raise ConnectionError("the process that starts workers has ended")
            except BaseException:  # Ctrl-C too, or the next request would read this one's answer
                self.close()
                raise
        return int(answer)


class ForkedProcess:
    """A forked worker, with the part of `Popen`'s interface that `WorkerProcess` uses."""

    def __init__(self, server: ForkServer) -> None:
        (child_stdin, requests), (replies, child_stdout) = os.pipe(), os.pipe()
        self.stdin, self.stdout, self._server = os.fdopen(requests, "wb"), os.fdopen(replies, "rb"), server
        try:
            self.pid = server.request(FORK, (child_stdin, child_stdout))
        except BaseException:
            self.stdin.close()
            self.stdout.close()
            raise
        finally:
            os.close(child_stdin)
            os.close(child_stdout)

    def wait(self) -> int:
        try:
            return self._server.request(self.pid)
        except OSError:
            return -signal.SIGKILL


def fork_workers() -> None:
    """Run the fork server. This returns only in a new worker, with its pipes as standard input and output."""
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
                os.setpgid(answer, answer)  # in parent and child, so the group exists before either goes on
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
