"""Prints the official companion service and its imports as a FileDescriptorSet."""

import sys

from google.protobuf.descriptor_pb2 import FileDescriptorSet
from yt.yt.flow.library.python.companion._proto_compat import ensure_proto_imports

ensure_proto_imports()
from yt.flow.library.cpp.companion.proto.companion_service_pb2 import DESCRIPTOR  # noqa: E402


def with_imports(file):
    yield file
    for imported in file.dependencies:
        yield from with_imports(imported)


files = FileDescriptorSet()
for file in {file.name: file for file in with_imports(DESCRIPTOR)}.values():
    file.CopyToProto(files.file.add())
sys.stdout.buffer.write(files.SerializeToString())
