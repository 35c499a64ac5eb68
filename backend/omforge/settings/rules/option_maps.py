"""The keys and values of the four option maps."""

from collections.abc import Iterator

from omforge.diagnostics import Diagnostic, Remedy, SettingsError, Severity
from omforge.settings.declaration import Option
from omforge.settings.option_maps import (
    AOE_KEYS,
    GE_MAPS,
    KEYS_WITHOUT_FLAG,
    MISSPELT_KEYS,
    aoe_flags,
    ge_entries,
    ge_key_meant,
    is_tuned,
)
from omforge.settings.options import BY_ATC_FLAG, BY_GE_KEY, Settings, parse_option
from omforge.settings.remedies import remedy, renamed, title
from omforge.settings.typed_text import near_matches, quote

AOE_MAPS = ("aoe_global_options_map", "aoe_tuning_options_map")

# Two values for one of these would make the chip or the shapes a matter of luck.
_MUST_AGREE = ("soc_version", "input_shape")


def _rekey(settings: Settings, name: str, key: str, new: str | None) -> Remedy:
    label = f"Write {new}" if new else f"Remove {key}"
    return remedy(label, **{name: renamed(getattr(settings, name), key, new)})


def _wrong_value(name: str, key: str, option: Option, text: str) -> Diagnostic | None:
    try:
        parse_option(option.name, text)
    except SettingsError as error:
        problem = error.problems[0]
        return Diagnostic(
            code="map.wrong-value",
            summary=f"{key} in {title(name)} has a wrong value.",
            cause=problem.summary.removeprefix(f"{option.name}: "),
            fix=problem.fix,
            option=name,
        )
    return None


def check_ge_maps(settings: Settings) -> Iterator[Diagnostic]:
    """`settings` are as the user wrote them, before the maps are folded in."""
    earlier = settings.changed()
    for name, key, text in ge_entries(settings):
        option = BY_GE_KEY.get(key)
        if option is None:
            yield _key_without_option(settings, name, key)
        elif problem := _wrong_value(name, key, option, text):
            yield problem
        elif earlier.setdefault(option.name, value := parse_option(option.name, text)) != value:
            yield Diagnostic(
                severity=Severity.ERROR if option.name in _MUST_AGREE else Severity.WARNING,
                code="map.clash",
                summary=f"{key} in {title(name)} is {quote(text)}, "
                f"but {title(option.name)} is already {quote(option.text(earlier[option.name]))}.",
                cause="They are the same setting, and the key is ignored.",
                fix="Keep one of the two.",
                option=name,
                remedy=_rekey(settings, name, key, None),
            )
        elif (
            option.atc
            and option.atc.stages
            and name != (right := GE_MAPS[option.atc.stages[0]])
            and len(option.atc.stages) == 1
        ):
            yield Diagnostic(
                severity=Severity.NOTE,
                code="map.wrong-stage",
                summary=f"{key} belongs in {title(right)}.",
                cause="The graph engine takes it only there. omforge uses it all the same.",
                fix=f"Move it, or set {title(option.name)}.",
                option=name,
                remedy=remedy(
                    f"Set '{option.label}'",
                    **{option.name: value},
                    **_rekey(settings, name, key, None).changes,
                ),
            )


def _key_without_option(settings: Settings, name: str, key: str) -> Diagnostic:
    if key in KEYS_WITHOUT_FLAG:
        return Diagnostic(
            severity=Severity.WARNING,
            code="map.no-flag",
            summary=f"{key} has no effect on a build with atc.",
            cause="atc has no flag for it, so it reaches only mslite.cfg.",
            fix="Convert with MindSpore Lite if you depend on it.",
            option=name,
        )
    by_flag = BY_ATC_FLAG.get(key.lstrip("-"))
    certain = ge_key_meant(key) or (by_flag and by_flag.atc and by_flag.atc.ge_key)
    meant = certain or next(iter(near_matches(key, [*BY_GE_KEY, *KEYS_WITHOUT_FLAG], 1)), None)
    return Diagnostic(
        severity=Severity.ERROR if certain else Severity.WARNING,
        code="map.misspelt-key" if certain else "map.unknown-key",
        summary=f"{title(name)} has the unknown key {quote(key)}.",
        cause="MindSpore Lite's guide misspells it so."
        if key in MISSPELT_KEYS
        else "It reaches only mslite.cfg, where the build fails unless your CANN knows it.",
        fix=f"Did you mean {quote(meant)}?" if meant else "Check its spelling, or remove it.",
        option=name,
        remedy=_rekey(settings, name, key, meant if meant not in getattr(settings, name) else None),
    )


def check_aoe_maps(settings: Settings) -> Iterator[Diagnostic]:
    for name in AOE_MAPS:
        for key, text in getattr(settings, name).items():
            if problem := _aoe_fault(settings, name, key, text):
                yield problem
        if getattr(settings, name) and not is_tuned(settings):
            yield Diagnostic(
                severity=Severity.WARNING,
                code="map.no-tuning",
                summary=f"{title(name)} has no effect, because no tuning is asked for.",
                fix=f"Choose a job under {title('aoe_mode')}.",
                option=name,
            )


def _aoe_fault(settings: Settings, name: str, key: str, text: str) -> Diagnostic | None:
    flag = key.lstrip("-")
    if flag == "job_type" and text not in ("1", "2"):
        return Diagnostic(
            code="map.wrong-value",
            summary=f"job_type in {title(name)} cannot be {quote(text)}.",
            fix="Write 1 to tune subgraphs, or 2 to tune operators.",
            option=name,
        )
    if (
        flag in AOE_KEYS
        and flag in BY_ATC_FLAG
        and (problem := _wrong_value(name, key, BY_ATC_FLAG[flag], text))
    ):
        return problem
    meant = None
    if flag in ("model", "framework"):
        cause = "omforge sets it, so it is ignored here."
    elif aoe_flags(settings.aoe_global_options_map).get(flag, text) != text:
        cause = "The global options have it too, and they win."
    elif flag not in AOE_KEYS and flag not in BY_ATC_FLAG and (close := near_matches(flag, AOE_KEYS, 1)):
        meant = close[0]
        cause = f"It looks like a slip for {quote(meant)}, and aoe stops at a flag that it does not know."
    else:
        return None
    return Diagnostic(
        severity=Severity.WARNING,
        code="map.doubtful-key",
        summary=f"The key {quote(key)} of {title(name)} may not do what you expect.",
        cause=cause,
        fix=f"Write {quote(meant)}." if meant else "Remove it.",
        option=name,
        remedy=_rekey(settings, name, key, meant),
    )
