"""Draw the README's chart from the results that `race --save` wrote."""

import argparse
import json
import math
from html import escape
from pathlib import Path

HERE = Path(__file__).resolve().parent
NAMES = {"duckdb": "DuckDB", "clickhouse": "ClickHouse", "polars": "Polars"}
WIDTH, LEFT, BARS, TOP, ROW = 760, 130, 380, 64, 24
# The ground is opaque, so that the chart reads the same on a dark page.
STYLE = """text { font: 13px system-ui, sans-serif; fill: #1f2328 } .title { font-size: 16px; font-weight: 600 }
.faint { fill: #59636e } .end { text-anchor: end } .middle { text-anchor: middle } .ratio { font-weight: 600 }"""


def text(x: float, y: float, words: str, kind: str = "") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" class="{kind}">{escape(words)}</text>'


def chart(results: dict[str, dict[str, float]]) -> str:
    """`results` has the seconds of each engine on each workload."""
    rows = []
    for name, seconds in results.items():
        peer = min((engine for engine in seconds if engine != "skep"), key=seconds.__getitem__)
        times = f"{seconds['skep']:.2f} s, {NAMES[peer]} {seconds[peer]:.2f} s"
        rows.append((seconds[peer] / seconds["skep"], name, times))
    rows.sort(reverse=True)
    most, bottom = math.ceil(rows[0][0]), TOP + ROW * len(rows)
    title = "How many times as fast skep is as the fastest of DuckDB, ClickHouse and Polars"
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{bottom + 16}" role="img">',
        f"<title>{title}</title><style>{STYLE}</style>",
        '<rect width="100%" height="100%" rx="6" fill="#fff"/>',
        text(16, 28, title, "title"),
        text(LEFT + BARS + 56, TOP - 8, "skep, and that peer", "faint"),
    ]
    for tick in sorted({1, *range(2, most + 1, 2 if most > 6 else 1)}):
        x = LEFT + BARS * tick / most
        parts.append(f'<path d="M{x:.0f} {TOP - 2}V{bottom}" stroke="{"#59636e" if tick == 1 else "#e6e9ed"}"/>')
        parts.append(text(x, TOP - 8, f"{tick}\N{MULTIPLICATION SIGN}", "faint middle"))
    for place, (ratio, name, times) in enumerate(rows):
        y, length = TOP + ROW * place, BARS * ratio / most
        parts.append(
            f'<rect x="{LEFT}" y="{y + 4}" width="{length:.0f}" height="16" rx="2" fill="#d9900a" opacity=".85"/>'
        )
        parts += [text(LEFT - 8, y + 17, name, "end"), text(LEFT + length + 6, y + 17, f"{ratio:.1f}", "ratio")]
        parts.append(text(LEFT + BARS + 56, y + 17, times, "faint"))
    return "\n".join([*parts, "</svg>\n"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", nargs="?", type=Path, default=HERE / "results.json")
    parser.add_argument("--to", type=Path, default=HERE.parents[1] / "docs" / "race.svg")
    args = parser.parse_args()
    args.to.write_text(chart(json.loads(args.results.read_text())))


if __name__ == "__main__":
    main()
