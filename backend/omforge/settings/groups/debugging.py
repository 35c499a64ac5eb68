"""Advanced: what atc logs, keeps and caches."""

from pathlib import Path

from omforge.settings.declaration import BUILD, INIT_AND_BUILD, NOT_IPV350, Atc, Group, OptionGroup, option
from omforge.settings.kinds.scalars import Choice, File, Folder, Place, Switch, Text


class DebuggingOptions(OptionGroup):
    group = Group.ADVANCED
    topic = "Logs, caches and debugging"

    log: str | None = option(
        "Log level",
        "How much atc writes to its log.",
        Choice({"null": "nothing", "error": "", "warning": "", "info": "", "debug": ""}),
        Atc("log", BUILD, "null"),
    )
    op_compiler_cache_mode: str | None = option(
        "Kernel cache",
        "Keeps compiled kernels for the next build. Rebuild the cache once after tuning.",
        Choice({"disable": "off", "enable": "reuse kernels", "force": "empty the cache and fill it again"}),
        Atc("ge.op_compiler_cache_mode", INIT_AND_BUILD, "disable"),
    )
    op_compiler_cache_dir: str | None = option(
        "Kernel cache folder",
        "Where compiled kernels are kept. Unset, it is atc_data in the home folder.",
        Folder(),
        Atc("ge.op_compiler_cache_dir", INIT_AND_BUILD),
    )
    op_debug_level: str | None = option(
        "Kernel debugging",
        "Which files of each kernel's build are kept. Any level above 0 bypasses the kernel cache.",
        Choice(
            {
                "0": "none",
                "1": "debug files; the model runs slower",
                "2": "debug files and unoptimised kernels; the model runs slower",
                "3": "object and JSON files",
                "4": "those, with sources and fusion descriptions",
            }
        ),
        Atc("ge.opDebugLevel", INIT_AND_BUILD, "0"),
    )
    debug_dir: str | None = option(
        "Kernel debugging folder",
        "Where those files go. The folder must exist.",
        Folder(),
        Atc("ge.debugDir", INIT_AND_BUILD),
    )
    op_debug_config: Path | None = option(
        "Kernel debugging switches",
        "A file of switches for the kernel compiler, such as oom or dump_cce.",
        File("*.cfg"),
        Atc("op_debug_config", INIT_AND_BUILD),
    )
    status_check: bool | None = option(
        "Check for overflow",
        "Builds kernels that report when a value overflows.",
        Switch("0", "1"),
        Atc("ge.status_check", (), "0", ("310B", "310P", "910", "IPV350")),
    )
    quant_dumpable: bool | None = option(
        "Keep quantised tensors dumpable",
        "Stops fusion from hiding the tensors around quantised operators from a dump.",
        Switch("0", "1"),
        Atc("ge.quant_dumpable", BUILD, "0"),
    )
    check_report: str | None = option(
        "Pre-check report",
        "Where atc lists the operators that it could not parse.",
        Place("the path of a file"),
        Atc("check_report", (), "check_result.json", NOT_IPV350),
    )
    export_compile_stat: str | None = option(
        "Fusion report",
        "When atc writes fusion_result.json.",
        Choice({"0": "never", "1": "when it ends normally", "2": "once the graph is compiled"}),
        Atc("ge.exportCompileStat", INIT_AND_BUILD, "1"),
    )
    display_model_info: bool | None = option(
        "Print model information",
        "Has atc print the memory and streams that the compiled model uses.",
        Switch("0", "1"),
        Atc("ge.display_model_info", (), "0", NOT_IPV350),
    )
    save_original_model: bool | None = option(
        "Save the graph as parsed",
        "Has atc write the graph before optimisation too, with _original added to the name.",
        Switch(),
        Atc("ge.saveOriginalModel", default="false", status="undocumented"),
    )
    build_config: str | None = option(
        "Make command",
        "The command with which atc builds any source code that it generates.",
        Text("a command such as make -s -j4 CXX=g++"),
        Atc("ge.buildConfig", INIT_AND_BUILD, status="undocumented"),
    )
