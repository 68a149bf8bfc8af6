# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""usage: report.py RESULTS CHART

Turns the lines of measure.sh into a table for each path, in which the first driver
is compared with the others, and draws a chart. Fails if a measurement of the first
driver has no result. A missed target does not fail it.
"""

import sys

from chart import draw
from results import Results, load
from targets import verdicts


def figure(results: Results, driver: str, path: str, cell: str) -> str:
    samples = results.samples.get((driver, path, cell))
    if not samples:
        return "-"
    middle = results.median(driver, path, cell)
    text = f"{middle:,.0f}" if middle >= 100 else f"{middle:.3g}"
    if len(samples) > 1 and middle:
        text += f" ({(max(samples) - min(samples)) / middle:.0%})"
    return text


def print_table(results: Results, path: str) -> list[bool]:
    """Returns whether each of the path's targets was met."""
    drivers = [d for d in results.drivers if any(k[:2] == (d, path) for k in results.samples)]
    rows = [[path, "", *drivers, ""]]
    outcomes = []
    for cell, unit in results.units.items():
        if not any((driver, path, cell) in results.samples for driver in drivers):
            continue
        judged = verdicts(results, path, cell)
        outcomes += [verdict.met for verdict in judged if verdict.goal]
        rows.append([f"  {cell}", unit, *(figure(results, d, path, cell) for d in drivers),
                     "; ".join(map(str, judged))])

    widths = [max(map(len, column)) for column in zip(*rows)]
    print()
    for row in rows:
        print("  ".join(text.rjust(width) if 2 <= i < len(row) - 1 else text.ljust(width)
                        for i, (text, width) in enumerate(zip(row, widths))).rstrip())
    return outcomes


def main(results_file: str, chart_file: str) -> int:
    results = load(results_file)
    outcomes = [met for path in results.paths for met in print_table(results, path)]
    if outcomes:
        print(f"\n{sum(outcomes)} of {len(outcomes)} targets are met.")
    if results.lost:
        print("\nWithout a result, and left out:", *results.lost, sep="\n  ")
    with open(chart_file, "w", encoding="utf-8") as chart:
        chart.write(draw(results))
    return not results.samples or any(line.split()[0] == results.ours for line in results.lost)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
