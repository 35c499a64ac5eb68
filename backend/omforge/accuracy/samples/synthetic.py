"""Verification's seeded inputs as samples."""

import math
import zlib

import numpy as np

from omforge.accuracy.inputs import InputSampler, Style
from omforge.accuracy.samples.ports import Ports, Sample, make_sample
from omforge.settings.input_shapes import InputShapes, ShapeCase


def largest_case(shapes: InputShapes) -> ShapeCase:
    """Sums and indices are at their largest there."""
    return max(shapes.cases, key=lambda case: sum(map(math.prod, case.shapes.values())))


def synthetic_sample(sampler: InputSampler, ports: Ports, case: ShapeCase, style: Style, draw: int) -> Sample:
    given = sampler.sample(case.shapes, style, draw)
    for name, port in ports.items():
        if port.aipp:
            rng = np.random.default_rng([zlib.crc32(name.encode()), draw])
            given[name] = rng.integers(0, 256, port.sent_shape(case.shapes[name]), np.uint8)
    return make_sample(case.label, given, ports, case.shapes)
