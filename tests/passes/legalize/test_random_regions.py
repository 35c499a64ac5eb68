"""Regions are edited in place, so they get graphs of every form: forks, outputs within, pins and branches."""

import random

import numpy as np
import pytest

from tests.support.models import parse_model
from tests.support.parsed import convert_parsed, ints

BRANCH = (
    "If(flag) <then_branch = p () => ({type} {y}p) {{ {y}p = Add({a}, {b}) }},"
    "else_branch = q () => ({type} {y}q) {{ {y}q = Identity({a}) }}>"
)
SHARED = ["Add({a}, {b})", "Sub({a}, {b})", "Max({a}, {b})", "Abs({a})", "Neg({a})", BRANCH]
INTEGER_STEPS = [
    *SHARED,
    "Mul({a}, large)",
    "Div({a}, seven)",
    "Neg({a}) | Mod(_, seven) | Abs(_)",
    "Clip({a}, zero, seven)",
    "CumSum({a}, zero)",
    "Transpose<perm=[1,0]>({a})",
    "Less({a}, {b}) | Where(_, {a}, seven)",
    "Equal({a}, {b}) | Cast<to=7>(_)",
    "Abs({a}) | Mod<fmod=1>(_, seven) | Gather(table, _)",
    "ReduceMax<axes=[0]>({a}) | Expand(_, square)",
    "Concat<axis=0>({a}, {b}) | Slice(_, five, fourteen)",
    "Pad({a}, pads, seven)",
    "Cast<to=6>({a}) | Cast<to=7>(_)",
    "Sign({a}) | Cast<to=1>(_) | Cast<to=7>(_)",
]
AUDIO_STEPS = [
    *SHARED,
    *[
        "Conv<pads=[2,0]>({a}, w)",
        "Conv<pads=[1,1]>({a}, w, bias)",
        "ConvTranspose<kernel_shape=[3], pads=[0,2]>({a}, w)",
    ]
    * 2,
    "Tanh({a})",
    "Mul({a}, rows)",
    "Softmax({a})",
    "Concat<axis=-1>({a}, {b}) | Slice(_, five, fourteen, last)",
    "ReduceMean<axes=[1]>({a}) | Sub({b}, _)",
    "AveragePool<kernel_shape=[3], pads=[0,2]>({a})",
]
CONSTANTS = {
    "large": np.int64(3000),
    "seven": np.int64(7),
    "zero": np.int64(0),
    "table": ints(3, -9, 2**33, 0, 1, 5, 8),
    "square": ints(9, 9),
    "five": ints(5),
    "fourteen": ints(14),
    "last": ints(-1),
    "pads": ints(1, 0, -1, 0),
    "w": np.random.default_rng(0).normal(0, 0.2, (4, 4, 3)).astype(np.float32),
    "bias": (4,),
    "rows": (4, 9),
}


def random_model(chance, steps, tensor):
    names, lines = ["x"], []
    for number in range(chance.randint(3, 12)):
        name = f"t{number}"
        text = chance.choice(steps).format(
            a=chance.choice(names[-2:]), b=chance.choice(names), y=name, type=tensor
        )
        *first, last = text.split(" | ")
        for place, part in enumerate(first):
            lines.append(f"{name}s{place} = {part.replace('(_', f'({name}s{place - 1}')}")
        link = f"{name}s{len(first) - 1}"
        lines.append(f"[n{number}] {name} = {last.replace('(_', f'({link}').replace('_)', f'{link})')}")
        names.append(name)
    outputs = ", ".join(f"{tensor} {name}" for name in sorted({names[-1], chance.choice(names[1:])}))
    return parse_model(f"g ({tensor} x, bool flag) => ({outputs}) {{ {' '.join(lines)} }}", **CONSTANTS)


@pytest.mark.parametrize(
    ("steps", "tensor", "rule"),
    [(INTEGER_STEPS, "int64[9,9]", "int64-to-int32"), (AUDIO_STEPS, "float[2,4,9]", "lift-conv1d")],
    ids=["integers", "audio"],
)
def test_results_are_kept(steps, tensor, rule):
    applied, count = 0, 150
    for seed in range(count):
        chance = random.Random(seed)
        feeds = {"flag": np.array(seed % 2 == 0)}
        if steps is INTEGER_STEPS:
            feeds["x"] = np.random.default_rng(seed).choice([-1000, -3, 0, 8, 1000], (9, 9))
        options = {"input_ranges": {"x": (-1000, 1000)}, "keep_nodes": ("n1",) * (seed % 5 == 0)}
        prepared, _ = convert_parsed(random_model(chance, steps, tensor), feeds, **options)
        applied += rule in prepared.record.counts()
    assert applied > count / 2
