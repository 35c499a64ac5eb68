import pytest

from omforge.diagnostics import Diagnostic, Remedy
from omforge.settings.audience import for_shell, for_window
from omforge.settings.remedies import SHELL_ADVICE, WINDOW_ADVICE, title


@pytest.mark.parametrize(
    ("fix", "in_window", "in_shell"),
    [
        (f"Set {title('out_nodes')}.", "Set 'Outputs'.", "Set 'Outputs' (--out-nodes)."),
        ("Add it to keep_nodes.", "Add it to 'Pinned nodes'.", "Add it to keep_nodes."),
        (f"Wait. {WINDOW_ADVICE} Click. {SHELL_ADVICE} Type.", "Wait. Click.", "Wait. Type."),
        (f"Wait. {SHELL_ADVICE} Type.", "Wait.", "Wait. Type."),
    ],
)
def test_each_reader_gets_its_own_advice(fix, in_window, in_shell):
    problem = Diagnostic(code="any", summary="", fix=fix)
    assert (for_window(problem).fix, for_shell(problem).fix) == (in_window, in_shell)


@pytest.mark.parametrize(
    ("code", "summary"),
    [
        ("aipp.missing", "a.cfg: input_format is not set."),
        ("any", "Node 'keep_nodes' (Relu) reads /a/out_nodes, under --input_shape."),
        ("any", "Line 3: precision_mode: 'x' is not allowed."),
    ],
)
def test_what_only_looks_like_an_option_stays(code, summary):
    assert for_window(Diagnostic(code=code, summary=summary)).summary == summary


def test_a_wrong_value_is_headed_by_its_label():
    problem = Diagnostic(code="any", summary="out_nodes: It is empty.", option="out_nodes")
    assert for_window(problem).summary == "Outputs: It is empty."


@pytest.mark.parametrize(
    ("changes", "fix"),
    [
        ({"dynamic_dims": [[8, 8], [9, 9]]}, 'Mend it. Click: --dynamic-dims "8,8;9,9"'),
        ({"enable_small_channel": True, "log": None}, "Mend it. Click: --enable-small-channel 1"),
        ({"dynamic_dims": [], "input_format": "ND"}, "Mend it."),
        (
            {"keep_nodes": [f"node{n}" for n in range(99)]},
            "Mend it. Click: set keep_nodes as this problem's remedy in the JSON report says.",
        ),
    ],
)
def test_the_shell_gets_a_remedy_as_flags(changes, fix):
    remedy = Remedy("Click", changes)
    problem = Diagnostic(code="any", summary="", fix="Mend it.", option="dynamic_dims", remedy=remedy)
    assert for_shell(problem).fix == fix
