"""What a compiled model holds."""

from collections.abc import Iterable
from dataclasses import dataclass

from omforge.settings.model_summary import Port
from omforge.views.scene import shape_text

COMPILED_SUFFIXES = (".om", ".om2", ".json")
ENGINE_NAMES = {"aicore": "AI Core", "aicpu": "AI CPU", "unknown": "an unknown engine"}


@dataclass(frozen=True, kw_only=True)
class CompiledSummary:
    """Old files leave out much, which is then None or empty.

    `operators` counts all of every graph, weights too. `kernels` counts those that run, by engine.
    `memory_bytes` is for activations; a model with `dynamic` shapes takes more as it runs.
    """

    name: str
    soc_version: str | None
    memory_bytes: int | None
    weight_bytes: int | None
    inputs: tuple[Port, ...]
    outputs: tuple[Port, ...]
    operators: dict[str, int]
    kernels: dict[str, int]
    ai_cpu_operators: dict[str, int]
    graphs: int
    streams: int | None
    dynamic: bool
    gears: tuple[tuple[int, ...], ...]
    host_os: str
    host_cpu: str
    framework: str
    atc_version: str
    command: str
    container: str

    def facts(self) -> dict[str, list[str]]:
        """Lines to show under each label. What the file does not say is left out, but for the chip."""
        memory = _bytes(self.memory_bytes) + ", and more as it runs" * bool(
            self.dynamic and self.memory_bytes
        )
        facts = {
            "Model": [self.name],
            "Chip": [self.soc_version or "not stated"],
            "Built by": [self.atc_version and f"atc {self.atc_version}"],
            "Built from": [self.framework],
            "Command": [self.command],
            "File": [self.container],
            "Inputs": _ports(self.inputs),
            "Outputs": _ports(self.outputs),
            "Gears": [",".join(map(str, gear)) for gear in self.gears],
            "Loads only on": [f"{self.host_os} {self.host_cpu}".strip() if self.dynamic else ""],
            "Activations": [memory if self.memory_bytes or not self.dynamic else "allocated as it runs"],
            "Weights": [_bytes(self.weight_bytes)],
            "Streams": [str(self.streams or "")],
            "Kernels": [f"{count:,} on {ENGINE_NAMES[engine]}" for engine, count in self.kernels.items()],
            "On AI CPU": _counts(self.ai_cpu_operators),
            "Graphs": [f"{self.graphs:,}" if self.graphs > 1 else ""],
            "Nodes": [f"{sum(self.operators.values()):,}"],
            "Operators": _counts(self.operators),
        }
        return {label: lines for label, lines in facts.items() if any(lines)}

    def rows(self) -> list[tuple[str, str]]:
        """`facts` for a terminal, with each label beside its first line."""
        return [
            ("" if index else label, line)
            for label, lines in self.facts().items()
            for index, line in enumerate(lines)
        ]


def _bytes(count: int | None) -> str:
    return "" if count is None else f"{count:,} bytes"


def _ports(ports: Iterable[Port]) -> list[str]:
    return [f"{p.name}: {p.dtype} {'any rank' if p.shape is None else shape_text(p.shape)}" for p in ports]


def _counts(counts: dict[str, int]) -> list[str]:
    return [f"{operator}: {count:,}" for operator, count in counts.items()]
