# Generated from helm/linewatch by scripts/generate.
apiVersion: v1
kind: Namespace
metadata:
  name: linewatch
  labels:
    # For hostPID and host paths. The agent's container is not privileged.
    pod-security.kubernetes.io/enforce: privileged
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: linewatch
  namespace: "linewatch"
  labels:
    app.kubernetes.io/name: linewatch
    app.kubernetes.io/instance: "linewatch"
spec:
  podSelector:
    matchLabels:
      app.kubernetes.io/name: linewatch
      app.kubernetes.io/instance: "linewatch"
  policyTypes: [Ingress, Egress]
  ingress:
    - ports:
        - port: metrics
      from:
        - namespaceSelector:
            matchExpressions:
              - key: kubernetes.io/metadata.name
                operator: In
                values: ["monitoring","linewatch"]
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: linewatch
  namespace: "linewatch"
  labels:
    app.kubernetes.io/name: linewatch
    app.kubernetes.io/instance: "linewatch"
data:
  config.yaml: |
    {}
---
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: linewatch
  namespace: "linewatch"
  labels:
    app.kubernetes.io/name: linewatch
    app.kubernetes.io/instance: "linewatch"
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: linewatch
      app.kubernetes.io/instance: "linewatch"
  updateStrategy:
    rollingUpdate:
      maxUnavailable: 10%
  template:
    metadata:
      labels:
        app.kubernetes.io/name: linewatch
        app.kubernetes.io/instance: "linewatch"
      annotations:
        checksum/config: 44136fa355b3678a1146ad16f7e8649e94fb4fc21fe77e8310c060f61caaff8a
    spec:
      hostPID: true
      automountServiceAccountToken: false
      enableServiceLinks: false
      terminationGracePeriodSeconds: 10
      nodeSelector:
        kubernetes.io/os: linux
      tolerations:
      - operator: Exists
      containers:
        - name: linewatch
          image: "linewatch:0.1.0"
          imagePullPolicy: IfNotPresent
          args:
            - serve
            - --listen=:10064
            - --config=/etc/linewatch/config.yaml
          ports:
            - name: metrics
              containerPort: 10064
          livenessProbe:
            httpGet:
              path: /healthz
              port: metrics
            timeoutSeconds: 5
            periodSeconds: 30
          readinessProbe:
            httpGet:
              path: /readyz
              port: metrics
            timeoutSeconds: 5
          resources:
            limits:
              cpu: 500m
              memory: 1Gi
            requests:
              cpu: 20m
              memory: 64Mi
          securityContext:
            runAsUser: 0
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
              add: ["BPF","PERFMON","SYS_PTRACE","DAC_READ_SEARCH","SYSLOG","IPC_LOCK"]
            seccompProfile:
              type: Unconfined
            # The default policies keep a container from other processes' files.
            seLinuxOptions:
              type: spc_t
            appArmorProfile:
              type: Unconfined
          volumeMounts:
            - {name: cgroups, mountPath: /sys/fs/cgroup, readOnly: true}
            - {name: pod-names, mountPath: /var/log/containers, readOnly: true}
            - {name: config, mountPath: /etc/linewatch, readOnly: true}
            - {name: socket, mountPath: /run}
      volumes:
        - name: cgroups
          hostPath: {path: /sys/fs/cgroup, type: Directory}
        # It holds only links. The logs that they lead to are not mounted.
        - name: pod-names
          hostPath: {path: /var/log/containers, type: DirectoryOrCreate}
        - name: config
          configMap:
            name: linewatch
        - name: socket
          emptyDir: {medium: Memory, sizeLimit: 1Mi}
