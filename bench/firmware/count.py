"""Builds the programs as MinSizeRel, and prints their bytes and instructions: count.py HEMIOLA

The counts are exact and repeat, so each is given twice, as summarise.py wants pairs.
"""

import json
import re
import shutil
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path

HERE = Path(__file__).resolve().parent
ROOT = HERE.parent.parent
WORK = ROOT / "target/bench/firmware"
# With the executive's reserve, each thread then has the peer's 1,024 bytes.
STACK = 640
# In each tenth of a second.
PEDAL_JOBS = 51
LOOP_JOBS = 100


def output(*command: str | Path) -> str:
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def build(source: Path, name: str, *options: str) -> Path:
    folder = WORK / name / "build"
    toolchain = ROOT / "runtime/boards/an521/toolchain.cmake"
    output(
        "cmake",
        "-GNinja",
        "-S",
        source,
        "-B",
        folder,
        "--toolchain",
        toolchain,
        "-DCMAKE_BUILD_TYPE=MinSizeRel",
        *options,
    )
    output("cmake", "--build", folder)
    return folder


def generated(model: Path, target: str, *options: str) -> Path:
    name = f"{model.stem}-{target}"
    shutil.copytree(HERE / "code", WORK / name / "user", dirs_exist_ok=True)
    subprocess.run(
        [sys.argv[1], "generate", model, "--target", target, "-o", WORK / name],
        check=True,
        capture_output=True,
    )
    return build(WORK / name, name, "-DTENTHS=5", *options) / "app"


def sizes(file: Path) -> tuple[int, int]:
    """Its bytes of code and constants, and of RAM."""
    text, data, zeros = map(int, output("arm-none-eabi-size", file).splitlines()[1].split()[:3])
    return text, data + zeros


def instructions(program: Path, *arguments: str) -> int:
    """On all cores. An idle one sleeps. One that reaches a device may be begun twice."""
    words = ",".join(f"arg={word}" for word in ("host", *arguments))
    log = WORK / "instructions.log"
    command = (
        "qemu-system-arm -machine mps2-an521 -nodefaults -nic none -display none -serial null -singlestep"
    )
    command += (
        f" -icount shift=3,sleep=off -d exec,nochain -semihosting-config enable=on,target=native,{words}"
    )
    subprocess.run(
        [*command.split(), "-D", log, "-kernel", program], check=True, capture_output=True, timeout=120
    )
    lines = log.read_text()
    log.unlink()
    return lines.count("Trace ") - len(
        re.findall("^(cpu_io_recompile|Stopped execution)", lines, re.MULTILINE)
    )


def in_a_tenth(count: Callable[[int], int]) -> float:
    """What a longer run adds to the `count` for so many tenths, so that the start and the end cancel out."""
    return (count(5) - count(1)) / 4


def peers_in_a_tenth(program: Path, *arguments: str) -> float:
    return in_a_tenth(lambda tenths: instructions(program, *arguments, str(tenths)))


def ours_in_a_tenth(program: Path) -> float:
    project = program.parent.parent
    return in_a_tenth(lambda tenths: instructions(build(project, project.name, f"-DTENTHS={tenths}") / "app"))


def row(name: str, unit: str, ours: float, peer: float) -> None:
    line = {"name": name, "unit": unit, "ours": [ours] * 2, "peer": [peer] * 2}
    print(
        json.dumps(line | {"peer_name": "FreeRTOS by hand", "same_guarantee": False, "emulated": True}),
        flush=True,
    )


def main() -> None:
    WORK.mkdir(parents=True, exist_ok=True)
    model = WORK / "pedal.toml"
    model.write_text(
        re.sub("(?m)^priority = .*", rf"\g<0>\nstack = {STACK}", (ROOT / "examples/pedal.toml").read_text())
    )
    peers = build(HERE, "peers")
    on_kernel = generated(model, "freertos")
    bare = generated(model, "bare-metal", "-DAPP_MAIN_STACK_BYTES=512")

    code, ram = sizes(peers / "pedal")
    system = ram - sizes(peers / "CMakeFiles/pedal.dir/pedal.c.obj")[1]
    ticks = peers_in_a_tenth(peers / "timer")
    for_a_job = (peers_in_a_tenth(peers / "pedal") - ticks) / PEDAL_JOBS
    row("pedal on FreeRTOS: RAM for tasks and data", "B", sizes(on_kernel)[1] - system, ram - system)
    for name, program, idling in (("FreeRTOS", on_kernel, ticks), ("bare metal", bare, 0.0)):
        row(f"pedal on {name}: all RAM", "B", sizes(program)[1], ram)
        row(f"pedal on {name}: code", "B", sizes(program)[0], code)
        row(
            f"pedal on {name}: a job",
            "instructions",
            (ours_in_a_tenth(program) - idling) / PEDAL_JOBS,
            for_a_job,
        )

    by_hand = (peers_in_a_tenth(peers / "timer", "handler") - ticks) / LOOP_JOBS
    for name, target, idling in (("FreeRTOS", "freertos", ticks), ("bare metal", "bare-metal", 0.0)):
        ours = (ours_in_a_tenth(generated(HERE / "loop.toml", target)) - idling) / LOOP_JOBS
        row(f"an empty handler on {name}: a job", "instructions", ours, by_hand)


if __name__ == "__main__":
    main()
