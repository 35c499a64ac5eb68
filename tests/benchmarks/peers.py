"""Run one peer on one model as its users do, load to save: `peers.py PEER MODEL INPUT_SHAPE FOLDER`."""

import sys


def with_static_inputs(path, shapes):
    import onnx

    model = onnx.load(path)
    for port in model.graph.input:
        for dim, size in zip(port.type.tensor_type.shape.dim, shapes.get(port.name, ()), strict=False):
            dim.dim_value = size
    return model


def save(model, output):
    import onnx

    onnx.save(model, output)


def run_onnxslim(path, shapes, output):
    import onnxslim

    save(onnxslim.slim(with_static_inputs(path, shapes)), output)


def run_onnxsim(path, shapes, output):
    import onnxsim

    save(onnxsim.simplify(path, overwrite_input_shapes=shapes)[0], output)


def run_onnxscript(path, shapes, output):
    import onnx_ir
    import onnxscript.optimizer

    model = onnx_ir.load(path)
    for value in model.graph.inputs:
        value.shape = onnx_ir.Shape(shapes[value.name])
    onnx_ir.save(onnxscript.optimizer.optimize(model), output)


def run_onnxruntime(path, shapes, output):
    """The basic level is the one whose result is still standard ONNX."""
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_BASIC
    options.optimized_model_filepath = output
    onnxruntime.InferenceSession(path, options, ["CPUExecutionProvider"])


if __name__ == "__main__":
    peer, model_path, input_shape, folder = sys.argv[1:]
    entries = (entry.rpartition(":") for entry in input_shape.split(";"))
    sizes = {name: [int(size) for size in shape.split(",")] for name, _, shape in entries}
    globals()[f"run_{peer}"](model_path, sizes, f"{folder}/model.onnx")
