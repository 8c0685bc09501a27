"""Each alert under `promtool test rules`, firing and not."""

import json
import re
import subprocess

import harness
import pytest
import yaml
from monitoring import CHART

RULES = CHART / "rules.yaml"
ALERTS = [r for g in yaml.safe_load(RULES.read_text())["groups"] for r in g["rules"] if "alert" in r]
POD = 'workload="shop/cart/app",namespace="shop",pod="cart"'


def rising(per_second):
    return f"0+{60 * per_second}x60"


def contention(verdict, share, unit="cpu_seconds", samples=20):
    return {
        f'contended_{unit}_total{{{POD},verdict="{verdict}"}}': rising(share),
        f'contended_samples_total{{{POD},verdict="{verdict}"}}': rising(samples),
        f"workload_{unit}_total{{{POD}}}": rising(1),
    }


def losing(reason, part):
    return {f'samples_lost_total{{reason="{reason}"}}': rising(part), "samples_taken_total{}": rising(1)}


def running(part):
    return {"event_running_seconds_total{}": rising(part), "event_enabled_seconds_total{}": rising(1)}


# The series of an hour, and the alert that fires at its end.
CASES = [
    (contention("false_sharing", 0.3), "FalseSharing"),
    (contention("mixed", 0.3, "load_cycles"), "FalseSharing"),
    (contention("false_sharing", 0.05), None),
    (contention("false_sharing", 0.9, samples=0.1), None),
    (contention("true_sharing", 0.3), "TrueSharing"),
    (contention("true_sharing", 0.2), None),
    ({"up{}": "1x9 0x50", "build_info{}": "1x9 stale"}, "Down"),
    ({"up{}": "1x60", "build_info{}": "1x60"}, None),
    ({"up{}": "0x60"}, None),
    ({'source_up{source="timer",reason="permission"}': "0x60"}, "NoSource"),
    ({'source_up{source="pebs",reason="no_pmu"}': "0x60", 'source_up{source="timer"}': "1x60"}, None),
    (losing("ring_full", 0.1), "LosingSamples"),
    ({"throttles_total{}": rising(1)}, "LosingSamples"),
    (losing("ring_full", 0.01), None),
    (losing("watchpoint_burst", 0.1), None),
    (running(0.5), "PmuShared"),
    (running(1), None),
    ({"agent_cpu_seconds_total{}": rising(0.1), "sampled_cpus{}": "4x60"}, "AgentCostly"),
    ({"agent_cpu_seconds_total{}": rising(0.1), "sampled_cpus{}": "64x60"}, None),
    ({"config_last_reload_successful{}": "0x60"}, "ConfigInvalid"),
    ({"config_last_reload_successful{}": "0x30 1x30"}, None),
]


def promtool(folder, series, **checks):
    def whole(name):
        name = name.replace("{", '{job="linewatch",instance="node",')
        return name if name.startswith("up{") else "linewatch_" + name

    inputs = [{"series": whole(name), "values": values} for name, values in series.items()]
    test = {"interval": "1m", "input_series": inputs, **checks}
    (folder / "test.yaml").write_text(json.dumps({"rule_files": [str(RULES)], "tests": [test]}))
    subprocess.run(["promtool", "test", "rules", folder / "test.yaml"], check=True)


@pytest.mark.parametrize("series, alert", CASES)
def test_what_fires(tmp_path, series, alert):
    firing = [{"labels": f'{{alertname="Linewatch{alert}"}}', "value": 1}] if alert else []
    query = 'count by (alertname) (ALERTS{alertstate="firing"})'
    promtool(tmp_path, series, promql_expr_test=[{"expr": query, "eval_time": "1h", "exp_samples": firing}])


def test_an_alert_tells_the_command(tmp_path):
    labels = {"job": "linewatch", "instance": "node", "severity": "warning"}
    expected = {
        "exp_labels": labels | dict(re.findall(r'(\w+)="(.*?)"', POD)),
        "exp_annotations": {
            "summary": "shop/cart/app spends 30% at falsely shared cache lines",
            "description": "On node, run `linewatch top --since 15m --pod shop/cart`.",
            "runbook": "docs/runbook.md#linewatchfalsesharing",
        },
    }
    test = {"alertname": "LinewatchFalseSharing", "eval_time": "1h", "exp_alerts": [expected]}
    promtool(tmp_path, contention("false_sharing", 0.3), alert_rule_test=[test])


def test_each_alert_has_a_case_and_a_runbook_entry():
    names = [rule["alert"] for rule in ALERTS]
    assert set(names) == {f"Linewatch{alert}" for _, alert in CASES if alert}
    assert names == re.findall(r"(?m)^## (\w+)$", (harness.ROOT / "docs/runbook.md").read_text())
    for rule in ALERTS:
        assert rule["annotations"]["runbook"] == "docs/runbook.md#" + rule["alert"].lower()
