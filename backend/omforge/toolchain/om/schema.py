"""The parts of the graph engine's protobuf messages that we read.

Text is declared as bytes and maps as lists of entries, because compressed keys are not always UTF-8.
"""

from functools import cache
from typing import Any

from google.protobuf import descriptor_pb2, descriptor_pool, message_factory

# The classes are made at run time, so nothing is known of their fields before then.
Message = Any

# Each field is "number name type", and a star marks a repeated one.
_MESSAGES = {
    "Model": "1 name bytes, 7 graph Graph*, 11 attr Entry*",
    "Graph": "1 name bytes, 6 op Op*",
    "Op": "1 name bytes, 2 type bytes, 5 input bytes*, 10 attr Entry*, 22 stream_id int64, "
    "31 workspace_bytes int64*, 33 input_desc Desc*, 34 output_desc Desc*, 35 subgraph_name bytes*",
    "Desc": "2 dtype int32, 3 shape Shape, 4 layout bytes, 5 attr Entry*",
    "Shape": "1 dim int64*",
    "Tensor": "1 desc Desc",
    "Named": "1 name bytes, 2 attr Entry*",
    "Entry": "1 key bytes, 2 value Attr",
    "Attr": "1 list List, 2 s bytes, 3 i int64, 4 f float, 5 b bool, 7 bt bytes, 10 func Named, 11 td Desc, "
    "12 t Tensor, 13 g Graph, 14 list_list_int IntRows, 15 dt int64, 16 list_list_float FloatRows, "
    "17 expression bytes",
    "List": "2 s bytes*, 3 i int64*, 4 f float*, 5 b bool*, 7 bt bytes*, 8 td Desc*, 9 t Tensor*, "
    "10 g Graph*, 11 na Named*, 12 dt int64*",
    "IntRows": "1 list_list_i IntRow*",
    "IntRow": "1 list_i int64*",
    "FloatRows": "1 list_list_f FloatRow*",
    "FloatRow": "1 list_f float*",
}

# A tensor's type by number, as a dump spells it after "DT_".
TENSOR_TYPES = str.split(
    "undefined float float16 int8 uint8 int16 uint16 int32 int64 uint32 uint64 bool double string "
    "dual_sub_int8 dual_sub_uint8 complex64 complex128 qint8 qint16 qint32 quint8 quint16 resource "
    "string_ref dual variant bf16 int4 uint1 int2 uint2 complex32 hifloat8 float8_e5m2 float8_e4m3fn "
    "float8_e8m0 float6_e3m2 float6_e2m3 float4_e2m1 float4_e1m2 hifloat4 hifloat4_scale"
)
_NUMPY_NAMES = {"float": "float32", "double": "float64", "bf16": "bfloat16"}
# An attribute that holds a type counts in another order up to 12, and has "undefined" at 28.
_ATTRIBUTE_TYPES = (1, 2, 3, 7, 4, None, 5, 6, 9, 8, 10, 12, 11, *range(13, 28), 0, *range(28, 42))


def tensor_type(number: int) -> str:
    name = TENSOR_TYPES[number] if 0 <= number < len(TENSOR_TYPES) else f"type {number}"
    return _NUMPY_NAMES.get(name, name)


def attribute_type(number: int) -> str:
    same = _ATTRIBUTE_TYPES[number] if 0 <= number < len(_ATTRIBUTE_TYPES) else None
    return f"type {number}" if same is None else tensor_type(same)


def new_model() -> Message:
    return _model_class()()


@cache
def _model_class() -> Any:
    field_type = descriptor_pb2.FieldDescriptorProto
    file = descriptor_pb2.FileDescriptorProto(name="om.proto", package="om", syntax="proto2")
    for message_name, fields in _MESSAGES.items():
        message = file.message_type.add(name=message_name)
        for number, name, kind in map(str.split, fields.split(",")):
            field = message.field.add(name=name, number=int(number))
            field.label = field_type.LABEL_REPEATED if kind.endswith("*") else field_type.LABEL_OPTIONAL
            kind = kind.removesuffix("*")
            if kind in _MESSAGES:
                field.type, field.type_name = field_type.TYPE_MESSAGE, f".om.{kind}"
            else:
                field.type = field_type.Type.Value(f"TYPE_{kind.upper()}")
    pool = descriptor_pool.DescriptorPool()
    pool.Add(file)
    return message_factory.GetMessageClass(pool.FindMessageTypeByName("om.Model"))
