"""The side files of a bundle: the user's own, with the rows that precision pins add to two of them."""

import onnx_ir as ir

from omforge.model.graphs import given_inputs, name_of, walk
from omforge.model.summary import dtype_name
from omforge.passes.prepare import Prepared
from omforge.settings.side_files.export import side_file_bytes
from omforge.settings.side_files.kinds import CUSTOMIZE_DTYPES, KEEP_DTYPE
from omforge.settings.side_files.table import NODE, Row

_GE_NAMES = {"float32": "float16", "float64": "double"}


def pin_rows(prepared: Prepared) -> dict[str, tuple[Row, ...]]:
    """By option. atc lets a node's own types beat keep_dtype, so a node that has both pins gets only fp32."""
    settings = prepared.settings
    halved = set(settings.fp16_nodes).difference(settings.fp32_nodes)
    rows = {
        KEEP_DTYPE.option: tuple(Row(NODE, name) for name in settings.fp32_nodes),
        CUSTOMIZE_DTYPES.option: tuple(
            Row(NODE, name_of(node), (_in_fp16(given_inputs(node)), _in_fp16(list(node.outputs))))
            for node in (walk(prepared.model.graph) if halved else ())
            if node.name in halved and _has_float32(node)
        ),
    }
    return {option: found for option, found in rows.items() if found}


def side_file_content(option: str, prepared: Prepared) -> bytes:
    path, pins = getattr(prepared.settings, option), pin_rows(prepared).get(option, ())
    return side_file_bytes(option, path, prepared.record.successors, pins)


def _has_float32(node: ir.Node) -> bool:
    dtypes = [value.dtype for value in (*given_inputs(node), *node.outputs)]
    return ir.DataType.FLOAT in dtypes and None not in dtypes


def _in_fp16(values: list[ir.Value]) -> str:
    return ",".join(_GE_NAMES.get(name := dtype_name(value.dtype), name) for value in values)
