"""Holds a release to Kubernetes' schemas, and to the program that its pods run."""

import subprocess
import tempfile
from pathlib import Path

import kubernetes_validate  # type: ignore[import-not-found]

from chartcheck import wiring
from chartcheck.helm import Release
from harness.failure import CheckError


def check_schemas(release: Release, version: str) -> None:
    for manifest in release.manifests:
        try:
            kubernetes_validate.validate(manifest, version, strict=True)
        except (kubernetes_validate.ValidationError, kubernetes_validate.SchemaNotFoundError) as error:
            what = f"{manifest['kind']} {manifest['metadata']['name']}"
            raise CheckError(f"Kubernetes {version} does not take the {what}: {error.message}") from error


def check_program(release: Release, binary: Path) -> None:
    if not release.files["millrace.yaml"].startswith(release.values["config"]):
        raise CheckError("the ConfigMap does not start with the user's configuration, as it was given")
    by_role = {wiring.flags(w)["role"]: wiring.container(w) for w in release.workloads.values()}
    with tempfile.TemporaryDirectory(prefix="millrace-chart-") as folder:
        for name, text in release.files.items():
            (Path(folder) / name).write_text(text, encoding="utf-8")
        variables = {v["name"]: v.get("value", "a-value-from-a-secret") for v in by_role["query"]["env"]}
        # With --help, the flags are parsed and nothing is served.
        for arguments in (["check"], *([*container["args"], "--help"] for container in by_role.values())):
            done = subprocess.run(
                [binary, *arguments], cwd=folder, env=variables, capture_output=True, text=True, check=False
            )
            if done.returncode:
                raise CheckError(f"millrace {arguments[0]} failed: {done.stderr}")
