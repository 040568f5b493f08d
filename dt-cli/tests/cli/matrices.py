"""Checks the file that matrices.rs has exported."""

import numpy as np
from numpy.testing import assert_equal

M = [[1, 2, 3], [4, 5, 6]]
arrays = np.load("all.npz")
for name, value in {
    "alone": M,
    "plain": [[1, 4], [2, 5], [3, 6]],
    "list": [M] * 20_000,
    "grid": [[M, M]],
    "option": M,
    "options.values": [M],
    "nested": [[M, M]],
    "texts.offsets": [0, 2],
    "texts.values.offsets": [0, 3, 6],
    "texts.values.values.values": list(b"123456"),
    "dynamic": M,
    "blocks.columns": [M, M],
    "glam": [[1, 2], [3, 4]],
    "empty": [[], []],
}.items():
    assert arrays[name].tolist() == value, name
assert_equal(arrays["cell"]["stress"].tolist(), M)
assert_equal(arrays["cells"]["stress"].tolist(), [M] * 40)
assert_equal(arrays["cells"]["id"].tolist(), [7] * 40)
