"""The process in which onnxruntime runs, so that a crash or a hang there is never ours.

It imports nothing of omforge or onnx, since its start-up is part of every verification. Requests and replies
are pickles on its standard streams, which only its parent holds.
"""

import os
import pickle
import queue
import shutil
import sys
import threading
from typing import Any

import numpy as np
import onnxruntime as ort


class _Server:
    def __init__(self, memory_limit: int) -> None:
        ort.set_default_logger_severity(4)
        ort.disable_telemetry_events()
        # An arena with a ceiling, growing only by what is asked, makes too large a run an error everywhere.
        ort.create_and_register_allocator(
            ort.OrtMemoryInfo("Cpu", ort.OrtAllocatorType.ORT_ARENA_ALLOCATOR, 0, ort.OrtMemType.DEFAULT),
            ort.OrtArenaCfg({"max_mem": memory_limit, "arena_extend_strategy": 1}),
        )
        self._session: Any = None
        self._guest: Any = None

    def load(self, model: bytes, weights_root: str) -> None:
        self._session = None
        self._session = self._open(model, weights_root)

    def host(self, guest: Any) -> None:
        self._guest = guest

    def call(self, *arguments: Any) -> Any:
        return self._guest(self._open, *arguments)

    def _open(self, model: bytes, weights_root: str) -> Any:
        options = ort.SessionOptions()
        options.graph_optimization_level = ort.GraphOptimizationLevel.ORT_DISABLE_ALL
        # Nodes run in the order of the file, so a tensor is sampled and freed as soon as it is made.
        options.execution_order = ort.ExecutionOrder.PRIORITY_BASED
        options.enable_mem_pattern = False
        options.log_severity_level = 4
        options.intra_op_num_threads = max(1, min(8, (os.cpu_count() or 2) // 2))
        for key, value in {
            "session.model_external_initializers_file_folder_path": weights_root,
            "session.disable_prepacking": "1",  # it would copy the weights into memory
            "session.use_env_allocators": "1",
            "session.intra_op.allow_spinning": "0",
            # Numbers below 1e-38 are nothing to a guest, and slow its own arithmetic down many times.
            "session.set_denormal_as_zero": "1" if self._guest else "0",
        }.items():
            options.add_session_config_entry(key, value)
        return ort.InferenceSession(model, options, ["CPUExecutionProvider"], enable_fallback=0)

    def run(self, feeds: dict[str, Any], names: list[str]) -> dict[str, Any]:
        names = names or [output.name for output in self._session.get_outputs()]
        return dict(zip(names, map(_as_array, self._session.run(names, feeds)), strict=True))


def _as_array(result: Any) -> Any:
    """A sequence or a map becomes its elements, end to end."""
    if isinstance(result, np.ndarray):
        return result
    if isinstance(result, dict):
        return np.array([result[key] for key in sorted(result)])
    return np.concatenate([_as_array(item).ravel() for item in result]) if result else np.empty(0)


def _listen(requests: queue.SimpleQueue[Any], scratch: str) -> None:
    try:
        while True:
            requests.put(pickle.load(sys.stdin.buffer))
    finally:
        # The parent was killed: do not outlive it, nor leave its files behind.
        shutil.rmtree(scratch, ignore_errors=True)
        os._exit(1)


def main() -> None:
    memory_limit, scratch = sys.argv[1:]
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    requests: queue.SimpleQueue[Any] = queue.SimpleQueue()
    threading.Thread(target=_listen, args=(requests, scratch), daemon=True).start()
    server = _Server(int(memory_limit))
    while True:
        method, *arguments = requests.get()
        try:
            reply = True, getattr(server, method)(*arguments)
        except Exception as error:
            reply = False, str(error) or type(error).__name__
        pickle.dump(reply, replies, pickle.HIGHEST_PROTOCOL)
        replies.flush()
        del reply, arguments


if __name__ == "__main__":
    main()
