"""The JSON files that the application on the device hands to `aclInit`. atc reads neither."""

import json

from omforge.bundle.names import DUMP_CONFIG, PROFILING_CONFIG
from omforge.settings.options import Settings


def runtime_files(settings: Settings, model_name: str) -> dict[str, str]:
    contents: dict[str, object] = {}
    if settings.dump_path:
        contents[DUMP_CONFIG] = {
            "dump": {
                "dump_list": [{"model_name": model_name}],
                "dump_path": settings.dump_path,
                "dump_mode": "output",
                "dump_op_switch": "off",
            }
        }
    if settings.profiling_path:
        contents[PROFILING_CONFIG] = {
            "profiler": {"switch": "on", "output": settings.profiling_path, "aic_metrics": "PipeUtilization"}
        }
    return {name: json.dumps(value, indent=2, ensure_ascii=False) + "\n" for name, value in contents.items()}
