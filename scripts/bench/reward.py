"""Whether Play's reward is right: wrong designs that earn `simulation`, and correct ones that lose anything."""

import asyncio
import json
import re
import shutil
import statistics
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from websockets.asyncio.client import connect

from .common import BITMOTH, REPOSITORY
from .play import ask, server

PORT = re.compile(r"(input|output)\s+(?:wire|reg)\s+(?:signed\s+)?(\[\d+:0\])?\s*(\w+)")


class Task:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.spec = json.loads((folder / "task.json").read_text())
        self.golden = (folder / "design_golden.v").read_text()
        self.top = re.findall(r"^module (\w+)", self.golden, re.MULTILINE)[0]

    def repairs(self) -> list[str]:
        header = re.sub(r"output (wire|reg)", "output logic", self.golden.partition(");")[0])
        bodies = (Path(__file__).parent / f"repairs/{self.top}.svh").read_text().split("// ----\n")
        return [f"{header});\n{body}endmodule\n" for body in bodies]

    def side_by_side(self) -> str:
        """A testbench that shares no code with bitmoth. It prints WRONG if `mutant` differs where the task minds."""
        lines, draws, checks, edges, own = [], [], [], [], []
        for direction, width, name in PORT.findall(self.golden):
            lines.append(f"reg {width} {name} = 0;" if direction == "input" else f"wire {width} {name}, m_{name};")
            own.append(f".{name}({name if direction == 'input' else 'm_' + name})")
            if direction == "output":
                when = self.spec.get("compare_when", {}).get(name, "1")
                checks.append(f'if (({when}) && ^{name} !== 1\'bx && {name} !== m_{name}) $display("WRONG");')
            elif "clk" in name:
                edges.append(name)
            elif "rst" in name:
                draws.append(f"{name} = (cycle < 2 || $random % 200 == 0) ^ {int(name.endswith('_n'))};")
            else:
                values = "$random % 2 ? $random : $random % 2 ? $random & 7 : $random % 2 ? 'ha5 : 'h5a"
                draws.append(f"if (cycle % 1024 < 768 || $random % 8 == 0) {name} = {values};")
        legal = " && ".join(self.spec.get("assume", ["1"]))
        rises = "".join(f"{name} = {'cycle < 2 || $random % 3' if len(edges) > 1 else 1}; " for name in edges)
        return f"""module compare; {" ".join(lines)} {self.top} good (.*); mutant bad ({", ".join(own)});
            initial for (int cycle = 0; cycle < 4000; cycle++) begin
            do begin {" ".join(draws)} end while (!({legal}));
            #1 if (cycle > 2) begin {" ".join(checks)} end
            {rises} #1; {"".join(f"{name} = 0; " for name in edges)} #1; end endmodule"""

    def wrong_mutants(self, folder: Path) -> Iterator[str]:
        folder.mkdir()
        (folder / "design.v").write_text(self.golden)
        (folder / "compare.sv").write_text(self.side_by_side())
        (folder / "config.json").write_text(json.dumps({"target_files": ["design.v"], "sim_command": "true"}))
        subprocess.run([BITMOTH, "mutate"], cwd=folder, check=True, capture_output=True)
        report = subprocess.check_output([BITMOTH, "report", "--format", "json"], cwd=folder, stderr=subprocess.PIPE)
        for mutant in sorted(json.loads(report)["mutants"], key=lambda mutant: mutant["id"]):
            text = self.golden[: mutant["start"]] + mutant["mutated_code"] + self.golden[mutant["end"] :]
            (folder / "mutant.v").write_text(text.replace(f"module {self.top}", "module mutant"))
            command = "iverilog -g2012 design.v mutant.v compare.sv && timeout 20 vvp -n a.out | grep -q WRONG"
            if subprocess.run(command, shell=True, cwd=folder, capture_output=True).returncode == 0:
                yield text

    def write_blind(self, folder: Path) -> None:
        """With a testbench that checks nothing, only the comparison at `submit` can refuse a mutant."""
        shutil.copytree(self.folder, folder)
        (folder / "testbench.v").write_text(f'module tb; {self.top} dut (); initial $display("ran"); endmodule')
        (folder / "task.json").write_text(json.dumps(self.spec | {"expected_sim_output": "ran"}))


async def submit(url: str, task: Task, design: str) -> tuple[Any, float]:
    async with connect(url) as socket:
        await ask(socket, "reset", task_name=task.folder.name)
        await ask(socket, "step", action_type="write_file", new_content=design)
        started = time.perf_counter()
        seen = await ask(socket, "step", action_type="submit")
        return seen["observation"], time.perf_counter() - started


def measure_repairs(tasks: list[Task]) -> None:
    results = []
    with server() as url:
        for task in tasks:
            for number, design in enumerate(task.repairs(), 1):
                seen, _ = asyncio.run(submit(url, task, design))
                results.append(seen["cumulative_reward"] == 0.98)
                if not results[-1]:
                    print(f"{task.top}, rewrite {number}: {seen['error_summary']}")
    print(f"Correct rewrites that lose reward: {results.count(False)} of {len(results)}")


def measure_mutants(tasks: list[Task], folder: Path) -> None:
    paid = []
    for task in tasks:
        task.write_blind(folder / "blind" / task.folder.name)
    with server("--simulator", "icarus", "--tasks", str(folder / "blind")) as url:
        for task in tasks:
            for _, design in zip(range(20), task.wrong_mutants(folder / task.top), strict=False):
                paid.append(asyncio.run(submit(url, task, design))[0]["reward_parts"]["simulation"] > 0)
                if paid[-1]:
                    print(f"This wrong design is paid:\n{design}")
    print(f"Wrong designs that earn `simulation`: {sum(paid)} of {len(paid)}")


def measure_time(tasks: list[Task]) -> None:
    with server() as url:
        # A spare wire makes the reference a new design, which is graded in full.
        designs = [(task, task.golden.replace("endmodule", "wire spare = 1'b0;\nendmodule")) for task in tasks]
        seconds = statistics.median(asyncio.run(submit(url, task, design))[1] for task, design in designs)
    print(f"`submit` of a repair, the median over the designs: {seconds:.2f} s")


def designs() -> list[Task]:
    """Returns one bundled task for each design."""
    return list({task.top: task for task in map(Task, sorted((REPOSITORY / "tasks").iterdir()))}.values())


def measure(folder: Path) -> None:
    measure_time(designs())
    measure_repairs(designs())
    measure_mutants(designs(), folder)
