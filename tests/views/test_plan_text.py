"""The plan's figures in words and in a spreadsheet."""

import csv
import io

import pytest

from omforge.views.plan import Duration
from omforge.views.plan_csv import kernels_csv
from omforge.views.plan_text import memory_steps, range_text, summary_rows
from tests.support.sheets import sheet_of, task


@pytest.mark.parametrize(
    ("time", "text"),
    [
        (Duration(1.44, 3, 6.08), "1.4 to 6.1 µs"),
        (Duration(412, 800, 1649), "0.41 to 1.6 ms"),
        (Duration(11.2e6, 20e6, 456e6), "11 to 460 s"),
        (None, "unknown"),
    ],
)
def test_a_time_is_a_range_of_two_digits(time, text):
    assert range_text(time) == text


@pytest.mark.parametrize(
    ("times", "text"),
    [
        ((10, 30), "20 to 80 µs"),
        ((10, None), "5 to 20 µs or more; 1 kernel could not be timed"),
        ((None, None), "unknown; 2 kernels could not be timed"),
    ],
)
def test_an_unknown_time_stays_unknown(times, text):
    sheet = sheet_of(*(task("k", time) for time in times))
    assert dict(summary_rows(sheet))["Estimated time"] == text


@pytest.mark.parametrize(("most", "steps"), [(9, [1, 7, 2, 3, 9]), (2, [7, 9])])
def test_a_narrow_chart_keeps_the_peaks(most, steps):
    assert memory_steps(sheet_of(*(task("k", live_bytes=n) for n in (1, 7, 2, 3, 9))), most) == steps


@pytest.mark.parametrize(
    ("name", "cell"),
    [
        *((name, name) for name in ("/block/Conv", 'a, "b"\nc', "卷积")),
        *((name, f"'{name}") for name in ("=1+1", "+A1", "-A1", "@SUM(A1)", "\t=1", " =1", "007", "1e5")),
    ],
)
def test_a_name_stays_text_in_a_spreadsheet(name, cell):
    text = kernels_csv(sheet_of(task(name), task("untimed", None))).encode().decode("utf-8-sig")
    first, second = csv.DictReader(io.StringIO(text, newline=""))
    assert (first["name"], first["source_nodes"], first["estimated_us"]) == (cell, cell, "10.0")
    assert second["estimated_us"] == ""
