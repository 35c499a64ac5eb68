import pytest

from omforge.accuracy import verify
from omforge.passes import catalogue
from omforge.passes.engine import Engine
from omforge.passes.rule import rule
from omforge.views.progress import Stage
from omforge.views.rules import RuleInfo


@pytest.fixture
def plant(monkeypatch):
    """Adds a rule to the simplifier that rewrites, once, the node that makes the named tensor."""
    rules, infos, sweep = [], list(catalogue.rule_infos()), Engine.sweep

    def sweep_with_planted(engine, stage, usual, tidy=()):
        sweep(engine, stage, [*rules, *usual] if stage is Stage.SIMPLIFY else usual, tidy)

    def add(tensor, rewrite, name="planted", *, lossy=False, switchable=True):
        def once(node, editor):
            if node.outputs[0].name == tensor and name not in editor.record.counts():
                return rewrite(node, editor)
            return None

        rules.append(rule(name, "*", lossy=lossy)(once))
        if switchable:
            infos.append(RuleInfo(name, Stage.SIMPLIFY, "", opt_in=lossy, lossy=lossy))

    monkeypatch.setattr(Engine, "sweep", sweep_with_planted)
    for module in (catalogue, verify):
        monkeypatch.setattr(module, "rule_infos", lambda: tuple(infos))
    return add
