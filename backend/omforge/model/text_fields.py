"""Names that are not UTF-8. Protobuf hands those over as bytes, where everything else expects text."""

from functools import cache

import onnx
from google.protobuf import descriptor_pb2, descriptor_pool, message_factory
from google.protobuf.message import DecodeError, Message


def parse_model(data: bytes) -> onnx.ModelProto:
    """A byte that is not UTF-8 is spelled out, as in `\\xff`, so names that differed still do."""
    try:
        _strict_model().FromString(data)
    except DecodeError:
        _spell_out(model := onnx.ModelProto.FromString(data))
        return model
    return onnx.ModelProto.FromString(data)


@cache
def _strict_model() -> type[Message]:
    """Under proto3 the parser checks the text itself, far quicker than a walk in Python could."""
    schema = descriptor_pb2.FileDescriptorProto.FromString(onnx.ModelProto.DESCRIPTOR.file.serialized_pb)
    schema.syntax = "proto3"
    pool = descriptor_pool.DescriptorPool()
    pool.Add(schema)
    return message_factory.GetMessageClass(pool.FindMessageTypeByName("onnx.ModelProto"))


def _spell_out(message: Message) -> None:
    for field, value in message.ListFields():
        if field.type == field.TYPE_MESSAGE:
            for inner in [value] if isinstance(value, Message) else value:
                _spell_out(inner)
        elif field.type == field.TYPE_STRING:
            if isinstance(value, str | bytes):
                setattr(message, field.name, _text(value))
            else:
                value[:] = [_text(item) for item in value]


def _text(value: str | bytes) -> str:
    return value if isinstance(value, str) else value.decode("utf-8", "backslashreplace")
