# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""The figures of a run."""

from dataclasses import dataclass, field
from statistics import median


@dataclass
class Results:
    # By driver, path and cell.
    samples: dict[tuple[str, str, str], list[float]] = field(default_factory=dict)
    # These three keep the order of the run.
    drivers: dict[str, None] = field(default_factory=dict)
    paths: dict[str, None] = field(default_factory=dict)
    units: dict[str, str] = field(default_factory=dict)
    lost: list[str] = field(default_factory=list)

    @property
    def ours(self) -> str:
        return next(iter(self.drivers))

    def median(self, driver: str, path: str, cell: str) -> float:
        """0 if it was not measured."""
        return median(self.samples.get((driver, path, cell), [0]))

    def is_rate(self, cell: str) -> bool:
        return self.units[cell].endswith("/s")

    def ratio(self, cell: str, ours: float, theirs: float) -> float:
        """How many times better ours is."""
        return ours / theirs if self.is_rate(cell) else theirs / ours


def load(file: str) -> Results:
    results = Results()
    with open(file, encoding="utf-8") as lines:
        for line in lines:
            driver, path, cell, unit, value = line.rstrip().split(maxsplit=4)
            results.drivers[driver] = None
            results.paths[path] = None
            if unit == "none":
                results.lost.append(f"{driver} {path} {cell}: {value}")
            else:
                results.units[cell] = unit
                results.samples.setdefault((driver, path, cell), []).append(float(value))
    return results
