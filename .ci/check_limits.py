"""Checks what large files cost, and that those past a limit are refused within a cap on memory.

Usage: check_limits.py HEMIOLA ENGINE_MODEL. It writes its files in the current folder.
"""

import os
import re
import subprocess
import sys
import zipfile
from pathlib import Path

MIB = 1 << 20
MEMORY_CAP = 1024 * MIB
AMALTHEA = '<am:Amalthea xmlns:am="http://app4mc.eclipse.org/amalthea/3.0.0">'

# Each file's start, the part that is repeated to the given size, and a part of the message.
PAST_A_LIMIT = {
    "many.toml": ("a = [", "1,", 30, "limit"),
    "deep.toml": ("a = ", "[", 2, "not valid TOML"),
    "wrong.toml": ("", "= =\n", 4, "not valid TOML"),
    "large.toml": ("", "#", 33, "limit"),
    "many.amxmi": (AMALTHEA, "<a/>", 40, "limit"),
    "deep.amxmi": (AMALTHEA, "<a>", 4, "cut short"),
    "rows.csv": ("name,period,wcet\n", "a,1,1\n", 30, "limit"),
    "wide.csv": ("name,period,wcet\n", ",", 30, "limit"),
    "many.json": ('{"tasks": [', "1,", 30, "limit"),
    "large.yaml": ("tasks:\n", "- a: 1\n", 8, "limit"),
    "deep.json": ('{"tasks": ', "[", 30, "limit"),
}


def analyze(path: str) -> tuple[int, str, float, float]:
    """The exit status, the message, the seconds of CPU time and the most megabytes in use."""
    command = ["prlimit", f"--as={MEMORY_CAP}", sys.argv[1], "analyze", path, "--json"]
    with Path("message").open("w") as message:
        child = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=message)
        _, status, usage = os.wait4(child.pid, 0)
    text = Path("message").read_text()
    return os.waitstatus_to_exitcode(status), text, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1000


def cost(path: str) -> tuple[float, float]:
    runs = [analyze(path) for _ in range(3)]
    if any(status != 1 for status, *_ in runs):
        sys.exit(f"{path} should not be schedulable: {runs[0][1]}")
    seconds, megabytes = min(run[2] for run in runs), min(run[3] for run in runs)
    print(f"{Path(path).name}: {seconds:.2f} s, {megabytes:.0f} MB")
    return seconds, megabytes


def write_copies(model: Path, count: int, path: str) -> None:
    """Writes one model that holds `count` copies of each part of `model`, under new names."""
    text = model.read_text()
    with Path(path).open("w") as file:
        file.write(text[: text.index("<swModel")])
        for part in re.finditer(r"<(\w+Model)\b[^>]*(?<!/)>(.*?)</\1>", text, re.DOTALL):
            marked = re.sub(r'( name="[^"]*|(?=\?type=))', "\\1\0", part[2])
            file.write(f"<{part[1]}>")
            file.writelines(marked.replace("\0", f"_{copy}") for copy in range(count))
            file.write(f"</{part[1]}>")
        file.write("</am:Amalthea>")


def check_refused(name: str, cause: str) -> None:
    status, message, seconds, _ = analyze(name)
    if status != 2 or cause not in message or seconds > 5 or len(message) > 20_000:
        sys.exit(f"{name}: status {status} after {seconds:.1f} s: {message[:500]}")
    Path(name).unlink()


def main() -> None:
    seconds, megabytes = cost(sys.argv[2])
    write_copies(Path(sys.argv[2]), 10, "tenfold.amxmi")
    more_seconds, more_megabytes = cost("tenfold.amxmi")
    if seconds > 1 or megabytes > 200 or more_seconds > 20 * seconds or more_megabytes > 12 * megabytes:
        sys.exit("the engine controller costs too much")

    for name, (start, part, mebibytes, cause) in PAST_A_LIMIT.items():
        Path(name).write_text(start + part * (mebibytes * MIB // len(part)))
        check_refused(name, cause)
    Path("nested.amxmi").write_text("<a>" * MIB + "</a>" * MIB)
    check_refused("nested.amxmi", "limit")
    with zipfile.ZipFile("packed.xlsx", "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr("xl/workbook.xml", b" " * (80 * MIB))
    check_refused("packed.xlsx", "limit")
    print(f"{len(PAST_A_LIMIT) + 2} files past a limit are refused")


if __name__ == "__main__":
    main()
