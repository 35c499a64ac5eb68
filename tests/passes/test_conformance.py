"""ONNX's own node tests go through every pass, with verification off: no wrong result and no crash."""

import numpy as np
import onnx
import pytest
from onnx.reference import ReferenceEvaluator

from omforge.diagnostics import OmforgeError, errors_in
from omforge.model.analysis.operators import RANDOM
from tests.support.conformance import as_array, node_cases, with_constant_inputs
from tests.support.models import assert_same_arrays, convert, run

# How many inputs stay inputs: all, only the data (the rest being parameters), or none.
FORMS = {"as they are": None, "parameters constant": 1, "all constant": 0}
ROUNDING = {"float16": 1e-2, "bfloat16": 2e-2}
# Refusals that are right: an opset from before broadcasting, or an input that atc cannot be given.
RIGHT_REFUSALS = ("model.opset-too-old", "input.")


def run_in_reference(model, feeds):
    return ReferenceEvaluator(model).run(None, {port.name: feeds[port.name] for port in model.graph.input})


def agrees(runtime, model, feeds, expected, case):
    """None if the runtime cannot run the model at all."""
    try:
        with np.errstate(all="ignore"):
            actual = runtime(model, feeds)
    except Exception:
        return None
    # An expansion rounds at other steps than the operator did, which shows in types of so few digits.
    rounding = max((ROUNDING.get(str(getattr(array, "dtype", "")), 1e-5) for array in expected), default=0)
    try:
        assert_same_arrays(actual, expected, max(case.rtol, rounding), max(case.atol, rounding))
    except (AssertionError, TypeError):
        return False
    return True


def outcome(case, keep):
    inputs, expected = ([as_array(data) for data in side] for side in case.data_sets[0])
    feeds = {port.name: data for port, data in zip(case.model.graph.input, inputs, strict=False)}
    model = case.model if keep is None else with_constant_inputs(case.model, feeds, keep)
    shapes = {
        port.name: feeds[port.name].shape
        for port in model.graph.input
        if port.type.HasField("tensor_type") and 0 not in feeds[port.name].shape
    }
    try:
        prepared, converted = convert(model, input_shape=shapes)
    except OmforgeError as error:
        return "refused" if error.problems[0].code.startswith(RIGHT_REFUSALS) else f"wrongly refused: {error}"
    refused = any(problem.code != "legalize.no-input" for problem in errors_in(prepared.problems))
    if not refused:
        onnx.checker.check_model(converted)
    # Each runtime has gaps and faults of its own, so it judges only the cases whose source it gets right.
    for runtime in (run, run_in_reference):
        verdict = agrees(runtime, converted, feeds, expected, case)
        if verdict:
            return "right"
        if agrees(runtime, model, feeds, expected, case):
            if verdict is None and refused:
                return "refused"
            if verdict is False or runtime is run:
                return "wrong result" if verdict is False else "no longer runs"
    return "no runtime"


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("form", FORMS)
def test_node_tests_keep_their_results(form):
    outcomes = {}
    for case in node_cases():
        if any(node.op_type in RANDOM for node in case.model.graph.node):
            continue  # its stored output is one draw
        try:
            outcomes[case.name] = outcome(case, FORMS[form])
        except Exception as error:
            outcomes[case.name] = f"crash: {error!r}"
    faults = {name: text for name, text in outcomes.items() if text not in ("right", "refused", "no runtime")}
    assert not faults, "\n".join(f"{name}: {text[:200]}" for name, text in faults.items())
    assert list(outcomes.values()).count("right") > 0.8 * len(outcomes)
