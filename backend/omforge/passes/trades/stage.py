"""Weigh each trade that the graph offers, make those that pay, and say what they are predicted to gain."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import partial

import onnx_ir as ir

from omforge.diagnostics import Diagnostic, Severity
from omforge.model.analysis.dims import Sym
from omforge.model.graphs import given_inputs, name_of
from omforge.passes.common.origins import source_names
from omforge.passes.editor import Editor
from omforge.passes.engine import Engine
from omforge.passes.rule import Declined, Outcome, Rule
from omforge.passes.simplify import no_ops, reshapes
from omforge.passes.trades import attention, convolutions, layouts, pieces, products
from omforge.passes.trades.offer import Builder, Trade
from omforge.passes.trades.pricing import Price, Pricer
from omforge.settings.input_shapes import InputShapes
from omforge.settings.remedies import remedy, title
from omforge.settings.typed_text import counted
from omforge.views.plan import Duration
from omforge.views.plan_text import range_text
from omforge.views.progress import Stage

# Where two match one node, the first that pays is made.
TRADE_RULES = (
    products.gemm_as_conv,
    products.product_as_batch,
    products.product_as_matrix,
    attention.product_per_branch,
    attention.scale_before_product,
    attention.split_key_transpose,
    attention.nan_guard_as_equal,
    pieces.pieces_as_split,
    layouts.softmax_in_place,
    layouts.softmax_off_last_axis,
    layouts.batch_norm_in_place,
    layouts.pad_as_slices,
    convolutions.split_long_kernel,
    convolutions.transpose_wide_conv,
)
_TIDY_RULES = (no_ops.drop_shape_no_op, reshapes.merge_reshapes)
# A smaller gain is lost in the error of the estimate, and not worth a model that differs from its source.
_LEAST_MICROSECONDS, _LEAST_SHARE = 1.0, 0.02
_SPREAD = 3  # the factor, either way, within which a real gain is expected


def trade(engine: Engine, shapes: InputShapes) -> None:
    editor = engine.editor
    if editor.settings.soc_version is None:
        return
    broker = _Broker(editor, Pricer(editor, shapes))
    rules = [
        Rule(each.name, partial(broker.settle, each), each.opt_in, operators=each.operators)
        for each in TRADE_RULES
    ]
    engine.sweep(Stage.LEGALIZE, rules, _TIDY_RULES)
    editor.problems += broker.notes()


@dataclass
class _Ledger:
    """What one trade has come to. `gain` is at the largest shapes, and None once one is unknown."""

    places: int = 0
    gain: float | None = 0.0
    nodes: list[str] = field(default_factory=list)


class _Broker:
    def __init__(self, editor: Editor, pricer: Pricer) -> None:
        self._editor, self._pricer = editor, pricer
        self._agreed: dict[ir.Node, tuple[Trade, Builder]] = {}
        self._made: set[ir.Node] = set()
        self._ledgers: dict[str, _Ledger] = defaultdict(_Ledger)

    def settle(self, trade: Trade, node: ir.Node, editor: Editor) -> Outcome:
        if node in self._agreed:
            agreed, build = self._agreed[node]
            return self._honoured(build) if agreed is trade else None
        # How often a branch or a loop runs is unknown, and what one trade made no other may undo.
        if node.graph is not editor.graph or node in self._made:
            return None
        forced = trade.name in editor.settings.enabled_rules
        if not forced and _is_sized_by_data(editor, node):
            return None
        offer = trade.rewrite(node, editor)
        if offer is None or isinstance(offer, Declined):
            return offer
        builders = {node: lambda: [offer]} if isinstance(offer, ir.Value) else offer
        results = {each: build() for each, build in builders.items()}
        prices = self._pricer.prices(
            {old: new for each, made in results.items() for old, new in zip(each.outputs, made, strict=True)}
        )
        if not forced and (reason := self._objection(prices)):
            return Declined(reason)
        self._book(trade, builders, prices)
        return self._kept(results[node])

    def notes(self) -> Iterator[Diagnostic]:
        settings = self._editor.settings
        for name, ledger in self._ledgers.items():
            yield Diagnostic(
                severity=Severity.NOTE,
                code="trade.applied",
                summary=f"{name} was applied in {counted(ledger.places, 'place')}, {_effect(ledger.gain)}.",
                cause=next(each.summary for each in TRADE_RULES if each.name == name),
                fix=f"If the chip proves otherwise, switch {name} off under {title('disabled_rules')}.",
                nodes=tuple(dict.fromkeys(ledger.nodes)),
                remedy=remedy("Switch this rule off", disabled_rules=(*settings.disabled_rules, name)),
            )

    def _honoured(self, build: Builder) -> Outcome:
        """The rest of a trade that was begun at a sibling, unless what it reads has since given way."""
        results, built = build(), self._editor.built
        sources = {value.producer() for value in (*results, *(v for n in built for v in given_inputs(n)))}
        gone = any(node is not None and node.graph is None and node not in built for node in sources)
        return None if gone else self._kept(results)

    def _kept(self, results: Outcome) -> Outcome:
        self._made.update(self._editor.built)
        return results

    def _objection(self, prices: list[Price] | None) -> str:
        if prices is None:
            return "The plan cannot estimate the time of these nodes."
        largest = prices[-1]
        if largest.gain < max(_LEAST_MICROSECONDS, _LEAST_SHARE * largest.before):
            return f"The plan predicts no gain on {self._editor.settings.soc_version}."
        return "The plan predicts a loss at the smallest shapes." if prices[0].gain < 0 else ""

    def _book(self, trade: Trade, builders: Mapping[ir.Node, Builder], prices: list[Price] | None) -> None:
        ledger = self._ledgers[trade.name]
        ledger.places += 1
        if prices is None or trade.opt_in:
            ledger.gain = None
        elif ledger.gain is not None:
            ledger.gain += prices[-1].gain
        for node, build in builders.items():
            ledger.nodes += source_names(self._editor, [name_of(node)])
            self._agreed[node] = (trade, build)


def _is_sized_by_data(editor: Editor, node: ir.Node) -> bool:
    """No time can be put on such a node, so nothing need be built to find that out."""
    shape = editor.facts(node.outputs[0]).shape
    return shape is None or any(isinstance(size, Sym) and size.from_data for size in shape)


def _effect(gain: float | None) -> str:
    if gain is None:
        return "to an effect that the plan cannot estimate"
    if abs(gain) < _LEAST_MICROSECONDS:
        return "with no gain predicted"
    time = Duration(abs(gain) / _SPREAD, abs(gain), abs(gain) * _SPREAD)
    return f"for an estimated {'gain' if gain > 0 else 'loss'} of {range_text(time)} a run"
