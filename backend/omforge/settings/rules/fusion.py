"""The four options that steer fusion."""

from collections.abc import Iterator
from itertools import islice

from omforge.diagnostics import Diagnostic, Severity
from omforge.settings.fusions import FUSION_PARAMETERS, chosen_fusions, read_parameter
from omforge.settings.groups.graph import FUSIONS
from omforge.settings.options import Settings
from omforge.settings.remedies import remedy, renamed, title
from omforge.settings.typed_text import did_you_mean, listing, near_matches, quote

_FILTERS = ("enable_custom_fusion_pattern", "disable_custom_fusion_pattern")
_GIVES_WAY_TO = {"FFNCust": "FFN", "GNSNZ": "GroupNormSilu"}
_ONLY_CHIP = "Ascend310P3"


def check_fusions(settings: Settings) -> Iterator[Diagnostic]:
    yield from _check_names(settings)
    for option in (*_FILTERS, "op_attrs_map"):
        yield from islice(_check_owners(settings, option), len(FUSIONS))
    yield from _check_filters(settings)
    yield from islice(_check_parameters(settings), 20)


def _check_names(settings: Settings) -> Iterator[Diagnostic]:
    names = settings.plugin_custom_ops
    for name in names:
        if name == "None" and len(names) > 1:
            cause = "None means no fusion, so it must stand alone."
        elif _GIVES_WAY_TO.get(name) in names:
            cause = f"It matches the same nodes as {_GIVES_WAY_TO[name]}, which wins."
        elif name == "FlashAttentionTik" and settings.soc_version not in (None, _ONLY_CHIP):
            cause = f"It exists only on {_ONLY_CHIP}."
        else:
            continue
        yield Diagnostic(
            severity=Severity.ERROR if name == "None" else Severity.WARNING,
            code="fusion.cannot-apply",
            summary=f"{name} in {title('plugin_custom_ops')} cannot apply.",
            cause=cause,
            fix="Remove it.",
            option="plugin_custom_ops",
            remedy=remedy(f"Remove {name}", plugin_custom_ops=[other for other in names if other != name]),
        )


def _check_owners(settings: Settings, option: str) -> Iterator[Diagnostic]:
    table = getattr(settings, option)
    known = FUSION_PARAMETERS if option == "op_attrs_map" else FUSIONS
    for fusion in table:
        if fusion not in known:
            meant = next((name for name in near_matches(fusion, known, 1) if name not in table), None)
            yield Diagnostic(
                code="fusion.unknown",
                summary=f"{title(option)} does not apply to {quote(fusion)}.",
                cause=f"It applies to {listing(known)}.",
                fix=did_you_mean(fusion, known)
                or "Remove the entry. For a node's own attributes there is node_attributes.",
                option=option,
                remedy=remedy(
                    f"Use {meant}" if meant else "Remove it", **{option: renamed(table, fusion, meant)}
                ),
            )
        elif settings.plugin_custom_ops and fusion not in chosen_fusions(settings):
            others = [name for name in settings.plugin_custom_ops if name != "None"]
            yield Diagnostic(
                severity=Severity.WARNING,
                code="fusion.not-chosen",
                summary=f"{title(option)} names {fusion}, which is not among the fused operators.",
                cause="It steers a fusion, and never turns one on.",
                fix=f"Add {fusion} to plugin_custom_ops.",
                option=option,
                remedy=remedy(f"Turn {fusion} on", plugin_custom_ops=[*others, fusion]),
            )


def _check_filters(settings: Settings) -> Iterator[Diagnostic]:
    for fusion, nodes in settings.disable_custom_fusion_pattern.items():
        if both := sorted(set(nodes).intersection(settings.enable_custom_fusion_pattern.get(fusion, ()))):
            yield Diagnostic(
                code="fusion.contradiction",
                summary=f"{fusion} is both asked for and forbidden at {listing(map(quote, both))}.",
                cause=f"{title(_FILTERS[0])} and {title(_FILTERS[1])} name the same node.",
                fix="Keep it in one of the two.",
                option=_FILTERS[1],
                nodes=tuple(both),
            )


def _check_parameters(settings: Settings) -> Iterator[Diagnostic]:
    for fusion, known in FUSION_PARAMETERS.items():
        for name, text in settings.op_attrs_map.get(fusion, {}).items():
            if name not in known:
                yield _wrong_parameter(
                    fusion,
                    name,
                    f"{fusion} takes {listing(known)}.",
                    did_you_mean(name, known) or "Remove it.",
                )
                continue
            try:
                value = read_parameter(fusion, name, text)
            except ValueError as error:
                yield _wrong_parameter(fusion, name, str(error), f"It takes {known[name].allowed}.")
                continue
            if name == "sparse_mode" and value != "0" and settings.soc_version not in (None, _ONLY_CHIP):
                yield _wrong_parameter(fusion, name, f"It exists only on {_ONLY_CHIP}.", "Remove it.")


def _wrong_parameter(fusion: str, name: str, cause: str, fix: str) -> Diagnostic:
    return Diagnostic(
        code="fusion.wrong-parameter",
        summary=f"The parameter {quote(name)} of {fusion} in {title('op_attrs_map')} is wrong.",
        cause=cause,
        fix=fix,
        option="op_attrs_map",
    )
