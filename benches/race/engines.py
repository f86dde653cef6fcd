"""What the race and the sweep share: starting a peer, timing a process, and reading a result back."""

import os
import shutil
import subprocess
import tempfile
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

PEERS = ["duckdb", "clickhouse", "polars"]
CLICKHOUSE_SETTINGS = """set output_format_parquet_compression_method = 'snappy', output_format_orc_compression_method = 'snappy',
    join_use_nulls = 1, group_by_use_nulls = 1, prefer_column_name_to_alias = 1, precise_float_parsing = 1, session_timezone = 'UTC'"""


@dataclass
class Usage:
    seconds: float
    cpu_seconds: float
    peak_mb: float


def program(path: str) -> str:
    return os.path.abspath(shutil.which(path) or path)


def connect(peer: str, spill: str) -> Callable[..., Any]:
    """The function that runs SQL in DuckDB or ClickHouse."""
    if peer == "duckdb":
        import duckdb

        execute = duckdb.connect().execute
        execute(
            f"set preserve_insertion_order = false; set enable_progress_bar = false; set temp_directory = '{spill}'"
        )
    else:
        from chdb.session import Session

        execute = Session().query
        execute(CLICKHOUSE_SETTINGS)
    return execute


def run_process(command: Sequence[str], out: Path, stdout: Path) -> Usage:
    """Run a command in the folder `out`, which also holds skep's warehouse.

    Linux counts the caller's memory into the child's peak, so the caller should be small.
    """
    with open(stdout, "w") as printed, tempfile.TemporaryFile("w+") as log:
        environment = {**os.environ, "SKEP_WAREHOUSE": f"{out}/warehouse", "TZ": "UTC"}
        start = time.perf_counter()
        child = subprocess.Popen(command, cwd=out, env=environment, stdout=printed, stderr=log)
        _, status, usage = os.wait4(child.pid, 0)
        seconds = time.perf_counter() - start
        if status:
            log.seek(0)
            raise RuntimeError(f"status {status}: {log.read()[-400:]}")
    return Usage(seconds, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)


def data_files(folder: Path) -> list[Path]:
    files = (file for file in folder.rglob("*") if file.is_file())
    return [file for file in files if not any(part[0] in "._" for part in file.relative_to(folder).parts)]


def read_back(folder: Path, reader: str) -> Any:
    """A result as a DuckDB relation, through readers that share no code with skep.

    `reader` is `parquet`, `orc`, or a call of a DuckDB table function on `FILES`.
    """
    import duckdb
    import pyarrow.dataset

    files = [str(file) for file in data_files(folder)]
    db = duckdb.connect()
    db.execute("set enable_progress_bar = false")
    if reader == "orc":
        orc = pyarrow.dataset.dataset(files, format="orc", partitioning="hive", partition_base_dir=str(folder))
        return db.from_arrow(orc)
    if reader == "parquet":
        return db.read_parquet(files, hive_partitioning=True)
    return db.sql("from " + reader.replace("FILES", repr(files)))


def digest(rows: Any, fields: Sequence[str]) -> str:
    """The number of rows, and a hash of the fields that does not depend on the rows' order."""
    count, total = rows.aggregate(f"count(*), sum(hash({', '.join(fields)}))").fetchall()[0]
    return f"{count} {total}"
