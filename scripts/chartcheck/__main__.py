"""Validate the Helm chart with no cluster, and then see that broken copies of it fail."""

import argparse
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from chartcheck import helm, upgrades, validity, wiring
from harness.failure import CheckError, report, run_script
from harness.workspace import ROOT, build

CHART = ROOT / "deployments/helm/millrace"
CONFIG = Path(__file__).with_name("millrace.yaml").read_text(encoding="utf-8")

PLAIN: helm.Values = {
    "image": "millrace:check",
    "config": CONFIG,
    "files": {"tiers.csv": "shop,tier\r\n1,gold\r\n"},
    "env": {"BROKERS": "kafka:9092"},
    "secrets": {"token": "token"},
}
EVERY_OPTION: helm.Values = PLAIN | {
    "config": CONFIG.rstrip(),
    "imagePullSecrets": ["pull"],
    "onConfigChange": "reload",
    "secrets": {"token": "token", "s3": "keys", "env": ["kafka", "mail"]},
    "tls": {"secret": "certificate", "serverName": "millrace.example"},
    "volumes": [{"name": "kafka", "secret": {"secretName": "kafka-ca"}}],
    "volumeMounts": [{"name": "kafka", "mountPath": "/etc/kafka"}],
    "podAnnotations": {"team": "data"},
    "serviceAccountName": "millrace",
    "clusterDomain": "east.example",
    "storageClassName": "fast",
    "speed": {"shards": 2, "spareShards": 1, "replicas": 3},
    "serving": {"shards": 3, "replicas": 1, "storage": ""},
    "batch": {
        "image": "spark",
        "replicas": 1,
        "nodeSelector": {"pool": "batch"},
        "tolerations": [{"operator": "Exists"}],
    },
}

# Values, and what their refusal must say.
REFUSED: list[tuple[helm.Values, str]] = [
    ({"secrets": {}}, "/secrets/token"),
    ({"speed": {"shards": 0}}, "/speed/shards"),
    ({"batch": {"shards": 2}}, "shards"),
    ({"tls": {"secret": "certificate"}}, "/tls/serverName"),
    ({"config": "a: [b"}, "cannot read config"),
    ({"config": "datasets: {}"}, "add `kafka` and `store`"),
    ({"config": CONFIG + "roles: {}"}, "the chart writes both"),
    ({"config": "{kafka: a, store: b}"}, "one YAML document"),
]

# A template, a text in it, what replaces that, and what the failure must say.
BREAKS = [
    ("configmap.yaml", "  labels:", "  label:", "does not take the ConfigMap"),
    ("_config.tpl", "server_name:", "servername:", "millrace check failed"),
    ("_pod.tpl", "--log-format", "--logformat", "millrace serve failed"),
    ("_pod.tpl", "--shard={{ . }}", "--shard=0/2", "the --shard at"),
    ("_pod.tpl", "scheme: {{ $scheme }}", "scheme: HTTP", "probe of"),
    ("workloads.yaml", "{{ int $own.replicas }}", "1", "names no pod"),
    ("workloads.yaml", "serviceName: {{ .service }}", "serviceName: {{ .name }}", "names no Service"),
]


def main() -> None:
    parser = argparse.ArgumentParser(prog="scripts/chart", description=__doc__)
    parser.add_argument("--binary", type=Path, help="a millrace to check with (default: build this tree's)")
    binary = (parser.parse_args().binary or build("cmd/millrace")).resolve()

    helm.lint(CHART, EVERY_OPTION)
    _check(helm.render(CHART, PLAIN), binary, helm.NEWEST_KUBERNETES)
    _check(helm.render(CHART, EVERY_OPTION, name="n" * 35), binary, helm.OLDEST_KUBERNETES)
    report("the manifests and the configuration are valid, and every URL leads to its shard")
    upgrades.check(CHART, PLAIN)
    report("upgrades replace the pods that they should")
    for values, message in REFUSED:
        with _failing(message):
            helm.render(CHART, PLAIN | values)
    for template, old, new, message in BREAKS:
        with tempfile.TemporaryDirectory(prefix="millrace-chart-") as folder:
            broken = shutil.copytree(CHART, Path(folder) / CHART.name)
            file = broken / "templates" / template
            file.write_text(file.read_text().replace(old, new))
            with _failing(message):
                _check(helm.render(broken, EVERY_OPTION), binary, helm.OLDEST_KUBERNETES)
    report(f"{len(REFUSED)} bad values and {len(BREAKS)} broken charts fail")
    print("chart: ok")


def _check(release: helm.Release, binary: Path, kubernetes: str) -> None:
    wiring.check(release)
    validity.check_program(release, binary)
    validity.check_schemas(release, kubernetes)


@contextmanager
def _failing(message: str) -> Iterator[None]:
    try:
        yield
    except CheckError as error:
        if message not in str(error):
            raise CheckError(f"expected a failure with {message!r}, got: {error}") from error
    else:
        raise CheckError(f"expected a failure with {message!r}, got none")


run_script(main)
