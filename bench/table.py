"""Prints the JSON rows on standard input as a table. Keys beyond the usual ones follow each row."""

import json
import sys

COLUMNS = ("name", "unit", "ours", "peer", "speedup", "low", "high", "same_guarantee", "peer_name")
NUMBERS = ("ours", "peer", "speedup", "low", "high")


def cell(value: object) -> str:
    if value is None:
        return "-"
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, float):
        return f"{value:.0f}" if abs(value) >= 1000 else f"{value:.3g}"
    return str(value)


def main() -> None:
    lines = [[*COLUMNS, ""]]
    for row in map(json.loads, sys.stdin):
        more = ", ".join(f"{key} {cell(value)}" for key, value in row.items() if key not in COLUMNS)
        lines.append([*(cell(row.get(column)) for column in COLUMNS), more])
    widths = [max(len(line[at]) for line in lines) for at in range(len(COLUMNS))]
    for line in lines:
        cells = [
            text.rjust(width) if column in NUMBERS else text.ljust(width)
            for column, text, width in zip(COLUMNS, line, widths)
        ]
        print("  ".join([*cells, line[-1]]).rstrip())
    print()


if __name__ == "__main__":
    main()
