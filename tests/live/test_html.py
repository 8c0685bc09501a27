"""The page, in headless Chromium."""

import json
import os
import shutil
import subprocess

import harness
import pytest
from live.marks import live
from selenium import webdriver
from selenium.webdriver.chrome.service import Service
from selenium.webdriver.common.by import By

HOSTILE_PROGRAM = r"""
#include "workload.h"
#line 1 "<img src=x onerror=alert(1)>.c"
static alignas(64) struct { uint64_t left, right; } pair;
static void* count(void* field) {
  pthread_setname_np(pthread_self(), field == &pair.left ? "<script>a()" : "\033[2J\377\"'");
  while (running()) __atomic_fetch_add((uint64_t*)field, 1, __ATOMIC_RELAXED);
  return NULL;
}
int main(int argc, char** argv) {
  begin(argc, argv);
  const pthread_t left = spawn(0, count, &pair.left), right = spawn(1, count, &pair.right);
  return (int)(join(left) + join(right));
}
"""

# For each thread: its name, and each access as [op, first byte, bytes], measured in pixels.
DRAWN = """
return [...document.querySelectorAll('#line-1 .lane')].map(lane => {
  const cells = [...lane.querySelectorAll('td')];
  const left = cells[0].getBoundingClientRect().left;
  const byte = (cells.at(-1).getBoundingClientRect().right - left) / arguments[0];
  return [lane.querySelector('bdi').innerText, cells.filter(cell => cell.title).map(cell => {
    const box = cell.getBoundingClientRect();
    return [cell.className, Math.round((box.left - left) / byte), Math.round(box.width / byte)];
  })];
});
"""


@pytest.fixture(scope="module")
def browser():
    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium")
    for flag in (
        "headless disable-gpu disable-quic no-first-run disable-background-networking "
        "disable-component-update disable-sync disable-dev-shm-usage window-size=1200,900"
    ).split():
        options.add_argument("--" + flag)
    if os.geteuid() == 0:
        options.add_argument("--no-sandbox")
    with webdriver.Chrome(service=Service(shutil.which("chromedriver")), options=options) as driver:
        yield driver


@pytest.fixture
def example():
    manual = (harness.ROOT / "docs/reports.md").read_text()
    return json.loads(manual.split("```json")[1].split("```")[0])


@pytest.fixture
def show(browser, tmp_path):
    """Opens the page of a report, checks that it is inert and fits, and gives its text."""

    def open_page(report):
        saved, page = tmp_path / "report.json", tmp_path / "report.html"
        saved.write_text(json.dumps(report))
        result = harness.linewatch("report", saved, "--format", "html", "-o", page)
        assert result.returncode == 0, result.stderr
        browser.get(page.as_uri())
        assert browser.find_elements(By.CSS_SELECTOR, "script, link, img, [src], [onerror]") == []
        assert browser.execute_script("return performance.getEntriesByType('resource')") == []
        assert browser.execute_script("return document.documentElement.scrollWidth <= innerWidth")
        return browser.find_element(By.TAG_NAME, "body").text

    return open_page


def test_page_shows_the_answer_and_the_levels(show, browser, example):
    text = show(example)
    for wanted in ("false sharing", "62% of load latency", "Stats.errors", "server.cpp:131",
                   "serve (server.cpp:40)", "alignas(64)", "local HITM", "212"):  # fmt: skip
        assert wanted in text
    assert browser.execute_script(DRAWN, 64) == [["worker", [["rmw", 8, 8]]]]


def test_bytes_are_drawn_at_their_offsets(show, browser, example):
    def access(op, offset, size, *tids):
        threads = [{"tid": tid, "name": "pool" if tid else "main"} for tid in tids]
        return {"op": op, "offset": offset, "size": size, "thread_list": threads, "data": "x" * 900}

    example["line_size"] = 128
    example["lines"][0]["accesses"] = [
        access("store", 0, 4, 0),
        access("store", 4, 4, 0),
        access("load", 70, 2, *range(1, 500)),
        access("load", 120, 32, 0),
    ]
    assert "and 498 more" in show(example)
    assert browser.execute_script(DRAWN, 128) == [
        ["main", [["store", 0, 4], ["store", 4, 4], ["load", 120, 8]]],
        ["pool", [["load", 70, 2]]],
    ]


def test_page_follows_the_theme_and_forbids_scripts(show, browser, example):
    show(example)
    colours = set()
    for theme in ("dark", "light"):
        features = [{"name": "prefers-color-scheme", "value": theme}]
        browser.execute_cdp_cmd("Emulation.setEmulatedMedia", {"features": features})
        colours.add(browser.find_element(By.TAG_NAME, "body").value_of_css_property("color"))
    assert len(colours) == 2
    browser.execute_script(
        "document.body.append(Object.assign(document.createElement('script'),"
        "{text: 'document.title = 1'}))"
    )
    assert browser.title == "linewatch report"


@live
def test_hostile_names_stay_text(show, browser, tmp_path):
    program = tmp_path / "<b>\x1b[31m"
    headers = harness.ROOT / "tests/workloads"
    subprocess.run(
        ["gcc", "-O1", "-g", "-pthread", "-D_GNU_SOURCE", "-I", headers, "-xc", "-", "-o", program],
        input=HOSTILE_PROGRAM,
        text=True,
        check=True,
    )
    text = show(harness.profile([program, 1.5]))
    assert "<img src=x onerror=alert(1)>.c:" in text and r"<b>\x1b[31m" in text
    assert dict(browser.execute_script(DRAWN, 64)) == {
        "<script>a()": [["rmw", 0, 8]],
        "\\x1b[2J\\xff\"'": [["rmw", 8, 8]],
    }
    terminal = harness.linewatch("run", "--", program, 1.5)
    assert r"\x1b[2J\xff" in terminal.stdout
    assert "\x1b" not in terminal.stdout + terminal.stderr
