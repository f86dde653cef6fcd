"""Time what the race does not, beside DuckDB, ClickHouse and Polars, and check that the results agree.

Times are in milliseconds. The ratio is the fastest peer's time over skep's: above 1, skep is ahead.
"""

import argparse
import sys
from contextlib import closing
from fnmatch import fnmatch
from pathlib import Path

import report
import tasks
from engines import PEERS, program
from measure import Bench


def arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", default=["*"], help=f"names, globs, or of {', '.join(tasks.MODULES)}")
    parser.add_argument("--skep", type=program, default="target/release/skep", help="a release build")
    parser.add_argument("--library", type=program, help="the example in_process, without which small has no ratios")
    parser.add_argument("--sizes", default="small,large")
    parser.add_argument("--peers", default=",".join(PEERS), help="may be empty")
    parser.add_argument("--runs", type=int, default=2, help="of a large case; the best counts")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--json", type=Path, help="save the results here, in place of earlier ones of the same cases")
    parser.add_argument("--reuse", type=Path, metavar="JSON", help="take the peers' times and results from this file")
    parser.add_argument("--show", type=Path, metavar="JSON", help="only print the table of this file")
    parser.add_argument("--generate", action="store_true", help="only make the data, and print its folders")
    parser.add_argument("--scratch", type=Path, default=tasks.ROOT, help="write here; in /dev/shm a sync is free")
    parser.add_argument("--wrap", default="", metavar="COMMAND", help="run the program under this, such as a profiler")
    return parser.parse_args()


def main() -> int:
    args = arguments()
    chosen = [
        (case, size)
        for group, cases in tasks.groups().items()
        for case in cases
        for size in case.sizes
        if size in args.sizes.split(",") and any(word == group or fnmatch(case.name, word) for word in args.cases)
    ]
    if not chosen:
        sys.exit("no case has such a name and size")
    if args.generate:
        for case, size in chosen:
            print(case.name, size, *(tasks.generated(data, size, args.seed) for data in case.data), flush=True)
        return 0
    print(report.HEADING)
    if args.show:
        wanted = {(case.name, size) for case, size in chosen}
        outcomes = [outcome for outcome in report.load(args.show) if (outcome.case, outcome.size) in wanted]
        for outcome in outcomes:
            report.print_rows(outcome)
        return int(not report.print_means(outcomes))
    known = {(o.case, o.size): o.peers for o in (report.load(args.reuse) if args.reuse else [])}
    saved = {(o.case, o.size): o for o in (report.load(args.json) if args.json and args.json.exists() else [])}
    with closing(Bench(args)) as bench:
        for case, size in chosen:
            saved[case.name, size] = bench.measure(case, size, known.get((case.name, size)))
            report.print_rows(saved[case.name, size])
            if args.json:
                report.save(list(saved.values()), args.json)
    return int(not report.print_means([saved[case.name, size] for case, size in chosen]))


if __name__ == "__main__":
    sys.exit(main())
