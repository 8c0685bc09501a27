apiVersion: v1
kind: Namespace
metadata:
  name: linewatch
  labels:
    # For hostPID and host paths. The agent's container is not privileged.
    pod-security.kubernetes.io/enforce: privileged
