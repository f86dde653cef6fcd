"""Runs skep, and takes apart what it and Hive print."""

import json
import os
import shlex
import subprocess
from decimal import Decimal
from pathlib import Path
from typing import Any

import pyarrow as pa

SHARED = Path(os.environ["SKEP_SHARED"])


def skep(folder: Path, *arguments: str | Path) -> bytes:
    command = [os.environ["SKEP"], "--warehouse", folder / "warehouse", "-S", *arguments]
    done = subprocess.run(command, capture_output=True, env={**os.environ, "TZ": "UTC"}, check=False)
    assert done.returncode == 0, done.stderr.decode()
    return done.stdout


def check_cases(folder: Path, cases: str, program: list[str], environment: dict[str, str]) -> None:
    """Runs a file or folder of the shared conformance cases with `program`, which is skep and any flags for it."""
    wrapper = folder / "skep-with-flags"
    wrapper.write_text(f'#!/bin/sh\nexec {shlex.join(program)} "$@"\n')
    wrapper.chmod(0o755)
    command = [SHARED / "conformance" / "run", wrapper, SHARED / "conformance" / cases]
    done = subprocess.run(command, env=environment, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr


def cat(folder: Path, path: Path) -> pa.Table:
    return pa.ipc.open_stream(skep(folder, "cat", path, "--output", "arrow")).read_all()


def json_rows(text: bytes) -> list[Any]:
    return [json.loads(line, parse_float=Decimal) for line in text.splitlines()]


def sections(output: bytes) -> dict[str, list[str]]:
    """The rows of each query, under the title that `titled` gave it."""
    parts = (part.splitlines() for part in output.decode().split("== ")[1:])
    return {title: sorted(rows) for title, *rows in parts}


def titled(title: str, query: str) -> str:
    return f"select '== {title}'; {query};"
