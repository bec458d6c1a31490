"""Runs each stored false pass, and each honest run beside them, and holds the result against the right one."""

import json
import lzma
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any


def wcets(hemiola: str, model: Path) -> list[int]:
    printed = subprocess.run([hemiola, "analyze", model, "--json"], capture_output=True, check=False).stdout
    return [task["wcet_ns"] for task in json.loads(printed)["tasks"]]


def faults(hemiola: str, stored: Path, case: dict[str, Any], folder: Path) -> list[str]:
    words = case["command"].split()
    for name in [*words, case.get("program", "")]:
        if (stored / name).is_file():
            (folder / name).write_bytes((stored / name).read_bytes())
        elif (stored / f"{name}.xz").is_file():
            (folder / name).write_bytes(lzma.decompress((stored / f"{name}.xz").read_bytes()))
    if "program" in case:
        build = ["cc", "-pthread", case["program"], "hemiola_measure.c"]
        for command in [hemiola, "adopt", "sources"], build, ["./a.out"]:
            subprocess.run(command, cwd=folder, check=True, stdout=subprocess.DEVNULL)
    done = subprocess.run([hemiola, *words, "--json"], cwd=folder, capture_output=True, check=False)
    verdict = json.loads(done.stdout or "{}").get("verdict")
    found = []
    if done.returncode not in case["status"]:
        found.append(f"status {done.returncode}")
    if verdict not in case.get("verdict", [verdict]):
        found.append(f"verdict {verdict}")
    if "model" in case:
        old, new = stored / words[1], folder / words[1]
        pairs = list(zip(wcets(hemiola, old), wcets(hemiola, new), strict=True))
        outcomes = {
            "unchanged": old.read_bytes() == new.read_bytes(),
            "not_lowered": all(was <= now for was, now in pairs),
            "raised": all(was < now for was, now in pairs),
        }
        if not outcomes[case["model"]]:
            found.append(f"wcets {pairs}")
    return found


def main(hemiola: str, stored: Path) -> int:
    cases = [json.loads(line) for line in (stored / "cases.jsonl").read_text().splitlines()]
    wrong = 0
    for case in cases:
        with tempfile.TemporaryDirectory() as folder:
            if found := faults(hemiola, stored, case, Path(folder)):
                print(f"{case['id']}: {', '.join(found)}", file=sys.stderr)
                wrong += 1
    print(f"{len(cases) - wrong} of {len(cases)} runs are judged right")
    return int(wrong > 0 or not cases)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1], Path(sys.argv[2])))
