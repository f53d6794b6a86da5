"""The repository's programs, and the cache that scripts/with-tools names."""

import os
import subprocess
import tempfile
from collections.abc import Callable
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]


def build(package: str) -> Path:
    """Build a Go program of this repository into bin/."""
    binary = ROOT / "bin" / Path(package).name
    command = ["go", "build", "-trimpath", "-o", str(binary), f"./{package}"]
    subprocess.run(command, cwd=ROOT, env=os.environ | {"CGO_ENABLED": "0"}, check=True)
    return binary


def cached(name: str, fill: Callable[[Path], None]) -> Path:
    """Return a folder of the cache, which fill writes the first time. It appears whole or not at all."""
    folder = Path(os.environ["MILLRACE_DEV_CACHE"]) / name
    if not folder.exists():
        with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
            draft = Path(scratch) / name
            draft.mkdir()
            fill(draft)
            draft.rename(folder)
    return folder
