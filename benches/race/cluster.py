"""Starts a scheduler and executors on loopback. As a script, times the race's jobs on one executor and on two.

Each executor has one task slot and is pinned to a core of its own. The scheduler and the driver are not pinned.
"""

import argparse
import os
import re
import statistics
import subprocess
import tempfile
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Self

UNITS = {"B": 1e-6, "kB": 1e-3, "MB": 1, "GB": 1e3}


class Cluster:
    """A scheduler, and the executors that are added. They keep their files in `folder`, and end with it."""

    def __init__(self, skep: str, folder: Path, *flags: str, environment: Mapping[str, str] = os.environ) -> None:
        self.skep, self.folder = skep, folder
        self.environment = {**environment, "TMPDIR": str(folder), "SKEP_WAREHOUSE": str(folder / "unused")}
        self.processes: list[subprocess.Popen[bytes]] = []
        self.url = self.start([skep, "cluster", "scheduler", "--port", "0", *flags])

    def add_executor(self, command: Sequence[str] = ()) -> subprocess.Popen[bytes]:
        """`command` stands in for the program."""
        flags = ["--scheduler", self.url, "--hiveconf", "skep.threads=1"]
        self.start([*(command or [self.skep]), "cluster", "executor", *flags])
        return self.processes[-1]

    def start(self, command: list[str]) -> str:
        """Waits for a service to say where it listens."""
        log = self.folder / f"service-{len(self.processes)}.log"
        with log.open("w") as stderr:
            self.processes.append(subprocess.Popen(command, stderr=stderr, env=self.environment))
        while not (found := re.search(r"listening at (\S+)\n", log.read_text())):
            if self.processes[-1].poll() is not None:
                raise RuntimeError(log.read_text())
            time.sleep(0.02)
        return found[1]

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for process in self.processes:
            process.kill()
            process.wait()


def run(skep: str, name: str, data: Path, flags: list[str], check: bool) -> tuple[float, float, str]:
    """The seconds, the megabytes that were shuffled, and with `check` the result's digest."""
    from race import HERE, myself

    with tempfile.TemporaryDirectory(dir=data.parent) as out:
        variables = ["--hivevar", f"data={data}", "--hivevar", f"out={out}", "--warehouse", f"{out}/warehouse"]
        start = time.perf_counter()
        command = [skep, *flags, *variables, "-f", f"{HERE}/hive/{name}.hql"]
        notices = subprocess.run(command, capture_output=True, text=True, check=True).stderr
        seconds = time.perf_counter() - start
        shuffled = sum(float(size) * UNITS[unit] for size, unit in re.findall(r"shuffled ([\d.]+) (\w+)", notices))
        return seconds, shuffled, subprocess.check_output(myself("digest", name, out), text=True) if check else ""


def main() -> None:
    from engines import program
    from race import data_for

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workloads", nargs="*", default=["load_delimited", "traffic"])
    parser.add_argument("--skep", type=program, required=True, help="a release build with the feature `cluster`")
    parser.add_argument("--scale", type=float, default=5.0)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--runs", type=int, default=3)
    args = parser.parse_args()
    data, cores = data_for(args.scale, args.seed), sorted(os.sched_getaffinity(0))
    with (
        tempfile.TemporaryDirectory() as one_folder,
        tempfile.TemporaryDirectory() as two_folder,
        Cluster(args.skep, Path(one_folder)) as one,
        Cluster(args.skep, Path(two_folder)) as two,
    ):
        for cluster, core in [(one, cores[0]), (two, cores[0]), (two, cores[1])]:
            cluster.add_executor(["taskset", "--cpu-list", str(core), args.skep])
        ways = {"no cluster": [], "one executor": ["--cluster", one.url], "two executors": ["--cluster", two.url]}
        for name in args.workloads:
            rounds = [
                [run(args.skep, name, data, flags, turn == 0) for flags in ways.values()] for turn in range(args.runs)
            ]
            for way, runs in zip(ways, zip(*rounds, strict=True), strict=True):
                (_, shuffled, digest), seconds = runs[0], statistics.median(seconds for seconds, _, _ in runs)
                verdict = "" if digest == rounds[0][0][2] else "  DISAGREES"
                print(f"{name:15}{way:14}{seconds:8.2f} s{shuffled:8.0f} MB shuffled{verdict}", flush=True)


if __name__ == "__main__":
    main()
