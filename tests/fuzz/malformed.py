"""Spoil a valid model as a careless script would, so that it still parses."""

import numpy as np
import onnx
from onnx import helper, numpy_helper

ODD_INTEGERS = [0, -1, 1, 2, 7, -9, 99, 2**31, 2**62, -(2**63)]
ODD_VALUES = [1, 0.5, "text", b"\xff", [1, 2], [0.5], ["a"], numpy_helper.from_array(np.ones(2))]
OPERATORS = sorted({schema.name for schema in onnx.defs.get_all_schemas() if not schema.domain})


def ports(chance, model, node):
    names = chance.choice([node.input, node.input, node.output])
    first = model.graph.input[0].name if names is node.input else "extra"
    names[:] = chance.choice(
        [[], names[:-1], names[1:], [*names, first], ["", *names[1:]], [*names[:-1], ""]]
    )


def missing_attribute(chance, model, node):
    del node.attribute[chance.randrange(len(node.attribute))]


def attribute_type(chance, model, node):
    attr = chance.choice(node.attribute)
    attr.CopyFrom(helper.make_attribute(attr.name, chance.choice([*ODD_VALUES, onnx.GraphProto()])))


def attribute_tag(chance, model, node):
    attr = chance.choice(node.attribute)
    if chance.random() < 0.2:
        attr.ref_attr_name = "absent"
    else:
        attr.type = chance.randrange(15)


def attribute_value(chance, model, node):
    attr, odd = chance.choice(node.attribute), chance.choice(ODD_INTEGERS)
    if attr.type == attr.INTS:
        attr.ints[:] = chance.choice([[], attr.ints[1:], [*attr.ints, 1], [odd, *attr.ints[1:]]])
    elif attr.type == attr.GRAPH:
        attr.g.ClearField(chance.choice(["input", "output", "node"]))
    else:
        value = {attr.INT: odd, attr.FLOAT: chance.choice([0.0, np.nan, np.inf]), attr.STRING: "odd"}[
            attr.type
        ]
        attr.CopyFrom(helper.make_attribute(attr.name, value))


def operator(chance, model, node):
    node.op_type = chance.choice([*OPERATORS, *["", "If", "Loop", "Scan", "Constant"] * 5])


def port_type(chance, model, node):
    port = chance.choice([*model.graph.input, *model.graph.output])
    if chance.random() < 0.4:
        port.ClearField(chance.choice(["name", "type"]))
    else:
        port.type.tensor_type.elem_type = chance.choice([0, 0, 99, *range(27)])


def port_shape(chance, model, node):
    sizes = chance.choice(model.graph.input).type.tensor_type.shape.dim
    if chance.random() < 0.5:
        del sizes[chance.randrange(2) :]
    else:
        chance.choice([*sizes, sizes.add(dim_value=1)]).dim_value = chance.choice(ODD_INTEGERS)


def weight(chance, model, node):
    tensor = chance.choice(model.graph.initializer)
    array = numpy_helper.to_array(tensor)
    filled = np.full(array.shape, chance.choice(ODD_INTEGERS)).astype(array.dtype)
    changed = chance.choice([filled, filled, array.ravel()[1:], array[None], array.ravel()[0], array != 0])
    tensor.CopyFrom(numpy_helper.from_array(np.asarray(changed), tensor.name))


def opset(chance, model, node):
    entry = chance.choice(model.opset_import)
    if chance.random() < 0.2:
        entry.domain = "other"
    else:
        entry.version = chance.choice([*ODD_INTEGERS, *range(7, 26)])


HARMS = [
    *(ports, ports, missing_attribute, attribute_type, attribute_tag, attribute_value, attribute_value),
    *(operator, port_type, port_shape, weight, weight, opset),
]


def spoiled(model, chance):
    """A copy with one harm done to it."""
    while True:
        copy = onnx.ModelProto.FromString(model.SerializeToString())
        try:
            chance.choice(HARMS)(chance, copy, chance.choice(copy.graph.node))
        except (IndexError, KeyError, ValueError, NotImplementedError):  # it has nothing of that kind
            continue
        return copy
