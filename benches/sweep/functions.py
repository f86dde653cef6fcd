"""The 50 functions that the conformance scripts and the race call most often, each over a column of a Parquet file.

A query gives the count of the results and their sum or the greatest, so every result is computed and none is stored.
"""

from collections.abc import Callable
from typing import TypeAlias

import polars as pl
from model import Case
from polars import col
from selects import Table, select, table

NUMBERS = table(
    "numbers",
    20_000_000,
    {
        "shop int": "skewed(i, 1, 1000)::int",
        "amount int": "(r(i, 2, 2000000) - 500000)::int",
        "bonus int": "if(r(i, 3, 3) = 0, null, r(i, 4, 5000))::int",
        "price double": "(r(i, 5, 10000000) * 10 + 3) / 10000.0",
        "ordered date": "date '2020-01-01' + r(i, 6, 1500)::int",
        "shipped date": "date '2021-01-01' + r(i, 7, 1500)::int",
    },
)
SECONDS = "(1677628800 + i * 5 + r(i, 8, 60))"
TEXTS = table(
    "texts",
    4_000_000,
    {
        "id bigint": "r(i, 1, 9000000000000)",
        "shop int": "skewed(i, 1, 1000)::int",
        "price double": "(r(i, 5, 10000000) * 10 + 3) / 10000.0",
        "seconds bigint": SECONDS,
        "clock string": f"strftime(make_timestamp({SECONDS} * 1000000), '%Y-%m-%d %H:%M:%S')",
        "digits string": "r(i, 9, 100000000)::varchar",
        "uid string": "if(r(i, 11, 4) = 0, null, 'u' || r(i, 12, 100000000))",
        "eventid string": "pick(i, 6, ['pageView','click','adShow','search','addCart','share'])",
        "ip string": "ip(i)",
        "path string": "page(i, 7) || '?id=' || r(i, 30, 99999)",
        "scores array<int>": "[r(i, 13, 999), r(i, 14, 999), r(i, 15, 999), r(i, 16, 999)][1:1 + r(i, 17, 4)]::int[]",
    },
)
URL = "'http://www.example.com' || page(i, 7) || '?id=' || r(i, 30, 99999) || '&from=' || pick(i, 9, ['feed','mail'])"
LINES = table(
    "payloads",
    1_000_000,
    {
        "url string": URL,
        "pairs string": "'page=' || page(i, 7) || ',pos=' || r(i, 24, 20) || ',ip=' || ip(i)",
        "line string": f"""{{'guid': r(i, 5, 9000000000000), 'url': {URL}, 'device': {{'os': 'android', 'ip': ip(i)}},
            'uid': 'u' || r(i, 12, 100000000)}}::json::varchar""",
    },
)

Polars: TypeAlias = pl.Expr | None


def function(summary: str, source: Table, name: str, calls: list[str | None], polars: Polars, favourite: str) -> Case:
    hive, duckdb, clickhouse = (
        call and f"select count(r), {summary}(r) from (select {call} as r from {source.data.name}) results"
        for call in calls
    )

    def summed_up(rows: pl.LazyFrame) -> pl.LazyFrame:
        total = col("r").max() if summary == "max" else col("r").cast(pl.Float64 if name == "round" else pl.Int64).sum()
        return rows.select(r=polars).select(col("r").count(), total=total)

    assert hive
    return select(f"fn_{name}", [source], hive, duckdb, clickhouse, None if polars is None else summed_up, favourite)


def summarized_by(summary: str) -> Callable[..., Case]:
    def case(
        source: Table,
        name: str,
        hive: str,
        polars: Polars,
        duckdb: str | None = None,
        clickhouse: str | None = None,
        favourite: str = "polars",
    ) -> Case:
        return function(summary, source, name, [hive, duckdb, clickhouse], polars, favourite)

    return case


number, text = summarized_by("sum"), summarized_by("max")


def test(name: str, hive: str, polars: pl.Expr, duckdb: str | None = None, clickhouse: str | None = None) -> Case:
    duckdb, clickhouse = (call and f"select count(*) from texts where {call}" for call in (duckdb, clickhouse))
    hive = f"select count(*) from texts where {hive}"
    return select(f"fn_{name}", [TEXTS], hive, duckdb, clickhouse, lambda rows: rows.filter(polars).select(pl.len()))


def aggregate(name: str, column: str, polars: pl.Expr) -> Case:
    query = f"select shop, {name}({column}) from numbers group by shop"
    return select(f"fn_{name}", [NUMBERS], query, polars=lambda rows: rows.group_by("shop").agg(polars))


def ranking(name: str, method: str) -> Case:
    query = f"select sum(r) from (select {name}() over (partition by shop order by price) as r from texts) ranked"
    rank = col("price").rank(method).over("shop").cast(pl.Int64)  # type: ignore[arg-type]
    return select(f"fn_{name}", [TEXTS], query, polars=lambda rows: rows.select(rank.sum()))


def saved(name: str, declared: str, hive: str, duckdb: str, clickhouse: str, polars: Polars) -> Case:
    """A value that is only taken apart again need not be made, so these are written."""
    hive, duckdb, clickhouse = (call and f"select {call} as r from texts" for call in (hive, duckdb, clickhouse))
    frame = None if polars is None else lambda rows: rows.select(r=polars)
    return select(f"fn_{name}", [TEXTS], hive, duckdb, clickhouse, frame, saved=f"r {declared}")


AMOUNT, PATH = col("amount"), col("path")
CLOCK = "%Y-%m-%d %H:%M:%S"
PAGE = "pg([0-9]+)[?]"

CASES = [
    number(TEXTS, "cast", "cast(digits as bigint)", col("digits").cast(pl.Int64, strict=False)),
    aggregate("count", "bonus", col("bonus").count()),
    aggregate("sum", "amount", AMOUNT.cast(pl.Int64).sum()),
    aggregate("max", "price", col("price").max()),
    aggregate("min", "amount", AMOUNT.min()),
    aggregate("avg", "amount", AMOUNT.mean()),
    select(
        "fn_collect_list",
        [TEXTS],
        "select max(size(r)), sum(size(r)) from (select collect_list(ip) as r from texts group by shop) lists",
        "select max(len(r)), sum(len(r)) from (select list(ip) as r from texts group by shop)",
        "select max(length(r)), sum(length(r)) from (select groupArray(ip) as r from texts group by shop)",
        lambda rows: rows.group_by("shop").agg("ip").select(col("ip").list.len().max(), n=col("ip").list.len().sum()),
    ),
    ranking("row_number", "ordinal"),
    ranking("rank", "min"),
    number(
        NUMBERS,
        "case",
        "case when amount < 0 then 0 when amount < 500000 then 1 when shop < 100 then amount else 2 end",
        pl.when(AMOUNT < 0).then(0).when(AMOUNT < 500000).then(1).when(col("shop") < 100).then(AMOUNT).otherwise(2),
    ),
    number(NUMBERS, "if", "if(amount > 500000, amount, shop)", pl.when(AMOUNT > 500000).then(AMOUNT).otherwise("shop")),
    number(NUMBERS, "nvl", "nvl(bonus, 0)", col("bonus").fill_null(0), "ifnull(bonus, 0)", "ifNull(bonus, 0)"),
    text(TEXTS, "coalesce", "coalesce(uid, digits)", pl.coalesce("uid", "digits")),
    test(
        "in",
        "eventid in ('click', 'search', 'addCart', 'pay')",
        col("eventid").is_in(["click", "search", "addCart", "pay"]),
    ),
    test("like", "path like '%pg12%'", PATH.str.contains("pg12", literal=True)),
    test(
        "rlike",
        "path rlike '^/(news|video)/pg[0-9]{2}[?]'",
        PATH.str.contains("^/(news|video)/pg[0-9]{2}[?]"),
        "regexp_matches(path, '^/(news|video)/pg[0-9]{2}[?]')",
        "match(path, '^/(news|video)/pg[0-9]{2}[?]')",
    ),
    text(
        LINES,
        "regexp_replace",
        "regexp_replace(url, '[0-9]+', '#')",
        col("url").str.replace_all("[0-9]+", "#"),
        "regexp_replace(url, '[0-9]+', '#', 'g')",
        "replaceRegexpAll(url, '[0-9]+', '#')",
    ),
    text(
        LINES,
        "regexp_extract",
        f"regexp_extract(url, '{PAGE}', 1)",
        col("url").str.extract(PAGE),
        clickhouse=f"extract(url, '{PAGE}')",
    ),
    text(
        LINES,
        "get_json_object",
        "get_json_object(line, '$.device.ip')",
        col("line").str.json_path_match("$.device.ip"),
        "line ->> '$.device.ip'",
        "JSONExtractString(line, 'device', 'ip')",
        "clickhouse",
    ),
    select(
        "fn_json_tuple",
        [LINES],
        "select max(j.url), max(uid) from payloads lateral view json_tuple(line, 'url', 'uid') j as url, uid",
        "select max(j[1]), max(j[2]) from (select json_extract_string(line, ['url', 'uid']) as j from payloads)",
        """select max(j.url), max(j.uid)
            from (select JSONExtract(assumeNotNull(line), 'Tuple(url String, uid String)') as j from payloads)""",
        lambda rows: (
            rows.select(col("line").str.json_decode(pl.Struct({"url": pl.String, "uid": pl.String})))
            .unnest("line")
            .max()
        ),
        "clickhouse",
    ),
    text(
        LINES,
        "parse_url",
        "parse_url(url, 'QUERY', 'id')",
        col("url").str.extract("[?&]id=([^&#]*)"),
        "regexp_extract(url, '[?&]id=([^&#]*)', 1)",
        "extractURLParameter(url, 'id')",
        "clickhouse",
    ),
    text(
        LINES,
        "str_to_map",
        "str_to_map(pairs, ',', '=')['ip']",
        None,
        "map_from_entries([(p.split('=')[1], p.split('=')[2]) for p in pairs.split(',')])['ip']",
        "extractKeyValuePairs(assumeNotNull(pairs), '=', ',')['ip']",
        "clickhouse",
    ),
    number(TEXTS, "length", "length(path)", PATH.str.len_chars(), clickhouse="lengthUTF8(path)"),
    text(TEXTS, "upper", "upper(path)", PATH.str.to_uppercase(), clickhouse="upperUTF8(path)"),
    text(TEXTS, "substr", "substr(path, 2, 9)", PATH.str.slice(1, 9), clickhouse="substringUTF8(path, 2, 9)"),
    text(TEXTS, "concat", "concat(eventid, '_', ip)", col("eventid") + "_" + col("ip"), "eventid || '_' || ip"),
    text(
        TEXTS,
        "concat_ws",
        "concat_ws('|', eventid, digits, ip)",
        pl.concat_str("eventid", "digits", "ip", separator="|", ignore_nulls=True),
    ),
    text(
        TEXTS,
        "lpad",
        "lpad(digits, 10, '0')",
        col("digits").str.pad_start(10, "0"),
        None,
        "leftPadUTF8(digits, 10, '0')",
    ),
    text(TEXTS, "translate", "translate(path, '/?=', '___')", PATH.str.replace_many(["/", "?", "="], ["_"] * 3)),
    text(
        TEXTS,
        "split",
        "split(ip, '[.]')[2]",
        col("ip").str.split(".").list.get(2),
        "split(ip, '.')[3]",
        "splitByChar('.', assumeNotNull(ip))[3]",
    ),
    text(TEXTS, "hex", "hex(ip)", col("ip").str.encode("hex").str.to_uppercase(), favourite="clickhouse"),
    text(
        TEXTS,
        "conv",
        "conv(digits, 16, 10)",
        col("digits").str.to_integer(base=16).cast(pl.String),
        "('0x' || digits)::ubigint::varchar",
    ),
    text(TEXTS, "format_number", "format_number(price, 2)", None, "format('{:,.2f}', price)", "", "duckdb"),
    # The other peers have no hash that gives Hive's numbers.
    number(TEXTS, "hash", "hash(path)", None, "", "javaHash(path)", "clickhouse"),
    number(NUMBERS, "round", "round(price, 2)", col("price").round(2, "half_away_from_zero")),
    number(NUMBERS, "floor", "floor(price)", col("price").floor(), "floor(price)::bigint", "toInt64(floor(price))"),
    number(NUMBERS, "pmod", "pmod(amount, 7)", AMOUNT % 7, "(amount % 7 + 7) % 7"),
    text(
        NUMBERS,
        "date_add",
        "date_add(ordered, 30)",
        col("ordered") + pl.duration(days=30),
        "ordered + 30",
        "ordered + 30",
    ),
    text(
        NUMBERS,
        "date_sub",
        "date_sub(ordered, shop)",
        col("ordered") - pl.duration(days="shop"),
        "ordered - shop",
        "ordered - shop",
    ),
    number(
        NUMBERS,
        "datediff",
        "datediff(shipped, ordered)",
        (col("shipped") - col("ordered")).dt.total_days(),
        "shipped - ordered",
        "dateDiff('day', ordered, shipped)",
    ),
    text(
        NUMBERS,
        "trunc",
        "trunc(ordered, 'MM')",
        col("ordered").dt.month_start(),
        "date_trunc('month', ordered)::date",
        "toStartOfMonth(ordered)",
        "clickhouse",
    ),
    number(
        TEXTS,
        "unix_timestamp",
        "unix_timestamp(clock)",
        col("clock").str.to_datetime(CLOCK, cache=False).dt.epoch("s"),
        "epoch(clock::timestamp)::bigint",
        "toUnixTimestamp(clock)",
        "clickhouse",
    ),
    text(
        TEXTS,
        "from_unixtime",
        "from_unixtime(seconds)",
        pl.from_epoch("seconds").dt.strftime(CLOCK),
        "make_timestamp(seconds * 1000000)::varchar",
        "toString(toDateTime(seconds))",
        "clickhouse",
    ),
    text(
        TEXTS,
        "date_format",
        "date_format(clock, 'yyyy/MM/dd')",
        col("clock").str.to_datetime(CLOCK, cache=False).dt.strftime("%Y/%m/%d"),
        "strftime(clock::timestamp, '%Y/%m/%d')",
        "formatDateTime(toDateTime(clock), '%Y/%m/%d')",
        "clickhouse",
    ),
    number(TEXTS, "size", "size(scores)", col("scores").list.len(), "len(scores)", "length(scores)"),
    number(
        TEXTS,
        "sort_array",
        "sort_array(scores)[1]",
        col("scores").list.sort().list.get(1, null_on_oob=True),
        "list_sort(scores)[2]",
        "arrayElementOrNull(arraySort(scores), 2)",
    ),
    select(
        "fn_explode",
        [TEXTS],
        "select count(*), sum(r) from (select explode(scores) as r from texts) items",
        "select count(*), sum(r) from (select unnest(scores) as r from texts)",
        "select count(*), sum(arrayJoin(scores)) from texts",
        lambda rows: rows.select("scores").explode("scores").select(pl.len(), col("scores").cast(pl.Int64).sum()),
    ),
    saved(
        "array",
        "array<bigint>",
        "array(id, seconds)",
        "[id, seconds]",
        "[id, seconds]",
        pl.concat_list("id", "seconds"),
    ),
    saved(
        "map",
        "map<string,string>",
        "map('event', eventid, 'number', digits)",
        "map {'event': eventid, 'number': digits}",
        "map('event', eventid, 'number', digits)",
        None,
    ),
    saved(
        "named_struct",
        "struct<id:bigint,event:string>",
        "named_struct('id', id, 'event', eventid)",
        "{'id': id, 'event': eventid}",
        "cast((id, eventid), 'Tuple(id Nullable(Int64), event Nullable(String))')",
        pl.struct("id", event="eventid"),
    ),
]
