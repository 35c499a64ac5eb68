"""A stand-in for Huawei's atc, for tests only. It shares no code with omforge.

It refuses what the real one refuses before any kernel is built, prints its stage markers, and can replay
its failures. Its .om holds the model's graph, no kernels, and a record of the call in place of weights.
Only modes 0 and 30 with an ONNX model are covered.
"""

import json
import os
import platform
import sys
from pathlib import Path

from tests.standin import replay
from tests.standin.flags import VALUES, check_flags, is_on, parse_flags
from tests.standin.graph import check_named_parts, load_model, real_inputs
from tests.standin.markers import Markers
from tests.standin.refusal import Refusal, SyntaxFault
from tests.standin.shapes import check_shapes
from tests.standin.side_files import check_side_files
from tests.support.om import Op, om_bytes

DATA_DEPENDENT = {"Compress", "NonMaxSuppression", "NonZero", "Unique"}
VENDOR_TYPES = {"Conv": "Conv2D", "Gemm": "MatMulV2", "MatMul": "BatchMatMulV2", "Softmax": "SoftmaxV2"}
FUSIONS = {"graph_fusion": {"ConvBatchnormFusionPass": {"match_times": "1", "effect_times": "0"}}}


def checked_graph(flags):
    """The graph, and whether it compiles to one with dynamic shapes."""
    graph = load_model(Path(flags["model"])).graph
    inputs = real_inputs(graph)
    dynamic = check_shapes(flags, inputs, {node.name for node in graph.node})
    check_named_parts(flags, graph)
    check_side_files(flags, inputs)
    return graph, dynamic or any(node.op_type in DATA_DEPENDENT for node in graph.node)


def convert(flags):
    check_flags(flags)
    markers = Markers(flags.get("log", "null"))
    markers.start()
    graph, dynamic = checked_graph(flags)
    markers.parse(graph)
    markers.optimise(graph)
    replay.while_building_kernels(flags, graph)
    markers.finish()
    save(flags, graph, dynamic)
    return graph


def operators(graph):
    ports = {name: f"{name}:0" for name in real_inputs(graph)}
    found = [Op(name, "Data", attributes={"index": index}) for index, name in enumerate(ports)]
    for node in graph.node:
        inputs = tuple(ports[name] for name in node.input if name in ports)
        found.append(Op(node.name, VENDOR_TYPES.get(node.op_type, node.op_type), inputs, (node.name,)))
        ports |= dict.fromkeys(node.output, f"{node.name}:0")
    outputs = tuple(ports[port.name] for port in graph.output if port.name in ports)
    return [*found, Op("Node_Output", "NetOutput", outputs)]


def save(flags, graph, dynamic):
    name = flags["output"] + ".om"
    attributes = {"atc_cmdline": " ".join(["atc.bin", *sys.argv[1:]])}
    if dynamic:
        system, cpu = flags.get("host_env_os", "linux"), flags.get("host_env_cpu", platform.machine())
        name = name.replace(".om", f"_{system}_{cpu}.om", 1)
        attributes |= {"host_env_os": system, "host_env_cpu": cpu}
    environment = {key: value for key, value in os.environ.items() if key.startswith(("ASCEND_", "TE_"))}
    bank = os.environ.get("TUNE_BANK_PATH")
    tuned = sorted(path.name for path in Path(bank).rglob("*.json")) if bank else []
    call = json.dumps({"flags": flags, "environment": environment, "knowledge": tuned}).encode()
    om = om_bytes(operators(graph), soc_version=flags["soc_version"], attributes=attributes, weights=call)
    files = {Path(name): om}
    if flags.get("mode") == "30":
        files = {Path(flags["output"] + ending): call for ending in (".exeom", ".dbg")}
    if is_on(flags, "save_original_model"):
        files[Path(flags["output"] + "_original.om")] = b"original"
    if flags.get("external_weight", "0") != "0":
        files[Path(name).parent / "weight" / "weight_0"] = b"weights"
    if flags.get("export_compile_stat") != "0":
        files[Path("fusion_result.json")] = json.dumps({"session_and_graph_id_0_0": FUSIONS}).encode()
    for path, content in files.items():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)
        path.chmod(0o600)


def main():
    print("ATC start working now, please wait for a moment.", flush=True)
    try:
        flags = parse_flags(sys.argv[1:])
        if "help" in flags:
            print(*(f"  --{name}" for name in sorted(VALUES)), sep="\n")
            return 0
        graph = convert(flags)
    except SyntaxFault as fault:
        print(f"ERROR: {fault}", file=sys.stderr)
        print(replay.FAILED)
        return 255
    except Refusal as refusal:
        print("...", replay.FAILED, replay.error_block(refusal), sep="\n")
        return 255
    print("...\nATC run success, welcome to the next use.", flush=True)
    replay.after_success(flags, graph)
    return 0


if __name__ == "__main__":
    sys.exit(main())
