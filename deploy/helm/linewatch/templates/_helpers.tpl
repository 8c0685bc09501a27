{{- define "linewatch.name" -}}
{{- ternary .Release.Name (printf "%s-linewatch" .Release.Name) (contains "linewatch" .Release.Name) -}}
{{- end }}

{{- define "linewatch.selector" -}}
app.kubernetes.io/name: linewatch
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{/* Takes the root, a suffix for the name, and more labels. */}}
{{- define "linewatch.metadata" -}}
{{- $root := index . 0 -}}
metadata:
  name: {{ include "linewatch.name" $root }}{{ index . 1 }}
  namespace: {{ $root.Release.Namespace | quote }}
  labels:
    {{- include "linewatch.selector" $root | nindent 4 }}
    {{- range $key, $value := index . 2 }}
    {{ $key }}: {{ $value | quote }}
    {{- end }}
{{- end }}

{{/* The kubelet has no client certificate, which a web config may demand. */}}
{{- define "linewatch.probe" -}}
{{- if (index . 0).Values.webConfigSecret -}}
tcpSocket:
  port: metrics
{{- else -}}
httpGet:
  path: {{ index . 1 }}
  port: metrics
{{- end }}
timeoutSeconds: 5
{{- end }}
