"""How a conversion grows with nodes and with weights: `python -m tests.benchmarks.scale`. Needs Linux."""

import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from tests.benchmarks.simplifiers import measure

CONVERT = [sys.executable, "-m", "omforge.cli", "convert", "--soc-version", "Ascend310P3", "--no-verify"]
BLOCK = """a{n} = MatMul(t{n}, w{n})  b{n} = Add(a{n}, k)  c{n} = Identity(b{n})  d{n} = Shape(c{n})
    e{n} = Reshape(c{n}, d{n})  f{n} = Tanh(e{n})  g{n} = Transpose(f{n})  h{n} = Transpose(g{n})
    i{n} = Mul(h{n}, k)  t{next} = Add(i{n}, t{skip}) """


def write_chain(path, blocks, width, accumulates=True):
    """Ten nodes and one square weight to a block, the weights in a file of their own.

    A chain that `accumulates` adds each block to a sum that grows until fp16 loses its digits.
    """
    import numpy as np
    import onnx

    from tests.support.models import parse_model

    body = "".join(BLOCK.format(n=n, next=n + 1, skip=n * accumulates) for n in range(blocks))
    model = parse_model(f"g (float[2,{width}] t0) => (float[2,{width}] t{blocks}) {{ {body} }}", k=(width,))
    random = np.random.default_rng(0)
    with path.with_suffix(".data").open("wb") as data:
        for n in range(blocks):
            weight = model.graph.initializer.add(
                name=f"w{n}", data_type=1, dims=[width, width], data_location=1
            )
            weight.external_data.add(key="location", value=Path(data.name).name)
            weight.external_data.add(key="offset", value=str(data.tell()))
            data.write(random.random((width, width), np.float32))
    onnx.save(model, path)


def fastest(command):
    return min((measure(command, lambda folder: 0) for _ in range(2)), key=lambda run: run.seconds)


def main():
    print("| Model | Seconds | Memory, MB |\n|---|--:|--:|")
    with tempfile.TemporaryDirectory() as folder:
        model = Path(folder) / "model.onnx"
        for name, blocks, width in (
            ("10", 1, 8),
            ("10,000", 1000, 8),
            ("100,000", 10_000, 8),
            ("450", 45, 4096),
        ):
            with ProcessPoolExecutor(1) as builder:  # so that this process stays small
                builder.submit(write_chain, model, blocks, width).result()
            run = fastest([*CONVERT, model, "-o"])
            size = model.with_suffix(".data").stat().st_size / 1e6
            print(f"| {name} nodes, {size:,.0f} MB | {run.seconds:.2f} | {run.megabytes:.0f} |", flush=True)
        copy = fastest(["cp", "--reflink=never", model.with_suffix(".data")])
        print(f"| `cp` of those weights | {copy.seconds:.2f} | |")


if __name__ == "__main__":
    main()
