"""Advanced: how atc optimises and schedules, and the machine that it builds for."""

from pathlib import Path

from omforge.settings.declaration import (
    BUILD,
    INIT,
    INIT_AND_BUILD,
    NOT_EDGE,
    NOT_IPV350,
    Atc,
    Group,
    OptionGroup,
    option,
)
from omforge.settings.kinds.lists import PassSwitches
from omforge.settings.kinds.scalars import Choice, File, Integer, Switch, Text


class OptimiserOptions(OptionGroup):
    group = Group.ADVANCED
    topic = "Optimisation and memory"

    oo_level: str | None = option(
        "Optimisation level",
        "How much atc optimises the graph. The lower level helps to find a faulty fusion.",
        Choice({"O1": "hardly any fusion", "O3": "everything"}),
        Atc("ge.oo.level", INIT_AND_BUILD, "O3", status="experimental"),
    )
    oo_constant_folding: bool | None = option(
        "atc folds constants",
        "Has atc compute ahead of time whatever depends only on constants.",
        Switch(),
        Atc("ge.oo.constantFolding", INIT_AND_BUILD, "true", status="experimental"),
    )
    oo_dead_code_elimination: bool | None = option(
        "atc drops dead branches",
        "Has atc remove branches that can never be taken.",
        Switch(),
        Atc("ge.oo.deadCodeElimination", INIT_AND_BUILD, "true", status="experimental"),
    )
    optimization_switch: dict[str, str] = option(
        "atc's passes",
        "Turns single passes of atc on or off by their exact names. It wins over the fusion switch file.",
        PassSwitches(),
        Atc("ge.optimizationSwitch", INIT_AND_BUILD),
    )
    topo_sorting_mode: str | None = option(
        "Node order",
        "The order in which nodes run, which changes the memory needed. Earlier tuning may no longer apply.",
        Choice(
            {
                "0": "breadth first",
                "1": "depth first",
                "2": "reverse depth first",
                "3": "stable reverse depth first",
            }
        ),
        Atc("ge.topoSortingMode", BUILD, "1"),
    )
    jit_compile: str | None = option(
        "Kernel source",
        "Whether kernels are compiled for this model, or taken ready-made from CANN.",
        Choice({"0": "ready-made where possible", "1": "compiled", "2": "compiled for static shapes only"}),
        Atc("ge.jit_compile", default="1"),
    )
    static_model_ops_lower_limit: int | None = option(
        "Smallest static part",
        "In a dynamic model, the fewest operators that are worth running as a static part. -1 makes none.",
        Integer(-1),
        Atc("ge.exec.static_model_ops_lower_limit", default="4"),
    )
    disable_reuse_memory: bool | None = option(
        "Give each tensor its own memory",
        "Stops tensors from sharing device memory, which takes much more of it.",
        Switch("0", "1"),
        Atc("ge.exec.disableReuseMemory", INIT_AND_BUILD, "0"),
    )
    atomic_clean_policy: str | None = option(
        "Clearing of memory",
        "When the memory that operators accumulate into is set to zero.",
        Choice({"0": "all at once", "1": "operator by operator"}),
        Atc("ge.exec.atomicCleanPolicy", default="0"),
    )
    external_weight: str | None = option(
        "Where weights are stored",
        "Weights outside the .om go to a folder named weight, which must travel with it.",
        Choice({"0": "in the .om", "1": "a file for each", "2": "one file for all"}),
        Atc("ge.externalWeight", BUILD, "0"),
    )
    enable_attr_compression: bool | None = option(
        "Compress attributes",
        "Makes the .om smaller by packing the attributes of its graph.",
        Switch(),
        Atc("ge.enableAttrCompression", default="true"),
    )


class ScheduleOptions(OptionGroup):
    group = Group.ADVANCED
    topic = "Scheduling"

    enable_single_stream: bool | None = option(
        "Run on one stream",
        "Runs the operators of a static model strictly one after another.",
        Switch(),
        Atc("ge.enableSingleStream", INIT, "false", NOT_EDGE),
    )
    multi_stream_parallel_mode: str | None = option(
        "Several streams",
        "Lets atc spread operators over streams. It is meant for recommendation models.",
        Text(
            "cv, LoadBalance:N or MainStream:N, with N from 1 to 64",
            r"cv|(LoadBalance|MainStream):([1-9]|[1-5][0-9]|6[0-4])",
            ("cv", "LoadBalance:8", "MainStream:8"),
        ),
        Atc("ge.autoMultistreamParallelMode", products=NOT_EDGE, status="experimental"),
    )
    ac_parallel_enable: bool | None = option(
        "Overlap AI CPU and AI Core",
        "Lets the two engines work at the same time in a dynamic model.",
        Switch("0", "1"),
        Atc("ac_parallel_enable", INIT_AND_BUILD, "0", NOT_EDGE),
    )
    tiling_schedule_optimize: bool | None = option(
        "Work out tiling on the device",
        "Spares the host the tiling calculations that the device can do itself.",
        Switch("0", "1"),
        Atc("ge.tiling_schedule_optimize", INIT_AND_BUILD, "0", ("310P", "A2", "A3", "950")),
    )
    h2d_overlapped_with_compute: str | None = option(
        "Overlap upload and compute",
        "Starts a static, single-stream model while its later inputs are still being copied to the device.",
        Text(
            "0 (off), 1 (automatic), or rising group boundaries such as 44,64,68",
            r"[01]|([0-9]{1,9},)+[0-9]{0,9}",
            ("0", "1"),
        ),
        Atc("ge.compile.h2dOverlappedWithCompute", INIT_AND_BUILD, "0"),
    )
    deterministic: bool | None = option(
        "Repeatable results",
        "Makes every run give the same bits, and somewhat slower.",
        Switch("0", "1"),
        Atc("ge.deterministic", INIT, "0", NOT_EDGE),
    )
    deterministic_level: str | None = option(
        "How repeatable",
        "How far the promise of repeatable results goes.",
        Choice(
            {"0": "off", "1": "from run to run", "2": "wherever the data stands", "3": "whatever the batch"}
        ),
        Atc("ge.deterministicLevel", INIT, "0", NOT_EDGE, "experimental"),
    )


class MachineOptions(OptionGroup):
    group = Group.ADVANCED
    topic = "Host and cores"

    host_env_os: str | None = option(
        "Host system",
        "The system that will load the model, if it differs from the build machine's.",
        Choice({"linux": "", "minios": ""}),
        Atc("ge.host_env_os"),
    )
    host_env_cpu: str | None = option(
        "Host processor",
        "The processor that will load the model. A dynamic model loads only on the one it was built for.",
        Choice({"x86_64": "", "aarch64": "", "arm64": "", "arm": ""}),
        Atc("ge.host_env_cpu"),
    )
    core_type: str | None = option(
        "Core type",
        "The cores to build for. Convolutions and matrix products need the AI Core.",
        Choice({"AiCore": "", "VectorCore": ""}),
        Atc("ge.engineType", INIT, "AiCore", ("310P",)),
    )
    aicore_num: str | None = option(
        "Cores to use",
        "Builds for fewer cores than the chip has. Atlas A2, A3 and Ascend 950 take cube|vector.",
        Text("a number of cores, or cube|vector such as 24|48", r"[1-9][0-9]{0,3}(\|[1-9][0-9]{0,3})?"),
        Atc("ge.aicoreNum", INIT),
    )
    virtual_type: bool | None = option(
        "Run on a virtual NPU",
        "Builds a model that also runs on a slice of a shared NPU.",
        Switch("0", "1"),
        Atc("ge.virtual_type", INIT, "0", NOT_IPV350),
    )
    mode: str | None = option(
        "Kind of output",
        "The container that atc writes. IPV350 chips take only the second, and no other chip does.",
        Choice({"0": ".om", "30": ".exeom and .dbg"}, products={"30": ("IPV350",)}),
        Atc(default="0"),
    )
    target: str | None = option(
        "Parser target",
        "A hint for atc's parser. The only value known is mini.",
        Text("a word", suggestions=("mini",)),
        Atc("target", status="undocumented"),
    )
    cluster_config: Path | None = option(
        "Cluster file",
        "Describes the machines of a model that spans several. The vendor lists no product as supporting it.",
        File("*.json"),
        Atc("ge.cluster_config", INIT),
    )
    hccl_sub_comm_config: Path | None = option(
        "Communicator file",
        "Describes groups of devices within a cluster. The vendor lists no product as supporting it.",
        File("*.json"),
        Atc("ge.hccl_sub_comm_config", INIT),
    )
