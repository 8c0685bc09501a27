image:
  # Where you pushed the image that scripts/package builds.
  repository: linewatch
  tag: ""  # the chart's appVersion
  pullPolicy: IfNotPresent
imagePullSecrets: []

port: 10064

# The keys of `linewatch serve --config`, such as `views`.
config: {}

# The name of a Secret with the key web-config.yaml, and the certificates that it names.
webConfigSecret: ""

capabilities:
  - BPF              # load the programs
  - PERFMON          # open events on every CPU, and watchpoints on any thread
  - SYS_PTRACE       # read other processes' mappings, and reach their binaries
  - DAC_READ_SEARCH  # read binaries and JIT maps that only their owner may
  - SYSLOG           # name the kernel's code and data
  - IPC_LOCK         # map the perf rings
# SYS_ADMIN where kernel.perf_event_paranoid is above 2, as on Debian and Ubuntu, unless you lower
# it to 2. SYS_RESOURCE on Linux 5.10.
extraCapabilities: []
# The runtimes' default profiles allow different calls. With containerd, RuntimeDefault works.
seccompProfile:
  type: Unconfined

resources:
  requests:
    cpu: 20m
    memory: 64Mi
  limits:
    cpu: 500m
    memory: 1Gi  # for a moment, naming reads a program's debug information

nodeSelector:
  kubernetes.io/os: linux
tolerations:
  - operator: Exists
priorityClassName: ""
podAnnotations: {}

# Made only where the Prometheus operator is installed.
podMonitor:
  enabled: true
  interval: 30s
  labels: {}    # those by which your Prometheus selects
  endpoint: {}  # more keys, such as scheme, tlsConfig and basicAuth

# Metrics name the functions and fields of every pod on a node.
networkPolicy:
  enabled: true
  fromNamespaces: [monitoring]  # besides the release's own

rules:
  enabled: false
  labels: {}

# ConfigMaps for the sidecar of Grafana's chart.
dashboards:
  enabled: false
  labels:
    grafana_dashboard: "1"
