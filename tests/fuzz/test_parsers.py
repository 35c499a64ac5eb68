import random

import pytest

from tests.fuzz.targets import TARGETS, feed

PIECES = [
    b"\n",
    b"\0",
    b"\xff",
    b"-1",
    b"9" * 30,
    "²，".encode(),
    *(bytes([byte]) for byte in b"\"'$({[\\~:;,="),
]


def mangled(data, chance):
    data = bytearray(data)
    for _ in range(chance.randint(1, 3)):
        at = chance.randrange(len(data) + 1)
        data[at : at + chance.choice([0, 1, 1, 1, 4])] = chance.choice(
            [chance.randbytes(1), chance.choice(PIECES)]
        )
    return bytes(data)


@pytest.mark.parametrize("name", TARGETS)
def test_a_mangled_input_is_read_or_refused(tmp_path, name):
    chance, seeds = random.Random(0), TARGETS[name][1]()
    assert all(feed(name, seed, tmp_path) for seed in seeds)
    for _ in range(300):
        feed(name, mangled(chance.choice(seeds), chance), tmp_path)
