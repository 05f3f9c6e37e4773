"""Checks a campaign's explanations against full waveforms from Icarus: `claims.py TESTBENCH [COMMAND]` in a project.

It shares nothing with bitmoth's monitors. It patches each survivor in by hand, and has the testbench dump everything.
"""

import json
import re
import shutil
import subprocess
import sys
import tempfile
from collections import Counter
from itertools import pairwise
from pathlib import Path
from typing import Any

# The changes of each variable, by its path. Each has a time, and the last value at that time.
Waves = dict[str, list[tuple[int, str]]]

CLAIM = re.compile(
    r"^(?:Output )?`(?P<name>[^`]+)`(?: (?:of|in) (?P<instance>\S+))? "
    r"is (?P<mutant>\S+) instead of (?P<original>\S+) at "
    r"(?:cycle (?P<cycle>\d+) of (?P<clock>\S+) \()?time (?P<time>\d+)"
)


def read_vcd(path: Path) -> Waves:
    waves: Waves = {}
    by_code: dict[str, tuple[int, list[tuple[int, str]]]] = {}
    head, _, body = path.read_text(errors="replace").partition("$enddefinitions")
    scopes: list[str] = []
    for words in map(str.split, head.split("$end")):
        if words[:1] == ["$scope"]:
            scopes.append(words[2])
        elif words[:1] == ["$upscope"]:
            scopes.pop()
        elif words[:1] == ["$var"] and words[1] not in ("real", "event"):
            waves[".".join([*scopes, words[4]])] = by_code.setdefault(words[3], (int(words[2]), []))[1]
    time = 0
    for line in body.splitlines():
        if line.startswith("#"):
            time = int(line[1:])
        elif line and line[0] in "b01xz":
            bits, code = line[1:].split() if line[0] == "b" else (line[0], line[1:])
            width, changes = by_code.get(code, (1, []))
            if changes and changes[-1][0] == time:
                changes.pop()
            changes.append((time, bits.rjust(width, bits[0] if bits[0] in "xz" else "0")))
    return waves


def simulate(project: Path, testbench: str, command: str, mutant: Any) -> Waves:
    with tempfile.TemporaryDirectory() as scratch:
        copy = shutil.copytree(project, Path(scratch, "copy"), ignore=shutil.ignore_patterns("results"))
        if mutant:
            source = (copy / mutant["file"]).read_bytes()
            mutated = source[: mutant["start"]] + mutant["mutated_code"].encode() + source[mutant["end"] :]
            (copy / mutant["file"]).write_bytes(mutated)
        text = re.sub(r"\$dump(file|vars)\b[^;]*;", ";", (copy / testbench).read_text(errors="replace"))
        before, _, after = text.rpartition("endmodule")
        dump = f'initial begin $dumpfile("{scratch}/all.vcd"); $dumpvars; end'
        (copy / testbench).write_text(f"{before}\n{dump}\nendmodule{after}")
        subprocess.run(command, shell=True, cwd=copy, check=True, capture_output=True, timeout=600)
        return read_vcd(Path(scratch, "all.vcd"))


def differences(original: list[tuple[int, str]], mutated: list[tuple[int, str]]) -> list[tuple[int, str, str]]:
    changes, values, found = (dict(original), dict(mutated)), ("", ""), []
    for time in sorted({*changes[0], *changes[1]}):
        values = changes[0].get(time, values[0]), changes[1].get(time, values[1])
        if values[0] != values[1]:
            found.append((time, *values))
    return found


def is_known(original: str, mutated: str) -> bool:
    return any(ours not in (theirs, "x") for ours, theirs in zip(original, mutated, strict=True))


def is_written_as(bits: str, text: str) -> bool:
    if not text.startswith("'h"):
        return bits == text.removeprefix("'b")
    nibbles = [bits[max(end - 4, 0) : end] for end in range(len(bits), 0, -4)][::-1]
    digits = "".join(next((bit for bit in four if bit in "xz"), None) or f"{int(four, 2):x}" for four in nibbles)
    return digits.lstrip("0") == text[2:].lstrip("0")


def contradiction(claim: re.Match[str], path: str, original: Waves, mutated: Waves) -> str | None:
    found = differences(original[path], mutated[path])
    if "Before that it differs only in bits that are x" in claim.string:
        found = [each for each in found if is_known(*each[1:])]
    if not found:
        return f"{path} never differs"
    time, ours, theirs = found[0]
    if time != int(claim["time"]) or not (
        is_written_as(ours, claim["original"]) and is_written_as(theirs, claim["mutant"])
    ):
        return f"{path} is first {theirs} instead of {ours} at {time}"
    if claim["clock"]:
        clock = original[f"{path.removesuffix('.' + claim['name'])}.{claim['clock']}"]
        steps = [(old + new) for (_, old), (when, new) in pairwise(clock) if when <= time and old != new]
        rising, falling = (sum(step[0] == low or step[1] == high for step in steps) for low, high in ("01", "10"))
        if int(claim["cycle"]) + 1 not in (rising, falling):
            return f"{claim['clock']} has risen {rising} times by then"
    return None


def check_one(mutant: Any, original: Waves, mutated: Waves, counts: Counter[str]) -> str | None:
    """Returns what the waveforms have against the explanation of `mutant`, if anything."""
    if mutant["diagnosis"] != "not_detected":
        counts["claims that no output differs"] += 1
        for path in (path for path in original if path.count(".") == 1):
            if any(is_known(*each[1:]) for each in differences(original[path], mutated[path])):
                return f"the testbench's {path} differs"
    claim = CLAIM.match(mutant["explanation"])
    if not claim:
        return "it names no output" if mutant["diagnosis"] == "not_detected" else None
    ending = re.escape(f".{claim['name']}")
    instance = re.escape(claim["instance"]) if claim["instance"] else r"[^.]+\.[^.]+"
    paths = [path for path in original if re.fullmatch(instance + ending, path)]
    if not paths:
        # A dump has no arrays, and other names for generate blocks without a label.
        counts["signals that the dump lacks"] += 1
        return None
    counts["claims of a value and a time"] += 1
    objections = [contradiction(claim, path, original, mutated) for path in paths]
    return objections[0] if all(objections) else None


def check(program: Path | str, project: Path, testbench: str, command: str | None = None) -> Counter[str]:
    report = json.loads(subprocess.check_output([program, "report", "--format", "json"], cwd=project))
    command = command or " && ".join(step["command"] for step in report["measured"]["conditions"][0]["commands"])
    counts: Counter[str] = Counter()
    original = simulate(project, testbench, command, None)
    for mutant in (each for each in report["mutants"] if each["diagnosis"] not in (None, "unknown")):
        counts["explanations"] += 1
        if objection := check_one(mutant, original, simulate(project, testbench, command, mutant), counts):
            counts["contradicted"] += 1
            print(f"{project.name} {mutant['id']}: {mutant['explanation']}\n    but {objection}", flush=True)
    return counts


if __name__ == "__main__":
    result = check("bitmoth", Path.cwd(), *sys.argv[1:])
    print(json.dumps(result))
    sys.exit(result["contradicted"] > 0)
