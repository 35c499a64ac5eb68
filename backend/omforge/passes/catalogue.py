"""Every rule that a user can switch, by name."""

from collections.abc import Sequence
from functools import cache

from omforge.diagnostics import SettingsError
from omforge.passes.constants import MERGE_WEIGHTS
from omforge.passes.engine import DROP_DEAD
from omforge.passes.fuse.fusions import fusion_rules
from omforge.passes.legalize.stage import LEGALIZE_RULES
from omforge.passes.opset.stage import OPSET_RULES
from omforge.passes.rule import Switchable
from omforge.passes.simplify.rules import SIMPLIFY_RULES
from omforge.passes.trades.stage import TRADE_RULES
from omforge.passes.twins import MERGE_DUPLICATES, MERGE_SIZES
from omforge.passes.unknown_names import unknown_name
from omforge.settings.options import Settings
from omforge.views.progress import Stage
from omforge.views.rules import RuleInfo

_BY_STAGE: dict[Stage, Sequence[Switchable]] = {
    Stage.SIMPLIFY: SIMPLIFY_RULES,
    Stage.OPSET: OPSET_RULES,
    Stage.FUSE: fusion_rules(),
    Stage.LEGALIZE: (*TRADE_RULES, *LEGALIZE_RULES),
}
_OF_THE_ENGINE = {
    DROP_DEAD: "Drops a node whose results nothing reads, unless it is random or unknown.",
    MERGE_DUPLICATES: "Keeps one of two nodes with the same operator, inputs and attributes.",
    MERGE_SIZES: "Computes a size once, however many ways the model has of working it out.",
    MERGE_WEIGHTS: "Stores equal weights once.",
}


@cache
def rule_infos() -> tuple[RuleInfo, ...]:
    infos = {name: RuleInfo(name, Stage.SIMPLIFY.value, summary) for name, summary in _OF_THE_ENGINE.items()}
    for stage, rules in _BY_STAGE.items():
        for rule in rules:
            infos.setdefault(
                rule.name, RuleInfo(rule.name, stage.value, rule.summary, rule.opt_in, rule.lossy)
            )
    return tuple(infos.values())


def require_known_rules(settings: Settings) -> None:
    for option in ("disabled_rules", "enabled_rules"):
        for name in getattr(settings, option):
            if name not in (known := [info.name for info in rule_infos()]):
                raise SettingsError(unknown_name(option, "rule", name, known))
