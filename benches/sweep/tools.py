"""`infer`, `inspect`, `cat`, `compact` and MSCK, on large inputs."""

import json
import os
import re
import shutil
from collections.abc import Callable
from dataclasses import replace

import polars as pl
import tables
from model import Case, Data, Files, Folders, Rows
from outputs import READ_CSV, TEXTS
from tables import CSV_EVENTS, JSON_EVENTS, event_query, folder

LARGE = ["large"]


def split_up(name: str, rows: int, files: int) -> Data:
    """Small files, one to a partition."""
    query = event_query(part=f"i * {files} // ${{rows}}")
    return Data(name, rows, query, "(format parquet, partition_by part)", "")


def infer(kind: str, data: Data, duckdb: str, layout: str, scan: Callable[..., pl.LazyFrame]) -> Case:
    """Each peer is told to look at every value, as skep does. The result is the columns' types."""
    path, names = f"'{folder(data)}/{data.file}'", {pl.Int64: "bigint", pl.Float64: "double", pl.String: "string"}

    def types(folders: Folders) -> pl.DataFrame:
        schema = scan(f"{folders[data.name]}/{data.file}", infer_schema_length=None).collect_schema()
        return pl.DataFrame([names[kind.base_type()] for kind in schema.dtypes()])

    return Case(
        f"infer_{kind}",
        [data],
        command=["infer", f"{folder(data)}/{data.file}"],
        duckdb=f"select replace(lower(column_type), 'varchar', 'string') from (describe from {duckdb}({path}, sample_size = -1))",
        clickhouse=f"""select transform(arrayJoin(types), ['Int64', 'Float64'], ['bigint', 'double'], 'string')
            from (select array(* apply toTypeName) as types from file({path}, {layout}) limit 1)
            settings input_format_max_rows_to_read_for_schema_inference = 1e9, schema_inference_use_cache_for_file = 0,
            input_format_max_bytes_to_read_for_schema_inference = 1e12, schema_inference_make_columns_nullable = 0""",
        polars=types,
        result=Rows(lambda printed: [[kind] for kind in re.findall(r"^  `\w+` (\w+)", printed, re.MULTILINE)]),
        sizes=LARGE,
    )


def inspect() -> Case:
    """The result is each column's size, from the footers of 5,000 files."""
    return Case(
        "inspect",
        [MANY],
        command=["inspect", "${many}", "--output", "json"],
        duckdb="""select path_in_schema, size from (select path_in_schema, sum(total_compressed_size) as size,
            sum(stats_null_count), min(stats_min_value), max(stats_max_value) from parquet_metadata('${many}/*/*') group by all)""",
        clickhouse="""select c.name, sum(c.total_compressed_size)
            from file('${many}/*/*', ParquetMetadata) array join columns as c group by c.name""",
        result=Rows(lambda printed: [[column["name"], column["bytes"]] for column in json.loads(printed)["columns"]]),
        sizes=LARGE,
    )


def cat(output: str, like: Case) -> Case:
    """The peers write the same text to a file, in any order."""
    assert isinstance(like.result, Files)
    reader = READ_CSV.replace("HEADER", "true") if output == "csv" else like.result.reader
    case = replace(like, name=f"cat_{output}", setup="", sql="", result=Files(reader, printed=True), sizes=LARGE)
    if output == "csv":
        case = replace(
            case,
            duckdb=case.duckdb.replace("header false", "header true"),
            clickhouse=case.clickhouse.replace("CSV", "CSVWithNames"),
            polars=lambda folders: pl.scan_parquet(folders["stored"]).sink_csv(f"{folders['out']}/result/part.csv"),
        )
    return replace(case, command=["cat", "${stored}", "--output", output])


def compact() -> Case:
    """2,000 files become one. The peers write it to another folder, and remove nothing."""
    data = split_up("fragments", 600_000, 2000)

    def copy_files(folders: Folders) -> None:
        for part in os.scandir(folders["fragments"]):
            for file in os.scandir(part):
                shutil.copyfile(file, f"{folders['out']}/result/{part.name.removeprefix('part=')}-{file.name}")
        os.sync()

    return Case(
        "compact",
        [data],
        command=["compact", "${out}/result"],
        duckdb="copy (from read_parquet('${fragments}/*/*', hive_partitioning = false)) to '${out}/result/part.parquet'",
        clickhouse="""insert into function file('${out}/result/part.parquet')
            select * from file('${fragments}/*/*', Parquet) settings use_hive_partitioning = 0""",
        polars=lambda folders: pl.scan_parquet(f"{folders['fragments']}/*/*", hive_partitioning=False).sink_parquet(
            f"{folders['out']}/result/part.parquet", compression="snappy"
        ),
        result=Files(),
        sizes=LARGE,
        prepare=copy_files,
    )


def msck() -> Case:
    """The peers have no catalog, so they only list the 5,000 partitions."""
    return Case(
        "msck",
        [MANY],
        setup=f"""create external table events ({tables.hive(tables.EVENT)}) partitioned by (part int)
            stored as parquet location '${{many}}'""",
        sql="msck repair table events; show partitions events",
        duckdb="select distinct parse_path(file)[-2] from glob('${many}/*/*')",
        clickhouse="select distinct splitByChar('/', _path)[-2] from file('${many}/*/*', One)",
        result=Rows(lambda printed: [[line] for line in printed.splitlines() if line.startswith("part=")]),
        sizes=LARGE,
    )


MANY = split_up("many", 100_000, 5000)
CASES = [
    infer("csv", replace(CSV_EVENTS, rows=400_000), "read_csv", "CSVWithNames", pl.scan_csv),
    infer("json", JSON_EVENTS, "read_json", "JSONEachRow", pl.scan_ndjson),
    inspect(),
    cat("table", TEXTS["tsv"]),
    cat("csv", TEXTS["csv"]),
    cat("json", TEXTS["json"]),
    compact(),
    msck(),
]
