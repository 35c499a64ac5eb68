"""`build.sh`: the recipe, for a machine that has CANN but no omforge."""

import shlex

from omforge.settings.dialects.atc import command_text
from omforge.toolchain.scripts import read_template
from omforge.views.report import BuildRecipe


def build_script(recipe: BuildRecipe) -> str:
    lines = [
        f"build_inputs=({shlex.join(recipe.inputs)})",
        f"link_names=({shlex.join(recipe.links)})",
        f"link_targets=({shlex.join(recipe.links.values())})",
        f"om_output={shlex.quote(recipe.output)}",
        f"om_destination={shlex.quote(recipe.destination)}",
        f"tuning_steps=({' '.join(f'run_aoe_{n}' for n in range(1, len(recipe.aoe) + 1))})",
    ]
    steps = {f"run_aoe_{n}": command for n, command in enumerate(recipe.aoe, 1)} | {"run_atc": recipe.atc}
    for name, command in steps.items():
        lines += ["", f"{name}() {{", command_text(command, recipe.environment), "}"]
    script = read_template("build.sh").replace("# CANN\n", read_template("cann.sh"))
    return script.replace("# RECIPE", "\n".join(lines))
