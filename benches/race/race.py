"""Time skep beside DuckDB, ClickHouse and Polars on the same files, and check that the results agree.

skep is timed as a whole process. A peer is timed from inside its process, so its start-up is free.
The ratio is the fastest agreeing peer's median time over skep's: above 1, skep is ahead.
"""

import argparse
import json
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from datetime import date, timedelta
from functools import partial
from pathlib import Path
from string import Template

from engines import PEERS, connect, digest, program, read_back, run_process

HERE = Path(__file__).resolve().parent
DAYS = [str(date(2020, 5, 8) + timedelta(n)) for n in range(14)]
DIMS = "province, city, district, devicetype, osname, osver, release_ch, promotion_ch"
FLAT = f"guid, eventid, title, uid, deviceid, appver, longitude, latitude, nettype, ip, sessionid, ts, dt, {DIMS}"
EVENT = "guid, eventid, ts, uid, sessionid, url, title, device, geo, tags, dt"
OVERVIEW = "total_pv, uv, total_sessions, avg_millis, return_ratio"
# What is compared, for each workload, in the files that it leaves in the folder `result`.
CHECKED = {
    "load_tsv": f"event, {FLAT}",
    "load_delimited": f"ENTRIES, {FLAT}",
    "load_orc": f"ENTRIES, {FLAT}",
    "load_regex": "ip, uid, stime, method, url, protocol, status, bytes, referer, agent",
    "load_json": EVENT,
    "load_gzip": EVENT,
    "traffic": f"{OVERVIEW}, province, city, district",
    "cube": f"{OVERVIEW}, {DIMS}",
    "sessions": "user_id, click_time, step",
    "continuity": "day, users",
    "attribution": "minutes::bigint, clicks, share::float",
    "zipper": "userid, phone, nick, gender, addr, starttime, endtime",
    "top_n": "district, guid, ts, place",
    "extract": "path, source, os, province, views",
}


@dataclass
class Run:
    seconds: float
    peak_mb: float
    output_mb: float
    digest: str


def supports(peer: str, name: str) -> bool:
    return name != "load_orc" if peer == "polars" else (HERE / peer / f"{name}.sql").exists()


def run_peer(peer: str, name: str, data: str, out: str) -> None:
    """The body of a peer's process: do the workload, print the seconds that it took."""
    days = [{"day": day} for day in DAYS] if name == "continuity" else [{}]
    if peer == "polars":
        import polars_jobs

        steps = [partial(getattr(polars_jobs, name), data, out, **extra) for extra in days]
    else:
        execute = connect(peer, f"{out}/spill")
        script = Template((HERE / peer / f"{name}.sql").read_text())
        steps = [partial(execute, script.safe_substitute(data=data, out=out, **extra)) for extra in days]
    start = time.perf_counter()
    for step in steps:
        step()
    print(time.perf_counter() - start)


def print_digest(name: str, out: str) -> None:
    rows = read_back(Path(out, "result"), "orc" if name == "load_orc" else "parquet")
    is_map = "event" in rows.columns and str(rows.types[rows.columns.index("event")]).startswith("MAP")
    fields = CHECKED[name].replace("ENTRIES", "map_entries(event)" if is_map else "event").split(", ")
    print(digest(rows, [f"({field})::varchar" for field in fields]))


def myself(*words: object) -> list[str]:
    return [sys.executable, "-B", __file__, "--inner", json.dumps(list(map(str, words)))]


def measure(engine: str, name: str, data: Path, args: argparse.Namespace, check: bool) -> Run:
    with tempfile.TemporaryDirectory(dir=data.parent) as out:
        command = myself("peer", engine, name, data, out)
        if engine == "skep":
            backfill = ["backfill", "--from", DAYS[0], "--to", DAYS[-1], "--var", "day"] if name == "continuity" else []
            settings = [word for setting in args.hiveconf for word in ("--hiveconf", setting)]
            command = [
                args.skep,
                *backfill,
                "-S",
                *settings,
                "--hivevar",
                f"data={data}",
                "--hivevar",
                f"out={out}",
                "-f",
                f"{HERE}/hive/{name}.hql",
            ]
        printed = Path(out, "stdout")
        usage = run_process(command, Path(out), printed)
        size = sum(f.stat().st_size for f in Path(out, "result").rglob("*") if f.is_file())
        found = subprocess.check_output(myself("digest", name, out), text=True).strip() if check else ""
        seconds = usage.seconds if engine == "skep" else float(printed.read_text().split()[-1])
        return Run(seconds, usage.peak_mb, size / 1e6, found)


def race(name: str, data: Path, args: argparse.Namespace) -> float | None:
    """Print one workload's rows and return skep's ratio: 0 if it fails or disagrees, None if it did not run."""
    runs: dict[str, list[Run]] = {e: [] for e in args.peers.split(",") if supports(e, name)} | (
        {"skep": []} if args.skep else {}
    )
    for attempt in range(args.runs):
        for engine in list(runs):
            try:
                runs[engine].append(measure(engine, name, data, args, check=attempt == 0))
            except (RuntimeError, subprocess.CalledProcessError) as error:
                print(f"{name:15}{engine:11}failed: {error}")
                del runs[engine]
    reference = next((done[0].digest for engine, done in runs.items() if engine != "skep"), None)
    medians = {}
    for engine, done in runs.items():
        seconds, agrees = statistics.median(r.seconds for r in done), done[0].digest == reference
        print(
            f"{name:15}{engine:11}{seconds:8.2f} s{max(r.peak_mb for r in done):8.0f} MB peak{done[0].output_mb:8.1f} MB out"
            f"{'' if agrees else '  DISAGREES: ' + done[0].digest + ' for ' + str(reference)}",
            flush=True,
        )
        if agrees:
            medians[engine] = seconds
    if args.save and "skep" in medians:
        saved = json.loads(args.save.read_text()) if args.save.exists() else {}
        saved[name] = {engine: round(seconds, 3) for engine, seconds in medians.items()}
        args.save.write_text(json.dumps(saved, indent=1) + "\n")
    ours = medians.pop("skep", None)
    return None if not args.skep else min(medians.values()) / ours if ours else 0.0


def main() -> int:
    if sys.argv[1:2] == ["--inner"]:
        verb, *words = json.loads(sys.argv[2])
        verbs: dict[str, Callable[..., None]] = {"peer": run_peer, "digest": print_digest, "generate": make_data}
        verbs[verb](*words)
        return 0
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workloads", nargs="*", default=list(CHECKED), help=", ".join(CHECKED))
    parser.add_argument("--skep", type=program, help="a release build")
    parser.add_argument("--hiveconf", action="append", default=[], metavar="KEY=VALUE", help="a setting for skep")
    parser.add_argument("--peers", default=",".join(PEERS))
    parser.add_argument("--scale", type=float, default=1.0, help="1 is 2 million raw lines and 10 million table rows")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--need", type=float, default=0.01, help="exit 1 if a ratio is below this")
    parser.add_argument("--save", type=Path, metavar="JSON", help="update the times in this file, for chart.py")
    args = parser.parse_args()
    data = data_for(args.scale, args.seed)
    ratios = {name: race(name, data, args) or 0.0 for name in args.workloads}
    if not args.skep:
        return 0
    print("ratio:", ", ".join(f"{name} {ratio:.2f}" for name, ratio in ratios.items()))
    return int(min(ratios.values()) < args.need)


def data_for(scale: float, seed: int) -> Path:
    """The folder of the inputs, which are generated once."""
    data = Path(tempfile.gettempdir(), "skep-race", f"scale{scale:g}-seed{seed}")
    if not (data / "complete").exists():
        shutil.rmtree(data, ignore_errors=True)
        subprocess.run(myself("generate", data, scale, seed), check=True)
    return data


def make_data(root: str, scale: str, seed: str) -> None:
    from generate import generate

    generate(Path(root), float(scale), int(seed))


if __name__ == "__main__":
    sys.exit(main())
