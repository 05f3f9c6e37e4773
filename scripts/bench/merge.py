"""Time to merge 100,000 results from 100 shards.

Judging that many would take an hour. So the design is 1,000 copies of one module, only the first copy's mutants are
judged, and each other mutant gets the verdict and the logs of its twin there.
"""

import json
import os
import shutil
import sqlite3
import subprocess
from contextlib import closing
from pathlib import Path

from .common import bitmoth, configure, cost, report

RESULTS, SHARDS, COPIES = 100_000, 100, 1_000
LOGIC = "".join(f"  assign y[{bit}] = (a + 4'd{bit} > b) ^ (a[{bit % 4}] & b[0]);\n" for bit in range(1, 13))
TESTBENCH = """module tb;
  reg [3:0] a, b;
  wire [12:1] y;
  integer i, sum = 0;
  m0000 dut (a, b, y);
  initial begin
    for (i = 0; i < 256; i = i + 1) begin {a, b} = i; #1 sum = sum + y[8:1]; end
    $display("%0d", sum);
  end
endmodule
"""


def make_project(project: Path) -> None:
    (project / "rtl").mkdir(parents=True)
    for name in (f"m{number:04}" for number in range(COPIES)):
        text = f"module {name} (input [3:0] a, b, output [12:1] y);\n{LOGIC}endmodule\n"
        (project / f"rtl/{name}.v").write_text(text)
    (project / "tb.v").write_text(TESTBENCH)
    # Every file is read, so that a merge has to compare them all.
    command = "cat rtl/*.v >/dev/null && iverilog -o tb.vvp tb.v rtl/m0000.v && vvp -n tb.vvp"
    configure(project, target_files=["rtl/*.v"], sim_command=command, oracle="output")


def make_shards(project: Path, folder: Path) -> list[str]:
    judged = folder / "judged"
    bitmoth(project, "mutate", "--file", "m0000.v")
    bitmoth(project, "run", "--shard", "1/1", "--results", str(judged), "--strategy", "rebuild")
    twins = {(m["start"], m["end"], m["mutated_code"]): m["id"] for m in report(project)["mutants"]}
    bitmoth(project, "mutate", "--count", str(RESULTS))
    mutants = sorted(report(project)["mutants"], key=lambda mutant: mutant["id"])
    assert len(mutants) == RESULTS
    # A shard past the last mutant judges nothing, and so gives only the note that names the campaign.
    bitmoth(project, "run", "--shard", f"{RESULTS + 1}/{RESULTS + 1}", "--results", str(folder / "empty"))
    with closing(sqlite3.connect(folder / "empty/bitmoth.db")) as database:
        note = json.loads(database.execute("SELECT value FROM notes WHERE name = 'shard'").fetchone()[0])

    shards = [folder / f"shard{number}" for number in range(1, SHARDS + 1)]
    for position, shard in enumerate(shards):
        shutil.copytree(judged / ".baseline", shard / ".baseline")
        with closing(sqlite3.connect(shutil.copy(judged / "bitmoth.db", shard))) as database, database:
            rows: dict[str, list[tuple[str, list[object]]]] = {}
            for table in ["judgements", "outcomes"]:
                for identifier, *values in database.execute(f"SELECT * FROM {table}"):
                    rows.setdefault(identifier, []).append((table, values))
                database.execute(f"DELETE FROM {table}")
            for mutant in mutants[position::SHARDS]:
                twin = twins[mutant["start"], mutant["end"], mutant["mutated_code"]]
                for table, values in rows[twin]:
                    database.execute(f"INSERT INTO {table} VALUES (?{', ?' * len(values)})", (mutant["id"], *values))
                shutil.copytree(judged / twin, shard / mutant["id"], copy_function=shutil.copyfile)
            own = json.dumps({**note, "shard": f"{position + 1}/{SHARDS}"})
            database.execute("UPDATE notes SET value = ? WHERE name = 'shard'", [own])
    return list(map(str, shards))


def measure(folder: Path) -> None:
    project = folder / "project"
    make_project(project)
    shards = make_shards(project, folder)
    subprocess.run(["sync"], check=True)
    load, spent = os.getloadavg()[0], cost(project, "merge", *shards)
    summary = report(project)["summary"]
    assert (summary["total"], summary["pending"]) == (RESULTS, 0), summary
    assert len(json.loads((project / "results/ids.json").read_text())) == RESULTS
    print(
        f"{RESULTS} results with their logs from {SHARDS} shards: {spent.seconds:.1f} s, "
        f"{spent.own_seconds:.1f} s of processor time, {spent.megabytes:.0f} MB, at a load of {load:.1f}",
        flush=True,
    )
