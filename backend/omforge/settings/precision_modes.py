"""The precision mode, whichever of the two options states it and under whichever of its names."""

from omforge.settings.options import Settings

FP16, ORIGIN, FP32 = "force_fp16", "must_keep_origin_dtype", "force_fp32"
CUBE_FP16, TO_BF16 = "allow_fp32_to_fp16", "allow_fp32_to_bf16"
MIXED_FP16, MIXED_BF16 = "allow_mix_precision", "allow_mix_precision_bf16"
# No table has hifloat8 rows, so those modes count as their float16 counterparts.
_SAME_MODE = {
    "fp16": FP16,
    "origin": ORIGIN,
    "cube_fp16in_fp32out": FP32,
    "allow_mix_precision_fp16": MIXED_FP16,
    "mixed_float16": MIXED_FP16,
    "mixed_bfloat16": MIXED_BF16,
    "mixed_hif8": MIXED_FP16,
    "cube_hif8": CUBE_FP16,
}


def stated_mode(settings: Settings) -> str:
    return settings.precision_mode_v2 or settings.precision_mode or FP16


def precision_mode(settings: Settings) -> str:
    """One of the seven above."""
    stated = stated_mode(settings)
    return _SAME_MODE.get(stated, stated)
