"""Each format and codec that skep writes. Columnar files are made from text, and text from Parquet."""

import bz2
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import polars as pl
import tables
from model import Case, Data, Files, Folders
from tables import EVENT, EVENTS, STORED_EVENTS, TAB_SEPARATED, Columns, event_query, folder, tabs

DECLARED = tables.hive(EVENT)
READ_TABS = tables.duckdb_tabs("FILES", EVENT)
READ_CSV = f"""read_csv(FILES, auto_detect = false, header = HEADER, quote = '"', columns = {tables.duckdb(EVENT)})"""
READ_JSON = f"read_json(FILES, format = 'newline_delimited', columns = {tables.duckdb(EVENT)})"


def columnar(kind: str, codec: str, data: Data, columns: Columns = EVENT) -> Case:
    """As far as ClickHouse does it, which alone writes both formats. Each engine has its default level of the codec."""
    key = {"parquet": "parquet.compression", "orc": "orc.compress"}[kind]
    declared, files = tables.hive(columns), f"'{folder(data)}/*'"
    named = "uncompressed" if (kind, codec) == ("parquet", "none") else codec
    flags = ["--delimiter", "\t", "--columns", declared, "--format", kind, "--compression", codec]
    return Case(
        f"{kind}_{codec}",
        [data],
        setup=f"""create external table raw ({declared}) {TAB_SEPARATED} location '{folder(data)}';
            create external table result ({DECLARED}) stored as {kind} location '${{out}}/result'
            tblproperties ('{key}'='{named}')""",
        sql="insert overwrite table result select * from raw",
        command=["convert", folder(data), *flags, "--to", "${out}/result"],
        clickhouse=f"""insert into function file('${{out}}/result/part.{kind}', {kind})
            select * from file({files}, TSV, '{tables.clickhouse(columns)}')
            settings output_format_{kind}_compression_method = '{codec}'""",
        result=Files(kind),
        favourite="polars",
    )


def parquet(codec: str, rows: int) -> Case:
    named: Any = "uncompressed" if codec == "none" else codec
    source = tables.duckdb_tabs("'${events}/*'", EVENT)
    return replace(
        columnar("parquet", codec, replace(EVENTS, rows=rows)),
        duckdb=f"copy (from {source}) to '${{out}}/result' (format parquet, compression {named}, per_thread_output)",
        polars=lambda folders: tables.polars_tabs(folders["events"], EVENT).sink_parquet(
            f"{folders['out']}/result/part.parquet", compression=named, maintain_order=False
        ),
    )


def partitions() -> Case:
    """A hundred rows to each partition, at both sizes."""
    columns = {**EVENT, "shop": "string"}
    data = tabs("shops", 500_000, event_query(shop="'s' || r(i, 95, ${rows} // 100)"))
    case = columnar("parquet", "snappy", data, columns)

    def sink(folders: Folders) -> None:
        target = pl.PartitionBy(f"{folders['out']}/result", key="shop", include_key=False)
        tables.polars_tabs(folders["shops"], columns).sink_parquet(target, compression="snappy", mkdir=True)

    return replace(
        case,
        name="partitions",
        setup=case.setup.replace("stored as", "partitioned by (shop string) stored as"),
        sql="insert overwrite table result partition (shop) select * from raw",
        command=[*case.command, "--partition-by", "shop"],
        duckdb=f"""copy (from {tables.duckdb_tabs("'${shops}/*'", columns)}) to '${{out}}/result'
            (format parquet, compression snappy, partition_by shop)""",
        clickhouse=case.clickhouse.replace(
            "part.parquet', parquet)", "shop={_partition_id}/part.parquet') partition by shop"
        ),
        polars=sink,
    )


def text(name: str, row_format: str, reader: str, duckdb: str, clickhouse: str, sink: Callable[..., None]) -> Case:
    return Case(
        f"text_{name}",
        [STORED_EVENTS],
        setup=f"""create external table events ({DECLARED}) stored as parquet location '${{stored}}';
            create external table result ({DECLARED}) {row_format} location '${{out}}/result'""",
        sql="insert overwrite table result select * from events",
        duckdb=f"copy (from '${{stored}}/*.parquet') to '${{out}}/result/part.{name}' {duckdb}",
        clickhouse=f"""insert into function file('${{out}}/result/part.{name}', {clickhouse})
            select * from file('${{stored}}/*.parquet')""",
        polars=lambda folders: sink(pl.scan_parquet(folders["stored"]), f"{folders['out']}/result/part.{name}"),
        result=Files(reader),
        favourite="polars",
    )


def sink_tabs(frame: pl.LazyFrame, path: str, **more: Any) -> None:
    frame.sink_csv(path, separator="\t", include_header=False, quote_style="never", maintain_order=False, **more)


def compressed(codec: str, ending: str, rows: int) -> Case:
    """Of the peers, only ClickHouse has more than gzip and zstd. Its lz4 is in the lz4 program's blocks."""
    common = codec in ("gzip", "zstd")
    case = text(ending, TAB_SEPARATED, READ_TABS, tables.TABS, "TSV", lambda *to: sink_tabs(*to, compression=codec))
    return replace(
        case,
        name=f"text_{codec}",
        data=[replace(STORED_EVENTS, rows=rows)],
        sql=f"set hive.exec.compress.output=true; set mapreduce.output.fileoutputformat.compress.codec={codec};{case.sql}",
        duckdb=case.duckdb.replace(f"/part.{ending}'", "'").replace(
            "csv,", f"csv, compression {codec}, per_thread_output,"
        )
        if common
        else "",
        polars=case.polars if common else None,
    )


def sink_bzip2(folders: Folders) -> None:
    """No peer writes it, so Python packs it for Polars."""
    with bz2.open(f"{folders['out']}/result/part.bz2", "wb") as packed:
        text = pl.read_parquet(folders["stored"]).write_csv(separator="\t", include_header=False, quote_style="never")
        packed.write(text.encode())


TEXTS = {
    "tsv": text("tsv", TAB_SEPARATED, READ_TABS, tables.TABS, "TSV", sink_tabs),
    "csv": text(
        "csv",
        "row format serde 'skep.CsvSerDe'",
        READ_CSV.replace("HEADER", "false"),
        "(format csv, header false)",
        "CSV",
        lambda frame, path: frame.sink_csv(path, include_header=False, maintain_order=False),
    ),
    "json": text(
        "json",
        "stored as jsonfile",
        READ_JSON,
        "(format json)",
        "JSONEachRow",
        lambda frame, path: frame.sink_ndjson(path, maintain_order=False),
    ),
}
CASES = [
    parquet("none", 1_200_000),
    parquet("snappy", 1_200_000),
    parquet("zstd", 1_200_000),
    parquet("gzip", 300_000),
    *(columnar("orc", codec, replace(EVENTS, rows=300_000)) for codec in ["none", "snappy", "lz4", "zstd", "zlib"]),
    partitions(),
    *TEXTS.values(),
    compressed("gzip", "gz", 200_000),
    compressed("zstd", "zst", 600_000),
    compressed("deflate", "deflate", 200_000),
    compressed("lz4", "lz4", 600_000),
    compressed("snappy", "snappy", 600_000),
    replace(compressed("bzip2", "bz2", 30_000), clickhouse="", polars=sink_bzip2),
]
