"""A scheduler and two executors, each a process of its own. $SKEP_WITH_CLUSTER is a build with that feature."""

import gzip
import json
import os
import random
import re
import signal
import socket
import subprocess
import time
from pathlib import Path

import pyarrow.dataset
import pyarrow.parquet
import pytest
from cluster import Cluster
from running import SHARED

SKEP = os.environ["SKEP_WITH_CLUSTER"]
SMALL_TASKS = ["--hiveconf", "skep.cluster.task.size=600KB"]
ROWS = 60_000
TABLES = """
create external table raw (id bigint, who string, n int, x double, tags map<string,string>, day string)
row format delimited fields terminated by '||' collection items terminated by ',' map keys terminated by '='
location '{logs}' tblproperties ('skip.header.line.count'='1');
create table events (id bigint, who string, n int, x double, tags map<string,string>)
partitioned by (day string) stored as parquet;
"""
LOAD = "insert overwrite table events partition (day) select * from raw"
TOTALS = "select count(*), count(distinct id), sum(id) from events"
LOADED = f"{ROWS}\t{ROWS}\t{ROWS * (ROWS - 1) // 2}\n"


def command(folder, *arguments):
    return [SKEP, "--warehouse", folder / "warehouse", *SMALL_TASKS, *arguments]


def run(folder, *arguments, **options):
    return subprocess.run(
        command(folder, *arguments), capture_output=True, text=True, timeout=300, check=False, **options
    )


def succeed(folder, *arguments, **options):
    done = run(folder, *arguments, **options)
    assert done.returncode == 0, done.stderr
    return done


def line(rng, number):
    n = "many" if number % 20_000 == 19_999 else rng.choice(["\\N", *map(str, range(40))])
    tags = f"page=/shop/item/{rng.randrange(500)},from={rng.choice(['feed', 'mail'])}"
    return f"{number}||用户{rng.randrange(3000)}||{n}||{rng.randrange(-8, 8) / 4}||{tags}||d{number * 3 // ROWS}\n"


@pytest.fixture(scope="module")
def logs(tmp_path_factory):
    """A large file, which is divided, a gzipped one, which cannot be, and small ones. Three values are no numbers."""
    folder, rng = tmp_path_factory.mktemp("logs"), random.Random(8)
    lines = [line(rng, number) for number in range(ROWS)]
    for name, start, end in [
        ("a.log", 0, 45_000),
        ("b.log.gz", 45_000, 58_000),
        ("c.log", 58_000, 59_999),
        ("d.log", 59_999, ROWS),
    ]:
        text = ("id||who||n||x||tags||day\n" + "".join(lines[start:end])).encode()
        (folder / name).write_bytes(gzip.compress(text) if name.endswith(".gz") else text)
    return folder


@pytest.fixture
def home(tmp_path, logs):
    succeed(tmp_path, "-e", TABLES.format(logs=logs))
    return tmp_path


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with Cluster(SKEP, tmp_path_factory.mktemp("cluster")) as started:
        started.add_executor()
        started.add_executor()
        yield started


@pytest.fixture
def own_cluster(tmp_path_factory):
    """One that a test may break. It has no executor yet."""
    with Cluster(SKEP, tmp_path_factory.mktemp("cluster"), "--executor-timeout", "4") as started:
        yield started


def staged(home):
    return [path for path in home.glob("warehouse/**/_skep/stage-*/**/*") if path.is_file()]


def start_load(home, cluster, statement=LOAD):
    """Returns once a task has begun to write."""
    driver = subprocess.Popen(
        command(home, "--cluster", cluster.url, "-e", statement), stderr=subprocess.PIPE, text=True
    )
    while not staged(home):
        assert driver.poll() is None, driver.stderr.read()
        time.sleep(0.002)
    return driver


def test_the_workloads_give_hives_answers(cluster):
    cases = SHARED / "conformance"
    environment = os.environ | {"SKEP_CLUSTER": cluster.url}
    done = subprocess.run([cases / "run", SKEP, cases / "workloads"], env=environment, capture_output=True, check=False)
    assert done.returncode == 0, done.stdout.decode()


QUERIES = [
    "select day, count(*), sum(n), avg(x), max(who), percentile(n, 0.5) from raw group by day",
    "select who, count(distinct n), min(tags['from']) from raw group by who",
    "select day, n, grouping__id, count(*), min(id) from raw group by day, n with cube",
    "select x, count(*) from raw group by x",
    "select count(*), stddev_pop(x) > 1 from raw where id < 0",
    "select * from (select who, id, row_number() over (partition by who order by n desc, id) r from raw) w where r < 3",
    "select a.day, b.day as other, count(*) from raw a full join raw b on a.id = b.id + 25000 group by a.day, b.day",
    "select d.name, count(*) from raw left join (select 'd1' as day, 'one' as name) d using (day) group by d.name",
    "select count(*) from raw where n not in (select n from raw where id < 30 and n is not null)",
    "select k, count(distinct v) from raw lateral view explode(tags) t as k, v group by k",
    "select id, tags from raw order by x desc, id limit 5",
    "select max(id) from raw union all select id from raw where id % 9000 = 0",
    "select input__file__name as file, count(*) from raw group by input__file__name",
    "select count(*), sum(b.n) from raw a join raw b on a.id = cast(b.id as double) - 0.0",
    "select " + " + ".join(["n"] * 40) + " from raw where id < 20",
]


@pytest.mark.parametrize("query", QUERIES, ids=range(len(QUERIES)))
def test_many_tasks_answer_as_one_process_does(home, cluster, query):
    # Rows that are printed would be read in order, by one task.
    script = f"create temporary table answer stored as orc as {query}; select * from answer"
    here, there = succeed(home, "-e", script), succeed(home, "--cluster", cluster.url, "-e", script)
    assert sorted(there.stdout.splitlines()) == sorted(here.stdout.splitlines()) != []
    assert int(re.search(r"the cluster ran (\d+)", there.stderr)[1]) > 4
    warnings = [[text for text in done.stderr.splitlines() if text.startswith("warning")] for done in (here, there)]
    assert warnings[0] == warnings[1]


def test_a_long_chain_of_stages(home, cluster):
    query = "select id from raw where id < 100"
    for _ in range(30):
        query = f"select max(id) + 1 as id from ({query}) below group by id * 2"
    script = f"set skep.cluster.task.size=2MB; select min(id), count(*) from ({query}) top"
    done = succeed(home, "--cluster", cluster.url, "-e", script)
    assert done.stdout == "30\t100\n" and "in 32 stages" in done.stderr


def test_executors_write_what_the_driver_commits(home, cluster):
    script = f"""{LOAD};
        create table buckets (id bigint, who string) clustered by (id) sorted by (id) into 4 buckets stored as orc;
        from events insert into buckets select id, who insert overwrite directory '{home}/export' select id where n = 7;
        {TOTALS}; select count(*), sum(id) from buckets; select count(*) from events where n = 7"""
    done = succeed(home, "--cluster", cluster.url, "-e", script)
    totals, buckets, sevens = done.stdout.splitlines(keepends=True)
    assert (totals, buckets) == (LOADED, LOADED.split("\t", 1)[1])
    assert "3 values became NULL, first at " in done.stderr and "a.log:20001: " in done.stderr
    assert sum(len(path.read_text().splitlines()) for path in (home / "export").glob("0*")) == int(sevens)
    assert len(list(home.glob("warehouse/buckets/*.orc"))) == 4
    assert pyarrow.dataset.dataset(home / "warehouse/events", partitioning="hive").count_rows() == ROWS
    assert not staged(home)


@pytest.mark.parametrize("then", ["", "sort by n desc, id"])
def test_distribute_by_gives_each_partition_one_file(home, cluster, then):
    script = f"{LOAD} distribute by day {then}; {TOTALS}"
    assert succeed(home, "--cluster", cluster.url, "-e", script).stdout == LOADED
    files = list(home.glob("warehouse/events/*/*.parquet"))
    assert len(files) == 3
    for path in files if then else []:
        values = pyarrow.parquet.read_table(path, partitioning=None)["n"].drop_null().to_pylist()
        assert values == sorted(values, reverse=True)


def test_backfill_and_a_local_export(home, cluster):
    (home / "day.hql").write_text(
        f"insert overwrite local directory '{home}/out/${{day}}' select id from raw where n < 99"
    )
    done = succeed(
        home, "--cluster", cluster.url, "backfill", "--from", "2024-03-01", "--to", "2024-03-02", "-f", home / "day.hql"
    )
    assert "ran here" not in done.stderr
    expected = int(succeed(home, "-e", "select count(n) from raw").stdout)
    assert [len(path.read_text().splitlines()) for path in sorted(home.glob("out/*/0*"))] == [expected] * 2


def test_an_unended_line_is_loaded_when_the_filter_reads_a_table(home, cluster):
    (home / "new.log").write_text("1,1\n2,2\n3,3")
    flags = ["--delimiter", ",", "--columns", "id int, k int", "--where", "k in (select n from raw)"]
    succeed(home, "convert", *flags, home / "new.log", "--to", home / "lake", "--cluster", cluster.url)
    assert pyarrow.dataset.dataset(home / "lake").count_rows() == 3


def test_convert_accounts_for_each_line_once(tmp_path, logs, cluster):
    columns = "id bigint, who string, n int, x double, tags string, day string"
    flags = ["convert", "--delimiter", "||", "--header", "--columns", columns, "--partition-by", "day"]
    log, text = tmp_path / "growing.log", (logs / "a.log").read_bytes()
    log.write_bytes(text[: text.index(b"\n25000||") + 1])
    first = succeed(tmp_path, *flags, "growing.log", "--to", "lake", "--cluster", cluster.url, cwd=tmp_path)
    log.write_bytes(text)
    second = succeed(tmp_path, *flags, logs / "b.log.gz", log, "--to", tmp_path / "lake", "--cluster", cluster.url)
    assert "the cluster ran" in first.stderr and "skipped 25,001 lines loaded before" in second.stderr
    # The checksums that the tasks added up are those that one process finds.
    (tmp_path / "rotated.log.gz").write_bytes(gzip.compress(text))
    assert "loaded already" in succeed(tmp_path, *flags, "rotated.log.gz", "--to", "lake", cwd=tmp_path).stderr
    ids = pyarrow.dataset.dataset(tmp_path / "lake", partitioning="hive").to_table()["id"].to_pylist()
    assert sorted(ids) == [number for number in range(58_000) if number not in (19_999, 39_999)]
    rejects = [json.loads(text) for path in tmp_path.glob("lake/_rejects/*") for text in path.read_text().splitlines()]
    assert sorted((Path(reject["file"]).name, reject["line"]) for reject in rejects) == [
        ("growing.log", 20_001),
        ("growing.log", 40_001),
    ]


def test_a_script_of_transform_runs_on_the_driver(home, cluster):
    done = succeed(home, "--cluster", cluster.url, "-e", "select transform (id) using 'wc -l' as n from raw")
    assert done.stdout == f"{ROWS}\n" and "ran here and not on the cluster" in done.stderr


@pytest.mark.parametrize(
    "query",
    [
        "select * from raw",
        "select id, max(who), max(n), max(x), map(), day from raw group by id, day",
        "select id, who, row_number() over (partition by cast(rand() * 50 as int) order by n), x, tags, day from raw",
    ],
    ids=["load", "grouping", "salted"],
)
def test_a_killed_executor_doubles_and_loses_nothing(home, own_cluster, query):
    victim, _ = own_cluster.add_executor(), own_cluster.add_executor()
    driver = start_load(home, own_cluster, f"insert into events partition (day) {query}")
    victim.kill()
    assert driver.poll() is None
    assert driver.wait(timeout=300) == 0, driver.stderr.read()
    assert succeed(home, "-e", TOTALS).stdout == LOADED
    assert not staged(home)


@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGINT])
def test_a_stopped_driver_leaves_the_old_table(home, cluster, how):
    succeed(home, "-e", "insert into events partition (day='d0') select 7, 'old', 1, 1, map()")
    driver = start_load(home, cluster)
    driver.send_signal(how)
    assert driver.wait(timeout=60) != 0
    assert succeed(home, "-e", TOTALS).stdout == "1\t1\t7\n"
    assert succeed(home, "--cluster", cluster.url, "-e", f"{LOAD}; {TOTALS}").stdout == LOADED
    assert not staged(home)


def refused(home, url, *pieces):
    done = run(home, "--cluster", url, "-e", LOAD)
    assert done.returncode == 1 and all(piece in done.stderr for piece in pieces), done.stderr
    assert succeed(home, "-e", TOTALS).stdout == "0\t0\tNULL\n"


def test_a_scheduler_that_cannot_work_is_named(home, own_cluster):
    refused(home, own_cluster.url, f"the scheduler at {own_cluster.url} has no executor")
    refused(home, "ftp://somewhere/else", "is not the address of a scheduler")
    with socket.create_server(("127.0.0.1", 0)) as silent:
        url = f"http://127.0.0.1:{silent.getsockname()[1]}"
        refused(home, url, f"cannot reach the scheduler at {url}")
    refused(home, url, f"cannot reach the scheduler at {url}", "refused")


def test_losing_every_executor_fails_the_statement(home, own_cluster):
    only = own_cluster.add_executor()
    driver = start_load(home, own_cluster)
    only.kill()
    assert driver.wait(timeout=120) == 1 and own_cluster.url in driver.stderr.read()
    assert succeed(home, "-e", TOTALS).stdout == "0\t0\tNULL\n"


def test_an_executor_of_another_version_is_named(home, own_cluster):
    ours = subprocess.check_output([SKEP, "--version"]).strip()
    theirs = ours.translate(bytes.maketrans(b"0123456789", b"1234567890"))
    other = home / "other-skep"
    other.write_bytes(Path(SKEP).read_bytes().replace(ours + b"\n", theirs + b"\n"))
    other.chmod(0o755)
    own_cluster.add_executor([str(other)])
    refused(
        home,
        own_cluster.url,
        f"it is {theirs.decode()}, and the driver is {ours.decode()}",
        "the executor at 127.0.0.1:",
    )


def test_an_error_of_a_task_comes_as_it_would_here(home, cluster):
    query = "select count(cast(id as int) * 2000000000) from raw"
    here, there = run(home, "-e", query), run(home, "--cluster", cluster.url, "-e", query)
    assert here.returncode == there.returncode == 1 and "overflow" in here.stderr and "overflow" in there.stderr


def test_executors_read_and_write_a_bucket_with_their_own_keys(tmp_path, logs, s3):
    lake, environment = s3.new_folder(), s3.environment()
    for path in logs.iterdir():
        s3.write(f"{lake}/logs/{path.name}", path.read_bytes())
    tables = TABLES.format(logs=f"{lake}/logs").replace(
        "stored as parquet", f"stored as parquet location '{lake}/events'"
    )
    with Cluster(SKEP, tmp_path, "--executor-timeout", "4", environment=environment) as cluster:
        cluster.add_executor()
        cluster.add_executor()
        done = succeed(tmp_path, "--cluster", cluster.url, "-e", f"{tables} {LOAD}; {TOTALS}", env=environment)
        assert done.stdout == LOADED and "a.log:20001: " in done.stderr and "ran here" not in done.stderr

        flags = [
            "--delimiter",
            "||",
            "--header",
            "--columns",
            "id bigint, who string, n int, x double, t string, d string",
        ]
        convert = ["convert", f"{lake}/logs", *flags, "--to", f"{lake}/lines", "--cluster", cluster.url]
        assert "wrote 59,997 rows" in succeed(tmp_path, *convert, env=environment).stderr
        assert "loaded already" in succeed(tmp_path, *convert, env=environment).stderr

        append = command(
            tmp_path, "--cluster", cluster.url, "-e", "insert into events partition (day) select * from raw"
        )
        with subprocess.Popen(append, env=environment) as driver:
            while not s3.uploads(f"{lake}/events"):
                assert driver.poll() is None
            cluster.processes[-1].kill()
        assert driver.returncode == 0
    assert succeed(tmp_path, "-e", TOTALS, env=environment).stdout == f"{2 * ROWS}\t{ROWS}\t{ROWS * (ROWS - 1)}\n"
    assert s3.uploads(lake) == []
