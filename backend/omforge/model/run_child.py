"""The process in which onnxruntime runs, so that a crash or a hang there is never ours.

It imports nothing of omforge or onnx, since its start-up is part of every verification. Requests and replies
are pickles on its standard streams, which only its parent holds.
"""

import os
import pickle
import queue
import shutil
import signal
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any

import numpy as np
import onnxruntime as ort


class _Server:
    def __init__(self) -> None:
        ort.set_default_logger_severity(4)
        ort.disable_telemetry_events()
        self._session: Any = None
        self._guest: Any = None
        self._memory_limit = 0
        # Numbers below 1e-38 are nothing to a guest, and slow its arithmetic down many times. onnxruntime
        # switches them off only for the thread that opens the very first session, so guests get that thread.
        # The model is refused, but not before the switch is set.
        self._guest_thread = ThreadPoolExecutor(1)
        self._guest_thread.submit(_open, b"no model", "", for_guest=True).exception()

    def begin(self, memory_limit: int, _scratch: str) -> None:
        self._memory_limit = memory_limit

    def rest(self) -> None:
        """Lets go of all files and memory."""
        self._session = self._guest = None
        # An arena with a ceiling, growing only by what is asked, makes too large a run an error everywhere.
        ort.create_and_register_allocator(
            ort.OrtMemoryInfo("Cpu", ort.OrtAllocatorType.ORT_ARENA_ALLOCATOR, 0, ort.OrtMemType.DEFAULT),
            ort.OrtArenaCfg({"max_mem": self._memory_limit, "arena_extend_strategy": 1}),
        )

    def load(self, model: bytes, weights_root: str) -> None:
        self.rest()
        self._session = _open(model, weights_root)

    def host(self, guest: Any) -> None:
        self.rest()
        self._guest = guest

    def run(self, feeds: dict[str, Any], names: list[str]) -> dict[str, Any]:
        names = names or [output.name for output in self._session.get_outputs()]
        return dict(zip(names, map(_as_array, self._session.run(names, feeds)), strict=True))

    def call(self, *arguments: Any) -> Any:
        return self._guest_thread.submit(self._guest, partial(_open, for_guest=True), *arguments).result()


def _open(model: bytes, weights_root: str, *, for_guest: bool = False) -> Any:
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
        "session.set_denormal_as_zero": str(int(for_guest)),
    }.items():
        options.add_session_config_entry(key, value)
    return ort.InferenceSession(model, options, ["CPUExecutionProvider"], enable_fallback=0)


def _as_array(result: Any) -> Any:
    """A sequence or a map becomes its elements, end to end."""
    if isinstance(result, np.ndarray):
        return result
    if isinstance(result, dict):
        return np.array([result[key] for key in sorted(result)])
    return np.concatenate([_as_array(item).ravel() for item in result]) if result else np.empty(0)


def _listen(requests: queue.SimpleQueue[Any]) -> None:
    scratch = ""
    try:
        while True:
            request = pickle.load(sys.stdin.buffer)
            scratch = {"begin": request[-1], "rest": ""}.get(request[0], scratch)
            requests.put(request)
            del request
    finally:
        # The parent was killed: do not outlive it, nor leave its files behind.
        shutil.rmtree(scratch, ignore_errors=True)
        os._exit(1)


def main() -> None:
    # Ctrl+C reaches the whole process group. It is the parent's to act on, and here Python would abort.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    requests: queue.SimpleQueue[Any] = queue.SimpleQueue()
    threading.Thread(target=_listen, args=(requests,), daemon=True).start()
    server = _Server()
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
