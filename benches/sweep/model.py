"""What a case is made of. Each module of cases has a list called `CASES`.

In every text of a case, `${out}` is an empty folder, and `${NAME}` is the folder of the `Data` of that name.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

# The values of a case's variables.
Folders = Mapping[str, str]
SMALL_ROWS = 1000


@dataclass(frozen=True)
class Data:
    """A folder of seeded input. It is made again when `query`, `options` or `file` changes."""

    name: str
    rows: int
    # In DuckDB's SQL, with `${rows}` and the macros of race/generate.py.
    query: str
    # Those of DuckDB's COPY.
    options: str = "(format parquet)"
    # Empty where COPY writes a folder.
    file: str = "part-0.parquet"
    # Turns what DuckDB wrote to this path into what it cannot write.
    finish: Callable[[Path], None] | None = None
    small_rows: int = SMALL_ROWS


@dataclass(frozen=True)
class Files:
    """The result is the files in `${out}/result`."""

    # `parquet`, `orc`, or a call of a DuckDB table function on `FILES`.
    reader: str = "parquet"
    # DuckDB expressions to compare. By default all columns, by name.
    fields: Sequence[str] = ()
    # skep prints the result, and its standard output is the file.
    printed: bool = False


@dataclass(frozen=True)
class Rows:
    """The result is a few rows of plain values that the last statement gives. Fractions are compared to 9 digits."""

    # Takes the rows from what the program printed, if that is not Hive's tab-separated text.
    parse: Callable[[str], Sequence[Sequence[object]]] | None = None


@dataclass(frozen=True)
class Case:
    """One job, as a user of each engine would write it. An engine that cannot do it is left out."""

    name: str
    data: Sequence[Data]
    # HiveQL that declares the tables, as a user does once. It is not timed.
    setup: str = ""
    sql: str = ""
    # The same job as the program's arguments, such as `convert …`.
    command: Sequence[str] = ()
    duckdb: str = ""
    clickhouse: str = ""
    # Writes the files, or returns the rows as a frame.
    polars: Callable[[Folders], Any] | None = None
    result: Files | Rows = field(default_factory=Rows)
    sizes: Sequence[str] = ("small", "large")
    # The peer that is likely the fastest runs first, so that the others can be cut short.
    favourite: str = "duckdb"
    # Runs before each of skep's runs, and is not timed.
    prepare: Callable[[Folders], None] | None = None
