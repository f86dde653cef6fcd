"""Queries that the race lacks. Where a result is large and is not the point, the query sums it up."""

from itertools import combinations
from pathlib import Path

import polars as pl
from model import Case, Data, Folders
from polars import col
from selects import select, table

EVENT = "pick(i, 6, ['pageView','click','adShow','search','addCart','share'])"
VISIT = {
    "id bigint": "i",
    "guid bigint": "r(skewed(i, 2, ${rows} // 20), 5, 9000000000000)",
    "ts bigint": "1677628800000 + i * 17",
    "eventid string": EVENT,
    "province string": "'省' || skewed(i, 4, 30)",
    "url string": "'http://www.example.com' || page(i, 7)",
    "ip string": "ip(i)",
    "millis int": "skewed(i, 8, 60000)::int",
    "price double": "r(i, 9, 4000000) / 4.0",
}
VISITS = table("visits", 5_000_000, VISIT)


def to_orc(path: Path) -> None:
    """With the settings of Hive's writer."""
    import pyarrow.orc
    import pyarrow.parquet

    rows = pyarrow.parquet.read_table(path)
    pyarrow.orc.write_table(
        rows, path, compression="zlib", compression_block_size=1 << 18, dictionary_key_size_threshold=0.8
    )


ORC = Data("orc_visits", 5_000_000, VISITS.data.query, file="part-0.orc", finish=to_orc)
TSV = Data(
    "tsv_visits", 4_000_000, VISITS.data.query, "(format csv, header false, quote '', delimiter '\t')", "part-0.tsv"
)
DAYS = Data(
    "daily_visits",
    200_000,
    "select i as id, skewed(i, 8, 60000) as millis, (date '2000-01-01' + (i // 20)::int)::varchar as dt from range(${rows}) t(i)",
    "(format parquet, partition_by dt)",
    file="",
)
SUMMARY = "select province, count(*), sum(millis), max(price) from TABLE where eventid <> 'share' group by province"
NEEDLE = "select count(*), max(url), max(ip), sum(price) from TABLE where millis = 31415"
TYPES = {"bigint": pl.Int64, "int": pl.Int32, "double": pl.Float64, "string": pl.String}
SCHEMA = {column.split()[0]: TYPES[column.split()[1]] for column in VISIT}


def over_orc(name: str, query: str) -> Case:
    return Case(
        name,
        [ORC],
        setup=f"create external table visits ({VISITS.columns}) stored as orc location '${{orc_visits}}'",
        sql=query.replace("TABLE", "visits"),
        clickhouse=query.replace("TABLE", "file('${orc_visits}/*.orc')"),
    )


def summary_of_text(folders: Folders) -> pl.LazyFrame:
    rows = pl.scan_csv(
        f"{folders['tsv_visits']}/*.tsv", separator="\t", has_header=False, quote_char=None, schema=SCHEMA
    )
    return (
        rows.filter(col("eventid") != "share")
        .group_by("province")
        .agg(pl.len(), col("millis").cast(pl.Int64).sum(), col("price").max())
    )


def summed(rows: pl.LazyFrame, *columns: str) -> pl.LazyFrame:
    return rows.select(pl.len(), *(col(column).cast(pl.Int64).sum() for column in columns))


KEYS = table(
    "orders",
    15_000_000,
    {"customer bigint": "r(i * 1000003 % ${rows} * 2 // 3, 1, 9000000000000000)", "amount int": "r(i, 2, 900)::int"},
)
DIMENSIONS = ["eventid", "province", "os", "channel", "version"]
FACTS = table(
    "facts",
    5_000_000,
    {
        "eventid string": EVENT,
        "province string": "'省' || skewed(i, 4, 30)",
        "os string": "pick(i, 14, ['android','ios','harmony','windows'])",
        "channel string": "'ch' || skewed(i, 19, 20)",
        "version string": "'2.' || skewed(i, 17, 9) || '.1'",
        "millis int": "skewed(i, 8, 60000)::int",
    },
)
CUBE = f"""select count(*), sum(n), sum(total) from (
    select count(*) as n, sum(millis) as total from facts group by cube({", ".join(DIMENSIONS)})) cells"""


def cube(rows: pl.LazyFrame) -> pl.LazyFrame:
    """Polars has no CUBE, so each set is a grouping of the finest one."""
    finest = rows.group_by(DIMENSIONS).agg(n=pl.len().cast(pl.Int64), total=col("millis").cast(pl.Int64).sum()).cache()
    sums = [col("n").sum(), col("total").sum()]
    sets = (keys for size in range(1, len(DIMENSIONS) + 1) for keys in combinations(DIMENSIONS, size))
    cells = [finest.select(sums), *(finest.group_by(keys).agg(sums).select("n", "total") for keys in sets)]
    return summed(pl.concat(cells), "n", "total")


POSTS = table(
    "posts",
    5_000_000,
    {
        "province string": "'省' || skewed(i, 4, 30)",
        "views int": "skewed(i, 8, 60000)::int",
        "tags array<string>": "['tag' || skewed(i * 8 + n, 3, 200) for n in range(r(i, 2, 6))]",
    },
)
PERSON = "'u' || r({}, 70, 9000000000000000)"
BEFORE = table("stock", 3_000_000, {"sku string": PERSON.format("i"), "held int": "r(i, 1, 500)::int"})
AFTER = table("counts", 2_000_000, {"sku string": PERSON.format("i * 2"), "found int": "r(i, 2, 500)::int"})
SALES = table(
    "sales",
    10_000_000,
    {
        "buyer bigint": "skewed(i, 1, ${rows} // 20) * 37",
        "item int": "skewed(i, 2, ${rows} // 100)::int",
        "store int": "r(i, 3, ${rows} // 500)::int",
        "amount int": "r(i, 4, 900)::int",
    },
)
BUYERS = table("buyers", 500_000, {"buyer bigint": "i * 37", "province string": "'省' || skewed(i, 4, 30)"})
ITEMS = table("items", 100_000, {"item int": "i::int", "category string": "'c' || skewed(i, 5, 20)"})
STORES = table("stores", 20_000, {"store int": "i::int", "opened int": "(2000 + r(i, 6, 24))::int"})
SLIDING = """select count(*), sum(total), sum(highest) from (
    select sum(price) over w as total, max(millis) over w as highest from visits
    window w as (PARTITION order by ts rows between 29 preceding and current row)) slid"""


def sliding(name: str, partition: str) -> Case:
    def slide(rows: pl.LazyFrame) -> pl.LazyFrame:
        frames = [col("price").rolling_sum(30, min_samples=1), col("millis").rolling_max(30, min_samples=1)]
        slid = rows.sort("ts").select(frame.over(partition) if partition else frame for frame in frames)
        return slid.select(pl.len(), col("price").sum(), col("millis").cast(pl.Int64).sum())

    return select(name, [VISITS], SLIDING.replace("PARTITION", partition and f"partition by {partition}"), polars=slide)


def sort(name: str, key: str) -> Case:
    """Each row's place in the file is compared too."""
    return select(
        name,
        [VISITS],
        f"select id, guid, url, price from visits order by {key} desc, id",
        polars=lambda rows: rows.select("id", "guid", "url", "price").sort(key, "id", descending=[True, False]),
        saved="id bigint, guid bigint, url string, price double",
        reader="read_parquet(FILES, file_row_number = true)",
    )


CASES = [
    over_orc("orc_summary", SUMMARY),
    over_orc("orc_filter", NEEDLE),
    Case(
        "text_summary",
        [TSV],
        setup=f"""create external table visits ({VISITS.columns})
            row format delimited fields terminated by '\\t' location '${{tsv_visits}}'""",
        sql=SUMMARY.replace("TABLE", "visits"),
        duckdb=SUMMARY.replace(
            "TABLE",
            f"""read_csv('${{tsv_visits}}/*.tsv', delim = '\t', header = false, quote = '', auto_detect = false,
                columns = {dict(column.split() for column in VISIT)})""",
        ),
        clickhouse=SUMMARY.replace(
            "TABLE", f"file('${{tsv_visits}}/*.tsv', TSVRaw, '{VISITS.columns.replace('string', 'String')}')"
        ),
        polars=summary_of_text,
        favourite="polars",
    ),
    # Each engine is given the table, and finds the partition by itself.
    Case(
        "one_partition",
        [DAYS],
        setup="""create external table days (id bigint, millis bigint) partitioned by (dt string)
            stored as parquet location '${daily_visits}'; msck repair table days""",
        sql="select count(*), sum(millis) from days where dt = '2000-02-01'",
        duckdb="select count(*), sum(millis) from '${daily_visits}/*/*.parquet' where dt = '2000-02-01'",
        clickhouse="select count(*), sum(millis) from file('${daily_visits}/*/*.parquet') where dt = '2000-02-01'",
        polars=lambda folders: summed(
            pl.scan_parquet(folders["daily_visits"], hive_schema={"dt": pl.String}).filter(dt="2000-02-01"), "millis"
        ),
        favourite="polars",
    ),
    select(
        "selective_filter",
        [VISITS],
        NEEDLE.replace("TABLE", "visits"),
        # In Polars the sum of no rows is zero.
        polars=lambda rows: rows.filter(millis=31415).select(
            pl.len(), col("url", "ip").max(), total=pl.when(pl.len() > 0).then(col("price").sum())
        ),
    ),
    select(
        "ten_million_groups",
        [KEYS],
        """select count(*), max(n), max(total)
            from (select count(*) as n, sum(amount) as total from orders group by customer) customers""",
        polars=lambda rows: (
            rows.group_by("customer").agg(col("amount").sum(), n=pl.len()).select(pl.len(), col("n", "amount").max())
        ),
    ),
    select("cube", [FACTS], CUBE, polars=cube),
    select(
        "percentile",
        [VISITS],
        "select province, eventid, percentile(millis, 0.95) from visits group by province, eventid",
        "select province, eventid, quantile_cont(millis, 0.95) from visits group by all",
        "select province, eventid, quantileExactInclusive(0.95)(millis) from visits group by all",
        lambda rows: rows.group_by("province", "eventid").agg(col("millis").quantile(0.95, "linear")),
    ),
    select(
        "collect_set",
        [VISITS],
        """select count(*), sum(size(r)), max(sort_array(r)[0])
            from (select collect_set(province) as r from visits group by guid) sets""",
        """select count(*), sum(len(r)), max(list_min(r))
            from (select list(distinct province) as r from visits group by guid)""",
        """select count(*), sum(length(r)), max(arrayMin(r))
            from (select groupUniqArray(province) as r from visits group by guid)""",
        lambda rows: (
            rows.group_by("guid")
            .agg(r=col("province").unique())
            .select(pl.len(), col("r").list.len().sum(), first=col("r").list.min().max())
        ),
    ),
    select(
        "explode",
        [POSTS],
        "select province, tag, sum(views) from posts lateral view explode(tags) t as tag group by province, tag",
        "select province, tag, sum(views) from (select *, unnest(tags) as tag from posts) group by all",
        "select province, tag, sum(views) from posts array join tags as tag group by all",
        lambda rows: (
            rows.explode("tags").drop_nulls("tags").group_by("province", "tags").agg(col("views").cast(pl.Int64).sum())
        ),
    ),
    select(
        "full_join",
        [BEFORE, AFTER],
        "select count(*), sum(held), sum(found) from stock full join counts on stock.sku = counts.sku",
        polars=lambda stock, counts: summed(stock.join(counts, on="sku", how="full"), "held", "found"),
    ),
    select(
        "multi_way_join",
        [SALES, BUYERS, ITEMS, STORES],
        """select province, category, sum(amount) from sales
            join buyers on sales.buyer = buyers.buyer join items on sales.item = items.item
            join stores on sales.store = stores.store where opened < 2012 group by province, category""",
        polars=lambda sales, buyers, items, stores: (
            sales.join(stores.filter(col("opened") < 2012), on="store")
            .join(buyers, on="buyer")
            .join(items, on="item")
            .group_by("province", "category")
            .agg(col("amount").cast(pl.Int64).sum())
        ),
    ),
    sort("sort_numbers", "price"),
    sort("sort_text", "url"),
    sliding("sliding_frames", "province"),
    sliding("sliding_whole", ""),
]
