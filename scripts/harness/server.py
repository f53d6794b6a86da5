"""A real `millrace serve` process on a free loopback port."""

import json
import os
import re
import subprocess
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from harness.client import Client, Json
from harness.failure import CheckError, expect, wait_until


@dataclass(frozen=True)
class Server:
    """A running process, and a client of it."""

    address: str
    client: Client
    data_dir: Path
    pid: int

    def peak_memory(self) -> int:
        """Return the most bytes that were ever resident, mapped files included. Linux only."""
        status = dict(line.split(":", 1) for line in Path(f"/proc/{self.pid}/status").read_text().splitlines())
        return int(status["VmHWM"].split()[0]) * 1024

    def disk_bytes(self) -> int:
        """Return the bytes allocated to the data folder. Sizes would mislead: Badger's files are sparse."""
        total = 0
        for folder, _, names in os.walk(self.data_dir):
            for name in names:
                with suppress(FileNotFoundError):  # the server deletes as we walk
                    total += Path(folder, name).stat().st_blocks * 512
        return total


@contextmanager
def serve(binary: Path, config: Json, folder: Path, flags: Sequence[str] = ()) -> Iterator[Server]:
    """Run a server with its files in folder. It must stop cleanly, and a failure shows the end of its log."""
    config_file, log, data_dir = folder / "millrace.yaml", folder / "serve.log", folder / "data"
    config_file.write_text(json.dumps(config, indent=2))  # JSON is YAML
    command = [str(binary), "serve", f"--config={config_file}", f"--data-dir={data_dir}", "--listen=127.0.0.1:0"]
    with log.open("w") as output:
        process = subprocess.Popen([*command, "--log-format=json", *flags], stdout=output, stderr=output)
    try:
        address = _await_address(process, log)
        with closing(Client(address)) as client:
            wait_until("the server to be ready", lambda: client.answers("/readyz"))
            yield Server(address, client, data_dir, process.pid)
        process.terminate()
        expect("the server's exit status", process.wait(timeout=60), 0)
    except Exception as error:
        error.add_note("\n".join(["The server's log ends:", *log.read_text().splitlines()[-40:]]))
        raise
    finally:
        process.kill()
        process.wait()


def _await_address(process: subprocess.Popen[bytes], log: Path) -> str:
    def addresses() -> list[str]:
        if process.poll() is not None:
            raise CheckError(f"the server exited with status {process.returncode}")
        return re.findall(r'"msg":"serving".*"address":"http://([^"]+)"', log.read_text())

    wait_until("the server to listen", lambda: bool(addresses()))
    return addresses()[0]
