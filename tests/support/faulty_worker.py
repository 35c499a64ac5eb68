"""The real worker, which misbehaves as it starts to verify for as long as a file tells it to."""

import os
import runpy
import sys
import threading
from pathlib import Path

from omforge.accuracy import verify as module
from omforge.views.progress import ProgressEvent, Stage

ORDERS = Path(sys.argv[1])
real_verify = module.verify


def verify(source, settings, prepared, progress):
    progress(ProgressEvent(Stage.VERIFY))
    print("A library prints")
    os.write(1, b"Native code prints\n")
    while order := next((file.name for file in ORDERS.iterdir()), None):
        if order == "crash":
            os._exit(7)
        if order == "raise":
            raise ZeroDivisionError("planted")
        if order == "linger":
            progress(ProgressEvent(Stage.VERIFY, 1, 2))
        threading.Event().wait(0.01)
    return real_verify(source, settings, prepared, progress)


module.verify = verify
runpy.run_module("omforge.worker", run_name="__main__")
