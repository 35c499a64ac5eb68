"""Turn atc's messages into problems: one for each fault, however many nodes and gears it strikes."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from omforge.diagnostics import Diagnostic, Severity
from omforge.settings.gears import GEAR_OPTIONS
from omforge.settings.typed_text import listing, quote
from omforge.toolchain.logs.known_faults import Fault, recognise
from omforge.toolchain.logs.messages import Message
from omforge.toolchain.logs.remedies import option_of, remedy_for
from omforge.toolchain.logs.source_map import SourceMap

_MOST_QUOTED = 6
_MOST_NAMED = 3
_LONGEST_QUOTE = 700
# Under a failed kernel comes a trace from Python or the C++ compiler, and these lines of it say why.
_TOOL_ERROR = re.compile(r"\b(?:\w*Error|error|Exception): ")


@dataclass
class _Finding:
    """`names` are atc's own. With no `fault`, the messages are ones that we cannot explain."""

    fault: Fault | None
    values: dict[str, str]
    messages: list[Message] = field(default_factory=list)
    names: list[str] = field(default_factory=list)

    @property
    def warns(self) -> bool:
        return (self.fault.codes if self.fault else self.messages[0].code).startswith("W")


def explain(
    messages: Sequence[Message], source_map: SourceMap, flags: Mapping[str, str], tool: str
) -> list[Diagnostic]:
    findings = _findings(messages, source_map)
    return [_diagnostic(finding, source_map, flags, tool) for finding in findings]


def quoted(messages: Sequence[Message], tool: str) -> str:
    texts = list(dict.fromkeys(map(str, messages)))
    shown = [text if len(text) <= _LONGEST_QUOTE else f"{text[:_LONGEST_QUOTE]}…" for text in texts]
    rest = [f"({len(texts) - _MOST_QUOTED:,} more in the log)"] if len(texts) > _MOST_QUOTED else []
    return f"{tool} said: " + "\n".join(shown[:_MOST_QUOTED] + rest) if texts else ""


def _findings(messages: Sequence[Message], source_map: SourceMap) -> list[_Finding]:
    found: dict[tuple[str, ...], _Finding] = {}
    headline: _Finding | None = None
    for message in messages:
        if known := recognise(message):
            fault, values = known
            node = values.pop("node", None)
            values.pop("engine", None)
            key: tuple[str, ...] = (fault.kind, *values.values())
        elif message.code:
            fault, values, node, key = None, {}, None, (message.code,)
        else:
            if headline and not headline.fault:
                headline.messages.append(message)
                headline.names += source_map.mentioned(message.text)
            elif headline and _TOOL_ERROR.search(message.text):
                headline.messages.append(message)
            continue
        finding = found.setdefault(key, _Finding(fault, values))
        finding.messages.append(message)
        finding.names += [node] if node else [] if values else source_map.mentioned(message.text)
        headline = finding if message.code else headline
    return _without_echoes(found)


def _without_echoes(found: dict[tuple[str, ...], _Finding]) -> list[_Finding]:
    """Each engine's refusal is a reason for "no kernel", and an internal error only trails a known fault."""
    explained = [f for f in found.values() if f.fault and not f.warns]
    for key, finding in list(found.items()):
        if key[0] == "engine-refused" and (verdict := found.get(("no-kernel", *key[1:]))):
            verdict.messages += found.pop(key).messages
        elif explained and not finding.fault and key[0].startswith("E") and key[0].endswith(("9999", "8888")):
            explained[0].messages += found.pop(key).messages
    return list(found.values())


def _diagnostic(finding: _Finding, source_map: SourceMap, flags: Mapping[str, str], tool: str) -> Diagnostic:
    fault, first = finding.fault, finding.messages[0]
    nodes = source_map.sources(finding.names)
    where = _where(nodes, finding.names, source_map)
    said = quoted(finding.messages, tool)
    severity = Severity.WARNING if finding.warns else Severity.ERROR
    if fault is None:
        return Diagnostic(
            severity=severity,
            code="compile.warning" if finding.warns else "compile.failed",
            summary=f"{tool} {'gave warning' if finding.warns else 'failed with error'} {first.code}{where}.",
            cause=f"{said}\n{first.advice}".strip(),
            fix="" if finding.warns else "The first [ERROR] line in the log is usually nearest to the cause.",
            nodes=nodes,
        )
    words = defaultdict(lambda: "an operator", finding.values, where=where)
    option = option_of(finding.values.get("flag", "")) or fault.option
    if fault.kind == "gears":
        option = next((name for name in GEAR_OPTIONS if name in flags), option)
    return Diagnostic(
        severity=severity,
        code=f"compile.{fault.kind}",
        summary=fault.summary.format_map(words),
        cause=f"{fault.cause}\n{said}".strip(),
        fix=fault.fix,
        option=option,
        nodes=nodes,
        remedy=remedy_for(fault.kind, finding.values, flags),
    )


def _where(nodes: Sequence[str], names: Sequence[str], source_map: SourceMap) -> str:
    """What atc inserted has no source node, and keeps atc's name."""
    shown = [*nodes, *dict.fromkeys(name for name in names if not source_map.sources([name]))]
    gears = dict.fromkeys(filter(None, map(source_map.gear, names)))
    at = f", at {listing(map(quote, shown), _MOST_NAMED)}" if shown else ""
    return at + (f", for {listing(gears, _MOST_NAMED)}" if gears else "")
