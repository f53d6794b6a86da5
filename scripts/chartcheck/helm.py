"""Renders a chart. Helm gets an empty home and no kubeconfig, so it knows of no cluster."""

import json
import os
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml  # type: ignore[import-untyped]

from harness.failure import CheckError

Manifest = dict[str, Any]
Values = dict[str, Any]

NAMESPACE = "analytics"
OLDEST_KUBERNETES, NEWEST_KUBERNETES = "1.30", "1.37"


def parse(text: str) -> list[Any]:
    """Return the documents of a YAML text."""
    return [document for document in yaml.load_all(text, yaml.CSafeLoader) if document]


@dataclass(frozen=True)
class Release:
    name: str
    values: Values
    manifests: list[Manifest]

    def named(self, *kinds: str) -> dict[str, Manifest]:
        return {m["metadata"]["name"]: m for m in self.manifests if m["kind"] in kinds}

    @property
    def workloads(self) -> dict[str, Manifest]:
        return self.named("Deployment", "StatefulSet")

    @property
    def files(self) -> dict[str, str]:
        (config_map,) = self.named("ConfigMap").values()
        return dict(config_map["data"])


def lint(chart: Path, values: Values) -> None:
    _helm(values, "lint", "--strict", str(chart))


def render(chart: Path, values: Values, name: str = "shop") -> Release:
    return Release(name, values, parse(_helm(values, "template", name, str(chart))))


def _helm(values: Values, *arguments: str) -> str:
    with tempfile.TemporaryDirectory(prefix="millrace-helm-") as home:
        file = Path(home) / "values.json"
        file.write_text(json.dumps(values))
        done = subprocess.run(
            ["helm", *arguments, f"--values={file}", f"--namespace={NAMESPACE}", f"--kube-version={OLDEST_KUBERNETES}"],
            env={"PATH": os.environ["PATH"], "HOME": home, "KUBECONFIG": os.devnull},
            capture_output=True,
            encoding="utf-8",
            check=False,
        )
    if done.returncode:
        raise CheckError(f"helm {arguments[0]} failed: {done.stdout}{done.stderr}")
    return done.stdout
