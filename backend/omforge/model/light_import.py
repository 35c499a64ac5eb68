"""Import onnx-ir without SymPy, which it needs only for arithmetic on sizes that we do ourselves.

SymPy is a third of a conversion's start-up. It is still loaded, whole, the moment that anything uses it.
"""

import importlib
import sys
from types import ModuleType
from typing import Any

# onnx-ir puts these in a table as it is imported, and calls them only later.
_TABLED = frozenset({"Max", "Min", "Mod", "floor", "sqrt"})


class _DeferredSympy(ModuleType):
    def __getattr__(self, name: str) -> Any:
        if name.startswith("__"):
            raise AttributeError(name)
        if name in _TABLED and sys.modules.get("sympy") is self:
            return lambda *arguments: getattr(self, name)(*arguments)
        self.step_aside()
        return getattr(importlib.import_module("sympy"), name)

    def step_aside(self) -> None:
        if sys.modules.get("sympy") is self:
            del sys.modules["sympy"]


def import_onnx_ir() -> None:
    stand_in = _DeferredSympy("sympy")
    sys.modules.setdefault("sympy", stand_in)
    try:
        importlib.import_module("onnx_ir")
    finally:
        stand_in.step_aside()
