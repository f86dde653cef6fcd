"""Builds the cases that are one SELECT over Parquet tables."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import polars as pl
from model import Case, Data, Files, Folders, Rows


@dataclass(frozen=True)
class Table:
    """Queries call it by the name of its data."""

    data: Data
    # As Hive declares them.
    columns: str


def table(name: str, rows: int, columns: dict[str, str]) -> Table:
    """`columns` gives the DuckDB expression for each `name type`."""
    values = ", ".join(f"{value} as {column.split()[0]}" for column, value in columns.items())
    return Table(Data(name, rows, f"select {values} from range(${{rows}}) t(i)"), ", ".join(columns))


def select(
    name: str,
    tables: list[Table],
    hive: str,
    duckdb: str | None = None,
    clickhouse: str | None = None,
    polars: Callable[..., pl.LazyFrame] | None = None,
    favourite: str = "polars",
    saved: str = "",
    reader: str = "parquet",
) -> Case:
    """A peer's query is Hive's unless it is given, and empty if it has none. `polars` gets a frame for each table.

    With `saved`, which declares the columns of the result, that is written to Parquet.
    """
    names = [one.data.name for one in tables]
    setup = "".join(
        f"create external table {name} ({one.columns}) stored as parquet location '${{{name}}}';"
        for name, one in zip(names, tables, strict=True)
    )

    def over_files(query: str | None, read: str, write: str) -> str:
        views = ", ".join(f"{name} as (select * from {read}('${{{name}}}/*.parquet'))" for name in names)
        return "" if query == "" else (write if saved else "QUERY").replace("QUERY", f"with {views} {query or hive}")

    def run_polars(folders: Folders) -> Any:
        assert polars
        frame = polars(*(pl.scan_parquet(folders[name]) for name in names))
        return frame.sink_parquet(f"{folders['out']}/result/part.parquet", compression="snappy") if saved else frame

    result = f"""create external table result ({saved}) stored as parquet location '${{out}}/result'
        tblproperties ('parquet.compression'='snappy')"""
    return Case(
        name,
        [one.data for one in tables],
        setup=setup + (result if saved else ""),
        sql=f"insert overwrite table result {hive}" if saved else hive,
        duckdb=over_files(duckdb, "read_parquet", "copy (QUERY) to '${out}/result/part.parquet' (compression snappy)"),
        clickhouse=over_files(clickhouse, "file", "insert into function file('${out}/result/part.parquet') QUERY"),
        polars=run_polars if polars else None,
        result=Files(reader) if saved else Rows(),
        favourite=favourite,
    )
