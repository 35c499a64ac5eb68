"""The five table files, each described once for the reader, the checks, the export and the editor."""

from omforge.settings.side_files import json_formats, line_formats
from omforge.settings.side_files.table import NODE, PASS, TYPE, Column, SideFile

_SUBJECT = (Column("Applies to", (NODE, TYPE)), Column("Name"))
_DTYPES = (
    *("float16", "float", "float32", "bfloat16", "double", "bool"),
    *(f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)),
    *("int4", "complex64", "complex128"),
)
_MODES = (
    "high_precision",
    "high_performance",
    "super_performance",
    "keep_fp16",
    "support_out_of_bound_index",
    "enable_float_32_execution",
    "enable_hi_float_32_execution",
    "norm_class",
)

FUSION_SWITCHES = SideFile(
    option="fusion_switch_config_file_path",
    title="Fusion switches",
    purpose="Turns atc's own fusion passes off or on. A named pass overrides ALL.",
    file_name="fusion_switch.cfg",
    columns=(
        Column("Family", (line_formats.BOTH_FAMILIES, *json_formats.FAMILIES)),
        Column("Pass"),
        Column("State", ("off", "on")),
    ),
    names=PASS,
    parse=json_formats.parse_switches,
    write=json_formats.write_switches,
)
KEEP_DTYPE = SideFile(
    option="keep_dtype",
    title="Keep data types",
    purpose="Nodes and Ascend operator types that keep their data type, whatever the precision mode.",
    file_name="keep_dtype.cfg",
    columns=_SUBJECT,
    parse=line_formats.parse_keep_dtype,
    write=line_formats.write_keep_dtype,
)
MIX_LIST = SideFile(
    option="modify_mixlist",
    title="Mixed-precision lists",
    purpose="White-listed types may drop to low precision, black-listed ones may not, "
    "and gray ones follow the operator before them.",
    file_name="mixlist.json",
    columns=(Column("List", json_formats.LISTS), Column("Type"), Column("Action", json_formats.ACTIONS)),
    names=TYPE,
    parse=json_formats.parse_mix_list,
    write=json_formats.write_mix_list,
)
CUSTOMIZE_DTYPES = SideFile(
    option="customize_dtypes",
    title="Custom data types",
    purpose="Forces one data type for each input and output, in order. A node's entry overrides its type's.",
    file_name="customize_dtypes.cfg",
    columns=(
        *_SUBJECT,
        Column("Input types", _DTYPES, many=True),
        Column("Output types", _DTYPES, many=True),
    ),
    first_entry_wins=True,
    parse=line_formats.parse_customize_dtypes,
    write=line_formats.write_customize_dtypes,
)
OP_PRECISION = SideFile(
    option="op_precision_mode",
    title="Operator precision modes",
    purpose="Picks an implementation for a node or an Ascend operator type. "
    "A node's entry overrides its type's.",
    file_name="op_precision.ini",
    columns=(*_SUBJECT, Column("Mode", _MODES)),
    first_entry_wins=True,
    parse=line_formats.parse_op_precision,
    write=line_formats.write_op_precision,
)

SIDE_FILES = {
    kind.option: kind for kind in (FUSION_SWITCHES, KEEP_DTYPE, MIX_LIST, CUSTOMIZE_DTYPES, OP_PRECISION)
}
