# The controller and the workers of the project that `flowdev new views` writes.
# A worker spawns the companion in its own container, so the two share its limits.
apiVersion: v1
kind: ConfigMap
metadata:
  name: views-nodes
data:
  # cluster_url and path must be those of pipeline.yson. On an IPv6 network, remove address_resolver.
  controller.yson: |
    {
        cluster_url = "my-cluster";
        path = "//home/demo/views/pipeline";
        address_resolver = {enable_ipv4 = %true; enable_ipv6 = %false};
        rpc_port = 10080;
        monitoring_port = 10081;
    }
  worker.yson: |
    {
        cluster_url = "my-cluster";
        path = "//home/demo/views/pipeline";
        address_resolver = {enable_ipv4 = %true; enable_ipv6 = %false};
        rpc_port = 10080;
        monitoring_port = 10081;
        companion = {port = 10082; monitoring_port = 10083};
    }
---
# Nodes call each other by host name, so each pod needs one that resolves from its start.
apiVersion: v1
kind: Service
metadata:
  name: views
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector: {app: views}
  ports:
    - {name: rpc, port: 10080}
    - {name: monitoring, port: 10081}
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: views-controller
spec:
  replicas: 1
  serviceName: views
  podManagementPolicy: Parallel
  selector:
    matchLabels: {app: views, role: controller}
  template:
    metadata:
      labels: {app: views, role: controller}
    spec:
      automountServiceAccountToken: false
      containers:
        - name: controller
          image: registry.example/views:1
          command: [/usr/bin/flow_server, --config, /etc/flow/controller.yson]
          env:
            - {name: YT_FLOW_MODE, value: Controller}
          envFrom:
            - secretRef: {name: views-yt}
          ports:
            - {name: rpc, containerPort: 10080}
            - {name: monitoring, containerPort: 10081}
          readinessProbe:
            tcpSocket: {port: rpc}
          resources:
            limits: {cpu: "2", memory: 4Gi}
          volumeMounts:
            - {name: config, mountPath: /etc/flow, readOnly: true}
      volumes:
        - name: config
          configMap: {name: views-nodes}
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: views-worker
spec:
  replicas: 2
  serviceName: views
  podManagementPolicy: Parallel
  selector:
    matchLabels: {app: views, role: worker}
  template:
    metadata:
      labels: {app: views, role: worker}
    spec:
      automountServiceAccountToken: false
      containers:
        - name: worker
          image: registry.example/views:1
          command: [/usr/bin/flow_server, --config, /etc/flow/worker.yson]
          env:
            - {name: YT_FLOW_MODE, value: Worker}
          envFrom:
            - secretRef: {name: views-yt}
          ports:
            - {name: rpc, containerPort: 10080}
            - {name: monitoring, containerPort: 10081}
          readinessProbe:
            tcpSocket: {port: rpc}
          resources:
            limits: {cpu: "4", memory: 8Gi}
          volumeMounts:
            - {name: config, mountPath: /etc/flow, readOnly: true}
      volumes:
        - name: config
          configMap: {name: views-nodes}
