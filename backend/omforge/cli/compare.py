"""`omforge compare`, which checks the board's outputs against a bundle's references."""

from dataclasses import asdict
from pathlib import Path

import click

from omforge.cli.output import show_json, show_rows
from omforge.cli.parameters import ANY_PATH, json_option
from omforge.diagnostics import ExitStatus
from omforge.settings.options import parse_option
from omforge.views.forecast import figure, percent


@click.command()
@click.argument("bundle", type=ANY_PATH)
@click.argument("outputs", type=ANY_PATH, nargs=-1, required=True)
@click.option("--tolerance", metavar="COSINE", help="The least similarity, if not the bundle's own.")
@json_option
def compare(bundle: Path, outputs: tuple[Path, ...], tolerance: str | None, as_json: bool) -> int:
    """Compare outputs from the board with the source model's.

    BUNDLE was converted with --bundle-samples true. OUTPUTS are the .bin or .npy files that the compiled
    model gave for its samples, or their folder. The exit status is 4 if any is wrong.

    \b
    omforge compare out results/
    """
    from omforge.accuracy.samples.board import compare_with_board

    compared = compare_with_board(
        bundle, outputs, parse_option("tolerance", tolerance) if tolerance else None
    )
    wrong = sum(not output.accuracy.passed for output in compared)
    if as_json:
        rows = [{"sample": each.sample, "file": each.file, **asdict(each.accuracy)} for each in compared]
        show_json({"passed": not wrong, "outputs": rows})
    else:
        show_rows(
            [
                (
                    f"{each.file}: {(found := each.accuracy).name}",
                    f"{'right' if found.passed else 'WRONG'}  cosine {figure(found.cosine, '.6f')}, "
                    f"error {percent(found.error)}, largest {figure(found.largest_error)}",
                )
                for each in compared
            ]
        )
        click.echo(f"\n{len(compared) - wrong} of {len(compared)} outputs are within the tolerance.")
    return ExitStatus.WRONG_RESULTS if wrong else ExitStatus.DONE
