import random
import re
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import dtfile
import numpy as np
import pytest
from numpy.testing import assert_equal

REPOSITORY = Path(__file__).parents[2]
HEAT = np.fromfunction(lambda i, j, k: 10_000 * i + 100 * j + k, (20, 30, 40))
IDS = np.arange(10_000)
POSITIONS = np.stack([IDS, np.ones(10_000), -np.ones(10_000)], axis=1).astype("f4")
ARRAYS = {
    "heat": HEAT,
    "heat[3..9, 2]": HEAT[3:9, 2],
    "stress": np.array([[1.0, 2, 3], [4, 5, 6]]),
    "modes": np.array([[1, 2], [3, 4], [5, 6]], "i4"),
    "stars[..].pos": POSITIONS,
    "stars[5..].pos[0]": POSITIONS[5:, 0],
    "stars[2..2].mass": np.zeros(0),
    "probes[2].readings": np.array([0, 1], "i2"),
    "time": np.array(0.0),
}


@pytest.fixture
def file(folder):
    with dtfile.open(folder / "state-0.dt") as file:
        yield file


def random_index(rng, shape):
    def bound(size):
        return rng.choice([None, rng.randint(-size - 2, size + 2)])

    def item(size):
        if size and rng.random() < 0.3:
            return rng.randrange(-size, size)
        return slice(bound(size), bound(size), rng.choice([None, 1, 2, 7, -1, -3, 10**30]))

    index = [item(size) for size in shape]
    cut = rng.randint(0, len(index))
    index[cut : rng.randint(cut, len(index))] = [...]
    if rng.random() < 0.5:
        del index[cut:]
    if rng.random() < 0.2:
        index.insert(rng.randint(0, len(index)), None)
    return tuple(index)


@pytest.mark.parametrize("path", ARRAYS)
def test_any_basic_index_gives_what_numpy_gives(file, path):
    part, wanted, rng = file[path], ARRAYS[path], random.Random(1)
    assert (part.shape, part.dtype) == (wanted.shape, wanted.dtype)
    assert_equal(np.asarray(part), wanted)
    for _ in range(300):
        index = random_index(rng, wanted.shape)
        found = part[index]
        assert (type(found), found.shape, found.dtype.isnative) == (
            type(wanted[index]),
            wanted[index].shape,
            True,
        )
        assert_equal(found, wanted[index])


def test_records_are_one_structured_array(file):
    stars = file["stars"].read()
    assert stars.dtype == np.dtype([("id", "u4"), ("mass", "f8"), ("pos", "f4", 3), ("is_bound", "?")])
    for name, wanted in {"id": IDS, "mass": IDS / 2, "pos": POSITIONS, "is_bound": IDS % 3 == 0}.items():
        assert_equal(stars[name], wanted)
        assert_equal(file["stars"][name][...], wanted)
    assert (len(file["stars"]), file["stars"][-1]["mass"]) == (10_000, 4999.5)


def test_read_gives_plain_objects(file):
    state = file.read()
    assert list(state) == file.keys() == list(file)
    assert [state[name] for name in ["step", "time", "title", "note"]] == [0, 0.0, "größe", None]
    assert type(state["step"]) is int
    assert state["walls"] == {"a.b": "Open", "left wall": {"Heated": {"kelvin": 300.0}}}
    assert state["bonds"] == {(1, 2): 0.25}
    assert_equal(state["probes"][2], {"name": "probe 2", "readings": [0, 1], "offset": 0.5})
    assert_equal(file["probes[..].readings"].read(), [[], [0], [0, 1]])
    assert file["probes[..].offset"].read() == [None, 0.5, 0.5]
    assert [probe["name"] for probe in file["probes"][::-2]] == ["probe 2", "probe 0"]
    assert file['walls{"left wall"}.kelvin'].read() == 300.0
    assert file["stars[1]"].read()["mass"] == 0.5


def test_repr_shows_the_tree(file):
    lines = repr(file).splitlines()
    assert "state-0.dt" in lines[0]
    assert {"  heat: (20, 30, 40) float64", "  title: String", "  probes: Vec<a struct> of 3"} <= set(lines)


def test_mistakes_are_exceptions(file, folder):
    with pytest.raises(FileNotFoundError, match="absent.dt"):
        dtfile.open(folder / "absent.dt")
    with pytest.raises(dtfile.Error, match="test_dtfile.py.*not a frame"):
        dtfile.open(__file__)
    with pytest.raises(dtfile.Error, match="state-0.dt.*no field `haet`"):
        file["haet"]
    for index in [20, -21, (0, 0, 0, 0), (..., ...)]:
        with pytest.raises(IndexError):
            file["heat"][index]
    for index in [[1, 2], np.arange(2), True, 1.5]:
        with pytest.raises(TypeError):
            file["heat"][index]
    with pytest.raises(TypeError, match="probes is Vec<a struct>, not an array"):
        np.asarray(file["probes"])
    heat = file["heat"]
    file.close()
    with pytest.raises(dtfile.Error, match="closed"):
        heat[0]


def test_a_slice_reads_and_checks_only_its_own_chunks(folder, tmp_path):
    damaged = bytearray((folder / "state-0.dt").read_bytes())
    damaged[damaged.index(HEAT[10, 0].astype(">f8").tobytes())] ^= 1
    (tmp_path / "damaged.dt").write_bytes(damaged)
    heat = dtfile.open(tmp_path / "damaged.dt")["heat"]
    assert_equal(heat[::19], HEAT[::19])
    with pytest.raises(dtfile.Error, match=r"damaged.dt.*heat.*checksum"):
        heat[10]
    (tmp_path / "cut.dt").write_bytes(damaged[:-5])
    with pytest.raises(dtfile.Error, match="index"):
        dtfile.open(tmp_path / "cut.dt")


def test_threads_share_a_file(file):
    with ThreadPoolExecutor(4) as pool:
        assert_equal(list(pool.map(file["heat"].__getitem__, range(20))), list(HEAT))


def test_the_snippets_of_the_manual_run(folder, monkeypatch):
    monkeypatch.chdir(folder)
    monkeypatch.setenv("MPLBACKEND", "agg")
    names = {}
    for snippet in re.findall(r"```python\n(.*?)```", (REPOSITORY / "docs/python.md").read_text(), re.S):
        exec(snippet, names)
    assert (folder / "heat.png").exists()
    assert names["table"].shape == (10_000, 5)
    assert names["series"] == {0.0: 50_607.0, 0.25: 50_608.0, 0.5: 50_609.0}
