"""Times one case at one size: each peer, and each way of giving the job to skep."""

import argparse
import json
import shutil
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from pathlib import Path

import tasks
from engines import PEERS, data_files, run_process
from model import Case, Files, Folders, Rows
from tasks import filled
from worker import Worker

SMALL_RUNS = 5
FIRST_TIMEOUT = 30.0
# A peer is cut short at this multiple of the best peer's time, but has this many seconds at least.
SLOWER, LEAST_TIMEOUT = 1.5, 1.0
# A peer within this multiple of the best is run again.
CLOSE = 1.2
# A peer's process is replaced when it holds on to more than this, which would count into the next peak.
KEPT_MB = 600


@dataclass
class Timing:
    seconds: float
    peak_mb: float = 0.0
    digest: str = ""
    output_mb: float = 0.0
    cpu_seconds: float = 0.0
    # Why there is no result.
    failure: str = ""


@dataclass
class Outcome:
    case: str
    size: str
    peers: dict[str, Timing] = field(default_factory=dict)
    # By way: `sql`, `convert` or a tool's name.
    program: dict[str, Timing] = field(default_factory=dict)
    library: dict[str, Timing] = field(default_factory=dict)


class Bench:
    def __init__(self, args: argparse.Namespace) -> None:
        self.args = args
        self.workers = {name: Worker() for name in [*PEERS, "launcher", "checker"]}

    def close(self) -> None:
        for worker in self.workers.values():
            worker.stop()

    def measure(self, case: Case, size: str, known_peers: dict[str, Timing] | None) -> Outcome:
        inputs = {data.name: str(tasks.generated(data, size, self.args.seed)) for data in case.data}
        runs = SMALL_RUNS if size == "small" else self.args.runs
        outcome = Outcome(case.name, size, known_peers or self.peers(case, inputs, runs))
        ways = {"sql": ["-S", "-e", case.sql]} if case.sql else {}
        ways |= {case.command[0]: [*case.command, "-S"]} if case.command else {}
        for way, words in ways.items():
            try:
                outcome.program[way] = self.program(case, inputs, words, runs)
                if self.args.library and way in ("sql", "convert"):
                    outcome.library[way] = self.library(case, inputs, way, runs if size == "small" else 1)
            except RuntimeError as error:
                outcome.program[way] = failed(case, way, error)
        return outcome

    @contextmanager
    def fresh(self, case: Case, inputs: Folders, for_skep: bool = True) -> Iterator[Folders]:
        with tempfile.TemporaryDirectory(dir=self.args.scratch) as out:
            folders = {**inputs, "out": out}
            if isinstance(case.result, Files):
                Path(out, "result").mkdir()
            if case.prepare and for_skep:
                case.prepare(folders)
            yield folders

    def sum_up(self, timing: Timing, case: Case, folders: Folders) -> None:
        if isinstance(case.result, Files):
            result = Path(folders["out"], "result")
            timing.output_mb = sum(file.stat().st_size for file in data_files(result)) / 1e6
            timing.digest = self.workers["checker"].call(tasks.files_digest, result, case.result)

    def peers(self, case: Case, inputs: Folders, runs: int) -> dict[str, Timing]:
        """Each peer runs once. Those near the best are checked, and get the other runs."""
        able = [peer for peer in PEERS if peer in self.args.peers.split(",") and getattr(case, peer)]
        timings: dict[str, Timing] = {}
        best = FIRST_TIMEOUT / SLOWER
        for peer in sorted(able, key=lambda peer: peer != case.favourite):
            timeout = max(LEAST_TIMEOUT, best * SLOWER)
            try:
                timing = timings[peer] = self.peer(peer, case, inputs, timeout, check_below=best * CLOSE)
                # A first run can be mostly warming up, if it is short.
                if timing.seconds < max(best * CLOSE, LEAST_TIMEOUT / 10):
                    for _ in range(runs - 1):
                        below = 0.0 if timing.digest else best * CLOSE
                        again = self.peer(peer, case, inputs, FIRST_TIMEOUT, check_below=below)
                        timing.seconds, timing.digest = (
                            min(timing.seconds, again.seconds),
                            timing.digest or again.digest,
                        )
                best = min(best, timing.seconds)
            except TimeoutError:
                timings[peer] = Timing(timeout, failure="cut short")
            except RuntimeError as error:
                timings[peer] = failed(case, peer, error)
        return timings

    def peer(self, peer: str, case: Case, inputs: Folders, timeout: float, check_below: float) -> Timing:
        worker = self.workers[peer]
        if worker.call(tasks.start, peer) > KEPT_MB:
            worker.stop()
            worker.call(tasks.start, peer)
        with self.fresh(case, inputs, for_skep=False) as folders:
            job = case.name if peer == "polars" else getattr(case, peer)
            seconds, peak_mb, rows = worker.call(tasks.run_peer, peer, job, folders, timeout=timeout)
            timing = Timing(seconds, peak_mb, rows if isinstance(case.result, Rows) else "")
            if seconds < check_below:
                self.sum_up(timing, case, folders)
            return timing

    def launch(self, command: list[str], folders: Folders, printed: Path) -> Timing:
        words = [filled(word, folders) for word in command]
        usage = self.workers["launcher"].call(run_process, words, Path(folders["out"]), printed)
        return Timing(usage.seconds, usage.peak_mb, cpu_seconds=usage.cpu_seconds)

    def program(self, case: Case, inputs: Folders, words: list[str], runs: int) -> Timing:
        timings = []
        for run in range(runs):
            with self.fresh(case, inputs) as folders:
                printed = Path(folders["out"], "stdout")
                if case.setup and "-e" in words:
                    self.launch([self.args.skep, "-S", "-e", case.setup], folders, printed)
                timings.append(self.launch([*self.args.wrap.split(), self.args.skep, *words], folders, printed))
                if run > 0:
                    continue
                if isinstance(case.result, Rows):
                    timings[0].digest = tasks.rows_digest((case.result.parse or tab_separated)(printed.read_text()))
                elif case.result.printed:
                    shutil.move(printed, Path(folders["out"], "result"))
                self.sum_up(timings[0], case, folders)
        timings[0].seconds = min(timing.seconds for timing in timings)
        timings[0].cpu_seconds = min(timing.cpu_seconds for timing in timings)
        return timings[0]

    def library(self, case: Case, inputs: Folders, way: str, runs: int) -> Timing:
        """All runs share one process, as a peer's do. Only a small result is checked again."""
        words = ["script", "--", case.setup, case.sql] if way == "sql" else case.command
        with ExitStack() as stack:
            outs = [stack.enter_context(self.fresh(case, inputs)) for _ in range(runs)]
            jobs = [[filled(word, folders) for word in ["${out}/warehouse", *words]] for folders in outs]
            listed, printed = Path(outs[0]["out"], "jobs.json"), Path(outs[0]["out"], "stdout")
            listed.write_text(json.dumps(jobs))
            timing = self.launch([self.args.library, str(listed)], outs[0], printed)
            answers = [json.loads(line) for line in printed.read_text().splitlines()]
            timing.seconds = min(answer["seconds"] for answer in answers)
            if runs > 1:
                timing.digest = tasks.rows_digest(answers[0]["rows"])
                self.sum_up(timing, case, outs[0])
            return timing


def tab_separated(printed: str) -> list[list[str]]:
    return [line.split("\t") for line in printed.split("\n")[:-1]]


def failed(case: Case, engine: str, error: Exception) -> Timing:
    print(f"{case.name}: {engine} failed: {str(error)[:600]}", file=sys.stderr)
    return Timing(0.0, failure="failed")
