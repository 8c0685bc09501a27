"""The .deb in a new Debian root, and that image under runc as the DaemonSet asks for it."""

import contextlib
import itertools
import json
import os
import shutil
import subprocess
from pathlib import Path

import harness
import pytest
import yaml
from deploy import image
from live.marks import live
from pods import Pod
from workloads.answers import Build

pytestmark = live

MANIFEST = yaml.safe_load_all((harness.ROOT / "deploy/linewatch.yaml").read_text())
SPEC = next(item for item in MANIFEST if item["kind"] == "DaemonSet")["spec"]["template"]["spec"]
(AGENT,) = SPEC["containers"]
PARANOID = int(Path("/proc/sys/kernel/perf_event_paranoid").read_text())


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    folder = tmp_path_factory.mktemp("image")
    root = Path(image.build(folder, f'buildah mount "$(buildah from {image.NAME})"'))
    yield root
    shutil.rmtree(folder)


def bind(source, target, mode="ro"):
    return {"destination": target, "type": "bind", "source": str(source), "options": ["rbind", mode]}


def granting(names):
    return dict.fromkeys(["bounding", "effective", "permitted"], [f"CAP_{name}" for name in names])


@contextlib.contextmanager
def container(root, bundle, cgroup, change):
    """Starts from runc's defaults, which hide the same paths as the kubelet's. Gives `runc COMMAND`."""
    bundle.mkdir()
    subprocess.run(["runc", "spec"], cwd=bundle, check=True)
    config = json.loads((bundle / "config.json").read_text())
    config["root"]["path"] = str(root)
    config["process"] |= {"terminal": False, "capabilities": {}, "rlimits": []}
    config["linux"]["cgroupsPath"] = f"/{cgroup}"
    config["linux"]["namespaces"] = [{"type": kind} for kind in "pid network ipc uts mount cgroup".split()]
    change(config)
    (bundle / "config.json").write_text(json.dumps(config))

    def runc(command, *more):
        return subprocess.check_output(["runc", "--root", bundle, command, "it", *more], text=True)

    try:
        subprocess.run(["runc", "--root", bundle, "run", "-d", "it"], cwd=bundle, check=True)
        yield runc
    finally:
        subprocess.run(["runc", "--root", bundle, "delete", "--force", "it"])
        # runc leaves the cgroups that it has made above its own, in each hierarchy.
        mounts = Path("/sys/fs/cgroup")
        for above in itertools.product([mounts, *mounts.iterdir()], list(cgroup.parents)[:-1]):
            with contextlib.suppress(OSError):
                Path(*above).rmdir()


def as_the_daemonset(config, folder):
    context = AGENT["securityContext"]
    assert context["capabilities"]["drop"] == ["ALL"] and "privileged" not in context
    assert SPEC["hostPID"] and context["seccompProfile"] == {"type": "Unconfined"}
    config["linux"]["namespaces"].remove({"type": "pid"})
    config["root"]["readonly"] = context["readOnlyRootFilesystem"]
    config["process"] |= {
        "args": ["/usr/bin/linewatch", *AGENT["args"]],
        "user": {"uid": context["runAsUser"], "gid": 0},
        "noNewPrivileges": not context["allowPrivilegeEscalation"],
        "capabilities": granting(context["capabilities"]["add"] + ["SYS_ADMIN"] * (PARANOID > 2)),
    }
    config["mounts"] = [mount for mount in config["mounts"] if mount["type"] != "cgroup"]
    for mount in AGENT["volumeMounts"]:
        path = mount["mountPath"]
        source = Path(path) if path == "/sys/fs/cgroup" else folder / path[1:]
        source.mkdir(parents=True, exist_ok=True)
        config["mounts"].append(bind(source, path, "ro" if mount.get("readOnly") else "rw"))


def test_the_daemonset_names_the_field_and_the_pod_of_another_container(root, tmp_path):
    cart, agent = Pod("shop", "cart-0"), Pod("linewatch", "agent")
    (tmp_path / "app").mkdir(mode=0o700)
    shutil.copy(Build("server", "gcc-O2").command(0)[0], tmp_path / "app/server")
    shutil.chown(tmp_path / "app", 1000)

    def as_the_cart(config):
        config["process"] |= {"args": ["/opt/server", "120"], "user": {"uid": 1000, "gid": 1000}}
        config["mounts"].append(bind(tmp_path / "app", "/opt"))

    with contextlib.ExitStack() as stack:
        node = Path(f"linewatch-node-{os.getpid()}")
        stack.enter_context(cart.linked(tmp_path))
        stack.enter_context(container(root, tmp_path / "cart", node / cart.cgroup, as_the_cart))
        (tmp_path / "etc/linewatch").mkdir(parents=True)
        (tmp_path / "etc/linewatch/config.yaml").write_text(f"cgroup: /{node}\n")
        runc = stack.enter_context(
            container(root, tmp_path / "agent", node / agent.cgroup, lambda c: as_the_daemonset(c, tmp_path))
        )
        get = f"nsenter -n -t {json.loads(runc('state'))['pid']} curl -sf 127.0.0.1:10064/metrics"

        def sites():
            metrics = harness.parse_metrics(subprocess.run(get.split(), capture_output=True, text=True).stdout)
            found = metrics.select("linewatch_site_samples_total", verdict="false_sharing")
            return len(found) > 1 and {(s.labels["pod"], s.labels["data"]) for s in found}

        assert harness.wait_for(sites, "sites", 60, 1) == {("cart-0", "Stats.requests"), ("cart-0", "Stats.errors")}
        text = runc("exec", "linewatch", "top", "--since", "15m", "--pod", "shop/cart-0")
        assert "Stats.errors" in text and "shop/cart-0/app" in text


def test_the_package_runs_the_main_job(root, tmp_path):
    shutil.copy(Build("server", "gcc-O2").command(0)[0], root / "tmp/server")
    script = "mount -t proc proc proc && mount --rbind /sys sys && mount --rbind /dev dev"
    script += " && chroot . linewatch run -- /tmp/server 1"
    text = subprocess.check_output(["unshare", "--mount", "sh", "-c", script], cwd=root, text=True)
    assert "false sharing" in text and "Stats.errors" in text
