"""Reads or writes YSON with the official C++ bindings.

Standard input is a JSON list, and standard output has an answer for each item. Bytes are base64, and a
value is the `tree` of yson_test.go, so that no YSON code of either side judges itself.

    write FORMAT   trees to documents
    read           documents to trees, or to null where the bindings refuse one
"""

import json
import struct
import sys
from base64 import b64decode, b64encode

from yt.yson import YsonError, yson_types as types
from yt_yson_bindings import dumps, loads


def text(data):
    return b64encode(data).decode()


def build(tree):
    kind = tree["Kind"]
    value = {
        "entity": lambda: types.YsonEntity(),
        "bool": lambda: types.YsonBoolean(tree["Bits"] == 1),
        "int": lambda: types.YsonInt64(reinterpret(tree["Bits"], "Q", "q")),
        "uint": lambda: types.YsonUint64(tree["Bits"]),
        "double": lambda: types.YsonDouble(reinterpret(tree["Bits"], "Q", "d")),
        "string": lambda: types.YsonString(b64decode(tree["Text"] or "")),
        "list": lambda: types.YsonList(build(item) for item in tree["Items"] or []),
        "map": lambda: types.YsonMap(build_pairs(tree["Pairs"])),
    }[kind]()
    value.attributes = build_pairs(tree["Attrs"])
    return value


def build_pairs(pairs):
    return {b64decode(pair["Key"] or ""): build(pair["Value"]) for pair in pairs or []}


def describe(value):
    tree = {"Attrs": describe_pairs(getattr(value, "attributes", {}))}
    if value is None or isinstance(value, types.YsonEntity):
        return tree | {"Kind": "entity"}
    if isinstance(value, (bool, types.YsonBoolean)):
        return tree | {"Kind": "bool", "Bits": 1 if value else 0}
    if isinstance(value, types.YsonUint64):
        return tree | {"Kind": "uint", "Bits": int(value)}
    if isinstance(value, int):
        return tree | {"Kind": "int", "Bits": reinterpret(value, "q", "Q")}
    if isinstance(value, float):
        return tree | {"Kind": "double", "Bits": reinterpret(value, "d", "Q")}
    if isinstance(value, bytes):
        return tree | {"Kind": "string", "Text": text(value)}
    if isinstance(value, list):
        return tree | {"Kind": "list", "Items": [describe(item) for item in value]}
    return tree | {"Kind": "map", "Pairs": describe_pairs(value)}


def describe_pairs(pairs):
    return [{"Key": text(key), "Value": describe(value)} for key, value in sorted(pairs.items(), key=lambda pair: bytes(pair[0]))]


def reinterpret(number, source, target):
    return struct.unpack(target, struct.pack(source, number))[0]


def read(document):
    try:
        value = loads(b64decode(document or ""), encoding=None)
    except YsonError:
        return None
    return describe(value)


def write(tree, yson_format):
    return text(dumps(build(tree), yson_format=yson_format, encoding=None))


command = {"read": read, "write": write}[sys.argv[1]]
json.dump([command(item, *sys.argv[2:]) for item in json.load(sys.stdin)], sys.stdout)
