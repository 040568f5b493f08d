import subprocess
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def folder(tmp_path_factory):
    """It has the files of the example `results`."""
    folder = tmp_path_factory.mktemp("results")
    subprocess.run(
        ["cargo", "run", "-q", "--example", "results", folder], cwd=Path(__file__).parent, check=True
    )
    return folder
