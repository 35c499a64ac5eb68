"""Whether a version of an operator takes a node's types, and wider ones to compute in where it does not."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cache

import onnx
import onnx_ir as ir

from omforge.model.analysis.facts import Facts
from omforge.model.summary import QUANTISED_OPERATORS
from omforge.passes import build
from omforge.passes.opset.draft import ConversionError, Draft

_T = ir.DataType
# Each type's values all fit the types listed for it.
_WIDER = {
    **dict.fromkeys((_T.BOOL, _T.INT8, _T.UINT8, _T.INT16, _T.UINT16), (_T.INT32, _T.FLOAT)),
    **dict.fromkeys((_T.FLOAT16, _T.BFLOAT16), (_T.FLOAT,)),
    _T.INT32: (_T.INT64,),
    _T.FLOAT: (_T.DOUBLE,),
}
# The type parameter of a port, and the types that it allows. A port that takes mixed types has no parameter.
_Port = tuple[str, frozenset[str]]


def fit_types(draft: Draft, schema: onnx.defs.OpSchema) -> None:
    """Ports that share a type parameter get one type that the schema allows, with Casts on both sides."""
    editor = draft.editor
    inputs, outputs = _ports(schema)
    groups: dict[_Port, list[tuple[int | None, Facts]]] = defaultdict(list)
    for index, value in enumerate(draft.inputs):
        groups[_port(inputs, index)].append((index, editor.facts(value)))
    results = [editor.facts(value) for value in draft.node.outputs]
    for index, facts in enumerate(results[: draft.outputs]):
        groups[_port(outputs, index)].append((None, facts))
    widened = False
    for (parameter, allowed), members in groups.items():
        names = {name for _, facts in members if (name := _type_name(facts))}
        given = {index: facts.dtype for index, facts in members if index is not None and facts.dtype}
        # A step may have changed the inputs' type, and then it casts the result back.
        if parameter and given:
            names = {_tensor_name(dtype) for dtype in given.values()}
        if names <= allowed and (len(names) <= 1 or not parameter):
            continue
        wide = _common_type(list(given.values()), allowed) if parameter and _may_widen(draft) else None
        if wide is None:
            listed = " and ".join(
                sorted(name.removeprefix("tensor(")[:-1] for name in names - allowed or names)
            )
            raise ConversionError(f"It works on {listed}, which that version of the operator does not take.")
        for index in given:
            draft.inputs[index] = editor.add("Cast", draft.inputs[index], to=wide.value)
        widened = True
    if widened:
        draft.then_all(
            lambda values: [
                build.cast(editor, value, facts.dtype) if facts.dtype else value
                for value, facts in zip(values, results, strict=False)
            ]
        )


def _may_widen(draft: Draft) -> bool:
    """Quantisation saturates at its type's ends, and a reduction of nothing gives one of them."""
    return draft.op_type not in QUANTISED_OPERATORS and draft.editor.facts(draft.input(0)).size != 0


def _common_type(dtypes: Sequence[ir.DataType], allowed: frozenset[str]) -> ir.DataType | None:
    choices = [(dtype, *_WIDER.get(dtype, ())) for dtype in dtypes]
    for candidate in choices[0] if choices else ():
        if _tensor_name(candidate) in allowed and all(candidate in others for others in choices):
            return candidate
    return None


@cache
def _ports(schema: onnx.defs.OpSchema) -> tuple[list[_Port], list[_Port]]:
    inputs, outputs = (
        [(port.type_str if port.is_homogeneous else "", frozenset(port.types)) for port in ports]
        for ports in (schema.inputs, schema.outputs)
    )
    return inputs, outputs


def _port(ports: list[_Port], index: int) -> _Port:
    return ports[min(index, len(ports) - 1)]  # the last may be variadic


def _type_name(facts: Facts) -> str | None:
    if facts.dtype is not None:
        return _tensor_name(facts.dtype)
    return _container_name(onnx.TypeProto.FromString(facts.container)) if facts.container else None


def _tensor_name(dtype: ir.DataType) -> str:
    return f"tensor({dtype.name.lower()})"


def _container_name(proto: onnx.TypeProto) -> str | None:
    kind = str(proto.WhichOneof("value"))
    if kind == "tensor_type" and proto.tensor_type.elem_type:
        return _tensor_name(ir.DataType(proto.tensor_type.elem_type))
    wrapper = {"sequence_type": "seq", "optional_type": "optional"}.get(kind)
    inner = wrapper and _container_name(getattr(proto, kind).elem_type)
    return f"{wrapper}({inner})" if inner else None
