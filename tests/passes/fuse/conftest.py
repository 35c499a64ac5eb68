from dataclasses import dataclass

import pytest

from omforge.accuracy.verify import verify
from omforge.passes.prepare import Prepared
from omforge.passes.trades.stage import TRADE_RULES
from tests.support.exported import prepared_from, write_text_model


@dataclass
class Fused:
    prepared: Prepared

    @property
    def operators(self):
        return [node.op_type for node in self.prepared.model.graph]

    @property
    def notes(self):
        return " ".join(str(note) for note in self.prepared.problems if note.code.startswith("fusion."))

    def attributes(self, operator):
        (node,) = (node for node in self.prepared.model.graph if node.op_type == operator)
        return {name: attr.value for name, attr in node.attributes.items()}


@pytest.fixture
def fuse(tmp_path):
    """Prepares a model with these fusions. Where any applied, the result must verify as it stands."""

    def run(text, names, opset=14, **options):
        path = write_text_model(tmp_path, text, opset)
        options["disabled_rules"] = [*options.get("disabled_rules", ()), *(rule.name for rule in TRADE_RULES)]
        source, settings, prepared = prepared_from(path, plugin_custom_ops=names, **options)
        if any(note.code == "fusion.applied" for note in prepared.problems):
            verified = verify(source, settings, prepared)
            assert verified.prepared is prepared, verified.problems
            assert verified.verification.status == "passed", verified.verification.reason
        return Fused(prepared)

    return run
