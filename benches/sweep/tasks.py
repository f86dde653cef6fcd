"""What the workers do: make data, run a peer, and sum up a result. Each imports only the libraries that it needs."""

import importlib
import json
import re
import shutil
import tempfile
import time
import zlib
from collections.abc import Callable, Iterable, Sequence
from functools import cache
from pathlib import Path
from typing import Any

from engines import connect, data_files, digest, read_back
from model import Case, Data, Files, Folders
from packing import UNPACK, rewriter

MODULES = ["inputs", "outputs", "tools", "queries", "functions"]
ROOT = Path(tempfile.gettempdir(), "skep-sweep")


@cache
def groups() -> dict[str, list[Case]]:
    present = (name for name in MODULES if Path(__file__).with_name(f"{name}.py").exists())
    return {name: importlib.import_module(name).CASES for name in present}


def filled(text: str, folders: Folders) -> str:
    """Only `${name}` is replaced, since `$` has other uses in regexes and JSON paths."""
    return re.sub(r"\$\{(\w+)\}", lambda found: folders.get(found[1], found[0]), text)


def generated(data: Data, size: str, seed: int) -> Path:
    """The data's folder, which is made if it is not in the cache."""
    import duckdb
    from generate import MACROS

    rows = data.rows if size == "large" else data.small_rows
    recipe = zlib.crc32(f"{MACROS}{data.query}{data.options}{data.file}".encode())
    folder = ROOT / f"seed{seed}" / f"{data.name}-{rows}-{recipe:08x}"
    if not folder.exists():
        unfinished = folder.with_suffix(".unfinished")
        shutil.rmtree(unfinished, ignore_errors=True)
        (unfinished / data.file).parent.mkdir(parents=True, exist_ok=True)
        with duckdb.connect() as db:
            db.execute("set enable_progress_bar = false;" + MACROS.format(seed=seed))
            query = filled(data.query, {"rows": str(rows)})
            db.execute(f"copy ({query}) to '{unfinished / data.file}' {data.options}")
        if data.finish:
            data.finish(unfinished / data.file)
        unfinished.rename(folder)
    return folder


@cache
def engine(peer: str) -> Callable[[str, Folders], Callable[[], Iterable[Sequence[object]]]]:
    """Runs a job, which is SQL or for Polars a case's name. What it returns gives the rows, outside the timing."""
    if peer == "polars":
        jobs = {case.name: case.polars for cases in groups().values() for case in cases if case.polars}

        def polars(name: str, folders: Folders) -> Callable[[], Any]:
            frame = jobs[name](folders)
            return list if frame is None else frame.lazy().collect(engine="streaming").rows

        return polars
    execute = connect(peer, str(ROOT / "spill"))

    def duckdb(sql: str, folders: Folders) -> Callable[[], Any]:
        return execute(filled(sql, folders)).fetchall().copy

    def clickhouse(sql: str, folders: Folders) -> Callable[[], Any]:
        printed = execute(filled(sql, folders), "JSONCompactEachRow")
        return lambda: map(json.loads, printed.bytes().splitlines() if printed else [])

    return duckdb if peer == "duckdb" else clickhouse


def start(peer: str) -> float:
    """Makes the peer ready, and returns the megabytes that its process holds."""
    engine(peer)
    return memory_mb("VmRSS")


def run_peer(peer: str, job: str, folders: Folders) -> tuple[float, float, str]:
    """The seconds, the peak megabytes, and the digest of the rows that the job returns."""
    Path("/proc/self/clear_refs").write_text("5")
    begin = time.perf_counter()
    rows = engine(peer)(job, folders)
    return time.perf_counter() - begin, memory_mb("VmHWM"), rows_digest(rows())


def memory_mb(figure: str) -> float:
    return int(Path("/proc/self/status").read_text().split(f"{figure}:")[1].split()[0]) / 1024


def rows_digest(rows: Iterable[Sequence[object]]) -> str:
    lines = sorted("|".join(map(plain, row)) for row in rows)
    return f"{len(lines)} {zlib.crc32(repr(lines).encode())} {lines[0][:200] if lines else ''}"


def plain(value: object) -> str:
    """One spelling for a value that each engine gives in its own type."""
    text = "NULL" if value is None else str(value).lower() if isinstance(value, bool) else str(value)
    if not re.fullmatch(r"-?\d+(\.\d*)?([eE][-+]?\d+)?", text):
        return text
    whole = re.fullmatch(r"(-?\d{1,9})\.0*|(-?\d+)", text)
    return whole[1] or whole[2] if whole else f"{float(text):.9g}"


def files_digest(folder: Path, files: Files) -> str:
    for file in data_files(folder):
        if file.suffix in UNPACK:
            rewriter(UNPACK[file.suffix], ".txt")(file)
    rows = read_back(folder, files.reader)
    columns = sorted(zip(rows.columns, map(str, rows.types), strict=True))
    return digest(rows, files.fields or [comparable(f'"{name}"', kind) for name, kind in columns])


def comparable(column: str, kind: str) -> str:
    """Engines store one value in integers of several widths, and in timestamps of several units."""
    if re.fullmatch(r"U?(TINY|SMALL|BIG|HUGE)?INT(EGER)?", kind):
        return f"{column}::bigint"
    if kind.startswith("TIMESTAMP"):
        return f"epoch_us({column})"
    return column if re.fullmatch(r"VARCHAR|DOUBLE|DATE|BOOLEAN|DECIMAL\(\d+,\d+\)", kind) else f"{column}::varchar"
