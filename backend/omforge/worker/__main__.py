"""`python -m omforge.worker`: requests come on standard input, replies go out, standard error is the log."""

import io
import os
import signal
import sys


def main() -> None:
    # The protocol moves to duplicates that no library or child knows of, before any of them can print.
    requests, replies = io.FileIO(os.dup(0), "r"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    sys.stdout = sys.stderr
    # Ctrl+C in a terminal reaches the window too, and we follow the window.
    signal.signal(signal.SIGINT, lambda *_: None)
    sys.setswitchinterval(0.001)  # the viewer answers while a job holds the interpreter

    from omforge.worker.server import Server

    Server(replies).serve(requests)
    # A job stuck in native code would hold up an orderly exit, and nobody is waiting for it.
    os._exit(0)


main()
