# Submits the spec and starts the pipeline. YT_FLOW_MODE must be absent here, not just empty.
apiVersion: batch/v1
kind: Job
metadata:
  name: views-launch
spec:
  backoffLimit: 2
  template:
    spec:
      restartPolicy: Never
      automountServiceAccountToken: false
      containers:
        - name: launch
          image: registry.example/views:1
          workingDir: /app/pipeline
          command: [/app/pipeline/pipeline, --config, pipeline.yson, --config, overlay.yson, --flow-bin, /usr/bin/flow_server]
          env:
            - {name: YT_FLOW_WAIT, value: "0"}
            # "0" only pauses the running pipeline, for one that cannot drain.
            - {name: YT_FLOW_GRACEFUL_UPDATE, value: "1"}
          envFrom:
            - secretRef: {name: views-yt}
          resources:
            limits: {cpu: "1", memory: 2Gi}
