# One image serves the controller, the workers and the launch, which must all have the same flow_server.
# Build it in the project's folder, once the binary and the lock are there.
FROM ghcr.io/ytsaurus/flow:0.3.0
COPY pipeline pipeline.yson pipeline.lock kubernetes/overlay.yson /app/pipeline/
