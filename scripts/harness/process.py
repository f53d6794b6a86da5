"""A child process that may be killed and started again."""

import os
import signal
import subprocess
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

from harness.failure import CheckError, expect


class Process:
    """A command whose every life appends to one log."""

    def __init__(self, name: str, command: Sequence[str], log: Path, variables: Mapping[str, str]) -> None:
        self.name = name
        self.log = log
        self._command = command
        # The caller's own token or keys must not reach the process.
        inherited = {key: value for key, value in os.environ.items() if not key.startswith(("MILLRACE_", "AWS_"))}
        self._environment = {**inherited, **variables}
        self._child: subprocess.Popen[bytes] | None = None
        self._asked_to_end: subprocess.Popen[bytes] | None = None

    def start(self) -> None:
        with self.log.open("a") as output:
            # In a session of its own, Ctrl-C reaches only the script, which stops it in order.
            self._child = subprocess.Popen(
                self._command, env=self._environment, stdout=output, stderr=output, start_new_session=True
            )

    def kill(self) -> None:
        if child := self._child:
            self._asked_to_end = child
            child.kill()
            child.wait()
            self._child = None

    def stop(self) -> None:
        """Ask it to end, which it must do cleanly."""
        self.check_alive()
        if self._child:
            self._asked_to_end = self._child
            self._child.terminate()
            expect(f"the exit status of {self.name}", self._child.wait(timeout=60), 0)
            self._child = None

    @contextmanager
    def paused(self) -> Iterator[None]:
        """Hold it with SIGSTOP for the length of the block."""
        pid, child = self.pid, self._child
        os.kill(pid, signal.SIGSTOP)
        try:
            os.waitid(os.P_PID, pid, os.WSTOPPED | os.WEXITED | os.WNOWAIT)
            yield
        finally:
            if self._child is child:  # it may have been killed meanwhile
                os.kill(pid, signal.SIGCONT)

    def check_alive(self) -> None:
        """Fail if it ended without being told to."""
        if (child := self._child) and child.poll() is not None and child is not self._asked_to_end:
            raise CheckError(f"{self.name} exited with status {child.returncode}")

    @property
    def pid(self) -> int:
        self.check_alive()
        if not self._child:
            raise CheckError(f"{self.name} is not running")
        return self._child.pid

    def peak_memory(self) -> int:
        """Return the most bytes that were resident in this life, mapped files included. Linux only."""
        return self._status_bytes("VmHWM")

    def own_memory(self) -> int:
        """Return the bytes that are resident now, without mapped files. Linux only."""
        return self._status_bytes("RssAnon")

    def cpu_seconds(self) -> float:
        """Return the processor time of this life, in user and kernel mode. Linux only."""
        fields = Path(f"/proc/{self.pid}/stat").read_text().rpartition(")")[2].split()
        return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")

    def _status_bytes(self, key: str) -> int:
        lines = Path(f"/proc/{self.pid}/status").read_text().splitlines()
        return int(dict(line.split(":", 1) for line in lines)[key].split()[0]) * 1024


@contextmanager
def running(process: Process) -> Iterator[Process]:
    """Start a process, and stop it at the end. A failure shows the end of its log."""
    process.start()
    try:
        yield process
        process.stop()
    except Exception as error:
        error.add_note("\n".join([f"The log of {process.name} ends:", *process.log.read_text().splitlines()[-25:]]))
        raise
    finally:
        process.kill()
