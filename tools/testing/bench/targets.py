# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""What each figure of the first driver is compared with, and has to reach."""

import re
from dataclasses import dataclass

from results import Results

LARGE = re.compile(r"(write|read|send)-(64k|\dm)")
CONTROL = re.compile(r"open|register-.*|create-qp|connect|mad|gids-.*")
COUNT = re.compile(r".*-(calls|buffers|switches)|many-qps-.*|ten-times-.*|memcpy|crc32")


@dataclass
class Verdict:
    against: str
    ratio: float
    # 0 for a comparison that is only reported.
    goal: float

    @property
    def met(self) -> bool:
        return self.ratio >= self.goal

    def __str__(self) -> str:
        text = f"{self.ratio:.2f}x {self.against}"
        return text if self.met else f"{text}, MISSES {self.goal:.2g}x"


def ceiling(results: Results) -> float:
    """What two CRC passes and two copies allow, one of each on either of two CPUs."""
    floors = [results.median("machine", "solo", cell) for cell in ("crc32", "memcpy")]
    return 1 / sum(1 / rate for rate in floors) if all(floors) else 0


def goals(results: Results, path: str, cell: str) -> list[tuple[str, float, float]]:
    """The name and figure of each rival, and how many times better we must be."""
    def rival(driver: str, goal: float) -> tuple[str, float, float]:
        return driver, results.median(driver, path, cell), goal

    def better_peer(goal: float) -> tuple[str, float, float]:
        peers = [peer for peer in (rival("rxe", goal), rival("siw", goal)) if peer[1]]
        best = max if results.is_rate(cell) else min
        return best(peers, key=lambda peer: peer[1], default=("", 0, 0))

    if COUNT.fullmatch(cell):
        return []
    if CONTROL.fullmatch(cell):
        return [rival("rxe", 2 if cell == "connect" else 1 / 1.1), rival("softhca-stock", 0)]
    if cell.startswith(("ucx", "mpi")):
        return [rival("tcp", 1 if path == "solo" else 0)]
    if cell.startswith("nvme"):
        return [rival("rxe", 2 if cell == "nvme-128k" else 1)]
    if cell == "sweep":
        return [rival("ibsim", 2)]
    if cell == "fabric-64k":
        return [("one adapter", results.median(results.ours, path, "write-64k"), 0.8)]
    if cell == "raw-rx-rules":
        return [("one rule", results.median(results.ours, path, "raw-rx-64"), 1 / 1.2)]
    if cell.startswith(("raw", "host")):
        return [rival("af-packet", cell != "host-udp")]
    if path == "lossy":
        return [rival("rxe", 3)]
    if path == "distant":
        return [rival("rxe", 2) if results.is_rate(cell) else better_peer("p99" not in cell)]
    if cell.endswith("-p99"):
        return [better_peer(1)]

    found = [better_peer(2)]
    siw = results.median("siw", path, cell)
    if path != "solo" and results.units[cell] == "MiB/s" and 2 * siw > ceiling(results) > 0:
        found = [rival("rxe", 2), rival("siw", 1), ("the ceiling", ceiling(results), 0.7)]
    if LARGE.fullmatch(cell) and path == "solo":
        found = [rival("rxe", 2), rival("siw", 3),
                 ("memcpy", results.median("machine", path, "memcpy"), 0.5)]
    if LARGE.fullmatch(cell) and path == "cable":
        found = [goal for goal in found if goal[0] != "rxe"] + [rival("rxe", 4)]
    if cell == "write-1000qp":
        found.append(("16 QPs", results.median(results.ours, path, "write-16qp"), 0.8))
    return found


def verdicts(results: Results, path: str, cell: str) -> list[Verdict]:
    ours = results.median(results.ours, path, cell)
    rivals = goals(results, path, cell)
    if results.ours != "softhca":
        rivals = [(driver, results.median(driver, path, cell), 0) for driver in results.drivers]
    return [Verdict(name, results.ratio(cell, ours, theirs), goal)
            for name, theirs, goal in rivals if ours and theirs and name != results.ours]
