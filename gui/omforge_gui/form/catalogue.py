"""Which rows the form has, and which control fits each."""

from dataclasses import dataclass, replace
from functools import cached_property

from omforge.settings.aipp import fields
from omforge.settings.aipp.colour import PIXEL_FORMATS
from omforge.settings.declaration import Group, Option
from omforge.settings.gears import GEAR_OPTIONS
from omforge.settings.kinds import accuracy, lists, scalars, sizes
from omforge.settings.kinds.lists import Subject
from omforge.settings.options import OPTIONS
from omforge_gui.form import check_lists, simple_controls, table_controls
from omforge_gui.form.control import Control
from omforge_gui.form.gear_editor import GearEditor
from omforge_gui.form.grid import Column
from omforge_gui.form.input_table import PAGES, InputTable

# Options that share one control, under one label.
_TOGETHER = {tuple(PAGES): "Inputs", GEAR_OPTIONS: "Gears"}
# What people search for, though the option's own text does not say it.
_ALSO_FOUND_BY = {
    fields.AIPP_OPTION: ("camera", "video", "frames", "yuv420sp", *PIXEL_FORMATS, *fields.FIELDS),
    "out_nodes": ("cut",),
}


@dataclass(frozen=True)
class Entry:
    """A row of the form, before it is built."""

    names: tuple[str, ...]
    label: str

    @property
    def option(self) -> Option:
        return replace(OPTIONS[self.names[0]], label=self.label)

    @cached_property
    def help(self) -> str:
        return "\n\n".join(_help(OPTIONS[name], titled=len(self.names) > 1) for name in self.names)

    def matches(self, query: str) -> bool:
        options = [OPTIONS[name] for name in self.names]
        values = [
            value
            for option in options
            for value in (
                *getattr(option.kind, "values", ()),
                *getattr(option.kind, "aliases", ()),
                *_ALSO_FOUND_BY.get(option.name, ()),
            )
        ]
        text = _searchable(
            " ".join([self.label, self.help, *self.names, *values, options[0].group, options[0].topic])
        )
        return all(word in text for word in _searchable(query).split())


def _searchable(text: str) -> str:
    return text.lower().replace("--", " ").replace("-", "_")


def _help(option: Option, *, titled: bool) -> str:
    names = option.vendor_names or f"omforge {option.flag}"
    status = f" ({option.atc.status})" if option.atc and option.atc.status else ""
    return f"{option.label + ': ' if titled else ''}{option.help}\n{names}{status}"


def entries(group: Group) -> list[Entry]:
    shared = {name: Entry(names, label) for names, label in _TOGETHER.items() for name in names}
    options = (option for option in OPTIONS.values() if option.group is group)
    return list(
        dict.fromkeys(shared.get(option.name) or Entry((option.name,), option.label) for option in options)
    )


def make_control(entry: Entry) -> Control:
    option = entry.option
    if option.name in PAGES:
        return InputTable(option)
    if option.name in GEAR_OPTIONS:
        return GearEditor(option)
    if isinstance(option.kind, accuracy.Exponents):
        return table_controls.PairTable(option, option.kind, Column("Node"), Column("Halvings", fitted=True))
    return _single_value_control(option) or _collection_control(option)


def _single_value_control(option: Option) -> Control | None:
    match kind := option.kind:
        case scalars.Switch() if option.atc and option.atc.default is None:
            return simple_controls.ChoiceControl(option, dict.fromkeys(kind.words, ""))
        case scalars.Switch():
            return simple_controls.SwitchControl(option)
        case scalars.Integer():
            return simple_controls.NumberControl(option, kind)
        case scalars.OutputType():
            return table_controls.OutputTypeControl(option, kind)
        case scalars.Choice():
            return simple_controls.ChoiceControl(option, kind.values)
        case accuracy.Samples():
            return simple_controls.SamplesControl(option, kind)
        case scalars.File():
            return simple_controls.FileControl(option, kind)
        case scalars.Place():
            return simple_controls.PlaceControl(option, kind)
        case scalars.Text():
            return simple_controls.TextControl(option, kind)
    return None


def _collection_control(option: Option) -> Control:
    match kind := option.kind:
        case lists.Choices():
            return check_lists.ChoiceList(option, kind)
        case lists.Switches():
            return check_lists.SwitchList(option, kind)
        case lists.Names(subject=Subject.INPUT | Subject.RULE | Subject.OPT_IN_RULE):
            return check_lists.NameList(option, kind.subject)
        case lists.Names():
            return table_controls.NameTable(option, kind.subject)
        case lists.OptionMap():
            return table_controls.MapTable(option, kind)
        case lists.PassSwitches():
            return table_controls.PassTable(option, kind)
        case lists.NodesByFusion():
            return table_controls.FusionNodeTable(option)
        case lists.Attributes():
            return table_controls.AttributeTable(option, kind.subject)
        case sizes.Shapes():
            return table_controls.ShapeTable(option, kind)
        case sizes.ShapeList():
            return table_controls.ShapeListTable(option)
    raise TypeError(f"No control fits {option.name}.")
