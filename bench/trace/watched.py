"""Measures what `hemiola watch` costs a program. Usage, as root: watched.py HEMIOLA PROGRAM [ROUNDS]"""

import json
import os
import statistics
import subprocess
import sys
import tempfile

CPU = str(max(os.sched_getaffinity(0)))
# perf needs tracefs, and the machine is to stay as it is.
MOUNT = 'mountpoint -q /sys/kernel/tracing || mount -t tracefs tracefs /sys/kernel/tracing; exec "$@"'


def run(*command: str) -> tuple[float, str]:
    """The program's number, and what the command around it printed."""
    done = subprocess.run(command, check=False, capture_output=True, text=True, timeout=60)
    is_watched = "--json" in command
    try:
        return float((done.stderr if is_watched else done.stdout).split()[0]), done.stdout
    except (IndexError, ValueError):
        sys.exit(f"{' '.join(command)} failed. It needs root.\n{done.stderr}")


def row(name: str, unit: str, ours: object, peer: object, peer_name: str | None, **more: object) -> None:
    keys = {
        "name": name,
        "unit": unit,
        "ours": ours,
        "peer": peer,
        "peer_name": peer_name,
        "same_guarantee": False,
    }
    print(json.dumps(keys | more), flush=True)


def added(times: list[float], bare: list[float]) -> float:
    return round(statistics.median(one - other for one, other in zip(times, bare, strict=True)), 1)


def main(hemiola: str, program: str, rounds: str = "11") -> None:
    watch = [hemiola, "watch", "--json", "--"]
    pinned = ["taskset", "-c", CPU, program]
    with tempfile.TemporaryDirectory() as folder:
        perf = [
            "unshare",
            "--mount",
            "sh",
            "-c",
            MOUNT,
            "sh",
            "perf",
            "sched",
            "record",
            "-q",
            "-o",
            f"{folder}/data",
            "--",
        ]
        wakes = [
            [run(*around, *pinned, "wake")[0] for around in (watch, perf, [])] for _ in range(int(rounds))
        ]
    ours, peer, bare = (list(column) for column in zip(*wakes, strict=True))
    more = {
        "added_ns": added(ours, bare),
        "peer_added_ns": added(peer, bare),
        "unwatched_ns": statistics.median(bare),
    }
    row("watch: wake-up latency at 1 kHz", "ns", ours, peer, "perf sched record", **more)

    locks = [[run(*around, *pinned, "mutex")[0] for around in (watch, [])] for _ in range(int(rounds))]
    ours, bare = (list(column) for column in zip(*locks, strict=True))
    row("watch: lock and unlock a free mutex", "ns", ours, bare, "unwatched", added_ns=added(ours, bare))

    rate, result = run(*watch, *pinned, "events")
    if any(lack["kind"] == "events_lost" for lack in json.loads(result)["lacking"]):
        sys.exit(f"watch lost records at {rate:.0f} a second")
    row("watch: records taken with none lost", "1/s", round(rate), None, None)


if __name__ == "__main__":
    main(*sys.argv[1:])
