# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""The README's chart, as SVG: a group of bars for each headline cell."""

from results import Results

PANELS = [
    ("solo", "write-64k", "64 KiB writes on one adapter"),
    ("solo", "send-lat", "Latency on one adapter"),
    ("cable", "write-64k", "64 KiB writes over veth"),
    ("cable", "send-lat", "Latency over veth"),
]
COLOURS = {"softhca": "#0b6bcb", "rxe": "#8c959f", "siw": "#8c959f", "tcp": "#c9ced4"}
WIDTH, HEIGHT, LABEL, BAR, ROW = 400, 130, 65, 260, 22


def panel(results: Results, path: str, cell: str, title: str) -> list[str]:
    bars = {driver: value for driver in COLOURS if (value := results.median(driver, path, cell))}
    if not bars:
        return []

    better = "more" if results.is_rate(cell) else "less"
    unit = results.units[cell].replace("us", "µs")
    parts = [f'<text y="14"><tspan font-weight="bold">{title}</tspan>, {unit}; '
             f'{better} is better</text>']
    for row, (driver, value) in enumerate(bars.items(), 1):
        length = BAR * value / max(bars.values())
        number = f"{value:,.0f}" if value >= 100 else f"{value:.3g}"
        parts += [f'<text y="{ROW * row + 15}">{driver}</text>',
                  f'<rect x="{LABEL}" y="{ROW * row + 3}" width="{length:.1f}" height="16" '
                  f'fill="{COLOURS[driver]}"/>',
                  f'<text x="{LABEL + length + 5:.1f}" y="{ROW * row + 15}">{number}</text>']
    return parts


def draw(results: Results) -> str:
    lines = [f'<svg xmlns="http://www.w3.org/2000/svg" width="{2 * WIDTH + 20}" '
             f'height="{2 * HEIGHT + 10}" font-family="sans-serif" font-size="13">',
             '<rect width="100%" height="100%" fill="white"/>']
    for number, (path, cell, title) in enumerate(PANELS):
        row, column = divmod(number, 2)
        lines += [f'<g transform="translate({10 + column * WIDTH} {10 + row * HEIGHT})">',
                  *panel(results, path, cell, title), "</g>"]
    return "\n".join([*lines, "</svg>\n"])
