"""The facts that `omforge inspect` and the inspector give about a whole compiled model."""

import re
from collections import Counter
from collections.abc import Iterable
from itertools import count, takewhile

from omforge.settings.model_summary import Port
from omforge.toolchain.om.attributes import Tensor, number, numbers, string, strings
from omforge.toolchain.om.graph import AI_CPU, INPUT_TYPES, OUTPUT_TYPE, CompiledModel, Operator
from omforge.views.compiled import CompiledSummary

_ANY_RANK = (-2,)
# A geared model's input is stored at its largest, and this has the shape with the open axes.
_GEARED_SHAPE = "_mbatch_origin_input_dims"


def summarise(model: CompiledModel) -> CompiledSummary:
    stated, container = model.attributes.get, model.container
    main = model.graphs[0].operators
    inputs, outputs = _inputs(main), _outputs(main, strings(stated("attr_model_out_nodes_name")))
    gears = _gears(main)
    open_input = not gears and any(port.shape is None or None in port.shape for port in inputs)
    return CompiledSummary(
        name=model.name,
        soc_version=string(stated("soc_version")) or _chip_asked_for(string(stated("atc_cmdline"))),
        memory_bytes=number(stated("memory_size")),
        weight_bytes=(container and container.weight_bytes) or number(stated("weight_size")),
        inputs=inputs,
        outputs=outputs,
        operators=_tally(operator.type for operator in model.operators()),
        kernels=_tally(operator.engine for operator in model.operators() if operator.engine),
        ai_cpu_operators=_tally(operator.type for operator in model.operators() if operator.engine == AI_CPU),
        graphs=len(model.graphs),
        streams=number(stated("stream_num")),
        dynamic=open_input or bool(container and container.dynamic),
        gears=gears,
        host_os=string(stated("host_env_os")),
        host_cpu=string(stated("host_env_cpu")),
        framework=string(stated("framework_type")),
        atc_version=string(stated("atc_version")),
        command=string(stated("atc_cmdline")),
        container=_container(model),
    )


def _chip_asked_for(command: str) -> str | None:
    found = re.search(r"--soc_version[= ](\w+)", command)
    return found[1] if found else None


def _tally(names: Iterable[str]) -> dict[str, int]:
    return dict(sorted(Counter(names).items(), key=lambda item: (-item[1], item[0])))


def _port(name: str, tensor: Tensor, shape: tuple[int, ...] = ()) -> Port:
    shape = shape or tensor.shape
    sizes = None if shape == _ANY_RANK else tuple(size if size >= 0 else None for size in shape)
    return Port(name, tensor.dtype, sizes)


def _inputs(operators: Iterable[Operator]) -> tuple[Port, ...]:
    found = [(op, op.attributes()) for op in operators if op.type in INPUT_TYPES and op.outputs]
    found.sort(key=lambda pair: number(pair[1].get("index")) or 0)
    return tuple(_port(op.name, op.outputs[0], numbers(extra.get(_GEARED_SHAPE))) for op, extra in found)


def _outputs(operators: Iterable[Operator], stated: tuple[str, ...]) -> tuple[Port, ...]:
    """A stated name is "node:port:tensor", or "node:port" where the source had no names for tensors."""
    ends = [
        (f"{edge.producer}:{edge.port}", tensor)
        for operator in operators
        if operator.type == OUTPUT_TYPE
        for edge, tensor in zip(operator.edges, operator.inputs, strict=False)
        if edge and edge.port >= 0
    ]
    names = [_tensor_name(name) for name in stated] + [name for name, _ in ends[len(stated) :]]
    return tuple(_port(name, tensor) for name, (_, tensor) in zip(names, ends, strict=False))


def _tensor_name(stated: str) -> str:
    parts = stated.split(":")
    port = next((index for index in range(1, len(parts) - 1) if parts[index].isdecimal()), -1)
    return ":".join(parts[port + 1 :])


def _gears(operators: Iterable[Operator]) -> tuple[tuple[int, ...], ...]:
    """One Case operator picks the gear, and holds the sizes of each."""
    for attributes in (operator.attributes() for operator in operators if operator.type == "Case"):
        if gears := tuple(takewhile(bool, (numbers(attributes.get(f"_pred_value_{i}")) for i in count()))):
            return gears
    return ()


def _container(model: CompiledModel) -> str:
    container = model.container
    if container is None:
        return "JSON dump"
    parts = [f".om with a {container.entry_bytes}-byte table"]
    if container.chained:
        parts.append(f"{len(container.chained) + 1:,} chained models")
    if "attr_name_enum" in model.attributes:
        parts.append("compressed attributes")
    return ", ".join(parts)
