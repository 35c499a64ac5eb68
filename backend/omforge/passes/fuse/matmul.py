"""A batched product with a weight, as a product of two matrices."""

import onnx_ir as ir

from omforge.model.analysis.dims import low
from omforge.model.graphs import given_inputs
from omforge.passes import build
from omforge.passes.editor import Editor
from omforge.passes.fuse.match import Match


def find_batched_product(node: ir.Node, editor: Editor) -> Match | None:
    """MatMul(batch, weight) -> Reshape to two axes, MatMul, Reshape back."""
    x, weight = given_inputs(node)
    shape, tensor = editor.facts(x).shape or (), editor.facts(weight).tensor
    if len(shape) < 3 or tensor is None or len(tensor.shape) != 2 or not tensor.size:
        return None
    depth, width = tensor.shape.numpy()
    leading = [size if isinstance(size, int) else -1 for size in shape[:-1]]

    def flattened() -> ir.Value:
        product = editor.add("MatMul", build.reshape(editor, x, [-1, depth]), weight)
        if leading.count(-1) <= 1:
            return build.reshape(editor, product, [*leading, width])
        sizes = editor.add("Gather", editor.add("Shape", x), editor.constant(list(range(len(leading)))))
        return editor.add("Reshape", product, editor.add("Concat", sizes, editor.constant([width]), axis=0))

    # To Reshape, a size of 0 means "as it was".
    may_be_empty = 0 in leading or (leading.count(-1) > 1 and any(low(size) == 0 for size in shape[1:-1]))
    return Match(
        "MatMul", [node], flattened, "Its input may be empty, which Reshape cannot restore." * may_be_empty
    )
