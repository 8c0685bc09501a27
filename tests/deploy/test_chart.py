"""The chart, against a real API server, and the files that are generated."""

import contextlib
import json
import shutil
import subprocess

import harness
import pytest
from monitoring import CHART

DEPLOY = harness.ROOT / "deploy"


def definition(kind):
    """Stands in for one of the Prometheus operator's, but checks no field."""
    group, plural = "monitoring.coreos.com", kind.lower() + "s"
    schema = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
    return {
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": f"{plural}.{group}"},
        "spec": {
            "group": group,
            "scope": "Namespaced",
            "names": {"kind": kind, "plural": plural},
            "versions": [{"name": "v1", "served": True, "storage": True, "schema": schema}],
        },
    }


@pytest.fixture(scope="module")
def cluster(kubernetes_tools, tmp_path_factory):
    """Gives a function that runs a shell command against it."""
    folder = tmp_path_factory.mktemp("cluster")
    etcd, peer, api = (harness.free_port() for _ in range(3))
    (folder / "tokens").write_text("token,admin,1,system:masters\n")
    settings = {"env": kubernetes_tools | {"HOME": str(folder), "KUBECONFIG": "config"}, "cwd": folder}

    def run(command, given=None):
        done = subprocess.run(command, shell=True, input=given, text=True, capture_output=True, **settings)
        if done.returncode:
            raise RuntimeError(done.stderr)
        return done.stdout

    run(
        f"""openssl genrsa -out accounts.key
        kubectl config set-cluster c --server https://127.0.0.1:{api} --insecure-skip-tls-verify
        kubectl config set-credentials admin --token token
        kubectl config set-context c --cluster c --user admin
        kubectl config use-context c"""
    )
    servers = [
        f"etcd --unsafe-no-fsync --listen-peer-urls http://127.0.0.1:{peer}"
        f" --listen-client-urls http://127.0.0.1:{etcd} --advertise-client-urls http://127.0.0.1:{etcd}",
        f"kube-apiserver --etcd-servers http://127.0.0.1:{etcd} --secure-port {api} --cert-dir ."
        " --bind-address 127.0.0.1 --advertise-address 127.0.0.1 --endpoint-reconciler-type none"
        " --token-auth-file tokens --service-account-issuer test --service-account-key-file accounts.key"
        " --service-account-signing-key-file accounts.key --disable-admission-plugins ServiceAccount",
    ]

    def is_ready():
        with contextlib.suppress(RuntimeError):
            return run("kubectl get --raw /readyz")

    with contextlib.ExitStack() as stack:
        log = stack.enter_context((folder / "log").open("w"))
        for server in servers:
            stack.enter_context(harness.started(server.split(), stderr=log, **settings))
        harness.wait_for(is_ready, "the API server", 120, interval=1)
        yield run


def test_the_manifest_is_accepted_and_so_is_its_pod(cluster):
    cluster(f"kubectl apply --validate=strict --warnings-as-errors -f {DEPLOY}/linewatch.yaml")
    daemons = json.loads(cluster("kubectl -n linewatch get daemonset linewatch -o json"))
    pod = {"apiVersion": "v1", "kind": "Pod", **daemons["spec"]["template"]}
    pod["metadata"]["name"] = "agent"
    assert "created" in cluster("kubectl -n linewatch create -f -", json.dumps(pod))


def test_helm_installs_every_option(cluster):
    for kind in ("PodMonitor", "PrometheusRule"):
        cluster("kubectl create -f -", json.dumps(definition(kind)))
    cluster("kubectl wait --for condition=established crd --all")
    values = {
        "rules": {"enabled": True},
        "dashboards": {"enabled": True},
        "webConfigSecret": "web",
        "extraCapabilities": ["SYS_ADMIN"],
        "config": {"views": [{"name": "shop", "filter": "namespace == shop"}]},
    }
    cluster(f"helm lint --strict {CHART}")
    cluster(f"helm install all {CHART} -n other --create-namespace -f -", json.dumps(values))
    kinds = "daemonset,configmap,networkpolicy,podmonitor,prometheusrule"
    items = json.loads(cluster(f"kubectl -n other get {kinds} -o json"))["items"]
    made = {item["kind"]: item for item in items}
    assert len(items) == 6
    assert made["PodMonitor"]["spec"]["podMetricsEndpoints"][0]["honorLabels"] is True
    assert len(made["PrometheusRule"]["spec"]["groups"]) == 3
    assert made["ConfigMap"]["data"].keys() == {path.name for path in (CHART / "dashboards").iterdir()}


def test_the_manifest_is_the_charts(kubernetes_tools, tmp_path):
    command = [harness.ROOT / "scripts/generate", "manifest", tmp_path / "made"]
    subprocess.run(command, env=kubernetes_tools, check=True)
    assert (tmp_path / "made").read_text() == (DEPLOY / "linewatch.yaml").read_text()


@pytest.mark.skipif(not shutil.which("npm"), reason="Grafana's SDK comes from npm, which is missing")
def test_the_dashboards_are_the_generators(tmp_path):
    subprocess.run([harness.ROOT / "scripts/generate", "dashboards", tmp_path], check=True)
    subprocess.run(["diff", "-r", tmp_path, CHART / "dashboards"], check=True)
