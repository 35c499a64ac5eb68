"""Write .om containers for tests. This shares no code with the reader, and its files run on no device."""

import struct
from dataclasses import dataclass, field

DTYPES = {"float32": 1, "float16": 2, "int8": 3, "uint8": 4, "int32": 7, "int64": 8, "bool": 11}
DEFINITION, WEIGHTS, TASKS, KERNELS, PORTS = 0, 1, 2, 3, 8
WITHOUT_KERNEL = {"Data", "Const", "NetOutput", "Reshape"}


@dataclass
class Op:
    """`inputs` are "producer:port". `shape`, `dtype` and `layout` describe its one output."""

    name: str
    type: str
    inputs: tuple = ()
    originals: tuple = ()
    engine: str = "AIcoreEngine"
    shape: tuple = (1,)
    dtype: str = "float16"
    layout: str = "ND"
    attributes: dict = field(default_factory=dict)
    subgraphs: tuple = ()
    origin_shape: tuple | None = None


@dataclass
class Encoded:
    """An attribute's value that is already in its wire form."""

    data: bytes


def varint(number):
    number &= 2**64 - 1
    groups = [number >> shift & 0x7F for shift in range(0, max(number.bit_length(), 1), 7)]
    return bytes(group | 0x80 for group in groups[:-1]) + bytes(groups[-1:])


def integer(tag, number):
    return varint(tag << 3) + varint(number)


def block(tag, *parts):
    data = b"".join(part.encode() if isinstance(part, str) else part for part in parts)
    return varint(tag << 3 | 2) + varint(len(data)) + data


def encode_value(value):
    match value:
        case Encoded():
            return value.data
        case bool():
            return integer(5, value)
        case int():
            return integer(3, value)
        case float():
            return varint(4 << 3 | 5) + struct.pack("<f", value)
        case str():
            return block(2, value)
        case bytes():
            return block(7, value)
        case [str(), *_]:
            return block(1, *(block(2, item) for item in value), integer(20, 1))
        case [bool(), *_]:
            return block(1, block(5, bytes(value)), integer(20, 4))
        case [float(), *_]:
            return block(1, block(4, struct.pack(f"<{len(value)}f", *value)), integer(20, 3))
    return block(1, block(3, *map(varint, value)), integer(20, 2))


def entries(tag, attributes):
    return b"".join(block(tag, block(1, key), block(2, encode_value(v))) for key, v in attributes.items())


class Compressor:
    def __init__(self):
        self.names, self.strings, self.flags = {}, {}, []

    def __call__(self, attributes):
        return dict(self.entry(name, value) for name, value in attributes.items())

    def entry(self, name, value):
        texts = isinstance(value, list | tuple) and any(isinstance(item, str) for item in value)
        if name not in self.names:
            self.names[name] = len(self.names)
            self.flags.append(texts or isinstance(value, str))
        index, key = self.names[name], b"\0"
        while index or key == b"\0":
            index, digit = divmod(index, 127)
            key += bytes([digit + 1])
        if isinstance(value, str):
            return key, self.number(value)
        return key, list(map(self.number, value)) if texts else value

    def number(self, text):
        return self.strings.setdefault(text, len(self.strings))

    def tables(self):
        return {
            "om_compress_version": 1,
            "attr_name_enum": list(self.names),
            "attr_value_enum": list(self.strings),
            "attrs_use_string_value": self.flags,
        }


def description(op, pack=dict):
    origin = {"origin_format": "NCHW" if op.origin_shape else op.layout}
    origin["origin_shape"] = list(op.origin_shape or op.shape)
    shape = block(3, block(1, *map(varint, op.shape)))
    return integer(2, DTYPES[op.dtype]) + shape + block(4, op.layout) + entries(5, pack(origin))


def encode_graph(name, operators, pack):
    by_name, encoded = {op.name: op for op in operators}, []
    for op in operators:
        library = "DNN_VM_GE_LOCAL_OP_STORE" if op.type in WITHOUT_KERNEL else op.engine
        attributes = {"_ge_attr_op_kernel_lib_name": library, **op.attributes}
        if op.originals:
            attributes["_datadump_original_op_names"] = list(op.originals)
        read = [by_name.get(text.rpartition(":")[0], op) for text in op.inputs if not text.endswith(":-1")]
        encoded.append(
            block(
                6,
                block(1, op.name),
                block(2, op.type),
                *(block(5, text) for text in op.inputs),
                entries(10, pack(attributes)),
                *(block(33, description(producer, pack)) for producer in read),
                b"" if op.type == "NetOutput" else block(34, description(op, pack)),
                *(block(35, inner) for inner in op.subgraphs),
            )
        )
    return block(7, block(1, name), *encoded)


def partitioned(parts, wide):
    table, offset = struct.pack("<I4x" if wide else "<I", len(parts)), 0
    for kind, data in parts:
        table += struct.pack("<I4xQQ" if wide else "<III", kind, offset, len(data))
        offset += len(data)
    return table + b"".join(data for _, data in parts)


def container(*models, wide=True, name="model"):
    """Each model is a list of (partition type, bytes)."""
    payload = b"".join(partitioned(parts, wide) for parts in models)
    header = bytearray(256)
    struct.pack_into("<4sII", header, 0, b"IMOD", 256, 0x20000000)
    struct.pack_into("<BB32s", header, 82, 1, 0, name.encode())
    struct.pack_into("<I", header, 156, len(models))
    struct.pack_into("<Q" if wide else "<I", header, 184 if wide else 76, len(payload))
    return bytes(header) + payload


def om_bytes(
    operators,
    *,
    soc_version="Ascend310P3",
    attributes=None,
    name="model",
    weights=b"",
    subgraphs=None,
    chained=False,
    wide=True,
    compressed=True,
):
    """`subgraphs` maps names to operators. With `chained`, each also follows as a model of its own."""
    pack = Compressor() if compressed else dict
    graphs = [encode_graph(key, ops, pack) for key, ops in {name: operators, **(subgraphs or {})}.items()]
    stated = {"soc_version": soc_version, "memory_size": 4096, "weight_size": len(weights), "stream_num": 1}
    stated |= (attributes or {}) | (pack.tables() if compressed else {})
    definition = block(1, name) + b"".join(graphs) + entries(11, stated)
    first = [(PORTS, bytes(16)), (DEFINITION, definition), (WEIGHTS, weights), (KERNELS, b"k"), (TASKS, b"t")]
    rest = [[(DEFINITION, graph), (WEIGHTS, weights)] for graph in graphs[1:]] if chained else []
    return container(first, *rest, wide=wide, name=name)


def stored_weights(path):
    """What `om_bytes` was given as `weights`, from a file with the 24-byte table."""
    data = path.read_bytes()
    (count,) = struct.unpack_from("<I", data, 256)
    table = struct.iter_unpack("<I4xQQ", data[264 : 264 + 24 * count])
    offset, size = next((offset, size) for kind, offset, size in table if kind == WEIGHTS)
    return data[264 + 24 * count + offset :][:size]


DUMP = {
    "name": "m",
    "attr": [{"key": "soc_version", "value": {"s": "Ascend310"}}, {"key": "tasks", "value": None}],
    "graph": [
        {
            "op": [
                {
                    "name": "x",
                    "type": "Data",
                    "output_desc": [{"dtype": "DT_BF16", "shape": {"dim": [-1, 2]}}],
                },
                {
                    "name": "r",
                    "type": "LeakyRelu",
                    "input": ["x:0"],
                    "input_desc": [None],
                    "attr": [
                        {"key": "slope", "value": {"f": "0.5"}},
                        {"key": "escaped", "value": {"s": '\\"\\345\\215\\267\\"'}},
                        {"key": "plain", "value": {"s": "C:\\models"}},
                    ],
                },
            ]
        }
    ],
}
