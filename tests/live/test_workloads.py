"""One pass over the workloads with known answers. `scripts/bench grid` runs them all."""

import subprocess

import pytest
from live.marks import live
from workloads import answers, observe
from workloads.answers import ANSWERS, Build
from workloads.score import Figure, Score, is_answered, score_run

IN_EVERY_VARIANT = {"server", "pointer_chain", "thread_slots", "rust_progress", "go_pool"}


def one_pass():
    """Each program and its twin in one variant, by turns, and some positives in all."""
    for number, (program, lines) in enumerate(ANSWERS.items()):
        variants = answers.variants(program)
        turn = variants[number % len(variants)]
        for variant in variants if program in IN_EVERY_VARIANT else [turn]:
            yield Build(program, variant)
        if lines:
            yield Build(program, turn, twin=True)


@pytest.fixture(scope="module")
def score():
    total = Score()
    for build in one_pass():
        total.add(score_run(build, observe.under_run(build, 0.5 if build.twin else 1.5)))
    return total


@live
@pytest.mark.parametrize("figure", [f for f in Figure if f.target], ids=lambda f: f.name.lower())
def test_run_meets_the_target(score, figure):
    assert score.trials[figure] > 0
    assert score.meets(figure), score.explain(figure)


@live
def test_serve_finds_and_names_the_line():
    build = Build("server", "gcc-O2")
    findings = observe.under_serve(build, 60, lambda found: is_answered(build, found))
    assert is_answered(build, findings), findings


def test_every_build_passes_its_own_check():
    for build in answers.builds():
        answers.rate(subprocess.check_output(build.command(0.02), text=True, timeout=30))
