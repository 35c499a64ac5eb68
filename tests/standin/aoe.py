"""A stand-in for Huawei's aoe, for tests only. Its times are made up, and so is what it puts in the bank."""

import json
import os
import shutil
import sys
from pathlib import Path

from tests.standin.atc import checked_graph
from tests.standin.refusal import Refusal

FLAGS = """job_type framework model output device input_shape input_format input_shape_range
    dynamic_batch_size dynamic_image_size dynamic_dims insert_op_conf precision_mode log"""
JOBS = {"1": ("SGAT", 10.0, 9.0), "2": ("OPAT", 9.0, 7.2)}


def tune(flags):
    checked_graph(flags | {"soc_version": "Ascend310P3"})
    job, before, after = JOBS[flags["job_type"]]
    times = {
        "model_baseline_performance(ms)": before,
        "model_result_performance(ms)": after,
        "model_performance_improvement": f"{before / after - 1:.2%}",
    }
    files = {
        Path(f"aoe_result_{job.lower()}_20250101_{os.getpid()}.json"): [{"basic": {}, job: times}],
        Path(os.environ["TUNE_BANK_PATH"], "Ascend310P3", f"{job.lower()}.json"): flags,
        Path("aoe_workspace/scratch"): "large",
        Path(f"{flags['output']}.om"): "tuned",
    }
    for path, content in files.items():
        path.parent.mkdir(exist_ok=True)
        path.write_text(json.dumps(content), encoding="utf-8")


def main():
    if sys.argv[1:] == ["-h"]:
        print("Options:", *(f"  --{name}  ..." for name in FLAGS.split()), sep="\n")
        return 0
    flags = {name: value for name, _, value in (word[2:].partition("=") for word in sys.argv[1:])}
    if unknown := flags.keys() - FLAGS.split():
        print(f"aoe: unrecognized option '--{min(unknown)}'", file=sys.stderr)
        return 2
    if not shutil.which("npu-smi") or not Path(os.environ.get("TUNE_BANK_PATH", "/nowhere")).is_dir():
        print("[ERROR] There is no device, or no folder for the knowledge bank.")
        return 1
    try:
        tune(flags)
    except Refusal as refusal:
        print(refusal)
        return 1
    print("<Aoe> Aoe process finished, cost time 1 s.")
    return 0


if __name__ == "__main__":
    sys.exit(main())
