"""The sweep's results as Markdown and as JSON."""

import json
import statistics
import sys
from dataclasses import asdict
from pathlib import Path

from engines import PEERS
from measure import Outcome, Timing

HEADING = (
    "| Case | Size | Way | Program | Its CPU | Library | DuckDB | ClickHouse | Polars | Ratio "
    "| Peak MB, skep / peer | Output MB, skep / peer |\n" + "|---" * 12 + "|"
)


def rival(outcome: Outcome) -> Timing | None:
    finished = (timing for timing in outcome.peers.values() if not timing.failure)
    return min(finished, key=lambda timing: timing.seconds, default=None)


def ratio(outcome: Outcome, way: str) -> float | None:
    """The fastest peer's time over skep's: 0 if skep fails or disagrees, and None if there is nothing to compare."""
    peer, program, library = rival(outcome), outcome.program[way], outcome.library.get(way)
    if program.failure:
        return 0.0
    if not peer:
        return None
    if program.digest != peer.digest or (library and library.digest not in ("", peer.digest)):
        return 0.0
    judged = program if outcome.size == "large" else library
    return peer.seconds / judged.seconds if judged else None


def milliseconds(seconds: float) -> str:
    return f"{seconds * 1000:.{1 if seconds < 0.1 else 0}f}"


def shown(timing: Timing | None) -> str:
    if not timing:
        return ""
    return {"": milliseconds(timing.seconds), "cut short": f">{milliseconds(timing.seconds)}"}.get(
        timing.failure, "failed"
    )


def print_rows(outcome: Outcome) -> None:
    peer = rival(outcome) or Timing(0.0)
    for way, ours in outcome.program.items():
        found = ratio(outcome, way)
        if found == 0 and not ours.failure:
            print(f"{outcome.case}: {way} gives {ours.digest!r}, the fastest peer {peer.digest!r}", file=sys.stderr)
        cells = [outcome.case, outcome.size, way, shown(ours), milliseconds(ours.cpu_seconds)]
        cells += [shown(outcome.library.get(way)), *(shown(outcome.peers.get(name)) for name in PEERS)]
        cells += ["" if found is None else f"**{found:.2f}**" if found else "WRONG"]
        cells += [f"{ours.peak_mb:.0f} / {peer.peak_mb:.0f}"]
        cells += [f"{ours.output_mb:.1f} / {peer.output_mb:.1f}" if ours.output_mb >= 0.1 else ""]
        print("|", " | ".join(cells), "|", flush=True)


def print_means(outcomes: list[Outcome]) -> bool:
    """Returns whether every result was right."""
    ratios = {(o.case, o.size, way): ratio(o, way) for o in outcomes for way in o.program}
    print()
    for size in ("large", "small"):
        known = {f"{case} ({way})": found for (case, of, way), found in ratios.items() if of == size and found}
        if known:
            behind = ", ".join(name for name in sorted(known, key=known.__getitem__) if known[name] < 1) or "none"
            mean = statistics.geometric_mean(known.values())
            print(f"- {size}: the geometric mean of {len(known)} ratios is {mean:.2f}. Below 1: {behind}.")
    return 0 not in ratios.values()


def save(outcomes: list[Outcome], path: Path) -> None:
    path.write_text(json.dumps([asdict(outcome) for outcome in outcomes], indent=1))


def load(path: Path) -> list[Outcome]:
    def timings(saved: dict[str, dict]) -> dict[str, Timing]:
        return {name: Timing(**timing) for name, timing in saved.items()}

    parts = ("peers", "program", "library")
    return [Outcome(o["case"], o["size"], *(timings(o[part]) for part in parts)) for o in json.loads(path.read_text())]
