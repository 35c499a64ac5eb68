"""A kernel's time: its start, then the slower of arithmetic and memory traffic, plus part of the other.

docs/device-plan.md says which measurements each figure comes from.
"""

import math
from collections.abc import Callable
from functools import lru_cache
from typing import NamedTuple

from msgspec import Struct

from omforge.chips.registry import FRACTAL_NZ
from omforge.chips.socs import Chip
from omforge.model.analysis.operands import permutation
from omforge.model.graphs import attribute
from omforge.plan.kernels import PRODUCTS, Group
from omforge.plan.layouts import bit_width, element_count, rounded_up
from omforge.plan.precision import CUBE_KINDS
from omforge.plan.tasks import Buffer, Task
from omforge.views.plan import Duration, Engine, PlanTensor

Tensors = Callable[[Buffer], PlanTensor]


class _Family(NamedTuple):
    """`spread` is the factor, either way, within which a real time is expected."""

    start_us: float = 4.0
    cube_share: float = 0.7
    memory_share: float = 0.7
    spread: float = 3.0


_FAMILIES = {"310B": _Family(cube_share=0.62, spread=2.0), "310P": _Family(memory_share=0.9, spread=2.0)}
_MACS_PER_CYCLE = 16**3
# The 310B's platform files give far less than its profiles show.
_MEASURED_GBS = {"Ascend310B1": 30, "Ascend310B2": 30, "Ascend310B3": 30, "Ascend310B4": 20}
_CACHE_BYTES_PER_CYCLE = 90
_NOT_OVERLAPPED = 0.3
_SPLIT_TRANSPOSE_US = 8.0
_RECURRENT_STEP_US = 4.0
_AICPU_START_US, _AICPU_ELEMENT_US, _AICPU_SPREAD = 300.0, 0.005, 5.0
_GUESS_SPREAD = 4.0

# Float16 elements that one core finishes in a cycle.
_SIMPLE_RATE = 64.0
_MOVED_AXIS_RATE = 2.0
_MIRRORING_RATE = 2.0  # reported to be slow, but not measured
_RATES = {
    kind: rate
    for rate, kinds in {
        24.0: "Div Exp HardSigmoid HardSwish Log Reciprocal Sigmoid Sqrt Swish",
        8.0: "Celu Cos Elu Erf Gelu Mish Mod NPUGeglu Pow Selu Sin Softplus Tanh Resize Upsample",
        6.0: "InstanceNormalization LayerNormalization LpNormalization LRN NPUGroupNormSilu NPURmsNorm",
        3.0: "ArgMax ArgMin",
    }.items()
    for kind in kinds.split()
}
# These move single elements. Only GatherElements was measured, so the others' range is wide.
_SCALAR_RATES = {
    **dict.fromkeys(("GatherElements", "ScatterElements", "Scatter", "NonZero"), 0.01),
    **dict.fromkeys(("CumSum", "GridSample", "NonMaxSuppression", "RoiAlign", "TopK"), 0.25),
    **dict.fromkeys(("DepthToSpace", "SpaceToDepth"), _MOVED_AXIS_RATE),
}
_ROW_CYCLES = 20
_SOFTMAX_RATE, _SOFTMAX_ROW_CYCLES = 5.0, 4
_ATTENTION = ("NPUPromptFlashAttention", "FlashAttentionTik")
_ON_THE_CUBE = frozenset((*CUBE_KINDS, "LSTM", "GRU", *_ATTENTION))
_TIMED_ENGINES = (Engine.AICORE, Engine.AICPU)


class _Work(Struct):
    macs: float = 0
    vector_cycles: float = 0
    serial_us: float = 0


class CostModel:
    def __init__(self, chip: Chip, aicore_num: str | None) -> None:
        self._chip, self._family = chip, _FAMILIES.get(chip.family, _Family())
        mhz, cores = chip.mhz or 0, chip.ai_cores or 0
        vectors = (chip.vector_cores or cores) if chip.split_cores else cores
        gbs = _MEASURED_GBS.get(chip.name) or (chip.bandwidth_gbs or 0) * self._family.memory_share
        if aicore_num:
            limits = [int(count) for count in aicore_num.split("|")]
            cores, vectors = min(cores, limits[0]), min(vectors, limits[-1])
        # All rates are per microsecond.
        self._mac_rate = _MACS_PER_CYCLE * mhz * cores * self._family.cube_share
        self._vector_rate, self._memory_rate = mhz * vectors, gbs * 1e3
        self._known = bool(self._mac_rate and self._memory_rate)
        self._cache_rate = max(_CACHE_BYTES_PER_CYCLE * mhz * cores, self._memory_rate)

    def time(self, group: Group, tensor: Tensors) -> Duration | None:
        main, engine = group.main, group.main.choice.engine
        ports = [*map(tensor, group.inputs), *map(tensor, group.tasks[-1].outputs)]
        sizes = [port.nbytes for port in ports if port.nbytes is not None]
        if len(sizes) < len(ports) or engine not in _TIMED_ENGINES or not self._known:
            return None
        if engine is Engine.AICPU:
            elements = max((_count(port) for port in ports if not port.constant), default=0)
            return _duration(_AICPU_START_US + elements * _AICPU_ELEMENT_US, _AICPU_SPREAD)
        macs = cycles = serial = 0.0
        for task in group.tasks:
            work = self._work(task, tensor)
            macs, cycles, serial = macs + work.macs, cycles + work.vector_cycles, serial + work.serial_us
        parts = (macs / self._mac_rate, cycles / self._vector_rate, self._traffic_us(main, ports, sizes))
        longest = max(parts)
        point = self._family.start_us + serial + longest + _NOT_OVERLAPPED * (sum(parts) - longest)
        return _duration(point, _GUESS_SPREAD if main.kind in _SCALAR_RATES else self._family.spread)

    def _traffic_us(self, main: Task, ports: list[PlanTensor], sizes: list[int]) -> float:
        if main.kind in ("Gather", "GatherElements", "GatherND", "Slice"):
            sizes[0] = min(sizes[0], sizes[-1])
        weights = sum([size for size, port in zip(sizes, ports, strict=True) if port.constant])
        activations = sum(sizes) - weights
        cached = min(activations, (self._chip.l2_bytes or 0) ** 2 / max(activations, 1))
        return cached / self._cache_rate + (weights + activations - cached) / self._memory_rate

    def _work(self, task: Task, tensor: Tensors) -> _Work:
        if not task.inputs or not task.outputs:
            return _Work()
        inputs, result, kind = [*map(tensor, task.inputs)], tensor(task.outputs[0]), task.kind
        width = (bit_width(task.choice.working) or 16) / 16
        if kind in _ON_THE_CUBE and (macs := _multiplications(task, inputs, result)):
            if width > 1 and not self._chip.float32_cube:
                return _Work(vector_cycles=macs * width / _SIMPLE_RATE)
            if kind in _ATTENTION:
                scores = macs / 2 / _head_size(task, inputs[0])
                return _Work(macs, scores / _RATES["LayerNormalization"])
            steps = _sizes(inputs[0])[0] if kind in ("LSTM", "GRU") else 0
            # Float32 halves both sides of the unit's block, and int8 doubles one.
            return _Work(macs * (4 if width > 1 else width), serial_us=steps * _RECURRENT_STEP_US)
        if kind == "Transpose":
            return self._transposition(task, inputs[0])
        return _Work(vector_cycles=_vector_cycles(task, inputs, result, max(width, 1)))

    def _transposition(self, task: Task, source: PlanTensor) -> _Work:
        """Whole rows move at the speed of memory, and single elements far below it."""
        shape = _sizes(source)
        order = (0,) if task.inserted or not task.step else permutation(task.step.node, len(shape) or 1)
        longer = [axis for axis in order if axis < len(shape) and shape[axis] > 1]
        row = shape[longer[-1]] if longer and longer[-1] == max(longer) and not task.inserted else 1
        cycles = 0 if longer == sorted(longer) and not task.inserted else _count(source) / min(row, 8)
        return _Work(0, cycles / _MOVED_AXIS_RATE, _SPLIT_TRANSPOSE_US * self._chip.split_cores)


@lru_cache(maxsize=4096)
def _duration(point: float, spread: float) -> Duration:
    return Duration(round(point / spread, 2), round(point, 2), round(point * spread, 2))


def _count(tensor: PlanTensor) -> int:
    return element_count(tensor.padded_shape) or 0


def _sizes(tensor: PlanTensor) -> list[int]:
    return [size or 0 for size in tensor.shape or ()]


def _vector_cycles(task: Task, inputs: list[PlanTensor], result: PlanTensor, width: float) -> float:
    kind, node = task.kind, task.step.node if task.step else None
    elements = _count(result) if kind == "Slice" else max(_count(inputs[0]), _count(result))
    if kind in ("Gather", "GatherND", "ScatterND") and len(inputs) > 1:
        return _rows_moved(task, inputs) * _ROW_CYCLES
    if kind in _SCALAR_RATES:
        moved = result if kind == "GatherElements" else inputs[-1] if "Scatter" in kind else inputs[0]
        return _count(moved) / _SCALAR_RATES[kind]
    if kind in ("Softmax", "LogSoftmax"):
        # A short last axis pays for a whole block.
        *rows, length = _sizes(result) or [1]
        return math.prod(rows) * (rounded_up(length) * width / _SOFTMAX_RATE + _SOFTMAX_ROW_CYCLES)
    if node and kind == "Pad" and attribute(node, "mode", "constant") != "constant":
        return elements / _MIRRORING_RATE
    if node and kind in ("MaxPool", "AveragePool", "LpPool"):
        elements = _count(result) * math.prod(attribute(node, "kernel_shape", ()))
    return elements * width / _RATES.get(kind, _SIMPLE_RATE)


def _rows_moved(task: Task, inputs: list[PlanTensor]) -> int:
    indices = _sizes(inputs[1])
    if task.kind != "Gather" or not task.step:
        return math.prod(indices[:-1])
    return math.prod(_sizes(inputs[0])[: attribute(task.step.node, "axis", 0)]) * math.prod(indices)


def _head_size(task: Task, query: PlanTensor) -> int:
    shape = _sizes(query)
    heads = attribute(task.step.node, "num_heads", 1) if task.step and len(shape) == 3 else 1
    return max(shape[-1] // max(heads, 1), 1)


def _multiplications(task: Task, inputs: list[PlanTensor], result: PlanTensor) -> int:
    """What the matrix unit does, padding included."""
    if len(inputs) < 2 or not task.step or not all(tensor.shape for tensor in inputs[:2]):
        return 0
    kind, first, second, made = task.kind, _sizes(inputs[0]), _sizes(inputs[1]), _sizes(result)
    if kind in ("Conv", "ConvTranspose"):
        places = made if kind == "Conv" else first
        return _count(inputs[1]) * rounded_up(math.prod(places[:1] + places[2:]))
    if kind in PRODUCTS:
        flipped = 0 in task.step.transposed or attribute(task.step.node, "transA", 0)
        *batch, rows, columns = [1, 1, *made]
        if len(second) <= 2 and result.format != FRACTAL_NZ:
            batch, rows = [], rows * math.prod(batch)
        depth = first[-2 if flipped and len(first) > 1 else -1]
        return math.prod(batch) * math.prod(map(rounded_up, (rows, depth, columns)))
    if kind == "Einsum":
        terms = attribute(task.step.node, "equation", "").replace(" ", "").partition("->")[0].split(",")
        sizes = {
            letter: size
            for term, tensor in zip(terms, inputs, strict=False)
            for letter, size in zip(term[::-1], _sizes(tensor)[::-1], strict=False)
        }
        return math.prod(sizes.values())
    if kind in ("LSTM", "GRU") and len(first) == 3:
        return first[0] * rounded_up(first[1]) * sum(map(_count, inputs[1:3]))
    if kind in _ATTENTION and len(second) > 1:
        return 2 * math.prod(first) * second[-2]
    return 0
