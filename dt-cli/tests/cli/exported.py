"""Checks the files that export.rs has exported."""

import numpy as np
from numpy.testing import assert_equal


def check(path, wanted):
    arrays = np.load(path)
    assert_equal(list(arrays), list(wanted))
    assert all(array.dtype.isnative for array in arrays.values())
    for name, value in wanted.items():
        if value is not None:
            assert_equal(arrays[name].tolist(), value, name)
    return arrays


state = check("state.npz", {
    "step": 2**64 - 1,
    "title": "größe",
    "heat": [[1, 2, np.nan], [-4, 0.5, 8]],
    "particles": None,
    "grains.name.offsets": [0, 1, 4, 4],
    "grains.name.values": list("aéb".encode()),
    "grains.points.offsets": [0, 2, 2, 3],
    "grains.points.values": [[1, 2], [3, 4], [5, -6]],
    "grains.kind.tag": [1, 0, 0],
    "grains.kind.Rock.mass": [2.5],
    "grains.age.tag": [0, 1, 0],
    "grains.age.values": [7],
    "note.tag": 0,
})
particles, ids = state["particles"], np.arange(20_000)
assert_equal(particles.dtype.names, ("id", "position", "is_free"))
assert_equal(particles["id"], ids)
assert_equal(particles["position"], np.stack([ids, np.full(20_000, -1.5)], axis=1))
assert_equal(particles["is_free"], ids % 4 == 0)
assert np.load("particle.npy") == particles[3]

odd = check("odd.npz", {
    "waves": [1 - 2j],
    "block": [[1, 2, 3], [4, 5, 6]],
    "point": None,
    "rows.offsets": [0, 2, 2, 3],
    "rows.values.offsets": [0, 2, 2, 3],
    "rows.values.values": [1, 2, 3],
    "matrix": [[1, 2, 3], [4, 5, 6]],
    "nothing": "",
    "größe.0": [1],
    "größe.1": None,
})
assert odd["point"]["0"] == "é"
assert_equal(sorted(odd["point"]["1"].tobytes()), [254] + [255] * 15)
assert_equal(odd["größe.1"], np.full((1, 1_100_000), 9))

check("wide.npz", {f"field_{nth}": [5] for nth in range(450)})
check("narrow.npz", {"values": [(5,) * 300]})
check("deep.npz", {"shape": [1] * 64, "data": [7]})
