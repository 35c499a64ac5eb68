"""Tuning on a real device, and running there."""

from omforge.settings.declaration import (
    BUILD,
    CONTEXT,
    INIT_AND_BUILD,
    PARAM,
    PARAM_AND_CONTEXT,
    UP_TO_A3,
    Atc,
    Group,
    Lite,
    OptionGroup,
    option,
)
from omforge.settings.kinds.lists import Choices, OptionMap
from omforge.settings.kinds.scalars import Folder, Integer, Place, Switch, Text


class TuningOptions(OptionGroup):
    group = Group.TUNING

    aoe_mode: tuple[str, ...] = option(
        "AOE tuning",
        "Has aoe try out variants on a real NPU before the build, which takes from half an hour to hours. "
        "Each choice is one run of aoe --job_type.",
        Choices(
            {
                "subgraph tuning": "job 1: how the graph is divided",
                "operator tuning": "job 2: how each kernel is tiled",
            },
            {
                "1": "subgraph tuning",
                "subgraph": "subgraph tuning",
                "2": "operator tuning",
                "operator": "operator tuning",
            },
        ),
        lite=Lite(PARAM_AND_CONTEXT, "aoe_mode"),
    )
    aoe_global_options_map: dict[str, str] = option(
        "Global aoe options",
        "Further flags for aoe. They win over the tuning options, "
        "and a job_type here starts tuning by itself.",
        OptionMap("aoe"),
        lite=Lite(("aoe_global_options",)),
    )
    aoe_tuning_options_map: dict[str, str] = option(
        "aoe tuning options",
        "Further flags for aoe, each passed as --key=value.",
        OptionMap("aoe"),
        lite=Lite(("aoe_tuning_options",)),
    )
    mdl_bank_path: str | None = option(
        "Subgraph knowledge bank",
        "The folder in which earlier subgraph tuning left its results.",
        Folder(),
        Atc("ge.mdl_bank_path", BUILD, products=UP_TO_A3),
    )
    op_bank_path: str | None = option(
        "Operator knowledge bank",
        "The folder in which earlier operator tuning left its results.",
        Folder(),
        Atc("ge.op_bank_path", BUILD, products=UP_TO_A3),
    )


class RuntimeOptions(OptionGroup):
    group = Group.RUNTIME

    offline: bool = option(
        "Compile to an .om",
        "Off, the bundle is written but atc is never run. Lite has this field, but no key for it.",
        Switch(),
        default=True,
    )
    om_file_path: str | None = option(
        "Name of the .om",
        "What the compiled model is called, without '.om'. Unset, it is named after the source model.",
        Place("a name or path without '.om'"),
        Atc(flag="output"),
        Lite(CONTEXT, "om_file_path"),
    )
    device_id: int = option(
        "Device",
        "The NPU that aoe tunes on and MindSpore Lite runs on. The .om itself is not tied to it.",
        Integer(0, 4095),
        Atc("ge.exec.tuneDeviceIds", INIT_AND_BUILD, "0", status="undocumented"),
        Lite(PARAM_AND_CONTEXT, "device_id"),
        default=0,
    )
    rank_id: int = option(
        "Rank",
        "This model's rank in distributed inference. Neither atc nor a Lite config has a key for it, so "
        "omforge records it in the report for your launcher to read.",
        Integer(),
        default=0,
    )
    dump_path: str | None = option(
        "Dump tensors to",
        "The folder on the device that receives each operator's output. The bundle gets the JSON file that "
        "the application hands to aclInit, and Lite knows as dump_config_file.",
        Folder("a folder on the device"),
    )
    dump_model_name: str | None = option(
        "Model name for dumps",
        "The name by which the dump file picks out this model. Unset, it is the name of the .om.",
        Text("a name"),
        lite=Lite(CONTEXT, "dump_model_name"),
    )
    profiling_path: str | None = option(
        "Write profiles to",
        "The folder on the device that receives timings. The bundle gets the JSON file that the application "
        "hands to aclInit, and Lite knows as profiling_config_file.",
        Folder("a folder on the device"),
    )
    custom_opp_path: str | None = option(
        "Custom operator package",
        "An installed package of custom operators. It reaches atc as ASCEND_CUSTOM_OPP_PATH.",
        Folder(),
        lite=Lite(PARAM, "custom_opp_path"),
    )
