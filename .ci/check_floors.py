#!/usr/bin/env python3
"""Checks that `simulate --worst` gets near the reference floors, and never above a bound.

A floor is the longest response or latency that an independent search found. Prints each fault and one line
of figures for each file, and exits 1 if there was a fault.
"""

import argparse
import json
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

Record = dict[str, Any]

# Two searches differ by the nanoseconds that they leave between events.
REACHED = 0.9999


def search(hemiola: str, effort: str, cases: list[Record]) -> list[Record]:
    """The object that `simulate --worst` prints for each case."""
    with tempfile.TemporaryDirectory() as folder:
        paths = [Path(folder, f"{at}.toml") for at in range(len(cases))]
        for path, case in zip(paths, cases, strict=True):
            path.write_text(case["model"], encoding="utf-8")
        command = [hemiola, "simulate", "--worst", "--effort", effort, "--json"]
        done = subprocess.run([*command, *paths], capture_output=True, text=True, check=False)
    if done.returncode not in (0, 1):
        sys.exit(f"simulate exited {done.returncode}: {done.stderr[:500]}")
    return [json.loads(line) for line in done.stdout.splitlines()]


def figures_of(case: Record, result: Record) -> list[tuple[str, int | None, int, int | None]]:
    """The name, the floor, the observed time and the bound of all that the case has floors for."""
    if case["kind"] != "chains":
        return [
            (task["name"], floor, task["observed_ns"], task["response_ns"])
            for task, floor in zip(result["tasks"], case["floor_ns"], strict=True)
        ]
    return [
        (f"the {key} of {one['name']}", floor, one[f"observed_{key}_ns"] or 0, one[f"{key}_ns"])
        for one, floors in zip(result["chains"], case["floor_ns"], strict=True)
        for key, floor in zip(("reaction", "age"), floors, strict=True)
    ]


def check(hemiola: str, effort: str, least: float, path: Path) -> bool:
    """Prints the faults and figures of one file, and says whether it passes."""
    cases = [json.loads(line) for line in path.read_text(encoding="utf-8").splitlines()]
    faults: list[str] = []
    of_floor: list[float] = []
    of_bound: list[float] = []
    for case, result in zip(cases, search(hemiola, effort, cases), strict=True):
        if result["torn_reads"] or result["wrong_reads"]:
            faults.append(f"{case['id']}: UNSAFE: a value was torn or wrong")
        for name, floor, observed, bound in figures_of(case, result):
            if floor is not None:
                of_floor.append(observed / floor)
            if bound is None:
                continue
            of_bound.append(observed / bound)
            if observed > bound:
                faults.append(
                    f"{case['id']}: UNSAFE: {name} is bounded by {bound}, a schedule reaches {observed}"
                )
    mean = statistics.fmean(of_floor)
    if mean < least:
        faults.append(f"{path.stem}: the mean is below {least:.0%} of the floors")
    # A task that the search leaves overloaded could be far above its floor, and hide the rest.
    capped = statistics.fmean(min(share, 1) for share in of_floor)
    if capped < least <= mean:
        faults.append(f"{path.stem}: only the tasks above their floors lift the mean")
    figures = (
        f"{path.stem}: {len(of_floor)} floors at effort {effort}, "
        f"{statistics.fmean(share >= REACHED for share in of_floor):.1%} reached, "
        f"observed/floor {mean:.2%} ({capped:.2%} if capped at the floor, "
        f"least {min(of_floor):.2%}), observed/bound {statistics.fmean(of_bound):.2%}"
    )
    print(*faults, figures, sep="\n")
    return not faults


def main() -> int:
    """Checks every file given."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("hemiola", help="a release build")
    parser.add_argument("cases", type=Path, nargs="+", help="files of reference cases")
    parser.add_argument("--effort", default="0.1", help="of the search (default: 0.1)")
    parser.add_argument("--least", type=float, default=0.98, help="mean to reach")
    given = parser.parse_args()
    passed = [check(given.hemiola, given.effort, given.least, p) for p in given.cases]
    return 0 if all(passed) else 1


if __name__ == "__main__":
    sys.exit(main())
