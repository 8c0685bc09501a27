{{- if .Values.networkPolicy.enabled }}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
{{ include "linewatch.metadata" (list . "" dict) }}
spec:
  podSelector:
    matchLabels:
      {{- include "linewatch.selector" . | nindent 6 }}
  policyTypes: [Ingress, Egress]
  ingress:
    - ports:
        - port: metrics
      from:
        - namespaceSelector:
            matchExpressions:
              - key: kubernetes.io/metadata.name
                operator: In
                values: {{ append .Values.networkPolicy.fromNamespaces .Release.Namespace | uniq | toJson }}
{{- end }}
