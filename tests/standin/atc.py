"""A stand-in for Huawei's atc, for tests only. It shares no code with omforge.

It refuses what the real one refuses before any kernel is built. Its ".om" is a JSON record of the call.
Only mode 0 with an ONNX model is covered.
"""

import json
import os
import platform
import sys
from pathlib import Path

from tests.standin.flags import VALUES, check_flags, is_on, parse_flags
from tests.standin.graph import check_named_parts, load_model, real_inputs
from tests.standin.refusal import Refusal, SyntaxFault
from tests.standin.shapes import check_shapes
from tests.standin.side_files import check_side_files

FAILED = "ATC run failed, Please check the detail log, Try 'atc --help' for more information"
DATA_DEPENDENT = {"Compress", "NonMaxSuppression", "NonZero", "Unique"}


def convert(flags):
    check_flags(flags)
    graph = load_model(Path(flags["model"])).graph
    inputs = real_inputs(graph)
    dynamic = check_shapes(flags, inputs, {node.name for node in graph.node})
    check_named_parts(flags, graph)
    check_side_files(flags, inputs)
    save(flags, dynamic or any(node.op_type in DATA_DEPENDENT for node in graph.node))


def save(flags, dynamic):
    name = flags["output"] + ".om"
    if dynamic:
        host = f"_{flags.get('host_env_os', 'linux')}_{flags.get('host_env_cpu', platform.machine())}"
        name = name.replace(".om", f"{host}.om", 1)
    environment = {key: value for key, value in os.environ.items() if key.startswith("ASCEND_")}
    files = {Path(name): json.dumps({"flags": flags, "environment": environment})}
    if is_on(flags, "save_original_model"):
        files[Path(flags["output"] + "_original.om")] = "original"
    if flags.get("external_weight", "0") != "0":
        files[Path(name).parent / "weight" / "weight_0"] = "weights"
    if flags.get("export_compile_stat") != "0":
        files[Path("fusion_result.json")] = "{}"
    for path, text in files.items():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, encoding="utf-8")
        path.chmod(0o600)


def main():
    print("ATC start working now, please wait for a moment.", flush=True)
    try:
        flags = parse_flags(sys.argv[1:])
        if "help" in flags:
            print(*(f"  --{name}" for name in sorted(VALUES)), sep="\n")
            return 0
        convert(flags)
    except SyntaxFault as fault:
        print(f"ERROR: {fault}", file=sys.stderr)
        print(FAILED)
        return 255
    except Refusal as refusal:
        print("...", FAILED, refusal, sep="\n")
        if refusal.further:
            print("TraceBack (most recent call last):", *refusal.further, sep="\n        ")
        return 255
    print("...\nATC run success, welcome to the next use.")
    return 0


if __name__ == "__main__":
    sys.exit(main())
