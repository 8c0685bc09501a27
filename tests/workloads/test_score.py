"""The answers are whole, and the scorer notices what is wrong."""

import harness
import pytest
from workloads import answers, observe
from workloads.answers import ANSWERS, Build
from workloads.observe import Access, Finding
from workloads.score import judge_name, score_run


def test_every_program_has_an_answer():
    assert answers.sources().keys() == ANSWERS.keys()


def test_half_the_positives_are_on_the_heap():
    memories = [lines[0].memory for lines in ANSWERS.values() if lines]
    assert memories.count("heap") >= len(memories) / 2


@pytest.mark.parametrize(
    "program, offset, data, judgement",
    [
        ("server", 8, "Stats.errors", "right"),
        ("server", 8, "Stats.requests", "wrong"),
        ("server", 8, "Stats.errors_total", "wrong"),
        ("server", 8, "Other.errors", "wrong"),
        ("server", 8, "Stats", "missing"),
        ("server", 8, "[heap]", "missing"),
        ("server", 8, "", "missing"),
        ("thread_slots", 16, "counters.slots[1].hits", "right"),
        ("thread_slots", 16, "counters.slots[0].hits", "wrong"),
        ("thread_slots", 16, "counters+0x10", "missing"),
        ("thread_slots", 16, "workload+0x10", "wrong"),
        ("lock_beside_data", 8, "ledger.lock.__data.__owner", "right"),
        ("templates", 16, "media::Stage<media::Packet>.accepted", "right"),
        ("vector_slots", 48, "Partial.sum", "right"),
        ("go_pool", 0, "main.Pool.lent", "right"),
        ("java_tickets", 20, "Stats.errors", "wrong"),
    ],
)
def test_scorer_judges_names(program, offset, data, judgement):
    assert judge_name(Access(offset, "", data), [ANSWERS[program][0].field_at(offset)]) == judgement


def answer(program, rank=0, verdict=None):
    line = ANSWERS[program][rank]
    accesses = [Access(field.at, field.by[0], field.data[0]) for field in line.fields]
    return Finding(verdict or line.verdict, accesses, line.instances[0])


ELSEWHERE = Finding("false_sharing", [Access(0, "futex_wake", "futex_queues+0x40")], 1)
MISNAMED = Finding("false_sharing", [Access(0, "on_request", "Stats.errors")], 1)


@pytest.mark.parametrize(
    "program, findings, missed",
    [
        ("padded", [], ""),
        ("padded", [ELSEWHERE], "QUIET"),
        ("server", [answer("server")], ""),
        ("server", [], "RANKED"),
        ("server", [answer("server", verdict="contended")], "RANKED"),
        ("server", [ELSEWHERE, answer("server")], "RANKED NO_EXTRA"),
        ("server", [MISNAMED], "NAMED NOT_MISNAMED FIELDS"),
        ("shared_lock", [answer("shared_lock", verdict="false_sharing")], "RANKED TRUE_SHARING"),
        ("three_lines", [answer("three_lines", rank) for rank in (0, 1, 2)], ""),
        ("three_lines", [answer("three_lines", rank) for rank in (0, 2, 1)], "ORDER"),
        ("three_lines", [answer("three_lines", rank) for rank in (0, 1)], "ORDER"),
    ],
)
def test_scorer_notices_each_kind_of_miss(program, findings, missed):
    misses = score_run(Build(program, "gcc-O2"), findings).misses
    assert {figure.name for figure, _ in misses} == set(missed.split())


def test_scorer_reads_contention_without_a_site_from_metrics():
    metrics = harness.parse_metrics(
        'linewatch_contended_samples_total{workload="/a",verdict="mixed"} 3\n'
        'linewatch_contended_samples_total{workload="/a",verdict="true_sharing"} 0\n'
    )
    assert observe.from_metrics(metrics, Build("padded", "gcc-O2")) == [Finding("mixed", [])]
