"""Every field of an aipp_op block, in the order in which it is written."""

from dataclasses import dataclass

AIPP_OPTION = "insert_op_config_file_path"

Value = bool | int | float | str

STATIC, DYNAMIC = "static", "dynamic"
YUV420SP, XRGB8888, RGB888, YUV400 = "YUV420SP_U8", "XRGB8888_U8", "RGB888_U8", "YUV400_U8"
FP16_MAX = 65504
_INT32_MAX = 2**31 - 1

SOURCE_SIZE = ("src_image_size_w", "src_image_size_h")
CROP_START = ("load_start_pos_w", "load_start_pos_h")
CROP_SIZE = ("crop_size_w", "crop_size_h")
PADDING = tuple(f"{side}_padding_size" for side in ("left", "right", "top", "bottom"))
MATRIX = tuple(f"matrix_r{row}c{column}" for row in range(3) for column in range(3))
INPUT_BIAS = tuple(f"input_bias_{channel}" for channel in range(3))
OUTPUT_BIAS = tuple(f"output_bias_{channel}" for channel in range(3))
MEAN = tuple(f"mean_chn_{channel}" for channel in range(4))
MIN = tuple(f"min_chn_{channel}" for channel in range(4))
VAR_RECI = tuple(f"var_reci_chn_{channel}" for channel in range(4))


@dataclass(frozen=True)
class Field:
    """The type is that of `default`. Those not `supported` are fields that atc parses and no chip has."""

    name: str
    default: Value
    low: float = 0
    high: float = _INT32_MAX
    choices: tuple[str, ...] = ()
    supported: bool = True

    @property
    def allowed(self) -> str:
        if self.choices:
            return ", ".join(self.choices)
        if isinstance(self.default, bool):
            return "true, false"
        if isinstance(self.default, str):
            return "a name in double quotes"
        number = "a whole number" if isinstance(self.default, int) else "a number"
        return f"{number} from {self.low} " + ("up" if self.high == _INT32_MAX else f"to {self.high}")


_UNSUPPORTED: dict[str, Value] = {
    "resize": False,
    "resize_output_w": 0,
    "resize_output_h": 0,
    "support_rotation": False,
    "single_line_mode": False,
    "cpadding_value": 0.0,
    "raw_rgbir_to_f16_n": 0,
    "input_edge_idx": 0,
}

FIELDS = {
    field.name: field
    for field in (
        Field("aipp_mode", "", choices=(STATIC, DYNAMIC)),
        Field("related_input_rank", 0),
        Field("related_input_name", ""),
        Field("max_src_image_size", 0, high=2**32 - 1),
        Field("input_format", "", choices=(YUV420SP, XRGB8888, RGB888, YUV400)),
        *(Field(name, 0, high=4096) for name in SOURCE_SIZE),
        Field("crop", False),
        *(Field(name, 0, high=4095) for name in CROP_START),
        *(Field(name, 0, high=4096) for name in CROP_SIZE),
        Field("rbuv_swap_switch", False),
        Field("ax_swap_switch", False),
        Field("csc_switch", False),
        *(Field(name, 0, -32677, 32676) for name in MATRIX),
        *(
            Field(name, bias, high=255)
            for name, bias in zip(INPUT_BIAS + OUTPUT_BIAS, (16, 128, 128) * 2, strict=True)
        ),
        *(Field(name, 0, high=255) for name in MEAN),
        *(Field(name, 0.0, high=255) for name in MIN),
        *(Field(name, 1.0, -FP16_MAX, FP16_MAX) for name in VAR_RECI),
        Field("padding", False),
        *(Field(name, 0, high=32) for name in PADDING),
        Field("padding_value", 0.0, -FP16_MAX, FP16_MAX),
        *(Field(name, default, supported=False) for name, default in _UNSUPPORTED.items()),
    )
}
