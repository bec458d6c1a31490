"""Imports each reference file, and holds the result against facts.json or the expected message.

Usage: check_import.py HEMIOLA MODELS_FOLDER. It writes imported-*.toml in the current folder.
"""

import json
import subprocess
import sys
import tomllib
from fractions import Fraction
from math import ceil
from pathlib import Path
from typing import Any

Table = dict[str, Any]

UNITS = {"ns": 1, "us": 10**3, "ms": 10**6, "s": 10**9}

# For each file that is refused: a part of the message, and how many tasks are left with `--without all`.
REFUSED = {
    "app4mc_hierarchical.amxmi": ("hierarchy of schedulers", 0),
    "forsyde_radar_2.0.0.amxmi": ("waits for an event", 7),
    "toro_model_0.9.9.amxmi": ("has no execution time: `LET_T1`", 11),
    "waters2019_mobstr_1.0.0.amxmi": ("GPU", 10),
    "waters2019_mobstr-mapped_2.0.0.amxmi": ("GPU", 12),
    "arducopter_scheduler.csv": ("`LOOP_RATE`", 52),
    "dtu_large_architecture.csv": ("lists cores", 0),
    "dtu_large_budgets.csv": ("budgets", 0),
    "papabench_periods.csv": ("has no execution time", 0),
    "sag_fig1a.csv": ("single jobs", 0),
    "toro_usecase2_chains.csv": ("lists chains", 0),
    "toro_usecase2_resources.csv": ("lists cores", 0),
    "rt-app_example8.json": ("has no period", 0),
    "rt-app_mp3-short.json": ("waits for another thread", 4),
    "wa_taskset.json": ("waits for another thread", 4),
}
# For each other table or workload: its tasks, and the period and wcet of the first with `--unit us`.
ACCEPTED = {
    "dtu_large_tasks.csv": (28, "400us", "4us"),
    "smt_rosace_distributed.csv": (23, "80s", "357.725ms"),
    "smt_rosace_tasks.csv": (16, "100ms", "14us"),
    "sss_example_csv_task_set.csv": (8, "306us", "7us"),
    "toro_usecase2_tasks.csv": (6, "5us", "1us"),
    "rt-app_example3.json": (12, "30ms", "27ms"),
}
LONGEST_LATENCIES = {
    "neurorust_probe-cyclictest-60s.json": "340us",
    "ros_24.04_6.8.4-rt11-raspi_rpi4.log": "82us",
}


def expect(found: object, wanted: object, what: str) -> None:
    if found != wanted:
        sys.exit(f"{what}: found {found}, expected {wanted}")


def nanoseconds(text: str) -> int:
    number = text.rstrip("nums")
    return int(Fraction(number) * UNITS[text[len(number) :]])


def run_import(path: Path, *options: str) -> tuple[Table, str]:
    """The model, which is empty if the file is refused, and the message."""
    done = subprocess.run(
        [sys.argv[1], "import", path, *options], capture_output=True, text=True, check=False
    )
    expect(done.returncode, 0 if done.stdout else 2, f"{path}: the exit status")
    Path(f"imported-{path.name}.toml").write_text(done.stdout)
    return tomllib.loads(done.stdout), " ".join(done.stderr.split())


def model_of(path: Path) -> Table:
    model, message = run_import(path, "--unit", "us", "--without", "memory")
    expect(not model, path.name in REFUSED, f"{path}: whether it is refused ({message})")
    if not model:
        cause, left = REFUSED[path.name]
        expect(cause in message, True, f"{path}: {cause} in {message}")
        model, _ = run_import(path, "--unit", "us", "--without", "all,memory")
        expect(len(model.get("task", [])), left, f"{path}: the tasks that are left")
    return model


def core_names(path: Path) -> list[str]:
    lines = Path(f"imported-{path.name}.toml").read_text().split("format = 1\n")[1].split("cores =")[0]
    return [
        part.split(" is ")[1] for part in " ".join(lines.replace("#", "").split()).rstrip(".").split(", ")
    ]


def check_task(task: Table, facts: Table, cores: list[Table], what: str) -> None:
    activation = facts["activations"][0]
    if period := activation["period_ns"] or activation["min_interarrival_ns"]:
        expect(nanoseconds(task["period"]), period, f"{what}: the period")
        expect(nanoseconds(task.get("offset", "0s")), activation["offset_ns"] or 0, f"{what}: the offset")
        deadline = nanoseconds(task.get("deadline") or task["period"])
        expect(deadline, facts["deadline_ns"] or period, f"{what}: the deadline")
    places = task.get("core", [])
    names = {cores[place]["name"] for place in (places if isinstance(places, list) else [places])}
    expect(names, set(facts["cores"]), f"{what}: the cores")
    expect("cooperative" in task, facts["preemption"] == "cooperative", f"{what}: whether it is cooperative")
    wcets = task["wcet"] if isinstance(task["wcet"], list) else [task["wcet"]] * len(cores)
    for wcet, core in zip(wcets, cores, strict=True):
        if ticks := facts["ticks_upper_by_core_type"].get(core["type"], facts["ticks_upper"]):
            expect(
                nanoseconds(wcet), ceil(Fraction(ticks * 10**9, core["frequency_hz"])), f"{what}: the wcet"
            )


def check_amalthea(path: Path, facts: Table) -> None:
    if not (model := model_of(path)):
        return
    by_name = {core["name"]: core for core in facts["cores"] if core["pu_type"] != "GPU"}
    expect(model["cores"], len(by_name), f"{path}: the cores")
    cores = [by_name[name] for name in core_names(path)]
    processes = {process["name"]: process for process in facts["processes"]}
    for task in model["task"]:
        first = task
        while "after" in first:
            earlier = first["after"] if isinstance(first["after"], str) else first["after"][0]
            first = next(other for other in model["task"] if other["name"] == earlier)
        arrivals = {key: first[key] for key in ("period", "offset") if key in first}
        check_task(task | arrivals, processes[task["name"]], cores, f"{path}: {task['name']}")
    if path.name not in REFUSED:
        expect(len(model["task"]), len(processes), f"{path}: the tasks")
        expect(len(model.get("chain", [])), facts["event_chains"], f"{path}: the chains")
        apart, _ = run_import(path, "--separate-labels")
        sizes = [one["size"] for one in apart.get("resource", []) if facts["labels"]]
        shared = (facts["shared_written_labels"], facts["shared_written_label_bytes"])
        expect((len(sizes), sum(sizes)), shared, f"{path}: the shared labels and their bytes")
    as_given, _ = run_import(path, "--most-urgent", "largest", "--without", "all")
    for task in as_given["task"]:
        expect(
            task.get("priority"),
            processes[task["name"]]["priority"],
            f"{path}: the priority of {task['name']}",
        )


def main() -> None:
    models = Path(sys.argv[2])
    all_facts = json.loads((models / "amalthea/facts.json").read_text())
    for name, facts in all_facts.items():
        check_amalthea(models / "amalthea" / name, facts)
    engine = model_of(models / "amalthea/waters2017_0.7.2.amxmi")
    expect(
        (len(engine["resource"]), sum(one["size"] for one in engine["resource"])), (112, 6198), "the groups"
    )
    others = sorted([*models.glob("tables/*"), *models.glob("rt-app/*")])
    for path in others:
        if (model := model_of(path)) and path.name not in REFUSED:
            first = model["task"][0]
            expect((len(model["task"]), first["period"], first["wcet"]), ACCEPTED[path.name], str(path))
    for name, longest in LONGEST_LATENCIES.items():
        platform, _ = run_import(models / "cyclictest" / name)
        expect(platform["costs"]["release_latency"], longest, name)
    print(f"{len(all_facts) + len(others) + len(LONGEST_LATENCIES)} models and files are as expected")


if __name__ == "__main__":
    main()
