{{- if and .Values.podMonitor.enabled (.Capabilities.APIVersions.Has "monitoring.coreos.com/v1") }}
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
{{ include "linewatch.metadata" (list . "" .Values.podMonitor.labels) }}
spec:
  selector:
    matchLabels:
      {{- include "linewatch.selector" . | nindent 6 }}
  podMetricsEndpoints:
    - port: metrics
      interval: {{ .Values.podMonitor.interval }}
      honorLabels: true
      relabelings:
        - {action: replace, sourceLabels: [__meta_kubernetes_pod_node_name], targetLabel: instance}
        # Else whatever runs in no pod would pass for the agent's own.
        - {action: labeldrop, regex: namespace|pod|container}
      {{- with .Values.podMonitor.endpoint }}
      {{- toYaml . | nindent 6 }}
      {{- end }}
{{- end }}
