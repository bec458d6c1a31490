#!/usr/bin/env python3
"""Times one loop, split by `hemiola plan`, against its peers.

measure.py build HEMIOLA FOLDER, and then measure.py run FOLDER, which prints lines for summarise.py.
"""

import json
import random
import statistics
import subprocess
import sys
from pathlib import Path

HERE = Path(__file__).resolve().parent
# The first two are as in graph.h.
FUNCTIONS, JOBS, ROUNDS = 200, 1000, 3
# A function follows up to three of this many before it.
REACH = 40
PERIOD_US = 1600
# Typical costs of a virtual machine. They only steer the plan.
PLATFORM = (
    'format = 1\n[costs]\ncontext_switch = "1us"\njob = "1us"\nwake_latency = "15us"\nflow_wake = "2us"\n'
)
HOOKS = """#include "graph.h"
#include <app/hooks.h>
bool app_on_start(void) { return true; }
void app_on_end(void) { print_times(); }
void app_on_safe_state(void) {}
void app_on_miss(const char *task, hm_time response) { (void)task; (void)response; }
void app_on_excess(const char *task, hm_time execution) { (void)task; (void)execution; }
"""


def graph() -> tuple[list[int], list[list[int]]]:
    """Each function's nanoseconds, and those that it follows. The first starts all, and the last ends all."""
    rng = random.Random(1)
    lengths = [rng.randint(1000, 20_000) for _ in range(FUNCTIONS)]
    inputs: list[list[int]] = [[]]
    for function in range(1, FUNCTIONS - 1):
        inputs.append(sorted({max(0, function - rng.randint(1, REACH)) for _ in range(rng.randint(1, 3))}))
    used = {earlier for own in inputs for earlier in own}
    return lengths, [*inputs, [function for function in range(FUNCTIONS - 1) if function not in used]]


def build(hemiola: str, folder: Path) -> None:
    def call(*words: str) -> None:
        subprocess.run(words, cwd=folder, check=True, stdout=subprocess.DEVNULL)

    (folder / "user/functions").mkdir(parents=True, exist_ok=True)
    lengths, inputs = graph()
    firsts = [sum(map(len, inputs[:function])) for function in range(FUNCTIONS + 1)]
    tables = {"lengths": lengths, "first_input": firsts, "inputs": [one for own in inputs for one in own]}
    model = f'format = 1\ncores = 2\n[[task]]\nname = "loop"\nperiod = "{PERIOD_US}us"\nsplit = true\n'
    calls = '#include "graph.h"\n'
    for function, (length, own) in enumerate(zip(lengths, inputs, strict=True)):
        after = json.dumps([f"f{earlier}" for earlier in own])
        model += (
            f'[[function]]\nname = "f{function}"\ntask = "loop"\nwcet = "{length + 100}ns"\nafter = {after}\n'
        )
        calls += f"#include <app/functions/f{function}.h>\n"
        calls += f"void f{function}_function(loop_job *job) {{ (void)job; work({function}); }}\n"
    files = {
        "model.toml": model,
        "platform.toml": PLATFORM,
        "user/calls.c": calls,
        "user/hooks.c": HOOKS,
        "user/shape.c": "".join(
            f"const int {name}[] = {{{str(row)[1:-1]}}};\n" for name, row in tables.items()
        ),
        **{f"user/functions/f{function}.c": "/* It is in calls.c. */\n" for function in range(FUNCTIONS)},
        "user/user.cmake": f'target_sources(app PRIVATE "{HERE}/graph.c")\n'
        f'target_include_directories(app PRIVATE "{HERE}")\n',
    }
    for name, text in files.items():
        if not (folder / name).exists() or (folder / name).read_text() != text:
            (folder / name).write_text(text)
    call(hemiola, "plan", "model.toml", "--platform", "platform.toml", "-o", "planned.toml")
    call(
        hemiola, "generate", "planned.toml", "--platform", "platform.toml", "--user", "user", "-o", "project"
    )
    call("cmake", "-S", "project", "-B", "build")
    call("cmake", "--build", "build", "--parallel", "2")
    call("cc", "-O2", "-c", f"{HERE}/graph.c", "user/shape.c")
    call("c++", "-O2", "-fopenmp", f"{HERE}/peers.cpp", "graph.o", "shape.o", "-ltbb", "-o", "peers")


def run(folder: Path) -> None:
    commands = {
        "ours": ["build/app", "--duration", f"{JOBS * PERIOD_US}us"],
        "oneTBB flow graph": ["./peers", "tbb"],
        "OpenMP depend": ["./peers", "openmp"],
        "one core": ["./peers", "serial"],
    }
    rounds: dict[str, list[list[int]]] = {name: [] for name in commands}
    hashes: set[str] = set()
    rng = random.Random(2)
    for _ in range(ROUNDS):
        for name in rng.sample(list(commands), len(commands)):
            # Ours fails without real-time rights, or after a stall. Its times still count.
            done = subprocess.run(commands[name], cwd=folder, capture_output=True, text=True, check=False)
            lines = [line.split() for line in done.stdout.splitlines() if line.startswith("times ")]
            if len(lines) != 1 or len(lines[0]) != JOBS + 2:
                sys.exit(f"{name} did not run {JOBS} jobs:\n{done.stderr}")
            hashes.add(lines[0][1])
            rounds[name].append(sorted(map(int, lines[0][2:])))
    if len(hashes) != 1:
        sys.exit("the contenders computed different results")
    for row, rank in [("split_loop", JOBS // 2), ("split_loop_p999", JOBS - JOBS // 1000 - 1)]:
        times = {name: [own[rank] for own in each] for name, each in rounds.items()}
        middle = {name: statistics.median(each) for name, each in times.items()}
        peer = min(["oneTBB flow graph", "OpenMP depend"], key=middle.__getitem__)
        line = {"name": row, "unit": "ns", "peer_name": peer, "same_guarantee": False}
        share = round(middle["ours"] / middle["one core"], 3)
        print(json.dumps({**line, "ours": times["ours"], "peer": times[peer], "share_of_one_core": share}))


if __name__ == "__main__":
    if sys.argv[1:2] == ["build"] and len(sys.argv) == 4:
        build(str(Path(sys.argv[2]).resolve()), Path(sys.argv[3]))
    elif sys.argv[1:2] == ["run"] and len(sys.argv) == 3:
        run(Path(sys.argv[2]))
    else:
        sys.exit(__doc__)
