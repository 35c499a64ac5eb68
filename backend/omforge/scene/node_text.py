"""What a node's box says below its title, and the further words that a search finds it by."""

import re
from collections.abc import Iterator, Mapping
from itertools import groupby
from operator import itemgetter

import onnx_ir as ir

from omforge.scene.operators import defaults_of, input_role, schema_of
from omforge.scene.values import constant_of, contents_text, type_text
from omforge.views.scene import Family

Kind = ir.AttributeType

_MOST_VALUES = 6
_LONGEST_CONTENTS = 26
_NO_LIMIT = str(2**63 - 1)
_PLAIN_KINDS = (Kind.INT, Kind.INTS, Kind.FLOAT, Kind.STRING)
# Those that say what a node does to its tensor.
_STEPS = ("strides", "dilations")
_TELLING = frozenset((*_STEPS, "group", "kernel_shape", "perm", "axis", "axes", "split", "mode", "equation"))


def weight_lines(node: ir.Node, weights: Mapping[int, ir.Value], opsets: Mapping[str, int]) -> Iterator[str]:
    """`weights` are by place. Neighbours that read the same share a line: "scale, B, mean, var (64)"."""
    texts = [(place, _weight_text(value)) for place, value in weights.items()]
    for text, same in groupby(texts, key=itemgetter(1)):
        yield f"{', '.join(input_role(node, place, opsets) for place, _ in same)} {text}"


def attribute_lines(node: ir.Node, family: Family, opsets: Mapping[str, int]) -> Iterator[str]:
    """The telling ones, but for those that are as usual or that a weight's shape gives already."""
    for name, attr in node.attributes.data.items() if family is not Family.SHAPE else ():
        if name in _TELLING and (text := _attribute_text(attr)):
            default = defaults_of(schema_of(node, opsets)).get(name)
            usual = (default and default.value == attr.value) or (
                name in _STEPS and set(re.findall(r"\d+", text)) == {"1"}
            )
            if not usual and not (name == "kernel_shape" and family is Family.LAYER):
                yield f"{name} = {text}"


def attribute_words(node: ir.Node) -> Iterator[str]:
    return (f"{name}={_attribute_text(attr)}" for name, attr in node.attributes.data.items())


def _attribute_text(attr: ir.Attr) -> str:
    kind, value = attr.type, attr.value
    if kind not in _PLAIN_KINDS or value is None:
        return ""
    if kind is Kind.INTS:
        return str(list(value[:16]))
    return f"{value:.6g}" if kind is Kind.FLOAT else f"{value!s:.80}"


def _weight_text(value: ir.Value) -> str:
    contents = contents_text(constant_of(value), _MOST_VALUES).replace(_NO_LIMIT, "max")
    if contents and len(contents) < _LONGEST_CONTENTS:
        return f"= {contents}"
    return f"({type_text(value).removeprefix('float32 ')})"
