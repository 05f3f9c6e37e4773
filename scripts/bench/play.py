"""Play, through the server: from an edit to its result, steps that run no tool, and many episodes at once."""

import asyncio
import json
import shutil
import statistics
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from websockets.asyncio.client import ClientConnection, connect

from .common import BITMOTH, REPOSITORY

TASK = REPOSITORY / "tasks/task_easy_syntax"
GOLDEN = (TASK / "design_golden.v").read_text()


@contextmanager
def server(*arguments: str) -> Iterator[str]:
    with subprocess.Popen([BITMOTH, "serve", "--port", "0", *arguments], stderr=subprocess.PIPE, text=True) as process:
        assert process.stderr
        try:
            yield process.stderr.readline().split()[-1].replace("http", "ws") + "/ws"
        finally:
            process.terminate()


async def ask(socket: ClientConnection, kind: str, **data: Any) -> Any:
    await socket.send(json.dumps({"type": kind, "data": data}))
    return json.loads(await socket.recv())["data"]


async def edit(socket: ClientConnection, number: int, operator: str = "^") -> None:
    """Each number gives another design, so that no result is remembered."""
    await ask(socket, "reset", task_name=TASK.name)
    design = GOLDEN.replace("x1 ^ cin", f"x1 {operator} cin").replace("x1", f"x{number}")
    await ask(socket, "step", action_type="write_file", new_content=design)


async def edit_to_result(url: str) -> float:
    times = []
    async with connect(url) as socket:
        for number in range(14):
            started = time.perf_counter()
            await edit(socket, number)
            assert (await ask(socket, "step", action_type="run_simulation"))["observation"]["sim_status"] == "pass"
            times.append(time.perf_counter() - started)
    return statistics.median(times[3:])


async def steps_a_second(url: str) -> float:
    async with connect(url) as socket:
        started = time.perf_counter()
        for _ in range(500):
            await ask(socket, "reset", task_name=TASK.name)
            for _ in range(19):
                seen = await ask(socket, "step", action_type="edit_line", line_number=13, new_content="// edited")
            assert seen["observation"]["step_count"] == 19
        return 500 * 19 / (time.perf_counter() - started)


async def at_once(url: str) -> str:
    pings = []

    async def episode(number: int) -> bool:
        async with connect(url) as socket:
            await edit(socket, 100 + number, "^|"[number % 2])
            submitted = asyncio.create_task(ask(socket, "step", action_type="submit"))
            while not (await asyncio.wait([submitted], timeout=1))[0]:
                pings.append(await (await socket.ping()))
            return bool(submitted.result()["reward"] == [0.98, 0.68][number % 2])

    started = time.perf_counter()
    right = sum(await asyncio.gather(*map(episode, range(64))))
    seconds, slowest = time.perf_counter() - started, 1000 * max(pings)
    return f"{right} of 64 rewards right in {seconds:.0f} s; the slowest of {len(pings)} pings took {slowest:.0f} ms"


def cold_build(folder: Path) -> float:
    shutil.rmtree(folder / "obj_dir", ignore_errors=True)
    build = f"OBJCACHE= verilator --binary --timing --top-module testbench {TASK}/design_golden.v {TASK}/testbench.v"
    started = time.perf_counter()
    subprocess.run(f"{build} && obj_dir/Vtestbench", shell=True, cwd=folder, check=True, capture_output=True)
    return time.perf_counter() - started


def measure(folder: Path) -> None:
    cold = statistics.median(cold_build(folder) for _ in range(3))
    with server() as url:
        warm = asyncio.run(edit_to_result(url))
        print(
            f"Verilator: {warm:.2f} s from an edit to its result; a cold build takes {cold:.2f} s: {cold / warm:.1f}x"
        )
        print(f"Steps that run no tool, on one connection: {asyncio.run(steps_a_second(url)):.0f} a second")
        print(f"Episodes at once: {asyncio.run(at_once(url))}")
    with server("--simulator", "icarus") as url:
        print(f"Icarus: {1000 * asyncio.run(edit_to_result(url)):.0f} ms from an edit to its result")
