"""Statements and tools on tables in a bucket."""

import gzip
import json
import os
import random
from concurrent.futures import ThreadPoolExecutor

import pyarrow as pa
import pyarrow.dataset
import pyarrow.orc
import pyarrow.parquet
import pytest
from proxy import Proxy
from running import SHARED, check_cases

CASES = sorted((SHARED / "conformance" / "workloads").glob("*.cases"))
TEXT = "row format delimited fields terminated by ','"


@pytest.mark.parametrize("cases", [f"workloads/{file.name}" for file in CASES] + ["tables/writes.cases"])
def test_the_cases_give_hives_answers(lake, cases):
    program = [os.environ["SKEP"], "--hiveconf", f"hive.metastore.warehouse.dir={lake.url}"]
    check_cases(lake.folder, cases, program, lake.s3.environment())
    assert lake.objects() and not lake.leftovers()


@pytest.mark.parametrize("stored", ["parquet", "orc"])
def test_pyarrow_reads_a_table(lake, stored):
    lake.sql(f"""
        create table t (n int) partitioned by (p string) stored as {stored};
        insert into t values (1, 'a'), (2, 'b c+é'), (3, 'x/y:%'), (4, 'a');
        insert overwrite table t partition (p='a') values (5);
        insert into t partition (p='a') values (6)""")
    found = pyarrow.dataset.dataset(f"{lake.url[5:]}/t", filesystem=lake.s3.files(), format=stored, partitioning="hive")
    rows = sorted(f"{row['n']} {row['p']}" for row in found.to_table().to_pylist())
    assert rows == sorted(lake.sql("select * from t")) == ["2 b c+é", "3 x/y:%", "5 a", "6 a"]
    assert len(lake.objects()) == 4 and not lake.leftovers()


@pytest.mark.parametrize("write", [pyarrow.parquet.write_table, pyarrow.orc.write_table])
def test_only_the_needed_ranges_are_fetched(lake, write):
    rng, sink = random.Random(1), pa.BufferOutputStream()
    write(pa.table({"n": range(20_000), "wide": [rng.randbytes(200).hex() for _ in range(20_000)]}), sink)
    lake.put("t/file", sink.getvalue().to_pybytes())
    stored = write.__module__.split(".")[1]
    lake.sql(f"create external table t (n bigint, wide string) stored as {stored}")
    with Proxy(lake.s3) as proxy:
        assert lake.sql("select sum(n) from t", proxy.environment()) == [str(sum(range(20_000)))]
    ranges = [request.headers["range"][6:].split("-") for request in proxy.seen if request.path.endswith("t/file")]
    assert sum(int(last) - int(first) for first, last in ranges) < sink.getvalue().size / 8
    assert not any(request.writes for request in proxy.seen)
    assert lake.sql("select sum(length(wide)) from t") == ["8000000"]


def test_large_files_go_up_and_down_in_parts(lake):
    rng = random.Random(2)
    text = "".join(f"{n},{rng.randbytes(100).hex()}\n" for n in range(100_000)).encode()
    lake.put("raw/big.txt", text)
    lake.put("raw/small.txt.gz", gzip.compress(b"100000,x\n"))
    total = "select count(*), sum(n), sum(length(s)) from"
    rows = lake.sql(f"""
        create external table raw (n int, s string) {TEXT};
        create table copy {TEXT} as select * from raw;
        insert overwrite directory '@/out' {TEXT} select * from raw where n < 100000 order by n;
        {total} raw; {total} copy""")
    assert rows == [f"100001 {sum(range(100_001))} 20000001"] * 2
    assert lake.objects("out") == ["000000_0"] and lake.s3.read(f"{lake.url}/out/000000_0") == text


def test_a_listing_goes_on_past_its_first_page(lake):
    def put(n):
        return lake.s3.request("PUT", f"{lake.url[5:]}/t/p={n % 40}/{n}", {}, f"{n}\n".encode())[0]

    with ThreadPoolExecutor(4) as pool:
        assert set(pool.map(put, range(1100))) == {200}
    script = "create table t (n int) partitioned by (p int); msck repair table t; select count(*), sum(n) from t"
    assert lake.sql(script)[-1] == f"1100 {sum(range(1100))}"
    assert lake.sql("select count(*) from t where p = 3; drop table t") == ["28"]
    assert lake.objects() == []


def test_load_data_goes_in_every_direction(lake):
    for n in 1, 2:
        (lake.folder / f"local{n}.txt").write_text(f"{n}\n")
    for n in 3, 4, 5:
        lake.put(f"inbox/remote{n}.txt", f"{n}\n")
    rows = lake.sql(f"""
        create table there (n int); create table here (n int) location 'file://{lake.folder}/here';
        load data local inpath 'local1.txt' into table there; load data local inpath 'local1.txt' into table there;
        load data inpath '{lake.folder}/local2.txt' into table there;
        load data inpath '@/inbox/*[34].txt' into table there;
        load data inpath '{lake.url.replace("s3:", "s3a:")}/inbox' overwrite into table here;
        select * from there; select * from here""")
    assert rows == ["1", "1", "2", "3", "4", "5"]
    names = ["local1.txt", "local1_copy_1.txt", "local2.txt", "remote3.txt", "remote4.txt"]
    assert lake.objects() == [f"there/{name}" for name in names]
    assert [file.name for file in lake.folder.glob("local*")] == ["local1.txt"]
    assert lake.sql("load data local inpath 'local1.txt' overwrite into table there; select * from there") == ["1"]


def test_partitions_may_lie_in_either_store(lake):
    rows = lake.sql(f"""
        create table there (n int) partitioned by (p string);
        create table here (n int) partitioned by (p string) location 'file://{lake.folder}/here';
        alter table there add partition (p='a') location 'file://{lake.folder}/a' partition (p='b') location '@/b';
        alter table here add partition (p='a') location '@/a';
        from (select stack(3, 1, 'a', 2, 'b', 3, 'c') as (n, p)) s
        insert overwrite table there partition (p) select n, p insert overwrite table here partition (p) select -n, p;
        select * from there; select * from here""")
    assert rows == ["1 a", "2 b", "3 c", "-1 a", "-2 b", "-3 c"]
    assert [key.rsplit("/", 1)[0] for key in lake.objects()] == ["a", "b", "there/p=c"]
    lake.sql("drop table there; drop table here")
    assert lake.objects() == lake.leftovers() == [] and not list(lake.folder.glob("**/part-*"))


def test_tables_are_renamed_truncated_and_dropped(lake):
    rows = lake.sql(f"""
        create database d location '@/d'; create database near location 'file://{lake.folder}/near'; use d;
        create table t (n int) partitioned by (p string) clustered by (n) into 2 buckets;
        insert into t values (1, 'a'), (2, 'b'); insert into t values (3, 'a'); alter table t add partition (p='e');
        alter table t partition (p='a') rename to partition (p='c');
        alter table t rename to near.t; alter table near.t rename to d.t; alter table t rename to u;
        select * from u order by n; truncate table u partition (p='b'); msck table u; show partitions u""")
    assert rows == ["1 c", "2 b", "3 c", "p=b", "p=c", "p=e"]
    assert lake.objects() == [f"d/u/p=c/00000{n}_0{copy}" for n in (0, 1) for copy in ("", "_copy_1")]
    assert lake.sql("alter table d.u drop partition (p='c'); msck table d.u; select count(*) from d.u") == ["0"]
    lake.sql("drop database d cascade")
    assert lake.objects() == lake.leftovers() == []
    assert b"<Key>" not in lake.s3.request("GET", "lake", {"list-type": "2", "prefix": f"{lake.url[10:]}/"})[1]


def test_the_default_file_system_and_dfs(lake):
    (lake.folder / "a.txt").write_text("1\n")
    lake.put("scripts/more.hql", "select 7")
    rows = lake.sql(f"""
        set fs.defaultFS={lake.url}; set skep.fs.replaces=hdfs://nn;
        dfs -mkdir -p /raw/p=1; dfs -put a.txt /raw/p=1; dfs -cp /raw/p=1 /raw/p=2; dfs -mv /raw/p=2/a.txt /raw/p=2/b.txt;
        dfs -touchz /raw/_SUCCESS; dfs -test -d /raw; dfs -ls -R -C /raw; dfs -du -s /raw; dfs -cat /raw/*/*.txt;
        create external table raw (n int) partitioned by (p int) location 'hdfs://nn/raw';
        alter table raw add partition (p=2); select input__file__name from raw;
        dfs -get /raw got; dfs -getmerge /raw/p=* merged; dfs -rm /raw/p=1/*; dfs -test -d /raw/p=1;
        dfs -rmdir /raw/p=1; dfs -rm -r /raw; source @/scripts/more.hql""")
    listed = ["/raw/_SUCCESS", "/raw/p=1", "/raw/p=1/a.txt", "/raw/p=2", "/raw/p=2/b.txt"]
    removed = ["Deleted /raw/p=1/a.txt", "Deleted /raw"]
    assert rows == [*listed, "4  4  /raw", "1", "1", f"{lake.url}/raw/p=2/b.txt", *removed, "7"]
    assert (lake.folder / "got/p=2/b.txt").read_text() + (lake.folder / "merged").read_text() == "1\n1\n1\n"
    assert lake.objects() == ["scripts/more.hql"]


def test_convert_loads_each_line_once_and_the_tools_read_the_result(lake):
    lines = "".join(f"{n},d{n % 2}\n" for n in range(200))
    lake.put("logs/a.csv", lines + "oops,d0\n")
    convert = ["convert", "@/logs", "--csv", "--columns", "n int, d string", "--partition-by", "d", "--to", "@/out"]
    lake.ok(*convert)
    lake.ok(*convert)
    lake.put("logs/a.csv", lines + "oops,d0\n200,d0\n")
    lake.put("logs/a.csv.1.gz", gzip.compress((lines + "oops,d0\n").encode()))
    lake.ok(*convert, "--table", "t")
    [rejects] = lake.objects("out/_rejects")
    assert json.loads(lake.s3.read(f"{lake.url}/out/_rejects/{rejects}"))["line"] == 201
    assert json.loads(lake.ok("inspect", "@/out", "--output", "json"))["files"] == 3
    lake.ok("compact", "@/out")
    lake.ok(*convert)
    assert len(lake.objects("out/d=d0")) == 1 and len(lake.ok("cat", "@/out").splitlines()) == 201
    assert lake.sql("select count(*) from t; select max(n) from '@/out'") == ["201", "200"]
    lake.ok(*convert, "--overwrite")
    lake.ok("convert", "@/out", "--format", "orc", "--to", "local")
    assert len(lake.ok("cat", "local").splitlines()) == 201 and not lake.leftovers()
    assert f"LOCATION '{lake.url}/logs/a.csv'" in lake.ok("infer", "@/logs/a.csv")


@pytest.mark.parametrize(
    ("script", "reason"),
    [
        ("insert overwrite directory '@/raw' select 1", "which is not an earlier output"),
        ("insert overwrite directory '@/' select 1", "data of table `default."),
        ("insert overwrite directory 'S3A/t' select 1", "data of table `default.t`"),
        ("create table u (n int) location '@/'; drop table u", "data of table `default."),
        ("create external table u (n int) location 'S3A/raw'; insert overwrite table u select * from raw", "input"),
        ("create table u location '@/raw' as select 1", "not empty"),
        ("create table u (n int) location '@/loads'; truncate table u", "another table or warehouse"),
        ("load data inpath 'S3A/t' overwrite into table t", "this job's input"),
        ("insert overwrite directory '@/raw/log' select 1", "it is a file"),
        ("dfs -rm -r s3://lake", "refusing to remove"),
        ("dfs -rm -r @/", "the warehouse"),
        ("dfs -mv -f @/raw/log S3A/raw/log", "into itself"),
    ],
)
def test_guard_rails(lake, script, reason):
    lake.put("raw/log", "1\n")
    lake.put("loads/a/_skep/sources", "{}")
    lake.sql("create external table raw (n int); create table t as select * from raw")
    before = lake.objects()
    assert reason in lake.refusal(script.replace("S3A", lake.url.replace("s3:", "s3a:")))
    assert lake.objects() == before and not lake.leftovers()
