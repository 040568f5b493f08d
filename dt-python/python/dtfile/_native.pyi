from os import PathLike
from typing import Any, final

import numpy as np
from numpy.typing import NDArray

class Error(Exception): ...

@final
class _Facts:
    fields: list[str] | None
    count: int | None
    is_map: bool
    spelling: str
    array: tuple[list[int], list[int], Any] | None

@final
class File:
    def __new__(cls, path: str | PathLike[str]) -> File: ...
    def facts(self, paths: list[str]) -> _Facts: ...
    def fill(self, paths: list[str], slices: list[list[int]], buffer: NDArray[np.uint8]) -> None: ...
    def read(self, paths: list[str]) -> Any: ...
