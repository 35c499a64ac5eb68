"""The raw GE keys of the init and build maps, as the typed options that they stand for."""

from collections.abc import Collection, Iterator
from contextlib import suppress

from omforge.diagnostics import SettingsError
from omforge.settings.options import BY_GE_KEY, OPTIONS, Settings, parse_option

GE_MAPS = {"init": "init_options_map", "build": "build_options_map"}

# As MindSpore Lite's guide prints them, and as they are.
MISSPELT_KEYS = {
    "ge.inserOpFile": "ge.insertOpFile",
    "input_shape_rang": "input_shape_range",
    "ge.outputDataType": "ge.outputDatatype",
}
KEYS_WITHOUT_FLAG = {"ge.exec.exclude_engines": "Engines that the build must not use."}

# The vendor publishes no full list, so these are only the flags seen in its samples.
AOE_KEYS = {
    "job_type": "1 tunes subgraphs, 2 tunes operators.",
    "device": "The NPU to tune on.",
    "output": "Where the tuned model is written.",
    **{
        option.atc.flag: option.help
        for name in (
            "input_shape",
            "input_format",
            "dynamic_batch_size",
            "dynamic_image_size",
            "dynamic_dims",
            "precision_mode",
            "insert_op_config_file_path",
        )
        if (option := OPTIONS[name]).atc
    },
}


def known_keys(stage: str) -> dict[str, str]:
    """The keys of the maps of one stage (init, build or aoe), each with what it does."""
    if stage == "aoe":
        return AOE_KEYS
    keys = {
        key: option.help for key, option in BY_GE_KEY.items() if option.atc and stage in option.atc.stages
    }
    return keys | (KEYS_WITHOUT_FLAG if stage == "build" else {})


def ge_key_meant(key: str) -> str | None:
    """The GE key that this one is, but for its case or a known misspelling."""
    return MISSPELT_KEYS.get(key) or next(
        (known for known in BY_GE_KEY if known.lower() == key.lower()), None
    )


def aoe_flags(table: dict[str, str]) -> dict[str, str]:
    """An aoe map, whose keys people also write with their dashes."""
    return {key.lstrip("-"): text for key, text in table.items()}


def is_tuned(settings: Settings) -> bool:
    """As in Lite, a job_type starts tuning only from the global map."""
    return bool(settings.aoe_mode) or "job_type" in aoe_flags(settings.aoe_global_options_map)


def ge_entries(settings: Settings) -> Iterator[tuple[str, str, str]]:
    """(map, key, text), the build map first, since it is the more specific."""
    for name in reversed(GE_MAPS.values()):
        for key, text in getattr(settings, name).items():
            yield name, key, text


def fold_option_maps(settings: Settings) -> Settings:
    """The settings with each GE key moved into its typed option. As in Lite, a typed option that is set wins.

    A key that has no typed option, or a wrong value, stays in its map.
    """
    for name, key, text in list(ge_entries(settings)):
        if option := BY_GE_KEY.get(key):
            with suppress(SettingsError):
                typed = {option.name: parse_option(option.name, text)} | settings.changed()
                rest = {other: value for other, value in getattr(settings, name).items() if other != key}
                settings = settings.updated(typed | {name: rest})
    return settings


def without_keys_of(settings: Settings, names: Collection[str]) -> Settings:
    """The settings without the GE keys that stand for these options, which are about to be set anew."""
    stale = {key for key, option in BY_GE_KEY.items() if option.name in names}
    maps = {name: getattr(settings, name) for name in GE_MAPS.values()}
    return settings.updated(
        {name: {key: table[key] for key in table if key not in stale} for name, table in maps.items()}
    )
