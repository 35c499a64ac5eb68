"""The samples as the board takes them, and the source's outputs for them, as files of a bundle."""

import io
import json
from contextlib import suppress
from dataclasses import asdict

import numpy as np

from omforge.accuracy.forecast.examination import Examination
from omforge.accuracy.inputs import dtype_of
from omforge.accuracy.runnable import Runnable, forget_shapes
from omforge.accuracy.samples.index import INDEX_FILE, CarriedOutput, SampleIndex, input_file, reference_file
from omforge.model.graphs import name_of
from omforge.model.run import Arrays, RunError
from omforge.model.summary import real_inputs


def carried_files(examination: Examination) -> dict[str, bytes]:
    emulation = examination.emulation
    files: dict[str, bytes] = {}
    for number, (sample, outputs) in enumerate(
        zip(examination.samples, _source_outputs(examination), strict=True)
    ):
        files |= {input_file(number, at): array.tobytes() for at, array in enumerate(sample.sent.values())}
        for at, name in enumerate(emulation.program.outputs):
            np.save(
                stream := io.BytesIO(),
                outputs[name].astype(str) if outputs[name].dtype.hasobject else outputs[name],
            )
            files[reference_file(number, at)] = stream.getvalue()
    returned, floors = emulation.numerics.returned, emulation.program.floors
    index = SampleIndex(
        examination.limits.tolerance,
        tuple(examination.samples[0].sent),
        tuple(
            CarriedOutput(
                name,
                str(returned[name].numpy() if name in returned else dtype_of(value)),
                floors.get(name, 0.0),
            )
            for name, value in zip(emulation.program.outputs, emulation.model.graph.outputs, strict=True)
        ),
        tuple(sample.label for sample in examination.samples),
    )
    return files | {INDEX_FILE: (json.dumps(asdict(index), indent=2) + "\n").encode()}


def _source_outputs(examination: Examination) -> list[Arrays]:
    """The exact run was of the prepared model, which an optional rule may have changed a little."""
    place, prepared = examination.emulation.place, examination.emulation.prepared
    if not prepared.settings.enabled_rules:
        return examination.expected
    dtypes = {name_of(value): dtype_of(value) for value in real_inputs(prepared.reference.graph)}
    runner = place.start_runner()
    with suppress(RunError), place.weightless(prepared.reference) as proto:
        forget_shapes(proto.graph)
        runner.load(Runnable(proto, str, {}).tapped(()), place.root)
        return [
            runner.result(
                runner.run({name: array.astype(dtypes[name]) for name, array in sample.feeds.items()})
            )
            for sample in examination.samples
        ]
    return examination.expected  # the rule was needed to make it run at all
