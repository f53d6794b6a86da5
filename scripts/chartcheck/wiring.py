"""Follows names and selectors through the manifests, as a cluster would."""

from urllib.parse import urlsplit

from chartcheck.helm import NAMESPACE, Manifest, Release, parse
from harness.failure import CheckError, expect

_DRAIN_SECONDS = 10


def check(release: Release) -> None:
    expect(
        "the number of names",
        len({(m["kind"], m["metadata"]["name"]) for m in release.manifests}),
        len(release.manifests),
    )
    _check_urls(release)
    for role in ("ingest", "query"):
        name = f"{release.name}-{role}"
        selected = _selected(release, release.named("Service")[name]["spec"]["selector"])
        expect(f"what the Service {name} leads to", [flags(release.workloads[w])["role"] for w in selected], [role])
    for name, workload in release.workloads.items():
        expect(f"what {name} selects", _selected(release, workload["spec"]["selector"]["matchLabels"]), [name])
        budget = release.named("PodDisruptionBudget")[name]["spec"]
        expect(f"what the budget of {name} selects", _selected(release, budget["selector"]["matchLabels"]), [name])
        _check_pod(release, name, workload)


def container(workload: Manifest) -> Manifest:
    (only,) = workload["spec"]["template"]["spec"]["containers"]
    return dict(only)


def flags(workload: Manifest) -> dict[str, str]:
    return dict(word.removeprefix("--").split("=", 1) for word in container(workload)["args"][1:])


def roles(release: Release) -> dict[str, list[list[str]]]:
    """Return the URLs of the replicas of each role's shards."""
    given = parse(release.files["millrace.yaml"])[0]["roles"]
    return {**given, "batch": [given["batch"]]}


def resolve(release: Release, url: str) -> Manifest:
    """Return the StatefulSet whose pod answers at a URL."""
    address = urlsplit(url)
    pod, service_name, domain = str(address.hostname).split(".", 2)
    expect(f"the domain of {url}", domain, f"{NAMESPACE}.svc.{release.values.get('clusterDomain', 'cluster.local')}")
    name, _, ordinal = pod.rpartition("-")
    workload, service = release.named("StatefulSet").get(name), release.named("Service").get(service_name)
    if not workload or int(ordinal) >= workload["spec"]["replicas"]:
        raise CheckError(f"{url} names no pod")
    if (
        not service
        or workload["spec"]["serviceName"] != service_name
        or name not in _selected(release, service["spec"]["selector"])
    ):
        raise CheckError(f"{url} names no Service of its pod")
    expect(f"the cluster IP of {service_name}", service["spec"].get("clusterIP"), "None")
    expect(f"whether {url} resolves while it is not ready", service["spec"].get("publishNotReadyAddresses"), True)
    expect(f"the scheme and port of {url}", (address.scheme, address.port), (_scheme(release), _port(workload)))
    return workload


def _check_urls(release: Release) -> None:
    for role, shards in roles(release).items():
        wanted = release.values.get(role, {})
        expect(
            f"the replicas of each {role} shard",
            [len(set(urls)) for urls in shards],
            [wanted.get("replicas", 2)] * wanted.get("shards", 1),
        )
        for ordinal, urls in enumerate(shards):
            for url in urls:
                given = flags(resolve(release, url))
                expect(f"the --role at {url}", given["role"], role)
                expect(f"the --shard at {url}", given.get("shard", "0/1"), f"{ordinal}/{len(shards)}")


def _check_pod(release: Release, name: str, workload: Manifest) -> None:
    pod, own = workload["spec"]["template"]["spec"], container(workload)
    if len(name) > 52:  # a label holds it and a hash
        raise CheckError(f"the name {name} is too long for a StatefulSet")
    ports = {port["name"]: port["containerPort"] for port in own["ports"]}
    for probe, path in (("startup", "/healthz"), ("liveness", "/healthz"), ("readiness", "/readyz")):
        get = own[f"{probe}Probe"]["httpGet"]
        expect(
            f"the {probe} probe of {name}",
            (get["scheme"].lower(), ports.get(get["port"]), get["path"]),
            (_scheme(release), _port(workload), path),
        )
    for service_name, service in release.named("Service").items():
        if name in _selected(release, service["spec"]["selector"]):
            expect(
                f"the ports behind {service_name}",
                [ports.get(p["targetPort"]) for p in service["spec"]["ports"]],
                [_port(workload)],
            )

    volumes = [(v["name"], v) for v in pod["volumes"]]
    volumes += [(claim["metadata"]["name"], claim) for claim in workload["spec"].get("volumeClaimTemplates", [])]
    expect(f"the volumes of {name}", sorted(n for n, _ in volumes), sorted(m["name"] for m in own["volumeMounts"]))
    mounted = {m["mountPath"]: dict(volumes)[m["name"]] for m in own["volumeMounts"]}
    expect(f"the folders that {name} lacks", {flags(workload)["data-dir"], "/tmp"} - set(mounted), set())
    config_map = mounted.get(flags(workload)["config"].removesuffix("/millrace.yaml"), {}).get("configMap", {})
    expect(f"the ConfigMap of {name}", [config_map.get("name")], list(release.named("ConfigMap")))
    for key, path in parse(release.files["millrace.yaml"])[0].get("tls", {}).items():
        if key.endswith("_file"):
            secret = mounted.get(path.rpartition("/")[0], {}).get("secret")
            expect(f"the Secret with {path} in {name}", secret, {"secretName": release.values["tls"]["secret"]})

    secrets = release.values["secrets"]
    token = next(v for v in own["env"] if v["name"] == "MILLRACE_TOKEN")
    expect(f"the token's Secret in {name}", token["valueFrom"]["secretKeyRef"]["name"], secrets["token"])
    store_keys = [secrets["s3"]] if "s3" in secrets and flags(workload)["role"] != "query" else []
    expect(
        f"the Secrets of {name}",
        [s["secretRef"]["name"] for s in own.get("envFrom", [])],
        secrets.get("env", []) + store_keys,
    )
    expect(f"runAsNonRoot of {name}", pod["securityContext"].get("runAsNonRoot"), True)
    expect(f"readOnlyRootFilesystem of {name}", own["securityContext"].get("readOnlyRootFilesystem"), True)
    expect(f"automountServiceAccountToken of {name}", pod.get("automountServiceAccountToken"), False)
    pause = own["lifecycle"]["preStop"]["sleep"]["seconds"] if "lifecycle" in own else 0
    if pod["terminationGracePeriodSeconds"] <= pause + _DRAIN_SECONDS:
        raise CheckError(f"{name} is killed before its requests have drained")


def _selected(release: Release, selector: dict[str, str]) -> list[str]:
    return [
        n
        for n, w in release.workloads.items()
        if selector.items() <= w["spec"]["template"]["metadata"]["labels"].items()
    ]


def _scheme(release: Release) -> str:
    return "https" if "tls" in release.values else "http"


def _port(workload: Manifest) -> int:
    return int(flags(workload)["listen"].rpartition(":")[2])
