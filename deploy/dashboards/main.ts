// Writes the dashboards into a folder. A panel whose title ends in "(hardware)" needs a PMU.
import { writeFileSync } from "node:fs";

import { board, chart, type Panel, ranking } from "./parts.ts";

const NODE = 'instance=~"$instance"';
const NAMESPACE = 'namespace=~"$namespace"';
const WORKLOAD = `${NODE},workload=~"$workload"`;
const SHARE = "Of CPU time with the timer, and of load latency with a PMU. It is no promised saving.";
const TO_WORKLOAD = { uid: "linewatch-workload", labels: ["instance", "workload"] };

function rate(metric: string, by: string, scope: string): string {
  return `sum by (${by}) (rate(linewatch_${metric}{${scope}}[$__rate_interval]))`;
}

/** The part of `whole` that is spent at contended lines or sites, in the unit of each node's source. */
function share(at: "contended" | "site", whole: string, detail: string, scope: string): string {
  const parts = ["cpu_seconds", "load_cycles"].map((unit) => {
    const cost = rate(`${at}_${unit}_total`, [whole, detail].filter(Boolean).join(", "), scope);
    return `${cost} / on (${whole}) group_left () (${rate(`workload_${unit}_total`, whole, scope)} > 0)`;
  });
  return `(${parts.join(" or ")})`;
}

function workloads(scope: string): Panel {
  const shares = share("contended", "instance, workload", "namespace, pod, verdict", scope);
  const anywhere = `label_replace(topk(20, ${shares} > 0), "command", "linewatch top --sort workload", "", "")`;
  const ofCgroup = `label_replace(${anywhere}, "command", "linewatch top --cgroup $1", "workload", "(/.*)")`;
  const named = `label_join(${ofCgroup}, "whole", "/", "namespace", "pod")`;
  const ofPod = `label_replace(${named}, "command", "linewatch top --pod $1", "whole", "(.+/.+)")`;
  return ranking(
    "Contended workloads",
    "percentunit",
    `${SHARE} Run the command on the node, or in its agent's pod.`,
    `sum by (instance, workload, verdict, command) (${ofPod})`,
    TO_WORKLOAD,
  );
}

function fields(scope: string): Panel {
  const shares = share("site", "instance, workload", "verdict, data, function, file, line", scope);
  return ranking("Fields and code", "percentunit", SHARE, `topk(30, ${shares} > 0)`, TO_WORKLOAD);
}

function bandwidth(by: string, scope: string): Panel {
  const legend = by.replace(/(\w+),?/g, "{{$1}}");
  const description = "Where it is near the machine's limit, slow loads are saturation, not contention.";
  return chart("Memory bandwidth (hardware)", "Bps", description, {
    [legend]: `topk(24, ${rate("memory_bytes_total", by, scope)})`,
  });
}

function latency(metric: string, by: string, scope: string): Panel {
  return chart("Load latency, 99th percentile (hardware)", "short", "In cycles, of the sampled loads.", {
    [`{{${by}}}`]: `histogram_quantile(0.99, ${rate(`${metric}_bucket`, `${by}, le`, scope)})`,
  });
}

const fleet = board("linewatch-fleet", "Fleet", ["namespace"], [
  workloads(NAMESPACE),
  fields(NAMESPACE),
  chart("The most contended nodes", "percentunit", SHARE, {
    "{{instance}}": `topk(10, ${share("contended", "instance", "", NAMESPACE)})`,
  }),
  chart("Nodes by source", "short", "What the agents sample with.", {
    "{{source}}": "sum by (source) (linewatch_source_up == 1)",
  }),
  bandwidth("instance", ""),
]);

const node = board("linewatch-node", "Node", ["instance"], [
  workloads(NODE),
  fields(NODE),
  chart("Contention by verdict", "percentunit", SHARE, {
    "{{instance}} {{verdict}}": share("contended", "instance", "verdict", NODE),
  }),
  chart("The busiest workloads", "short", "Samples a second: the evidence behind the shares.", {
    "{{workload}}": `topk(10, ${rate("samples_total", "workload", NODE)})`,
  }),
  bandwidth("socket, controller, direction", NODE),
  latency("load_latency_cycles", "level", NODE),
  chart("Uncore events (hardware)", "short", "A second: of L3C and HHA, and those named in --uncore.", {
    "{{event}}": rate("uncore_events_total", "event", NODE),
  }),
]);

const fromOtherCores = ["hitm", "peer"].map((kind) =>
  ["local", "remote"].map((side) => rate(`estimated_${side}_${kind}_total`, "workload", WORKLOAD)),
);

const workload = board("linewatch-workload", "Workload", ["instance", "workload"], [
  workloads(WORKLOAD),
  fields(WORKLOAD),
  chart("Contention by verdict", "percentunit", SHARE, {
    "{{workload}} {{verdict}}": share("contended", "instance, workload", "verdict", WORKLOAD),
  }),
  chart("Contention by field", "percentunit", SHARE, {
    "{{data}} in {{function}}": `topk(10, ${share("site", "instance, workload", "data, function", WORKLOAD)})`,
  }),
  chart("Loads from another core's cache (hardware)", "short", "A second, estimated: HITM or peer hits.", {
    "{{workload}} local": fromOtherCores.map(([local]) => local).join(" or "),
    "{{workload}} remote": fromOtherCores.map(([, remote]) => remote).join(" or "),
  }),
  latency("workload_load_latency_cycles", "workload", WORKLOAD),
]);

const worst = (query: string): string => `topk(10, ${query})`;
const byNode = (metric: string): string => rate(metric, "instance", NODE);

const agents = board("linewatch-agents", "Agent health", ["instance"], [
  ranking(
    "Sources",
    "short",
    "Nodes for each source: in use, or passed over for a reason. The agent's log has the fix.",
    `count by (source, reason) (linewatch_source_up{${NODE}})`,
  ),
  chart("CPU", "percentunit", "Of the machine, without interrupts.", {
    "{{instance}}": worst(`${byNode("agent_cpu_seconds_total")} / on (instance) linewatch_sampled_cpus`),
  }),
  chart("Memory", "bytes", "With BPF maps and perf rings.", {
    "{{instance}}": worst(`linewatch_agent_resident_bytes{${NODE}} + linewatch_agent_kernel_bytes`),
  }),
  chart("Samples", "short", "A second. Taken = counted + filtered + lost.", {
    taken: rate("samples_taken_total", "", NODE),
    counted: rate("samples_counted_total", "", NODE),
    "lost: {{reason}}": rate("samples_lost_total", "reason", NODE),
    "evicted: {{table}}": rate("samples_evicted_total", "table", NODE),
  }),
  chart("Time on the PMU", "percentunit", "Below 100%, another tool has it for the rest.", {
    "{{instance}}": `bottomk(10, ${byNode("event_running_seconds_total")} / ${byNode("event_enabled_seconds_total")})`,
  }),
  chart("Throttling and lost process records", "short", "A second.", {
    "{{instance}} throttles": worst(byNode("throttles_total")),
    "{{instance}} records": worst(byNode("process_records_lost_total")),
  }),
  chart("Watchpoints", "short", "A second.", {
    bursts: rate("watchpoint_bursts_total", "", NODE),
    traps: rate("watchpoint_traps_total", "", NODE),
  }),
]);

for (const made of [fleet, node, workload, agents]) {
  writeFileSync(`${process.argv[2]}/${made.uid}.json`, JSON.stringify(made, null, 2) + "\n");
}
