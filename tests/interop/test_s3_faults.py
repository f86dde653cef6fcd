"""A statement on S3 happens whole or not at all, whatever fails and whoever else is at work."""

import itertools
import json
import random
import threading
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import unquote

import pytest
from lake import Lake, finish
from proxy import Proxy, error

SETUP = """
    create table t (n int) partitioned by (p string); insert into t values (1, 'a'), (2, 'b');
    create table near location '${system:user.dir}/near' as select 3 n;
    insert overwrite directory '@/out' select 4; create external table `out` (n int)"""
NEW_ROWS = "from (select stack(2, 5, 'a', 6, 'c') as (n, p)) s"
STATEMENTS = {
    "overwrite": f"{NEW_ROWS} insert overwrite table t partition (p) select n, p",
    "export": "insert overwrite directory '@/out' select 55",
    "both stores": f"{NEW_ROWS} insert into t partition (p) select n, p insert overwrite table near select n",
    "load": "load data inpath '@/out' overwrite into table t partition (p='a')",
    "rename": "alter table t rename to u",
    "drop": "drop table t",
}
CONVERT = ["convert", "log", "--csv", "--columns", "n int, p string", "--partition-by", "p", "--to", "@/loaded"]


def state(lake):
    """The rows as skep gives them, and then the files as any engine finds them."""
    script = (
        "set hive.cli.errors.ignore=true; select * from t; select * from u; select * from near; select * from `out`"
    )
    rows = lake.sql(script)
    files = [
        (key.split("part-")[0], lake.s3.read(f"{lake.url}/{key}")) for key in lake.objects() if "_skep/" not in key
    ]
    return rows, sorted(files)


class Fault:
    """Strikes at the Nth request that writes. Like Amazon's server, it forgets an upload once that is complete."""

    def __init__(self, kind, number):
        self.kind, self.number, self.count = kind, number, itertools.count(1)
        self.has_struck, self.process, self.completed = False, None, set()
        self.one_at_a_time = threading.Lock()

    def __call__(self, request):
        with self.one_at_a_time:
            if self.has_struck and self.kind != "refusal":
                return error(403, "AccessDenied")
            if not request.writes or next(self.count) != self.number:
                return self.forward(request)
            self.has_struck = True
            if self.kind != "refusal":
                self.forward(request)
            if self.kind == "kill":
                self.process.kill()
            return error(403, "AccessDenied")

    def forward(self, request):
        if request.completes and request.path in self.completed:
            return error(404, "NoSuchUpload")
        self.completed |= {request.path} if request.completes else set()
        return request.forward()

    def run(self, lake, *arguments):
        with Proxy(lake.s3, self) as proxy:
            with self.one_at_a_time:
                self.process = lake.start(*arguments, env=proxy.environment())
            return finish(self.process)


def prepared(s3, folder):
    lake = Lake(s3, folder)
    lake.sql(SETUP)
    return lake


@pytest.mark.parametrize("kind", ["kill", "outage", "refusal"])
@pytest.mark.parametrize("statement", STATEMENTS)
def test_a_fault_at_any_request_leaves_the_old_or_the_new(s3, tmp_path, statement, kind):
    lake, script = prepared(s3, tmp_path / "whole"), STATEMENTS[statement]
    old, _, new = state(lake), lake.sql(script), state(lake)
    lake, outcomes = prepared(s3, tmp_path / "0"), []
    for number in itertools.count(1):
        fault = Fault(kind, number)
        done = fault.run(lake, "-S", "-e", script)
        if kind == "kill":
            # The recovery is cut off too.
            again = Fault(kind, 1 + number % 5)
            again.completed = fault.completed
            again.run(lake, "-S", "-e", "set hive.cli.errors.ignore=true; select * from t; select * from `out`")
        found = state(lake)
        is_in_doubt = done.returncode < 0 or "may have happened" in done.stderr
        assert found in ([old, new] if is_in_doubt else [old if done.returncode else new]), (number, done.stderr)
        outcomes.append(found == new)
        if statement == "export":
            # No catalog knows of it, so it takes a write to the same folder to clear up.
            lake.sql(script if found == new else "insert overwrite directory '@/out' select 4")
        assert not lake.leftovers(), number
        if not fault.has_struck:
            break
        if found == new:
            lake = prepared(s3, tmp_path / str(number))
    assert outcomes[0] is False and outcomes.count(True) > 3


def test_a_killed_convert_loses_and_doubles_nothing(lake):
    for number in itertools.count(1):
        with (lake.folder / "log").open("a") as log:
            log.write(f"{number},a\n{-number},b\n")
        fault = Fault("kill", number)
        fault.run(lake, *CONVERT)
        lake.ok(*CONVERT)
        assert len(set(rows := lake.ok("cat", "@/loaded").splitlines())) == len(rows) == 2 * number
        assert not lake.leftovers()
        if not fault.has_struck:
            break


def test_drops_and_503s_are_survived(lake):
    rng, completed, begun_unheard = random.Random(8), set(), set()

    def flaky(request):
        fate = rng.randrange(16)
        if fate < 2:
            return [None, error(503, "SlowDown")][fate]
        if request.completes and fate == 2:
            return error(200, "InternalError")
        if request.completes and request.path in completed:
            return error(404, "NoSuchUpload")
        answer = request.forward()
        completed.update([request.path] if request.completes else [])
        if request.method == "POST" and "?uploads" in request.path and fate in (3, 4):
            begun_unheard.add(unquote(request.path.split("?")[0]).removeprefix("/lake/"))
        answer.is_cut = fate == 3
        return None if fate == 4 else answer

    (lake.folder / "log").write_text("".join(f"{n},{n % 3}\n" for n in range(200_000)))
    with Proxy(lake.s3, flaky) as proxy:
        environment = proxy.environment()
        script = "; ".join([SETUP, *list(STATEMENTS.values())[:-1], "select * from u"])
        assert lake.sql(script, environment) == ["55 a", "2 b", "6 c", "6 c"]
        lake.sql("dfs -put log @/log", environment)
        lake.ok(CONVERT[0], "@/log", *CONVERT[2:], env=environment)
        assert lake.sql("select count(*), sum(n) from '@/loaded'", environment) == [f"200000 {sum(range(200_000))}"]
    # skep never learnt the ID of such an upload, which is empty.
    assert set(lake.leftovers()) <= begun_unheard


def test_writers_take_turns_and_readers_see_whole_statements(lake):
    lake.sql("create table t (n int) partitioned by (p int); insert into t values (0, 0), (0, 1), (0, 2)")
    lake.sql("create table log (n int) clustered by (n) into 1 buckets")

    def write(writer):
        numbers = range(writer * 10, writer * 10 + 5)
        each = "insert overwrite table t values ({0}, 0), ({0}, 1), ({0}, 2); insert into log values ({0})"
        lake.sql("; ".join(map(each.format, numbers)))

    with ThreadPoolExecutor(3) as pool:
        writers = [pool.submit(write, writer) for writer in range(3)]
        while not all(writer.done() for writer in writers):
            assert lake.sql("select count(*), count(distinct n) from t;" * 5) == ["3 1"] * 5
    assert [writer.result() for writer in writers] == [None] * 3
    assert lake.sql("select count(*), count(distinct n) from log") == ["15 15"] and not lake.leftovers()


def test_converts_with_different_warehouses_load_a_line_once(lake):
    lake.put("log", "1,a\n2,b\n")
    others = [Lake(lake.s3, lake.folder / name) for name in "abcd"]
    running = [other.start("convert", f"{lake.url}/log", *CONVERT[2:-1], f"{lake.url}/loaded") for other in others]
    assert [finish(process).returncode for process in running] == [0] * 4
    assert len(lake.ok("cat", "@/loaded").splitlines()) == 2 and not lake.leftovers()


class Gate:
    """Holds back the requests for which `holds` is true, until it is opened."""

    def __init__(self, holds):
        self.holds, self.reached, self.opened = holds, threading.Event(), threading.Event()

    def __call__(self, request):
        if self.holds(request):
            self.reached.set()
            self.opened.wait(120)
        return request.forward()

    def run(self, lake, script, meanwhile):
        with Proxy(lake.s3, self) as proxy:
            process = lake.start("-S", "-e", script, env=proxy.environment())
            try:
                assert self.reached.wait(120)
                meanwhile()
            finally:
                self.opened.set()
            return finish(process)


def reads_data(request):
    return "range" in request.headers


def test_a_reader_keeps_its_files(lake):
    lake.sql(SETUP)
    changes = f"{STATEMENTS['overwrite']}; {STATEMENTS['export']}; drop table t"
    done = Gate(reads_data).run(lake, "select sum(t.n + o.n) from t, `out` o", lambda: lake.sql(changes))
    assert done.stdout == "11\n", done.stderr
    assert lake.objects() == ["out/000000_0"] and not lake.leftovers()


def test_copies_go_when_their_reader_ends_under_the_writers_lock(lake):
    lake.sql(SETUP)
    releasing = Gate(lambda request: request.method == "DELETE" and request.path.endswith("/t/_skep/lock"))
    with ThreadPoolExecutor(1) as pool:
        reader_ended, writer = threading.Event(), []

        def overwrite():
            writer.append(pool.submit(releasing.run, lake, STATEMENTS["overwrite"], lambda: reader_ended.wait(60)))
            assert releasing.reached.wait(60)

        done = Gate(reads_data).run(lake, "select sum(n) from t", overwrite)
        reader_ended.set()
    assert done.stdout == "3\n" and writer[0].result().returncode == 0 and not lake.leftovers()


def test_a_reader_that_is_not_known_fails_rather_than_mix_versions(lake):
    lake.sql(SETUP)
    other, export = Lake(lake.s3, lake.folder / "other"), f"insert overwrite directory '{lake.url}/out' select 5"
    done = Gate(reads_data).run(lake, "select * from `out`", lambda: other.sql(export))
    assert done.returncode == 1 and "replaced or removed while it was being read" in done.stderr


def test_an_overwrite_does_not_drop_rows_that_it_has_not_read(lake):
    lake.sql(SETUP)
    rewrite = "insert overwrite table t partition (p) select n + 10, p from t"
    done = Gate(reads_data).run(lake, rewrite, lambda: lake.sql("insert into t values (9, 'a')"))
    assert done.returncode == 1 and "another job wrote" in done.stderr
    assert lake.sql("select * from t") == ["1 a", "9 a", "2 b"] and not lake.leftovers()


def test_other_engines_see_nothing_before_the_commit_and_never_neither(lake):
    lake.sql(SETUP)
    old, seen = lake.objects("t"), []

    def look():
        seen.append([key for key in lake.objects("t") if not key.startswith("_skep/")])

    Gate(lambda request: request.completes).run(lake, STATEMENTS["overwrite"], look)
    between = lake.objects("t")
    Gate(lambda request: request.path.endswith("?delete")).run(lake, STATEMENTS["overwrite"], look)
    assert seen == [old, sorted({*between, *lake.objects("t")})]


def test_the_lock_of_another_machine_is_waited_for_until_it_lapses(lake):
    lake.sql(SETUP)
    lock = {"version": 1, "id": "x", "writes": 1, "seconds": 4, "holder": "process 1 on far", "process": None}
    lake.put("t/_skep/lock", json.dumps(lock))
    done = lake.run("-e", "insert into t values (9, 'a')")
    assert done.returncode == 0 and "waiting for process 1 on far" in done.stderr and not lake.leftovers()


def test_a_writer_that_was_taken_for_dead_cannot_commit(lake):
    lake.sql(SETUP)
    old, path = state(lake), f"{lake.url[5:]}/t/_skep/lock"
    gate = Gate(lambda request: False)

    def after_the_pledge(request):
        answer = request.forward()
        if b'"decider":{' in request.body:
            gate.reached.set()
            gate.opened.wait(120)
        return answer

    with Proxy(lake.s3, after_the_pledge) as proxy:
        process = lake.start("-e", STATEMENTS["overwrite"], env=proxy.environment())
        assert gate.reached.wait(120)
        lake.s3.request("PUT", path, {}, lake.s3.read(f"s3://{path}").replace(b'"seconds":60', b'"seconds":-9'))
        assert state(lake) == old
        gate.opened.set()
        assert "took this one for dead" in finish(process).stderr
    assert state(lake) == old and not lake.leftovers()


def test_only_the_warehouse_that_wrote_can_decide_an_interrupted_commit(lake):
    lake.sql(SETUP)
    process = None

    def kill_at_the_pledge(request):
        answer = request.forward()
        if b'"decider":{' in request.body:
            process.kill()
        return answer

    with Proxy(lake.s3, kill_at_the_pledge) as proxy:
        process = lake.start("-e", STATEMENTS["overwrite"], env=proxy.environment())
        finish(process)
    other = Lake(lake.s3, lake.folder / "other")
    (lake.folder / "warehouse").rename(lake.folder / "away")
    table = f"create external table t (n int) partitioned by (p string) location '{lake.url}/t'; msck repair table t"
    lock = lake.s3.read(f"{lake.url}/t/_skep/lock")
    assert other.sql(f"{table}; select * from t")[-2:] == ["1 a", "2 b"]
    assert "knows whether it happened" in other.refusal("insert into t values (9, 'a')")
    assert lake.s3.read(f"{lake.url}/t/_skep/lock") == lock
    (lake.folder / "away").rename(lake.folder / "warehouse")
    assert other.sql("insert into t values (9, 'a'); select * from t") == ["1 a", "9 a", "2 b"]


@pytest.mark.parametrize(
    "other",
    [
        "insert into t partition (p='z') select cast(assert_true(n < 0) as int) from near",
        "insert overwrite directory '@/t/p=c' select cast(assert_true(n < 0) as int) from near",
        "create external table e (n int) location '@/t/p=c'; insert into e values (7)",
        "create external table e (n int) location '@/'; insert into e values (7)",
    ],
    ids=["failure", "nested failure", "nested commit", "enclosing commit"],
)
def test_copies_that_bear_an_old_id_are_not_taken_for_orphans(lake, other):
    lake.sql(SETUP)
    gate = Gate(lambda request: request.writes and request.path.endswith("/intent"))

    def meanwhile():
        uploads = lake.s3.uploads(lake.url)
        done = lake.run("-S", "-e", other)
        assert "ASSERT_TRUE" in done.stderr.upper() if "assert_true" in other else done.returncode == 0, done.stderr
        assert uploads and lake.s3.uploads(lake.url) == uploads

    done = gate.run(lake, "alter table t partition (p='a') rename to partition (p='c')", meanwhile)
    assert (done.returncode, done.stderr) == (0, "")
    assert lake.sql("select * from t where n < 7") == ["2 b", "1 c"] and not lake.leftovers()


def test_a_local_statement_leaves_what_a_crash_left_in_a_bucket(lake):
    lake.sql(SETUP)
    Fault("kill", 4).run(lake, "-e", STATEMENTS["overwrite"])
    with Proxy(lake.s3) as proxy:
        assert lake.sql("insert into near values (4); select sum(n) from near", proxy.environment()) == ["7"]
    assert proxy.seen == [] and lake.leftovers()
    assert lake.sql("select * from `out`") == ["4"] and not lake.leftovers()


@pytest.mark.parametrize(("value", "is_aborted"), [(5, True), (4, False)])
def test_an_old_file_of_the_same_size_does_not_pass_for_an_upload(lake, value, is_aborted):
    lake.sql(SETUP)

    def forgetful(request):
        if not (request.completes and "/out/000000_0" in request.path):
            return request.forward()
        if not is_aborted:
            request.forward()
        return error(404, "NoSuchUpload")

    with Proxy(lake.s3, forgetful) as proxy:
        done = lake.run("-e", f"insert overwrite directory '@/out' select {value}", env=proxy.environment())
    assert ("has been aborted" in done.stderr) == is_aborted, done.stderr


def test_a_source_that_cannot_be_deleted_does_not_stop_readers(lake):
    lake.sql(SETUP)

    def keeps_the_source(request):
        is_refused = request.writes and "/out/000000_0" in request.path + request.body.decode("latin-1")
        deletes = request.method == "DELETE" or request.path.endswith("?delete")
        return error(403, "AccessDenied") if is_refused and deletes else request.forward()

    with Proxy(lake.s3, keeps_the_source) as proxy:
        lake.sql(STATEMENTS["load"], proxy.environment())
        assert lake.sql("select * from t", proxy.environment()) == ["4 a", "2 b"]
    assert lake.objects("out") == ["000000_0"]
    assert lake.sql("select * from t; select * from `out`") == ["4 a", "2 b"] and not lake.leftovers()
