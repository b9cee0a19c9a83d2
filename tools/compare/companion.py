"""The computations of workloads.go on the official Python SDK."""

import os
from concurrent.futures import ThreadPoolExecutor

import grpc
from yt import yson
from yt.yt.flow.library.python.companion import Pipeline
from yt.yt.flow.library.python.companion._proto_compat import ensure_proto_imports
from yt.yt.flow.library.python.companion.job import JobContext
from yt.yt.flow.library.python.companion.server import CompanionServiceServicer

ensure_proto_imports()
from yt.flow.library.cpp.companion.proto.companion_service_pb2_grpc import add_CompanionServiceServicer_to_server  # noqa: E402

FULL_BASKET = 8

pipeline = Pipeline()


def emit(output, ctx, columns):
    builder = ctx.message_builder("out")
    for name, value in columns.items():
        builder.set(name, value)
    output.add_message(builder.finish())


@pipeline.computation("convert")
def convert(message, output, ctx):
    order = message.payload.to_dict()
    order["cents"] = order["cents"] * 108 // 100
    emit(output, ctx, order)


@pipeline.computation("select")
def select_dear(message, output, ctx):
    if message.payload["cents"] > 9500:
        emit(output, ctx, message.payload.to_dict())


@pipeline.computation("explode")
def explode(message, output, ctx):
    item = message.payload["item"]
    for word in message.payload["comment"].split():
        emit(output, ctx, {"item": item, "word": word})


@pipeline.computation("total")
def total(message, output, ctx):
    spent = ctx.state("spent", message)
    cents = (spent.get() or 0) + message.payload["cents"]
    spent.set(cents)
    emit(output, ctx, {"customer": message.payload["customer"], "cents": cents})


@pipeline.computation("basket")
def fill_basket(message, output, ctx):
    item = message.payload["item"]
    state = ctx.state("basket", message)
    basket = state.get() or {"lines": [], "counts": {}}
    basket["counts"][item] = basket["counts"].get(item, 0) + 1
    basket["lines"].append({"item": item, "cents": message.payload["cents"]})
    if len(basket["lines"]) < FULL_BASKET:
        state.set(basket)
        return
    emit(output, ctx, {"customer": message.payload["customer"], "cents": sum(line["cents"] for line in basket["lines"])})
    state.clear()


# Pipeline.run listens on every interface and has no setting for it, so this serves the same service on loopback.
port = yson.loads(os.environb[b"YT_FLOW_COMPANION_CONFIG"])["port"]
server = grpc.server(ThreadPoolExecutor(), options=[("grpc.max_receive_message_length", -1)])
add_CompanionServiceServicer_to_server(CompanionServiceServicer(pipeline.context, JobContext()), server)
server.add_insecure_port(f"127.0.0.1:{port}")
server.start()
server.wait_for_termination()
