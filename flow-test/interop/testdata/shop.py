"""The pipeline of shop.yson on the official Python SDK. Its twin is shop_test.go."""

import os
import signal
from concurrent.futures import ThreadPoolExecutor

import grpc
from google.protobuf.wrappers_pb2 import Int64Value
from yt import yson
from yt.yt.flow.library.python.companion import AddMessageOptions, FlowResource, MessageIdSuffix, Pipeline, RowFunction
from yt.yt.flow.library.python.companion._proto_compat import ensure_proto_imports
from yt.yt.flow.library.python.companion.job import JobContext
from yt.yt.flow.library.python.companion.server import CompanionServiceServicer

ensure_proto_imports()
from yt.flow.library.cpp.companion.proto.companion_service_pb2_grpc import add_CompanionServiceServicer_to_server  # noqa: E402


class Rate(FlowResource):
    def load(self, context):
        self.factor = context.dynamic_parameters["factor"]

    reconfigure = load


class Tariff(FlowResource):
    def load(self, context):
        # A copy, which only a rebuild refreshes.
        self.factor = context.dependencies["rate"].factor
        self.reconfigure(context)

    def reconfigure(self, context):
        self.extra = context.parameters["fee"] - context.dynamic_parameters["discount"]


def build(ctx, stream, **columns):
    builder = ctx.message_builder(stream)
    for name, value in columns.items():
        builder.set(name, value)
    return builder


def read(message, output, ctx):
    row = message.payload
    order = build(ctx, "orders", customer=row["customer"], item=row["item"], cents=row["cents"])
    output.add_message(order.set_event_timestamp(row["time"]).finish(), distribute=row["cents"] != 0)


def price(message, output, ctx):
    order, tariff = message.payload, ctx.get_resource("prices")
    for item, cents, suffix in [
        (order["item"], order["cents"] * tariff.factor + tariff.extra, MessageIdSuffix.sequence_number()),
        ("postage", ctx.parameters["postage"], MessageIdSuffix.user_defined("postage")),
        ("wrapping", 1, MessageIdSuffix.payload_hash()),
    ]:
        charge = build(ctx, "charges", customer=order["customer"], item=item, cents=cents)
        output.add_message(charge.finish(), AddMessageOptions(message_id_suffix=suffix))


class Bill(RowFunction):
    def on_message(self, message, output, ctx):
        item, cents = message.payload["item"], message.payload["cents"]
        state = ctx.state("basket", message)
        if state.get() is None:
            opened = yson.YsonUint64(message.event_timestamp)
            state.set({"opened": opened, "lines": [], "counts": {}, "weight": 0.0, "refund": False, "largest": None})
            output.add_timer(opened + ctx.dynamic_parameters["wait"], stream_id="close")
        basket = state.get()
        basket["lines"].append({"item": item, "cents": cents})
        basket["counts"][item] = basket["counts"].get(item, 0) + 1
        basket["weight"] += cents / 7
        basket["refund"] = basket["refund"] or cents < 0
        if cents > 1000:
            basket["largest"] = max(cents, basket["largest"] or 0)

        trail = ctx.raw_state("trail", message)
        trail.set(((trail.get() or b"") + bytes([cents & 0xFF]))[-4:])
        ctx.proto_state("spent", message, Int64Value).get_or_default().value += cents

    def on_timer(self, timer, output, ctx):
        state = ctx.state("basket", timer)
        basket = state.get()
        state.clear()
        invoice = build(
            ctx,
            "invoices",
            customer=timer.key["customer"],
            title=ctx.joined_external_state("/profile", timer).get("title"),
            cents=sum(line["cents"] for line in basket["lines"]),
            weight=basket["weight"],
            refund=basket["refund"],
            items=yson.dumps(dict(sorted(basket["counts"].items())), yson_format="binary"),
            opened=basket["opened"],
            watermark=ctx.watermark("charges"),
        )
        output.add_message(invoice.set_event_timestamp(timer.trigger_timestamp).finish())

        account = ctx.external_state("/account", timer)
        if basket["refund"]:
            account.clear()
        else:
            count = (account.get("invoices") or 0) + 1
            account.set(account.to_builder().set("invoices", count).set("largest", basket["largest"] or None).finish())

    def on_visit(self, visit, output, ctx):
        audit = build(
            ctx,
            "audits",
            customer=visit.key["customer"],
            trail=ctx.raw_state("trail", visit).get(),
            spent=ctx.proto_state("spent", visit, Int64Value).get_or_default().value,
            invoices=ctx.external_state("/account", visit).get("invoices") or 0,
        )
        output.add_message(audit.finish())


def serve(pipeline):
    """Pipeline.run listens on every interface and has no setting for it, so this puts its service on loopback."""
    signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGTERM})
    port = yson.loads(os.environb[b"YT_FLOW_COMPANION_CONFIG"])["port"]
    service = CompanionServiceServicer(pipeline.context, JobContext())
    server = grpc.server(ThreadPoolExecutor())
    add_CompanionServiceServicer_to_server(service, server)
    server.add_insecure_port(f"127.0.0.1:{port}")
    server.start()
    signal.sigwait({signal.SIGTERM})
    server.stop(None).wait()
    service.shutdown()


shop = Pipeline()
shop.add("read", read, source=True)
shop.add("price", price)
shop.add("bill", Bill())
shop.add_resource("Rate", Rate)
shop.add_resource("Tariff", Tariff)
serve(shop)
