apiVersion: apps/v1
kind: DaemonSet
{{ include "linewatch.metadata" (list . "" dict) }}
spec:
  selector:
    matchLabels:
      {{- include "linewatch.selector" . | nindent 6 }}
  updateStrategy:
    rollingUpdate:
      maxUnavailable: 10%
  template:
    metadata:
      labels:
        {{- include "linewatch.selector" . | nindent 8 }}
      annotations:
        checksum/config: {{ toYaml .Values.config | sha256sum }}
        {{- if semverCompare "<1.30.0-0" .Capabilities.KubeVersion.Version }}
        container.apparmor.security.beta.kubernetes.io/linewatch: unconfined
        {{- end }}
        {{- range $key, $value := .Values.podAnnotations }}
        {{ $key }}: {{ $value | quote }}
        {{- end }}
    spec:
      hostPID: true
      automountServiceAccountToken: false
      enableServiceLinks: false
      terminationGracePeriodSeconds: 10
      {{- range $key := list "imagePullSecrets" "nodeSelector" "tolerations" "priorityClassName" }}
      {{- with get $.Values $key }}
      {{- dict $key . | toYaml | nindent 6 }}
      {{- end }}
      {{- end }}
      containers:
        - name: linewatch
          image: "{{ .Values.image.repository }}:{{ .Values.image.tag | default .Chart.AppVersion }}"
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          args:
            - serve
            - --listen=:{{ .Values.port }}
            - --config=/etc/linewatch/config.yaml
            {{- if .Values.webConfigSecret }}
            - --web-config=/etc/linewatch-web/web-config.yaml
            {{- end }}
          ports:
            - name: metrics
              containerPort: {{ .Values.port }}
          livenessProbe:
            {{- include "linewatch.probe" (list . "/healthz") | nindent 12 }}
            periodSeconds: 30
          readinessProbe:
            {{- include "linewatch.probe" (list . "/readyz") | nindent 12 }}
          resources:
            {{- toYaml .Values.resources | nindent 12 }}
          securityContext:
            runAsUser: 0
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
              add: {{ concat .Values.capabilities .Values.extraCapabilities | toJson }}
            seccompProfile:
              {{- toYaml .Values.seccompProfile | nindent 14 }}
            # The default policies keep a container from other processes' files.
            seLinuxOptions:
              type: spc_t
            {{- if semverCompare ">=1.30.0-0" .Capabilities.KubeVersion.Version }}
            appArmorProfile:
              type: Unconfined
            {{- end }}
          volumeMounts:
            - {name: cgroups, mountPath: /sys/fs/cgroup, readOnly: true}
            - {name: pod-names, mountPath: /var/log/containers, readOnly: true}
            - {name: config, mountPath: /etc/linewatch, readOnly: true}
            - {name: socket, mountPath: /run}
            {{- if .Values.webConfigSecret }}
            - {name: web-config, mountPath: /etc/linewatch-web, readOnly: true}
            {{- end }}
      volumes:
        - name: cgroups
          hostPath: {path: /sys/fs/cgroup, type: Directory}
        # It holds only links. The logs that they lead to are not mounted.
        - name: pod-names
          hostPath: {path: /var/log/containers, type: DirectoryOrCreate}
        - name: config
          configMap:
            name: {{ include "linewatch.name" . }}
        - name: socket
          emptyDir: {medium: Memory, sizeLimit: 1Mi}
        {{- with .Values.webConfigSecret }}
        - name: web-config
          secret:
            secretName: {{ . | quote }}
        {{- end }}
