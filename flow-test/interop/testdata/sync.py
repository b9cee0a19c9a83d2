"""Makes the objects of provision_test.go's pipeline with the official ytsaurus-flow-yt-sync-mini.

    sync.py OWN OTHER   creates them on the clusters at these addresses
    sync.py             prints the attributes of Flow's system tables, by name
"""

import sys

import yt.yson as yson
from yt.wrapper import YtClient
from yt.yt.flow.library.python import yt_sync_mini as mini
from yt.yt.flow.library.python.pipeline_tables.definitions import _get_pipeline_table_definitions


def columns(**types):
    return [{"name": name, "type": kind} for name, kind in types.items()]


def key(**types):
    return [{**column, "sort_order": "ascending"} for column in columns(**types)]


def create_queue(client, path, schema):
    mini.create_table(client, path, schema + mini.QUEUE_META_COLUMNS, {"tablet_count": 1})


def create(own_address, other_address):
    own, other = YtClient(own_address), YtClient(other_address)
    mini.create_pipeline(own, "//shop/p")

    create_queue(own, "//shop/sales", columns(customer="string", cents="int64", at="timestamp", paid="boolean"))
    mini.create_table(own, "//shop/p_sales_consumer", mini.CONSUMER_SCHEMA, mini.CONSUMER_ATTRS)
    mini.register_consumer(own, "//shop/sales", "//shop/p_sales_consumer", vital=True)

    create_queue(other, "//theirs/returns", columns(cents="int64", customer="string"))
    mini.create_table(own, "//shop/p_returns_consumer", mini.CONSUMER_SCHEMA, mini.CONSUMER_ATTRS)
    mini.register_consumer(
        other,
        f'<cluster="{other_address}">//theirs/returns',
        f'<cluster="{own_address}">//shop/p_returns_consumer',
        vital=True,
    )

    hashed = [{**key(hash="uint64")[0], "expression": "farm_hash(customer)"}] + key(customer="string")
    mini.create_table(own, "//shop/accounts", hashed + columns(cents="int64", tags="any"))
    mini.create_table(own, "//shop/totals", key(customer="string") + columns(cents="int64"))

    create_queue(other, "//theirs/bills", columns(cents="int64", flow_queue_meta="any"))
    mini.create_table(other, "//theirs/producer", mini.PRODUCER_SCHEMA, mini.PRODUCER_ATTRS)


if len(sys.argv) > 1:
    create(*sys.argv[1:])
else:
    tables, queues = _get_pipeline_table_definitions()
    system = {name: {**table["attributes"], "schema": table["schema"]} for name, table in {**tables, **queues}.items()}
    sys.stdout.buffer.write(yson.dumps(system))
