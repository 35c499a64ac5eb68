"""What the target chip does not have."""

from collections.abc import Iterator

from omforge.chips.socs import PRODUCT_TITLES, Chip, find_chip
from omforge.diagnostics import Diagnostic, Severity
from omforge.settings.declaration import NOT_EDGE, Option
from omforge.settings.gears import gear_option
from omforge.settings.kinds.scalars import Choice, types_by_output
from omforge.settings.options import OPTIONS, Settings
from omforge.settings.remedies import remedy, title, unset
from omforge.settings.rules.inputs import is_dynamic
from omforge.settings.shapes import Shape


def chip_of(settings: Settings) -> Chip | None:
    return find_chip(settings.soc_version) if settings.soc_version else None


def _only_on(products: tuple[str, ...]) -> str:
    return f"It exists on {', '.join(PRODUCT_TITLES[product] for product in products)}."


def missing_on_chip(option: Option, chip: Chip | None, value: str | None = None) -> tuple[str, ...] | None:
    """If the chip lacks this option, or this one value of it: the product lines that have it."""
    if value is None:
        products = option.atc.products if option.atc else None
    else:
        products = option.kind.products.get(value) if isinstance(option.kind, Choice) else None
    return None if chip is None or chip.is_among(products) else products


def check_chip(settings: Settings, shapes: dict[str, Shape]) -> Iterator[Diagnostic]:
    chip = chip_of(settings)
    if chip is None:
        yield Diagnostic(
            code="chip.not-chosen",
            summary="No target chip is chosen.",
            cause="An .om loads only on the chip that it was built for, so there is no default.",
            fix=f"Set {title('soc_version')}. On the device, npu-smi info names it: 310P3 means Ascend310P3.",
            option="soc_version",
        )
        return
    for name, value in settings.changed().items():
        yield from _check_option(OPTIONS[name], value, chip)
    yield from _check_shapes(settings, shapes, chip)
    if settings.aicore_num:
        yield from _check_cores(settings.aicore_num, chip)
    if chip.product == "IPV350" and settings.mode != "30":
        yield Diagnostic(
            code="chip.needs-mode",
            summary=f"{chip.name} cannot load an .om.",
            cause="atc builds for it only in mode 30, which writes an .exeom.",
            fix=f"Set {title('mode')} to 30.",
            option="mode",
            remedy=remedy("Build an .exeom", mode="30"),
        )


def _check_option(option: Option, value: object, chip: Chip) -> Iterator[Diagnostic]:
    text = option.text(value)
    products, subject = missing_on_chip(option, chip), title(option.name)
    if option.atc and text == option.atc.default:
        return
    for choice in (types_by_output(text).values() if option.name == "output_type" else ()) or [text]:
        if lacking := missing_on_chip(option, chip, choice):
            products, subject = lacking, f"The value {choice} of {title(option.name)}"
    if products:
        ignored = option.name == "core_type"
        yield Diagnostic(
            severity=Severity.WARNING if ignored else Severity.ERROR,
            code="chip.unsupported",
            summary=f"{subject} {'has no effect' if ignored else 'is not available'} on {chip.name}.",
            cause=_only_on(products),
            fix="Clear it, or choose another chip.",
            option=option.name,
            remedy=unset(option.name),
        )


def _check_shapes(settings: Settings, shapes: dict[str, Shape], chip: Chip) -> Iterator[Diagnostic]:
    option = gear_option(settings)
    if option and (count := len(getattr(settings, option))) > chip.max_gears:
        yield Diagnostic(
            code="gears.too-many",
            summary=f"{title(option)} has {count} gears, and {chip.name} takes at most {chip.max_gears}.",
            cause="Each gear is compiled as a model of its own.",
            fix="Keep fewer gears, and pad each input up to the next one.",
            option=option,
        )
    if is_dynamic(settings, shapes) and not chip.is_among(NOT_EDGE):
        yield Diagnostic(
            code="chip.no-dynamic-shapes",
            summary=f"{chip.name} cannot run a model whose sizes vary freely.",
            cause=f"A range, or a -1 without gears, makes such a model. {_only_on(NOT_EDGE)}",
            fix="Give fixed sizes"
            + ("." if chip.product == "IPV350" else ", or gears for the sizes that you need."),
            option="input_shape",
        )


def _check_cores(text: str, chip: Chip) -> Iterator[Diagnostic]:
    if chip.ai_cores is None:
        return
    limits = [chip.ai_cores, chip.vector_cores or 0] if chip.split_cores else [chip.ai_cores]
    counts = [int(count) for count in text.split("|")]
    if len(counts) != len(limits) or any(count > limit for count, limit in zip(counts, limits, strict=True)):
        whole = "|".join(map(str, limits))
        yield Diagnostic(
            code="chip.core-count",
            summary=f"{title('aicore_num')} cannot be {text} on {chip.name}.",
            cause=f"The chip has {' cube and '.join(map(str, limits))} "
            f"{'vector' if len(limits) > 1 else 'AI'} cores.",
            fix=f"Write it as {whole}, or with smaller numbers.",
            option="aicore_num",
            remedy=unset("aicore_num"),
        )
