{{- if .Values.rules.enabled }}
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
{{ include "linewatch.metadata" (list . "" .Values.rules.labels) }}
spec:
  {{- .Files.Get "rules.yaml" | nindent 2 }}
{{- end }}
