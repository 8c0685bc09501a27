"""Names through the whole product, where they are hard to get or the process is unfriendly."""

import random
import re
import shutil
import subprocess
from pathlib import Path

import harness
import pytest
from live.marks import live

pytestmark = live

SOURCE = Path(__file__).parent / "programs" / "awkward.c"
NAMED = {("bump_left", "Pair.left"), ("bump_right", "Pair.right")}
# A busy machine seldom runs both threads at once, so a run without a finding is repeated for longer.
SECONDS = (0.5, 2, 8)


def found(command, *options, enough=lambda finding: True):
    """The first report of command(seconds) that has a finding."""
    for seconds in SECONDS:
        report = harness.profile(command(seconds), *options)
        if report["lines"] and enough(report["lines"][0]):
            return report
    raise AssertionError(report)


def accesses(report):
    return report["lines"][0]["accesses"]


def names(report):
    return {(access.get("function"), access.get("data")) for access in accesses(report)}


@pytest.fixture(scope="module")
def awkward(tmp_path_factory):
    path = tmp_path_factory.mktemp("naming") / "awkward"
    subprocess.run(["gcc", "-O2", "-g", "-D_GNU_SOURCE", "-o", path, SOURCE], check=True)
    return path


@pytest.fixture
def jit(awkward, tmp_path):
    """Profiles a JIT mode, and removes the maps that it leaves."""
    pids = tmp_path / "pids"
    noting_pid = ["sh", "-c", 'echo $$ >> "$0" && exec "$@"', pids]
    yield lambda mode: found(lambda seconds: [*noting_pid, awkward, seconds, mode])
    for pid in pids.read_text().split():
        Path(f"/tmp/perf-{pid}.map").unlink(missing_ok=True)


def callers_by_function(workload):
    def has_callers(finding):
        return any("callers" in access for access in finding["accesses"])

    report = found(lambda seconds: [harness.WORKLOADS / workload, seconds], enough=has_callers)
    return report, {
        (access["function"], *(caller["function"] for caller in access["callers"]))
        for access in accesses(report)
        if "callers" in access
    }


@pytest.mark.parametrize("variant", ["gcc-O2", "clang-O0"])
def test_callers_lead_out_of_pthread_mutex_lock(variant):
    report, chains = callers_by_function(f"shared_lock-{variant}")
    assert ("pthread_mutex_lock", "restock", "deliver") in chains
    assert {chain[-1] for chain in chains} == {"deliver"}
    assert ("pthread_mutex_lock", "Inventory.lock") in names(report)


@pytest.mark.parametrize(
    "workload, source",
    [
        ("server-gcc-O0", "server.cpp"),
        ("many_objects-clang-O2", "many_objects.cpp"),
        ("rust_progress-rustc-O0", "rust_progress.rs|workload.rs"),
        ("go_pool-go-O2", "go_pool.go|workload.go"),
    ],
)
def test_callers_are_the_users_own(workload, source):
    report, _ = callers_by_function(workload)
    for caller in (caller for access in accesses(report) for caller in access.get("callers", [])):
        assert re.fullmatch(source, Path(caller["file"]).name), caller
        assert not re.search(r"std::|_FUN|operator\(\)|·dwrap|runtime\.", caller["function"])


@pytest.mark.parametrize("compiler", ["g++", "clang++-22"])
def test_line_tables_alone_lead_out_of_the_library(compiler, tmp_path):
    source = harness.ROOT / "tests/workloads/server.cpp"
    subprocess.run([compiler, "-O2", "-g1", "-o", tmp_path / "server", source], check=True)
    report = found(lambda seconds: [tmp_path / "server", seconds])
    assert {access["function"] for access in accesses(report) if access["samples"]} == {"on_request", "on_error"}


def test_a_program_that_deletes_itself_and_exits(awkward, tmp_path):
    report = found(lambda seconds: [shutil.copy(awkward, tmp_path), seconds, "deleted"])
    assert not list(tmp_path.iterdir())
    assert names(report) == NAMED


def test_a_program_and_its_debug_file_in_a_mount_namespace(awkward, tmp_path):
    shutil.copy("/bin/true", tmp_path / "program")
    script = """mount -t tmpfs none "$0" && cd "$0" && objcopy --only-keep-debug "$1" symbols &&
        objcopy --strip-all --add-gnu-debuglink=symbols "$1" program && exec ./program "$2" plain"""
    report = found(lambda s: ["unshare", "--mount", "sh", "-c", script, tmp_path, awkward, s])
    assert names(report) == NAMED


@pytest.mark.parametrize("mode", ["jit-map-first", "jit-map-last"])
def test_jit_code(jit, mode):
    report = jit(mode)
    assert names(report) == {("jit_left", None), ("jit_right", None)}
    assert "perf-PID.map" not in str(report.get("notes"))


def test_a_fifo_in_place_of_the_jit_map(jit):
    report = jit("jit-fifo")
    assert names(report) == {(None, None)}
    assert "is not a regular file" in str(report["notes"])


def test_kernel_code(awkward):
    report = found(lambda seconds: [awkward, seconds, "kernel"], "-k")
    assert {access["module"] for access in accesses(report)} == {"[kernel]"}
    assert any(re.search("fget|fdget|fput", function) for function, _ in names(report))


@pytest.mark.parametrize("section", [".debug_info", ".debug_line", ".symtab", "headers"])
def test_a_corrupt_elf_file(awkward, tmp_path, section):
    content = bytearray(awkward.read_bytes())
    listing = subprocess.check_output(["readelf", "-SW", awkward], text=True)
    if section == "headers":
        start = int(re.search(r"starting at offset (\w+)", listing)[1], 16)
        size = len(content) - start
    else:
        place = re.search(rf"{section} +\w+ +\w+ (\w+) (\w+)", listing)
        start, size = int(place[1], 16), int(place[2], 16)
    content[start + 16 : start + size] = random.Random(section).randbytes(size - 16)
    corrupt = Path(shutil.copy(awkward, tmp_path))
    corrupt.write_bytes(content)

    report = found(lambda seconds: [corrupt, seconds, "plain"])
    assert report["lines"][0]["verdict"] == "false_sharing"
    assert {data for _, data in names(report)} <= {"Pair.left", "Pair.right", None}


def test_thread_names_stay_text(awkward, tmp_path):
    for seconds in SECONDS:
        saved = tmp_path / f"{seconds}.json"
        harness.linewatch("run", "--format", "json", "-o", saved, "--", awkward, seconds, "plain")
        if "Pair.right" in saved.read_text():
            break
    text = harness.linewatch("report", saved).stdout
    page = harness.linewatch("report", "--format", "html", saved).stdout
    assert "<script>x()" in text and r"\x1b" in text
    assert "&lt;script&gt;x()" in page and "<script>x()" not in page
    for output in (saved.read_text(), text, page):
        assert not re.search("[\x00-\x09\x0b-\x1f\x7f]", output)
