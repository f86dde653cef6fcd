"""Tables and their columns as each engine spells them, for the cases of inputs, outputs and tools."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import polars as pl
from model import Data

# Names, with Hive's types.
Columns = Mapping[str, str]
# Hive's name of a type, with ClickHouse's and Polars'. DuckDB knows Hive's.
TYPES: dict[str, tuple[str, Any]] = {
    "int": ("Int32", pl.Int32),
    "bigint": ("Int64", pl.Int64),
    "double": ("Float64", pl.Float64),
    "string": ("String", pl.String),
    "date": ("Date32", pl.Date),
    "timestamp": ("DateTime64(3)", pl.Datetime("ms")),
    "decimal(12,2)": ("Decimal(12,2)", pl.Decimal(12, 2)),
    "decimal(18,6)": ("Decimal(18,6)", pl.Decimal(18, 6)),
}
TABS = "(format csv, header false, quote '', escape '', delimiter '\t')"
TAB_SEPARATED = r"row format delimited fields terminated by '\t'"
SNAPPY_PARQUET = "stored as parquet location '${out}/result' tblproperties ('parquet.compression'='snappy')"
EVENT = {
    "guid": "bigint",
    **dict.fromkeys(["eventid", "url", "title", "deviceid", "osname", "release_ch"], "string"),
    **dict.fromkeys(["longitude", "latitude"], "double"),
    **dict.fromkeys(["ip", "sessionid", "city"], "string"),
    "serial": "bigint",
}


def event_query(**changed: str) -> str:
    fields = {name: name for name in EVENT} | {"serial": "ts"} | changed
    return f"select {', '.join(f'{value} as {name}' for name, value in fields.items())} from events(${{rows}})"


def tabs(name: str, rows: int, query: str, finish: Callable[[Path], None] | None = None) -> Data:
    return Data(name, rows, query, TABS, "part-0.tsv", finish)


EVENTS = tabs("events", 1_200_000, event_query())
STORED_EVENTS = Data("stored", 1_200_000, event_query())
CSV_EVENTS = Data("headed", 1_000_000, event_query(), "(format csv, header true)", "part-0.csv")
JSON_EVENTS = Data("objects", 500_000, event_query(), "(format json)", "part-0.json")


def folder(data: Data) -> str:
    return f"${{{data.name}}}"


def hive(columns: Columns) -> str:
    return ", ".join(f"{name} {kind}" for name, kind in columns.items())


def duckdb(columns: Columns) -> str:
    return "{" + ", ".join(f"{name}: '{kind}'" for name, kind in columns.items()) + "}"


def clickhouse(columns: Columns, wrapped: str = "{}") -> str:
    return ", ".join(f"{name} {wrapped.format(TYPES[kind][0])}" for name, kind in columns.items())


def polars(columns: Columns) -> dict[str, Any]:
    return {name: TYPES[kind][1] for name, kind in columns.items()}


def duckdb_tabs(files: str, columns: Columns, more: str = "") -> str:
    options = "auto_detect = false, header = false, quote = '', escape = '', delim = '\t'"
    return f"read_csv({files}, {options}, columns = {duckdb(columns)}{more})"


def polars_tabs(source: str | bytes, columns: Columns, **more: Any) -> pl.LazyFrame:
    """From a folder, or from the text itself."""
    text = f"{source}/*" if isinstance(source, str) else source
    return pl.scan_csv(text, separator="\t", quote_char=None, has_header=False, schema=polars(columns), **more)
