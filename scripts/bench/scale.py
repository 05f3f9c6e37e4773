"""The commands that read a whole campaign, at the usual size and at ten times that."""

import shutil
import sqlite3
from pathlib import Path

from .common import REPOSITORY, configure, cost, report
from .mutate import cores


def store_verdicts(project: Path) -> None:
    """Gives every mutant rows like those of one which has really run."""
    identifiers = [(mutant["id"],) for mutant in report(project)["mutants"]]
    with sqlite3.connect(project / "results/bitmoth.db") as database:
        for table in ["judgements", "outcomes"]:
            row = database.execute(f"SELECT * FROM {table}").fetchone()[1:]
            insert = f"INSERT OR IGNORE INTO {table} VALUES (?{', ?' * len(row)})"
            database.executemany(insert, [(*id, *row) for id in identifiers])


def measure(folder: Path) -> None:
    for lines in [100_000, 1_000_000]:
        project = shutil.copytree(REPOSITORY / "tests/projects/meter", folder / str(lines))
        for number, text in enumerate(cores(folder / f"original{lines}", lines)):
            (project / f"core{number}.v").write_text(text)
        test = "iverilog tb.v meter.v && vvp a.out"
        configure(project, target_files=["meter.v", "core*.v"], sim_command=test, num_mutations=lines // 2)
        costs = {"mutate": cost(project, "mutate"), "run of one file": cost(project, "run", "--file", "meter.v")}
        store_verdicts(project)
        costs["text report"] = cost(project, "report", "--output", "../report")
        costs["JSON report"] = cost(project, "report", "--format", "json", "--output", "../report")
        print(f"{lines} lines, {lines // 2} mutants")
        for name, spent in costs.items():
            print(f"    {name:16} {spent.seconds:5.1f} s {spent.megabytes:5.0f} MB", flush=True)
