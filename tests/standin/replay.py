"""What a test can have the stand-in do besides succeeding. See tests.support.atc.replaying."""

import os
import signal
import subprocess
import time
from pathlib import Path

from tests.standin.refusal import Refusal

FAILED = "ATC run failed, Please check the detail log, Try 'atc --help' for more information"
STAMP = "2025-01-01-00:00:00.000.000"
LAYOUTS = {
    "old": "{code}: {text}",
    "8.0": f"{{code}}: [PID: 7] {STAMP} {{text}}",
    "8.5": f"[PID: 7] {STAMP} Compilation_Error({{code}}): {{text}}",
}


def order(name):
    return os.environ.get(f"STANDIN_{name}", "")


def error_block(refusal):
    code, _, text = str(refusal).partition(": ")
    lines = [LAYOUTS[order("LAYOUT") or "old"].format(code=code, text=text)]
    if refusal.further:
        lines += ["TraceBack (most recent call last):", *(f"        {line}" for line in refusal.further)]
    return "\n".join(lines)


def while_building_kernels(flags, graph):
    fault, node = order("FAULT"), graph.node[-1] if graph.node else None
    for number in range(int(order("CHATTER") or 0)):
        print(f"[INFO] TBE(7,atc.bin):{STAMP} [fusion_manager.cc:1]7 Build:kernel {number}")
    if gate := order("GATE"):
        wait_for(Path(gate), flags)
    if fault == "no-kernel":
        refused = f"Optype [{node.op_type}] of Ops kernel [AIcoreEngine] is unsupported. Reason: data type."
        lacking = f"No supported Ops kernel and engine are found for [{node.name}], optype [{node.op_type}]."
        raise Refusal("EZ3002", refused, lacking)
    if fault == "kernel-build":
        copy = "_ascend_mbatch_batch_1" if flags.get("dynamic_batch_size") else ""
        raise Refusal("E20001", f"Operator {node.name}{copy} compilation failed.")
    if fault == "internal":
        failed = f"Call InferShapeAndType for node:{node.name}({node.op_type}) failed"
        raise Refusal("E19999", "Inner Error!", f"{failed}[FUNC:Infer][FILE:infershape_pass.cc][LINE:1]")
    if fault == "out-of-memory":
        Path(f"{flags['output']}.om").write_bytes(b"IMOD")
        signal.raise_signal(signal.SIGKILL)


def wait_for(gate, flags):
    """Hangs as atc does, with half a file written and two workers, one of which has left the group."""
    Path(f"{flags['output']}.om").write_bytes(b"IMOD")
    workers = [subprocess.Popen(["sleep", "600"], start_new_session=apart) for apart in (False, True)]
    pids = [os.getpid(), *(worker.pid for worker in workers)]
    gate.with_suffix(".pids").write_text(" ".join(map(str, pids)), encoding="utf-8")
    print("Waiting for kernels", flush=True)
    while not gate.exists():
        print(".", end="", flush=True)
        time.sleep(0.05)
    Path(f"{flags['output']}.om").unlink()
    for worker in workers:
        worker.kill()


def after_success(flags, graph):
    fault = order("FAULT")
    if fault == "slow-operator":
        print(
            f"W11001: Op [{graph.node[-1].name}] does not hit the high-priority operator information library"
        )
    if fault == "truncated":
        os.truncate(f"{flags['output']}.om", 300)
    if fault == "crash-after-success":
        signal.raise_signal(signal.SIGSEGV)
