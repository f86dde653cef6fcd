"""Text of many shapes, each loaded into Snappy Parquet."""

import bz2
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

import polars as pl
import tables
from model import Case, Data, Files, Folders
from packing import PACK, arrow_packed, rewriter
from polars import col
from tables import CSV_EVENTS, EVENT, EVENTS, JSON_EVENTS, TAB_SEPARATED, Columns, event_query, folder, tabs

TAB_FLAGS = ["--delimiter", "\t"]


def load(
    name: str,
    data: Data,
    columns: Columns,
    row_format: str,
    flags: Sequence[str],
    *,
    duckdb: str = "",
    clickhouse: str = "",
    polars: Callable[[str], pl.LazyFrame] | None = None,
    where: str = "",
    favourite: str = "polars",
) -> Case:
    """`duckdb` and `clickhouse` are queries, and `polars` gives the frame of a folder."""
    declared = tables.hive(columns)

    def sink(folders: Folders) -> None:
        assert polars
        path = f"{folders['out']}/result/part.parquet"
        polars(folders[data.name]).sink_parquet(path, compression="snappy", maintain_order=False)

    return Case(
        name,
        [data],
        setup=f"""create external table raw ({declared}) {row_format} location '{folder(data)}';
            create external table result ({declared}) {tables.SNAPPY_PARQUET}""",
        sql=f"insert overwrite table result select * from raw {where}",
        command=["convert", folder(data), *flags, "--columns", declared, "--to", "${out}/result"],
        duckdb=duckdb
        and f"copy ({duckdb}) to '${{out}}/result' (format parquet, compression snappy, per_thread_output)",
        clickhouse=clickhouse and f"insert into function file('${{out}}/result/part.parquet', Parquet) {clickhouse}",
        polars=sink if polars else None,
        result=Files(),
        favourite=favourite,
    )


def from_file(data: Data, layout: str, structure: str) -> str:
    return f"select * from file('{folder(data)}/*', {layout}, '{structure}')"


def tab_separated(name: str, data: Data, columns: Columns, favourite: str = "polars") -> Case:
    return load(
        name,
        data,
        columns,
        TAB_SEPARATED,
        TAB_FLAGS,
        duckdb="from " + tables.duckdb_tabs(f"'{folder(data)}/*'", columns),
        clickhouse=from_file(data, "TSV", tables.clickhouse(columns)),
        polars=lambda source: tables.polars_tabs(source, columns),
        favourite=favourite,
    )


def made_of(name: str, rows: int, fields: Sequence[tuple[str, str]], small_rows: int = 1000) -> Case:
    """Each field is a type and an expression of the row's number `i`, in which `#` is a salt of its own."""
    values = ", ".join(f"{value.replace('#', str(at))} as c{at}" for at, (_, value) in enumerate(fields))
    data = tabs(name, rows, f"select {values} from range(${{rows}}) t(i)")
    columns = {f"c{at}": kind for at, (kind, _) in enumerate(fields)}
    return tab_separated(name, replace(data, small_rows=small_rows), columns)


def csv(name: str, title: str, row_format: str) -> Case:
    data = Data(name, 900_000, event_query(title=title), "(format csv, header false, force_quote *)", "part-0.csv")
    options = f"""auto_detect = false, header = false, quote = '"', escape = '"', columns = {tables.duckdb(EVENT)}"""
    return load(
        name,
        data,
        EVENT,
        f"row format serde '{row_format}'",
        ["--csv"],
        duckdb=f"from read_csv('{folder(data)}/*', {options})",
        clickhouse=from_file(data, "CSV", tables.clickhouse(EVENT)),
        polars=lambda source: pl.scan_csv(f"{source}/*", has_header=False, schema=tables.polars(EVENT)),
    )


def escapes() -> Case:
    title = r"title || pick(i, 80, ['', '\n at line ' || r(i, 81, 50), ' C:\\temp\\logs', '\' || chr(9) || 'more'])"
    data = tabs("escapes", 600_000, event_query(title=title))
    return load(
        "escapes",
        data,
        EVENT,
        TAB_SEPARATED + r" escaped by '\\'",
        [*TAB_FLAGS, "--escape", "\\"],
        clickhouse=from_file(data, "TSV", tables.clickhouse(EVENT)),
    )


def gbk() -> Case:
    """DuckDB needs an extension from the network for it."""
    data = tabs("gbk", 400_000, event_query(), rewriter(lambda text: text.decode().encode("gbk")))
    converted = ", ".join(
        f"convertCharset({name}, 'GBK', 'UTF-8') as {name}" for name in ["title", "release_ch", "city"]
    )
    source = f"file('{folder(data)}/*', TSVRaw, '{tables.clickhouse(EVENT)}')"

    def frame(source: str) -> pl.LazyFrame:
        return tables.polars_tabs(Path(source, data.file).read_bytes().decode("gbk").encode(), EVENT)

    return load(
        "gbk",
        data,
        EVENT,
        r"""row format serde 'org.apache.hadoop.hive.serde2.lazy.LazySimpleSerDe'
            with serdeproperties ('field.delim'='\t', 'serialization.encoding'='GBK')""",
        [*TAB_FLAGS, "--encoding", "GBK"],
        clickhouse=f"select * replace ({converted}) from {source}",
        polars=frame,
    )


def sparse_json() -> Case:
    """Each line has 8 of 61 keys, in an order of its own."""
    columns = {f"field_{at}": ["bigint", "string", "double"][at % 3] for at in range(61)}
    value = """case k % 3 when 0 then r(i, k, 100000)::varchar when 1 then '"v' || skewed(i, k, 500) || '"'
        else (r(i, k, 100000) / 100)::varchar end"""
    keys = "list_transform(range(8), lambda n: (r(i, 1, 61) + n * (1 + r(i, 2, 60))) % 61)"
    pairs = f"""list_transform({keys}, lambda k: '"field_' || k || '":' || {value})"""
    data = tabs("sparse", 400_000, f"select '{{' || array_to_string({pairs}, ',') || '}}' from range(${{rows}}) t(i)")
    return load(
        "json_sparse",
        data,
        columns,
        "row format serde 'org.apache.hive.hcatalog.data.JsonSerDe'",
        ["--json"],
        duckdb=f"from read_json('{folder(data)}/*', format = 'newline_delimited', columns = {tables.duckdb(columns)})",
        clickhouse=from_file(data, "JSONEachRow", tables.clickhouse(columns, "Nullable({})")),
        polars=lambda source: pl.scan_ndjson(f"{source}/*", schema=tables.polars(columns)),
        favourite="duckdb",
    )


def regex(name: str, rows: int, pattern: str) -> Case:
    columns = dict.fromkeys(["ip", "stamp", "method", "url", "status", "agent"], "string")
    line = """ip || ' - - [' || epoch_ms(ts) || '] "' || pick(i, 32, ['GET', 'POST', 'HEAD']) || ' ' || url || ' HTTP/1.1" '
        || pick(i, 33, [200, 304, 404]) || ' "Mozilla/5.0 (' || osname || ' ' || osver || '; ' || devicetype || ')"'"""
    data = tabs("access", rows, f"select {line} from events(${{rows}})")
    literal = "'" + pattern.replace("\\", "\\\\") + "'"
    lines = tables.duckdb_tabs(f"'{folder(data)}/*'", {"line": "string"})
    groups = col("line").str.extract_groups(f"^{pattern}$").struct.rename_fields(list(columns))
    return load(
        name,
        data,
        columns,
        f"row format serde 'org.apache.hadoop.hive.serde2.RegexSerDe' with serdeproperties ('input.regex' = {literal})",
        ["--regex", pattern],
        duckdb=f"select unnest(regexp_extract(line, '^{pattern}$', {list(columns)})) from {lines}",
        clickhouse=from_file(data, "Regexp", tables.clickhouse(columns))
        + f" settings format_regexp_escaping_rule = 'Raw', format_regexp = {literal}",
        polars=lambda source: tables.polars_tabs(source, {"line": "string"}).select(groups).unnest("line"),
    )


def split_by_twenty(path: Path) -> None:
    lines = path.read_bytes().splitlines(keepends=True)
    path.unlink()
    for at in range(0, len(lines), 20):
        path.with_name(f"part-{at:06}.tsv").write_bytes(b"".join(lines[at : at + 20]))


def compressed(name: str, rows: int, ending: str, peers: Sequence[str]) -> Case:
    data = tabs(name, rows, event_query(), rewriter(PACK[ending], ending))
    case = tab_separated(f"from_{name}", data, EVENT, favourite=peers[0])
    return replace(
        case, duckdb=case.duckdb if "duckdb" in peers else "", polars=case.polars if "polars" in peers else None
    )


def bzip2() -> Case:
    """No peer reads it, so Python unpacks it for Polars."""
    data = tabs("bzip2", 60_000, event_query(), rewriter(PACK[".bz2"], ".bz2"))

    def frame(source: str) -> pl.LazyFrame:
        return tables.polars_tabs(bz2.decompress(Path(source, f"{data.file}.bz2").read_bytes()), EVENT)

    return load("from_bzip2", data, EVENT, TAB_SEPARATED, TAB_FLAGS, polars=frame)


def lz4() -> Case:
    """No peer reads Hadoop's blocks, so ClickHouse gets the same text in the lz4 program's."""
    case = compressed("lz4", 600_000, ".lz4", ["clickhouse"])
    framed = tabs("framed", 600_000, event_query(), rewriter(lambda text: arrow_packed(text, "lz4"), ".lz4"))
    return replace(case, data=[*case.data, framed], clickhouse=case.clickhouse.replace("${lz4}", "${framed}"))


def bad_lines() -> Case:
    """A tenth of the lines have a word for a number, and a tenth are no records. Only `convert` keeps them."""
    fields = "concat_ws(chr(9), if(r(serial * 7 + guid, 90, 9) = 0, 'n/a', guid::varchar), *columns(* exclude guid))"
    line = (
        f"if(r(serial + guid, 91, 10) = 0, 'at com.example.Handler.run(Handler.java:' || guid % 900 || ')', {fields})"
    )
    data = Data("spoilt", 1_000_000, f"select {line} from ({event_query()})", tables.TABS, "part-0.tsv")
    return load(
        "bad_lines",
        data,
        EVENT,
        TAB_SEPARATED,
        [*TAB_FLAGS, "--max-rejects", "30%"],
        duckdb="from " + tables.duckdb_tabs(f"'{folder(data)}/*'", EVENT, ", ignore_errors = true"),
        clickhouse=from_file(data, "TSV", tables.clickhouse(EVENT)) + " settings input_format_allow_errors_ratio = 1",
        polars=lambda source: tables.polars_tabs(
            source, EVENT, ignore_errors=True, missing_columns="insert"
        ).drop_nulls("guid"),
        where="where guid is not null",
    )


def filtered() -> Case:
    where = "eventid <> 'share' and longitude > 80"
    return load(
        "filtered",
        EVENTS,
        EVENT,
        TAB_SEPARATED,
        [*TAB_FLAGS, "--where", where],
        duckdb=f"""from {tables.duckdb_tabs("'${events}/*'", EVENT)} where {where}""",
        clickhouse=f"{from_file(EVENTS, 'TSV', tables.clickhouse(EVENT))} where {where}",
        polars=lambda source: tables.polars_tabs(source, EVENT).filter(
            col("eventid") != "share", col("longitude") > 80
        ),
        where=f"where {where}",
    )


def inferred(name: str, data: Data, flags: Sequence[str], layout: str, scan: Callable[[str], pl.LazyFrame]) -> Case:
    """The peers take the types from a sample, as they do by default, and skep from every value."""
    files = f"'{folder(data)}/{data.file}'"
    queries = {"duckdb": f"from {files}", "clickhouse": f"select * from file({files}, {layout})"}
    case = load(
        name, data, {}, "", [], polars=lambda source: scan(f"{source}/*"), where="", favourite="polars", **queries
    )
    return replace(case, setup="", sql="", command=["convert", folder(data), *flags, "--to", "${out}/result"])


WORD, COUNT = ("string", "'w' || skewed(i, #, 200)"), ("int", "skewed(i, #, 100000)")
ID, PRICE = ("bigint", "r(i, #, 9000000000000)"), ("double", "r(i, #, 100000000) / 1000")
TIME = ("timestamp", "strftime(epoch_ms(1677628800000 + i * 40 + r(i, #, 900000)), '%Y-%m-%d %H:%M:%S.%g')")
DAY = ("date", "date '2020-01-01' + r(i, #, 2000)::int")
MONEY = ("decimal(12,2)", "skewed(i, #, 10000000)::decimal(10,0) * 0.01")
RATE = ("decimal(18,6)", "r(i, #, 100000000000)::decimal(11,0) * 0.000001")
UNIQUE = ("string", "to_hex(r(i, #, 1e16)) || '-' || to_hex(r(i, # + 100, 1e16))")
ESSAY = (
    "string",
    "array_to_string(list_transform(range(11300), lambda n: 'word' || skewed(i * 11300 + n, #, 20000)), ' ')",
)
ALL = ["polars", "duckdb"]

CASES = [
    made_of("narrow", 8_000_000, [ID, WORD, COUNT]),
    made_of("wide", 30_000, [WORD, COUNT, PRICE, COUNT] * 125),
    made_of("numbers", 1_500_000, [ID, COUNT, PRICE, PRICE] * 3),
    made_of("timestamps", 1_000_000, [TIME, TIME, TIME, DAY] * 2),
    made_of("decimals", 1_200_000, [MONEY, RATE] * 4),
    made_of("unique", 1_200_000, [UNIQUE] * 6),
    made_of("long_lines", 1_500, [ID, WORD, ESSAY], small_rows=10),
    csv(
        "csv_quoted",
        """title || pick(i, 80, ['', ', and more', ' "new"'])""",
        "org.apache.hadoop.hive.serde2.OpenCSVSerde",
    ),
    csv("csv_breaks", """title || pick(i, 80, ['', chr(10) || 'and, more', ' "new"'])""", "skep.CsvSerDe"),
    escapes(),
    gbk(),
    sparse_json(),
    regex("regex_lazy", 300_000, r'(.*?) .*?\[(.*?)\] "(.*?) (.*?) .*?" (\d+) "(.*)"'),
    regex(
        "regex_general",
        300_000,
        r'((?:\d{1,3}\.){3}\d{1,3}|-) .*\[(.+)\] "(GET|POST|HEAD) (.+?)(?: HTTP/[\d.]+)?" (\d{3}|-)(?: "(.*)")?',
    ),
    tab_separated("small_files", tabs("pieces", 200_000, event_query(), split_by_twenty), EVENT),
    compressed("gzip", 700_000, ".gz", ALL),
    compressed("zstd", 800_000, ".zst", ALL),
    bzip2(),
    compressed("deflate", 700_000, ".deflate", ["polars"]),
    compressed("snappy", 600_000, ".snappy", ["clickhouse"]),
    lz4(),
    bad_lines(),
    filtered(),
    inferred("csv_inferred", CSV_EVENTS, ["--csv", "--header"], "CSVWithNames", pl.scan_csv),
    inferred("json_inferred", JSON_EVENTS, ["--json"], "JSONEachRow", pl.scan_ndjson),
]
