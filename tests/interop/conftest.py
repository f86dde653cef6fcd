"""The servers that several files of tests share."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

import pytest
import seaweed
from lake import Lake


@pytest.fixture(scope="session")
def s3() -> Iterator[seaweed.S3]:
    # The path of a socket must be short.
    with tempfile.TemporaryDirectory(prefix="weed") as folder, seaweed.serve(Path(folder)) as server:
        yield server


@pytest.fixture
def lake(s3: seaweed.S3, tmp_path: Path) -> Lake:
    return Lake(s3, tmp_path)
