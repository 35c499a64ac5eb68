"""Fuzz one parser with atheris (pip install atheris), from the root of the repository:

    python -m tests.fuzz.run onnx FOLDER -max_total_time=300 -timeout=20 -rss_limit_mb=2048

The names are those of `targets.TARGETS`, and the flags are libFuzzer's. FOLDER keeps the corpus. An exception
other than OmforgeError is saved there with its input, once for each line that raises, and the run goes on.
A hang or a runaway allocation ends the run, and libFuzzer saves that input there too.
"""

import sys
import traceback
from pathlib import Path

import atheris


def main(name, folder, *flags):
    with atheris.instrument_imports(include=["omforge"]):
        from tests.fuzz.targets import TARGETS, feed

        folder = Path(folder).absolute()
        (folder / "corpus").mkdir(parents=True, exist_ok=True)
        for index, seed in enumerate(TARGETS[name][1]()):
            (folder / "corpus" / f"seed-{index}").write_bytes(seed)
            feed(name, seed, folder)  # so that what is imported late is instrumented too

    def attempt(data):
        try:
            feed(name, data, folder)
        except Exception as error:
            place = [
                frame for frame in traceback.extract_tb(error.__traceback__) if "omforge" in frame.filename
            ]
            saved = folder / "-".join(["fault", *(f"{Path(f.filename).stem}-{f.lineno}" for f in place[-1:])])
            if not saved.exists():
                saved.write_bytes(data)
                saved.with_suffix(".txt").write_text(traceback.format_exc(), "utf-8", "backslashreplace")

    atheris.Setup([name, str(folder / "corpus"), f"-artifact_prefix={folder}/", *flags], attempt)
    atheris.Fuzz()


if __name__ == "__main__":
    main(*sys.argv[1:])
