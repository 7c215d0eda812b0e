"""A process that is given one task at a time, so that a crash or a hang costs only that task."""

import contextlib
import multiprocessing
import multiprocessing.connection
import os
import signal
import time

_FORK = multiprocessing.get_context("fork")


def _start(serve, connection):
    os.setpgid(0, 0)  # Processes that a task starts end with the worker.
    os.dup2(2, 1)  # What the library prints must not mix with the report.
    serve(connection)


class Worker:
    """`serve(connection)` runs in the process, and answers each task. `lost(how)` makes the outcome if it does not."""

    def __init__(self, serve, lost):
        self.connection, child_end = _FORK.Pipe()
        self._process = _FORK.Process(target=_start, args=(serve, child_end), daemon=True)
        self._process.start()
        child_end.close()
        self._lost = lost
        self.task, self.begun, self._deadline = None, 0, None

    def begin(self, task, time_limit):
        self.task, self.begun, self._deadline = task, self.begun + 1, time.monotonic() + time_limit
        with contextlib.suppress(OSError):  # If the worker has died, outcome() reports how.
            self.connection.send(task)

    def outcome(self):
        """None while the task is still running within its time."""
        alive = self._process.is_alive()
        if self.connection.poll():
            try:
                return self.connection.recv()
            except (EOFError, OSError):
                alive = False
        if alive:
            return self._lost("timed out") if time.monotonic() > self._deadline else None
        self._process.join(1)
        code = self._process.exitcode
        return self._lost(f"crashed ({signal.strsignal(-code)})" if code and code < 0 else f"exited with status {code}")

    def stop(self):
        with contextlib.suppress(ProcessLookupError):
            os.killpg(self._process.pid, signal.SIGKILL)
        self._process.kill()
        self._process.join()
        self.connection.close()


def finished(workers):
    """Waits a moment, then yields (worker, outcome) for each whose task has ended. `workers` may change meanwhile."""
    multiprocessing.connection.wait([worker.connection for worker in workers], timeout=0.2)
    for worker in list(workers):
        if (outcome := worker.outcome()) is not None:
            yield worker, outcome
