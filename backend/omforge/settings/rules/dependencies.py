"""Options that exclude or need one another. One table serves both the checks and the form's disabling."""

from collections.abc import Iterator

from msgspec import Struct

from omforge.diagnostics import Diagnostic, Remedy, Severity
from omforge.settings.gears import GEAR_OPTIONS
from omforge.settings.options import OPTIONS, Settings
from omforge.settings.remedies import remedy, title, unset

MIXED_MODES = ("allow_mix_precision", "allow_mix_precision_fp16", "allow_mix_precision_bf16")
MIXED_MODES_V2 = ("mixed_float16", "mixed_bfloat16", "mixed_hif8")


class Conflict(Struct, frozen=True):
    """`option` is the one to give way."""

    option: str
    other: str
    cause: str
    severity: Severity = Severity.ERROR


class Need(Struct, frozen=True):
    """`option` works only if one of `others` is on, and has one of the listed values where some are."""

    option: str
    others: dict[str, tuple[str, ...]]
    phrase: str
    severity: Severity = Severity.WARNING
    mend: Remedy | None = None


CONFLICTS = (
    Conflict("precision_mode_v2", "precision_mode", "They are two spellings of one choice (E10056)."),
    Conflict(
        "insert_op_config_file_path", "dynamic_dims", "atc adds AIPP only with batch or image size gears."
    ),
    *(Conflict("input_hint_shape", gears, "Gears already state every shape.") for gears in GEAR_OPTIONS),
    *(
        Conflict("shape_generalized_build_mode", varying, "atc takes it only for fixed shapes.")
        for varying in (*GEAR_OPTIONS, "input_shape_range")
    ),
    Conflict("multi_stream_parallel_mode", "enable_single_stream", "A model has one stream or several."),
    Conflict("compress_weight_conf", "enable_compress_weight", "Either all weights are compressed, or some."),
    Conflict(
        "profiling_path", "dump_path", "Dumping distorts timings, and the runtime takes one of the two."
    ),
    *(
        Conflict(name, "op_precision_mode", "atc goes by the file, and ignores this.", Severity.WARNING)
        for name in ("op_select_impl_mode", "optypelist_for_implmode")
    ),
)

NEEDS = (
    Need(
        "modify_mixlist",
        {"precision_mode": MIXED_MODES, "precision_mode_v2": MIXED_MODES_V2},
        "a mixed precision mode",
        Severity.ERROR,
        remedy("Use allow_mix_precision", precision_mode="allow_mix_precision", precision_mode_v2=None),
    ),
    Need(
        "optypelist_for_implmode",
        {"op_select_impl_mode": ("high_performance", "high_precision")},
        "the operator variant high_performance or high_precision",
        Severity.ERROR,
    ),
    Need("bundle_samples", {"verify": ()}, "verification (verify)"),
    Need("bundle_samples", {"forecast": ()}, "the forecast (forecast)"),
    Need("is_input_adjust_hw_layout", {"input_fp16_nodes": ()}, "float16 inputs (input_fp16_nodes)"),
    Need("is_output_adjust_hw_layout", {"out_nodes": ()}, "chosen outputs (out_nodes)"),
    Need("raw_ge_options_ignore_unsupported", {"raw_ge_options": ()}, "a GE options file (raw_ge_options)"),
    Need(
        "mdl_bank_path",
        {"buffer_optimize": ("l2_optimize",)},
        "the buffer optimisation l2_optimize",
        mend=unset("buffer_optimize"),
    ),
    Need(
        "debug_dir",
        {"op_debug_level": ("1", "2", "3", "4")},
        "kernel debugging (op_debug_level) above 0",
    ),
    Need(
        "op_compiler_cache_dir",
        {"op_compiler_cache_mode": ("enable", "force")},
        "the kernel cache (op_compiler_cache_mode)",
        mend=remedy("Turn the cache on", op_compiler_cache_mode="enable"),
    ),
    *(
        Need(name, {"plugin_custom_ops": ()}, "a fused operator (plugin_custom_ops)")
        for name in ("enable_custom_fusion_pattern", "disable_custom_fusion_pattern", "op_attrs_map")
    ),
)


def is_on(settings: Settings, name: str) -> bool:
    return bool(getattr(settings, name))


def _is_met(need: Need, settings: Settings) -> bool:
    for name, values in need.others.items():
        atc = OPTIONS[name].atc
        value = getattr(settings, name) or (atc and atc.default)
        if value in values if values else is_on(settings, name):
            return True
    return False


def check_dependencies(settings: Settings) -> Iterator[Diagnostic]:
    for conflict in CONFLICTS:
        if is_on(settings, conflict.option) and is_on(settings, conflict.other):
            yield Diagnostic(
                severity=conflict.severity,
                code="settings.conflict",
                summary=f"{title(conflict.option)} cannot be combined with {title(conflict.other)}.",
                cause=conflict.cause,
                fix="Clear one of the two.",
                option=conflict.option,
                remedy=unset(conflict.option),
            )
    for need in NEEDS:
        if is_on(settings, need.option) and not _is_met(need, settings):
            yield Diagnostic(
                severity=need.severity,
                code="settings.needs-other",
                summary=f"{title(need.option)} needs {need.phrase}.",
                cause="atc refuses it otherwise."
                if need.severity is Severity.ERROR
                else "As things are, it has no effect.",
                fix="Set that, or clear this option.",
                option=need.option,
                remedy=need.mend or unset(need.option),
            )


def blocked_by_others(name: str, settings: Settings) -> str | None:
    for conflict in CONFLICTS:
        for this, other in ((conflict.option, conflict.other), (conflict.other, conflict.option)):
            overrides = this == conflict.other and conflict.severity is not Severity.ERROR
            if this == name and is_on(settings, other) and not overrides:
                return f"Not together with '{OPTIONS[other].label}'."
    unmet = (need for need in NEEDS if need.option == name and not _is_met(need, settings))
    return next((f"Needs {need.phrase}." for need in unmet), None)
