"""The messages of atc that we can explain.

Only the first message of a failure has a code, so a row is found by its wording first, and by its code if no
wording fits. A pattern's `<name>` stands for a value, which old releases put in square brackets.
"""

import re
from dataclasses import dataclass
from functools import cached_property

from omforge.settings.remedies import SHELL_ADVICE, WINDOW_ADVICE
from omforge.toolchain.logs.messages import Message

_VALUE = r"\[?(?P<\1>[^\n]{1,1000}?)\]?"
_END = r"\]?\.?(?:\s*$|\. )"


@dataclass(frozen=True)
class Fault:
    """`summary` is filled with the values, and with `where`, which lists the nodes."""

    kind: str
    codes: str
    wordings: tuple[str, ...]
    summary: str
    cause: str
    fix: str
    option: str | None = None

    @cached_property
    def patterns(self) -> list[re.Pattern[str]]:
        return [
            re.compile(re.sub(r"(?<!\?P)<(\w+)>", _VALUE, wording), re.MULTILINE) for wording in self.wordings
        ]


_REBUILD = "Export the bundle again."
HOW_TO_CHECK = f"{WINDOW_ADVICE} The host's check is under 'Build on'. {SHELL_ADVICE} Run 'omforge doctor'."
_OPS_PACKAGE = f"Check that CANN has the operator package for this chip. {HOW_TO_CHECK}"

FAULTS = (
    Fault(
        "no-plugin",
        "E13010 E19010 EZ9010 E16002",
        (
            rf"No operator plugin is registered for Op:? <node>, optype:? <op>{_END}",
            rf"No parser is registered for Op <node>, optype <op>\]?{_END}",
            rf"No ONNX parser is registered for optype <op>{_END}",
        ),
        "This CANN cannot read {op}{where}.",
        "Its parser has no plugin for that operator at that opset, and it tries no other version.",
        "Lower the highest opset, turn off the fusion that made the node, or install a newer CANN or a "
        "custom operator.",
    ),
    Fault(
        "slow-engine",
        "W11001",
        (
            r"Op <node> does not hit the high-priority operator information library",
            r"High-priority service of op<node> is invalid",
        ),
        "The AI Core has no kernel for some work{where}.",
        "It probably runs on the AI CPU, which is far slower. Its types are the usual reason.",
        "See whether the node can work in float16 or int32, or cut it from the model and run it on the host.",
    ),
    Fault(
        "no-kernel",
        "EZ3003",
        (rf"No supported Ops kernel and engine are found for <node>, optype <op>{_END}",),
        "No engine of this chip can run {op}{where}.",
        "No kernel takes these types, formats or shapes.",
        f"Let it run in another precision, or replace the operator. {_OPS_PACKAGE}",
    ),
    Fault(
        "engine-refused",
        "EZ3002",
        (r"Optype <op> of Ops kernel <engine> is unsupported",),
        "An engine refused {op}.",
        "None of its kernels takes these types, formats or shapes.",
        f"Let it run in another precision, or replace the operator. {_OPS_PACKAGE}",
    ),
    Fault(
        "no-operator-library",
        "E10501 EZ0501",
        (r"IR for Op <node>(?: with|,) optype <op>,? is not registered",),
        "This CANN has no definition of {op}{where}.",
        "Its operator library is missing, or is from another release than atc.",
        f"{_OPS_PACKAGE} For a custom operator, set its package's folder.",
    ),
    Fault(
        "repeated-name",
        "E13009 E19009",
        (r"(?:Operator|Op) <node> already exists in the graph",),
        "Two nodes have the same name{where}.",
        "atc also makes a node of each input, so a node may not share an input's name either.",
        "Rename one of them in the source model.",
    ),
    Fault(
        "attributes-refused",
        "E11010 E13014 E14001",
        (
            rf"Failed to parse Op <node> with optype <op>{_END}",
            r"of parameter \S+ for Op <node> is invalid",
            r"Argument \S+ for Op <node>(?: with|,) optype <op>,? is invalid",
        ),
        "atc refused the attributes of a node{where}.",
        "Its plugin takes only some of the values that ONNX allows.",
        "Override the attribute if another value means the same, or export the layer in another form.",
    ),
    Fault(
        "operator-constraint",
        "EZ0001 EZ0002 EZ0003 EZ0004 EZ0005 EZ0006 EZ0007",
        (r"OP\[(?P<node>[^\]\n]+)\].* has incorrect ",),
        "An operand is outside what its kernel takes{where}.",
        "The vendor's operator is stricter about shapes, types or values than ONNX is.",
        "Check the input shapes, then the operand that atc names.",
    ),
    Fault(
        "kernel-build",
        "E20001 E22001 E40021",
        (
            r"Operator <node> compilation failed",
            r"Compilation result for operator <node> not found",
            r"Failed to compile Op <node>\.?(?: \(?oppath|$)",
        ),
        "A kernel could not be built{where}.",
        "The vendor's kernel compiler failed at these shapes and types.",
        "Try another size for that input or gear, another precision for the node, or a newer CANN.",
    ),
    Fault(
        "shape-inference",
        "",
        (
            r"InferShapeAndType for node:\s*(?P<node>[^\s(]+)\((?P<op>\w+)\) failed",
            r"Verifying (?P<node>[^\s(]+?)(?:\((?P<op>\w+)\))? failed",
        ),
        "atc could not work out a shape{where}.",
        "It ignores the shapes stored in the model and infers them again, by its own operators' rules.",
        "Check the input shapes and gears. A fixed size inside the model often contradicts them.",
        "input_shape",
    ),
    Fault(
        "fusion-pass",
        "E20007",
        (r"[Gg]raph fusion pass <fusion> failed", r"Failed to run graph fusion pass \[(?P<fusion>\w+)"),
        "One of atc's fusion passes failed{where}.",
        "The pass matched a part of the graph that it could not then rewrite.",
        "Turn that pass off, under atc's passes or in a fusion switch file.",
        "optimization_switch",
    ),
    Fault(
        "open-shape",
        "",
        (r"shapes? of inputs? contains? -1",),
        "An input has an axis with no size.",
        "atc needs a size, a range or gears for every open axis.",
        "Complete the input shapes.",
        "input_shape",
    ),
    Fault(
        "path-characters",
        "",
        (r"The path can only contain",),
        "atc refused a path.",
        "It takes only letters, digits, Chinese characters and . _ - / in a file's real path.",
        "Move the file to a folder with no space or other punctuation in its path.",
    ),
    Fault(
        "unknown-flag",
        "",
        (r"unknown command line flag '(?P<flag>\w+)'",),
        "This atc does not know --{flag}.",
        "The flag belongs to another CANN release.",
        "Clear the option, or build with a CANN that has it.",
    ),
    Fault(
        "flag-syntax",
        "",
        (r"flag '-*(?P<flag>\w+)' is missing its argument", r"ERROR: Non-option parameter"),
        "atc could not read its command line.",
        "A flag has no value, or a value stands without its flag.",
        "Check the raw options, and any edit to build.sh.",
    ),
    Fault(
        "flags-conflict",
        "E10009 E10047 E10056",
        (
            r"--(?P<flag>\w+)\]? (?:are|is) mutually exclusive",
            r"Cannot configure both parameters \S+ and \[?-*(?P<flag>\w+)",
        ),
        "Two options exclude each other.",
        "This atc takes only one of them.",
        "Clear one of the two.",
    ),
    Fault(
        "wrong-value",
        "E10001 E10002 E10003",
        (r"Value .* for parameter \[?--(?P<flag>\w+)\]? is invalid",),
        "atc refused the value of an option.",
        "The values that it takes depend on the release and the chip.",
        "Change the option as atc's reason says.",
    ),
    Fault(
        "missing-flag",
        "E10004 E10007 E10054",
        (r"Value for \[?--(?P<flag>\w+)\]? is empty", r"--(?P<flag>\w+)\]? is required"),
        "atc lacks an option that it needs.",
        "The option is empty or was left out.",
        "Set it. In a shell, put quotes round any value that holds a semicolon.",
    ),
    Fault(
        "stale-name",
        "E10016 E10017",
        (r"(?:Op ?name|Input Op) <node> specified in \[?--(?P<flag>\w+)\]? is (?:not found|invalid)",),
        "An option names a node or input that atc does not find{where}.",
        "The name is not in the prepared model, or is not of the kind that the option takes.",
        "Choose the name again from this model.",
    ),
    Fault(
        "shapes",
        "E10011 E10018 E10019 E10031 E10040 E10045 E10046",
        (),
        "The input shapes do not fit the kind of build.",
        "Each size must be positive, and a -1 may stand only on the axes that the gears set.",
        "Correct the input shapes, or choose another kind of gear.",
        "input_shape",
    ),
    Fault(
        "gears",
        "E10035 E10036 E10037 E10038 E10039",
        (),
        "atc refused the gears.",
        "There are too few or too many, or they repeat, differ in length or hold a size below 1.",
        "Correct the list of gears.",
        "input_shape",
    ),
    Fault(
        "aipp",
        "E10034 E10052",
        (r"AIPP configuration is invalid", r"\(for example, <node>\) connected to AIPP"),
        "atc refused the preprocessing.",
        "The AIPP file does not suit this chip, or the input that it feeds.",
        "Correct the file, and leave that input out of the float16 inputs.",
        "insert_op_config_file_path",
    ),
    Fault(
        "side-file",
        "E20003 E21001 E21002 E20101",
        (),
        "atc refused a fusion or precision setting.",
        "An entry is unknown to this release, or its file could not be read.",
        "Correct or remove the entry that atc names.",
    ),
    Fault(
        "opset-imports",
        "E16005",
        (
            r"domain_version\]? fields, but only one is allowed",
            r"opset of domain.* has no responding version",
        ),
        "atc refused the model's opset imports.",
        "Old releases take one domain only, and all need an import for each domain in use.",
        "Turn off the fusions that add vendor operators, or use a newer CANN.",
    ),
    Fault("empty-model", "E16001 E16004", (), "atc found no graph to compile.", "", _REBUILD),
    Fault(
        "unreadable-file",
        "E13000 E13001 E13005 E13015 E13026 E10410",
        (),
        "atc could not read one of its files.",
        "It is missing, empty, over 2 GB or not in the format expected.",
        f"Check the file that atc names, and the free space on the build host. {_REBUILD}",
    ),
    Fault(
        "python",
        "E40000 E40001 E40002 E40020 EC0010",
        (r"Failed to import Python module", r"Unsupported Python version", r"^ModuleNotFoundError: "),
        "The Python that atc uses is not fit for it.",
        "atc runs the host's python3, which needs CANN's packages. NumPy 2 breaks older releases.",
        f"Install what is missing into that Python. A check of the host finds the usual ones. {HOW_TO_CHECK}",
    ),
    Fault(
        "missing-library",
        "",
        (r"error while loading shared libraries: (?P<library>[^:\s]+)",),
        "atc cannot start without {library}.",
        "CANN's set_env.sh was not sourced, or a host with no NPU driver lacks devlib on its library path.",
        f"Check this host. {HOW_TO_CHECK}",
    ),
)
_BY_CODE = {code: fault for fault in FAULTS for code in fault.codes.split()}


def recognise(message: Message) -> tuple[Fault, dict[str, str]] | None:
    for fault in FAULTS:
        for pattern in fault.patterns:
            if match := pattern.search(message.text):
                return fault, {name: value for name, value in match.groupdict().items() if value}
    return (_BY_CODE[message.code], {}) if message.code in _BY_CODE else None
