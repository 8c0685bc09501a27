{{- if .Values.dashboards.enabled }}
apiVersion: v1
kind: ConfigMap
{{ include "linewatch.metadata" (list . "-dashboards" .Values.dashboards.labels) }}
data:
  {{- (.Files.Glob "dashboards/*.json").AsConfig | nindent 2 }}
{{- end }}
