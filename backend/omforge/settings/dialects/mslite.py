"""Settings as a MindSpore Lite config, in the spellings that take effect there."""

from collections.abc import Iterator, Mapping
from typing import Any

from omforge.diagnostics import Diagnostic
from omforge.settings.declaration import Option
from omforge.settings.dialects.results import Exported
from omforge.settings.dialects.spelling import not_carried, spell, survives
from omforge.settings.groups.precision import LITE_PRECISION_MODES
from omforge.settings.option_maps import fold_option_maps
from omforge.settings.options import OPTIONS, Settings
from omforge.settings.typed_text import DOUBLE_QUOTES

PARAM_SECTION, CONTEXT_SECTION = "acl_option_cfg_param", "ascend_context"
INIT_SECTION, BUILD_SECTION = "acl_init_options", "acl_build_options"
# Lite takes the path of a JSON file that names the folder, and not the folder itself.
RUNTIME_FILE_KEYS = {"dump_path": "dump_config_file", "profiling_path": "profiling_config_file"}
FUSION_PATTERN_WORDS = {"enable_custom_fusion_pattern": "enable", "disable_custom_fusion_pattern": "disable"}

_DIALECT = "A MindSpore Lite config"
_ALIASES = {mode: alias for alias, mode in LITE_PRECISION_MODES.items()}
_LITE_OUTPUT_TYPES = ("FP16", "FP32", "UINT8")

Entry = tuple[str, str, str]  # section, key, text


def export_mslite(settings: Settings, runtime_files: Mapping[str, str] | None = None) -> Exported:
    """`runtime_files` gives, for dump_path and profiling_path, the JSON file that holds that option."""
    settings = fold_option_maps(settings)
    sections: dict[str, dict[str, str]] = {}
    problems: list[Diagnostic] = []
    for name, value in settings.changed().items():
        entries = list(_entries(OPTIONS[name], value, settings, runtime_files or {}))
        if not entries:
            problems.append(not_carried(name, _DIALECT, _why_not(name)))
        for section, key, text in entries:
            if cause := _unwritable(OPTIONS[name], value, text):
                subject = f"{key} of {name}" if _is_map(OPTIONS[name]) else name
                problems.append(not_carried(name, _DIALECT, cause, subject))
                continue
            keys = sections.setdefault(section, {})
            shares_key = name in FUSION_PATTERN_WORDS and key in keys
            keys[key] = f"{keys[key]};{text}" if shares_key else keys.get(key, text)
    blocks = (
        "".join([f"[{section}]\n", *(f"{key}={_protected(text)}\n" for key, text in keys.items())])
        for section, keys in (sections or {CONTEXT_SECTION: {}}).items()
    )
    return Exported("\n".join(blocks), tuple(problems))


def _entries(option: Option, value: Any, settings: Settings, files: Mapping[str, str]) -> Iterator[Entry]:
    name, lite, atc = option.name, option.lite, option.atc
    if name in RUNTIME_FILE_KEYS and name in files:
        yield CONTEXT_SECTION, RUNTIME_FILE_KEYS[name], files[name]
    elif lite and lite.key is None:
        yield from ((lite.sections[0], key, text) for key, text in value.items())
    elif lite and lite.key and not _needs_ge_key(name, value, settings):
        # Shapes have another syntax in the context section; all else is read there at run time too.
        section = PARAM_SECTION if name in ("input_shape", "input_format") else lite.sections[-1]
        yield section, lite.key, _typed_text(option, value)
    elif atc and atc.ge_key and atc.stages:
        # atc itself turns this flag's true into the 1 that GE wants.
        text = str(int(value)) if name == "enable_compress_weight" else spell(option, value)
        yield BUILD_SECTION if "build" in atc.stages else INIT_SECTION, atc.ge_key, text


def _needs_ge_key(name: str, value: Any, settings: Settings) -> bool:
    """Whether Lite's own key would ignore or refuse this value."""
    if name in ("input_shape", "input_format"):
        return not (settings.dynamic_batch_size or settings.dynamic_image_size)
    return (
        name == "dynamic_dims"
        or (name == "precision_mode" and value not in _ALIASES)
        or (name == "output_type" and value not in _LITE_OUTPUT_TYPES)
    )


def _typed_text(option: Option, value: Any) -> str:
    if word := FUSION_PATTERN_WORDS.get(option.name):
        return ";".join(f"{fusion}:{','.join(nodes)}:{word}" for fusion, nodes in value.items())
    return _ALIASES[value] if option.name == "precision_mode" else spell(option, value)


def _is_map(option: Option) -> bool:
    return option.lite is not None and option.lite.key is None


def _why_not(name: str) -> str:
    if name in RUNTIME_FILE_KEYS:
        return f"Its {RUNTIME_FILE_KEYS[name]} names a JSON file, which only an exported bundle has."
    return "Lite has no key for it."


def _unwritable(option: Option, value: Any, text: str) -> str:
    if any(character in text for character in f"={DOUBLE_QUOTES}\r\n"):
        return "A value there can hold no '=', double quote or line break."
    has_three_parts = option.name in (*FUSION_PATTERN_WORDS, "op_attrs_map")
    if has_three_parts and any(entry.count(":") != 2 for entry in text.split(";")):
        return "Lite splits its entries at every ':' and ';', so a name cannot hold one."
    if not _is_map(option) and not survives(option, value):
        return "A name in it would not be read back as it is."
    return ""


def _protected(text: str) -> str:
    """Lite's converter deletes quotes but its runtime keeps them, so they are used only where needed."""
    if not text:
        return '" "'  # an empty value fails the whole file
    return f'"{text}"' if "#" in text or "＃" in text else text
