apiVersion: v1
kind: ConfigMap
{{ include "linewatch.metadata" (list . "" dict) }}
data:
  config.yaml: |
    {{- toYaml .Values.config | nindent 4 }}
