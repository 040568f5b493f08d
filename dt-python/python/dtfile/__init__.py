"""Reads the files of dt as numpy arrays.

with dtfile.open("state.dt") as file:
    plane = file["heat"][10]
"""

import math
import operator
import os
from collections.abc import Iterator
from types import EllipsisType
from typing import Any, Self, SupportsIndex, overload

import numpy as np
from numpy.typing import DTypeLike, NDArray

from ._native import Error, File

__all__ = ["Error", "Part", "open"]

_Index = SupportsIndex | slice | EllipsisType | None

# How many lines of a tree `repr` shows.
_LINES = 200


class _Source:
    """A file that all of its parts share, until it is closed."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.name = os.fspath(path)
        self.opened: File | None = File(path)

    @property
    def file(self) -> File:
        if self.opened is None:
            raise Error(f"{self.name}: the file has been closed")
        return self.opened


def _ranges(index: tuple[_Index, ...], shape: list[int]) -> tuple[list[range], list[Any]]:
    """What to read along each axis, ascending, and the index that then gives what was asked for."""
    named = sum(item is not None and item is not ... for item in index)
    if named > len(shape) or sum(item is ... for item in index) > 1:
        raise IndexError(f"too many indices for an array of {len(shape)} dimensions")
    ranges: list[range] = []
    then: list[Any] = []
    for item in index:
        if item is None or item is ...:
            ranges += map(range, shape[len(ranges) :][: len(shape) - named] if item is ... else [])
            then.append(item)
        elif isinstance(item, slice):
            chosen = range(shape[len(ranges)])[item]
            then.append(slice(None, None, 1 if chosen.step > 0 else -1))
            ranges.append(chosen[then[-1]])
        elif isinstance(item, bool) or np.ndim(item) > 0:  # type: ignore[arg-type]
            raise TypeError(
                "an index takes integers, slices, `...` and `None`; for more, read the array first"
            )
        elif -shape[len(ranges)] <= operator.index(item) < shape[len(ranges)]:
            start = operator.index(item) % shape[len(ranges)]
            ranges.append(range(start, start + 1))
            then.append(0)
        else:
            raise IndexError(f"index {item} is out of bounds for axis {len(ranges)} of {shape[len(ranges)]}")
    return [*ranges, *map(range, shape[len(ranges) :])], then


class Part:
    """A value in a file. Its elements are only read by an index, by `numpy.asarray` or by `read`."""

    def __init__(self, source: _Source, paths: list[str]) -> None:
        self._source = source
        self._paths = paths
        self._facts = source.file.facts(paths)

    def _refuse(self, what: str) -> TypeError:
        return TypeError(
            f"{self._source.name}: {'.'.join(self._paths)} is {self._facts.spelling}, not {what}"
        )

    def _array(self) -> tuple[list[int], list[int], Any]:
        if self._facts.array is None:
            raise self._refuse("an array; use `read`, or a path such as `[..].name`")
        return self._facts.array

    @property
    def shape(self) -> tuple[int, ...]:
        """The dimensions of an array."""
        return tuple(self._array()[0])

    @property
    def dtype(self) -> np.dtype[Any]:
        """The type of an array's elements, in native byte order."""
        dtype: np.dtype[Any] = np.dtype(self._array()[2])
        return dtype

    def keys(self) -> list[str]:
        """The names of a struct's fields, or of those of an array's records."""
        return self._facts.fields or list(self._facts.array and self.dtype.names or [])

    def __contains__(self, name: object) -> bool:
        return name in self.keys()

    def __len__(self) -> int:
        if self._facts.fields is not None:
            return len(self._facts.fields)
        if self._facts.array is not None and self.shape:
            return self.shape[0]
        if self._facts.count is None:
            raise self._refuse("a list")
        return self._facts.count

    def __bool__(self) -> bool:
        return True

    def __iter__(self) -> Iterator[Any]:
        return iter(self.read() if self._facts.fields is None else self._facts.fields)

    @overload
    def __getitem__(self, index: str) -> "Part": ...
    @overload
    def __getitem__(self, index: _Index | tuple[_Index, ...]) -> Any: ...
    def __getitem__(self, index: str | _Index | tuple[_Index, ...]) -> Any:
        """A part, for a name or a path. For any other index, those elements, as in numpy."""
        if isinstance(index, str):
            is_column = self._facts.fields is None and index in self
            return Part(self._source, [*self._paths, f"[..].{index}" if is_column else index])
        if self._facts.array is None and self._facts.count is not None:
            return self._rows(index)
        shape, order, _ = self._array()
        ranges, then = _ranges(index if isinstance(index, tuple) else (index,), shape)
        buffer = np.empty(math.prod(map(len, ranges)) * self.dtype.itemsize, np.uint8)
        slices = [
            [axis.start, axis.step, len(axis)] if len(axis) > 1 else [max(axis.start, 0), 1, len(axis)]
            for axis in ranges
        ]
        self._source.file.fill(self._paths, slices, buffer)
        stored: NDArray[Any] = np.ndarray([len(ranges[axis]) for axis in order], self.dtype, buffer)
        return stored.transpose(np.argsort(order))[tuple(then)]

    def _rows(self, index: _Index | tuple[_Index, ...]) -> Any:
        """Reads elements of a list that is no array."""
        if isinstance(index, slice):
            return [self._rows(nth) for nth in range(len(self))[index]]
        if not isinstance(index, SupportsIndex):
            raise self._refuse("an array, so it takes one integer or one slice")
        return self._source.file.read([*self._paths, f"[{range(len(self))[index]}]"])

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        if copy is False:
            raise ValueError("reading a file always makes a new array")
        self._array()
        return np.asarray(self[...], dtype)

    def read(self) -> Any:
        """All of it: a number, a `str`, `None`, an array, a list or a dict."""
        if self._facts.fields is not None and len(self._paths) < 8:
            return {name: self[name].read() for name in self._facts.fields}
        if self._facts.array is not None and self.shape and not self._facts.is_map:
            return self[...]
        return self._source.file.read(self._paths)

    def _tree(self, name: str, depth: int) -> Iterator[str]:
        is_array = self._facts.array is not None and self.shape and not self._facts.is_map
        count = "" if self._facts.count is None else f" of {self._facts.count}"
        about = f"{self.shape} {self.dtype}" if is_array else self._facts.spelling + count
        yield f"{'  ' * depth}{ascii(name)[1:-1] if not name.isprintable() else name}: {about}"
        for field in self._facts.fields or []:
            try:
                yield from self[field]._tree(field, depth + 1)
            except Error as error:
                yield f"{'  ' * (depth + 1)}{error}"

    def __repr__(self) -> str:
        if self._source.opened is None:
            return f"<closed file {self._source.name}>"
        tree = self._tree(" ".join([self._source.name, *self._paths]), 0)
        lines = [line for _, line in zip(range(_LINES + 1), tree, strict=False)]
        return "\n".join(lines[:_LINES] + ["..."] * (len(lines) > _LINES))

    def close(self) -> None:
        """Closes the file, for all of its parts."""
        self._source.opened = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def open(path: str | os.PathLike[str]) -> Part:
    """Opens a file for reading, and gives all of it as a part."""
    return Part(_Source(path), [])
