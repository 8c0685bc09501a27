apiVersion: v2
name: linewatch
description: Finds the cache lines that CPUs fight over, and names the field, the code and the pod
type: application
version: 0.1.0
appVersion: 0.1.0
kubeVersion: ">=1.25.0-0"
