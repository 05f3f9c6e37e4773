"""What an edit to a regression costs against a fresh run, and how fast a large kill matrix opens."""

import base64
import json
import random
import shutil
import sqlite3
import statistics
import struct
from contextlib import closing
from pathlib import Path

from ..terminal import Terminal
from .common import REPOSITORY, bitmoth, configure, copy_design, cost, report

INSTRUCTIONS = "add and auipc beq bltu jalr lb lw sh slli sra sub".split()
# Each of picorv32's own tests is a function that returns if it has passed, and else stops at an `ebreak`.
START = ".text\nj test\n.global done\ndone: li a0, 0x20000000\nsw a0, 0(a0)\n"
TESTBENCH = """module tb;
  reg clk = 0, resetn = 0, ready = 0;
  reg [31:0] memory[0:4095], rdata;
  wire valid, trap;
  wire [31:0] address, wdata;
  wire [3:0] strobes;
  integer lane;
  picorv32 core (.clk(clk), .resetn(resetn), .trap(trap), .mem_valid(valid), .mem_ready(ready),
    .mem_addr(address), .mem_wdata(wdata), .mem_wstrb(strobes), .mem_rdata(rdata));
  always #5 clk = !clk;
  initial begin
    $readmemh("program.hex", memory, 0, 4095);
    #52 resetn = 1;
    #40000 $fatal(1, "FAIL: no end");
  end
  always @(posedge clk) begin
    ready <= valid && !ready;
    rdata <= memory[address[13:2]];
    for (lane = 0; lane < 4; lane = lane + 1)
      if (valid && strobes[lane] && address < 'h4000) memory[address[13:2]][8*lane+:8] <= wdata[8*lane+:8];
    if (trap) $fatal(1, "FAIL: trap");
    if (valid && address == 'h20000000) begin $display("PASS"); $finish; end
  end
endmodule
"""
RUN = """set -e
riscv64-unknown-elf-gcc -march=rv32i -mabi=ilp32 -nostdlib -Wl,-Ttext=0,-N,-e0,--no-warn-rwx-segments -o program.elf \\
  -DTEST_FUNC_NAME=test -DTEST_FUNC_TXT='"test"' -DTEST_FUNC_RET=done start.S tests/$1.S
riscv64-unknown-elf-objcopy -O binary program.elf program.bin
truncate -s 16384 program.bin
od -An -v -tx4 program.bin > program.hex
vvp -n tb.vvp
"""
TESTS, MUTANTS = 1_000, 50_000


def with_tests(project: Path, names: list[str]) -> None:
    tests = [{"name": name, "command": f"bash run.sh {name}"} for name in names]
    build = "iverilog -g2012 -s tb -o tb.vvp tb.v picorv32.v"
    configure(project, target_files=["picorv32.v"], build_command=build, tests=tests)


def measure_edits(folder: Path) -> None:
    """Twelve of picorv32's tests of single instructions, each a program of its own, on Icarus."""
    project = copy_design("picorv32", folder / "picorv32")
    for name, text in {"start.S": START, "tb.v": TESTBENCH, "run.sh": RUN}.items():
        (project / name).write_text(text)
    with_tests(project, INSTRUCTIONS)
    bitmoth(project, "mutate", "--module", "picorv32", "--count", "300")
    fresh = cost(project, "run").seconds
    print(f"a fresh run: {fresh:.1f} s, {report(project)['summary']}", flush=True)
    print(f"no change: {cost(project, 'run').seconds:.2f} s")
    shares = []
    for name in INSTRUCTIONS:
        with (project / f"tests/{name}.S").open("a") as test:
            test.write("# An edit.\n")
        shares.append(cost(project, "run").seconds / fresh)
    print(f"an edit to one test: median {statistics.median(shares):.1%}, most {max(shares):.1%}")
    with_tests(project, [*INSTRUCTIONS, "xori"])
    print(f"one added test: {cost(project, 'run').seconds / fresh:.1%}", flush=True)


def bitmap(numbers: list[int]) -> str:
    """A portable Roaring bitmap of up to 4,096 rising numbers below 65,536, in Base64."""
    head = struct.pack("<IIHHI", 12346, 1, 0, len(numbers) - 1, 16)
    return base64.b64encode(head + struct.pack(f"<{len(numbers)}H", *numbers)).decode()


def store_matrix(project: Path) -> None:
    """Makes many copies of the mutants, each with a whole row.

    A fifth survive, and the rest are caught by up to half of the tests. Of the outcomes behind a row, only the one
    that gives the verdict is written, since no other is read.
    """
    choose, real = random.Random(1), json.loads((project / "mutations.json").read_text())["meter.v"]
    copies = {f"{choose.getrandbits(48):012x}": choose.choice(real) for _ in range(MUTANTS)}
    entries = [{**entry, "id": identifier} for identifier, entry in copies.items()]
    (project / "mutations.json").write_text(json.dumps({"meter.v": entries}))
    with closing(sqlite3.connect(project / "results/bitmoth.db")) as database, database:
        tests = sorted(test for (test,) in database.execute("SELECT id FROM inputs ORDER BY id DESC LIMIT ?", [TESTS]))
        select = "SELECT kind, test, outcome, millis, record FROM outcomes WHERE outcome LIKE '%failed%'"
        kind, test, outcome, *rest = database.execute(select).fetchone()
        details = dict(database.execute("SELECT * FROM judgements"))
        database.executescript("DELETE FROM judgements; DELETE FROM outcomes")
        for identifier, original in copies.items():
            count = 0 if choose.random() < 0.2 else int((TESTS / 2) ** choose.random())
            killers = set(choose.sample(tests, count))
            sets = {"killed": sorted(killers), "passed": [test for test in tests if test not in killers]}
            row = [[cell, bitmap(numbers)] for cell, numbers in sets.items() if numbers]
            judgement = json.dumps({**json.loads(details[original["id"]]), "row": row})
            database.execute("INSERT INTO judgements VALUES (?, ?)", (identifier, judgement))
            for first in sets["killed"][:1]:
                values = (identifier, first, kind, test, outcome, first, *rest)
                database.execute("INSERT INTO outcomes VALUES (?, ?, ?, ?, ?, ?, ?, ?)", values)


def measure_scale(folder: Path) -> None:
    """A thousand tests pass their baseline and judge a small design's mutants, which are then copied under new ids."""
    project = shutil.copytree(REPOSITORY / "tests/projects/meter", folder / "project")
    tests = [{"name": f"test{number:04}", "command": f"vvp -n tb.vvp +seed={number}"} for number in range(TESTS)]
    configure(project, target_files=["meter.v"], build_command="iverilog -o tb.vvp tb.v meter.v", tests=tests)
    bitmoth(project, "mutate", "--type", "arithmetic")
    cost(project, "run")
    store_matrix(project)
    summary = report(project)["summary"]
    assert (summary["total"], summary["pending"]) == (MUTANTS, 0), summary

    spent = cost(project, "tests")
    print(f"bitmoth tests: {spent.seconds:.1f} s, {spent.megabytes:.0f} MB")
    terminal = Terminal(project, ["open", "--no-run"], 200, 60)
    listed = terminal.until(lambda screen: f"/{MUTANTS}" in screen) - terminal.started
    terminal.press("K")
    shown = terminal.until(lambda screen: "test00" in screen and "Unique" in screen) - terminal.started
    print(f"the workbench: mutants after {listed:.1f} s, tests after {shown:.1f} s, {terminal.peak_megabytes():.0f} MB")
    terminal.quit()
