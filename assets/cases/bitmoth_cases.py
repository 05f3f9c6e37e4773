"""Tells bitmoth when each case of cocotb or pytest starts and ends, and leaves out the cases that it names.

`src/tools/case_hook.rs` describes the instructions and the reports. A runner whose insides are not as expected here is
left alone, and bitmoth then runs all of its cases.
"""

from __future__ import annotations

import gc
import hashlib
import importlib
import json
import os
import random
import sys
import time
from typing import Any

FOLDER = os.environ.get("BITMOTH_CASES", "")
# A simulator that pytest starts learns from this variable which of pytest's items it belongs to.
ITEM = "BITMOTH_ITEM"


def instructions() -> Any:
    try:
        with open(os.path.join(FOLDER, "cases")) as file:
            return json.load(file)
    except OSError:
        return None


def report(runner: str, name: list[str | None], state: str, seconds: float = 0, stimulus: str = "") -> None:
    event = {"runner": runner, "name": name, "state": state, "millis": round(1000 * seconds), "stimulus": stimulus}
    with open(os.path.join(FOLDER, "record"), "a") as file:
        file.write(f"case {json.dumps(event)}\n")


def generator_states() -> dict[int, str]:
    """Returns the state of each random generator, by its identity. Temporary files have one that is no stimulus."""
    names = getattr(sys.modules.get("tempfile"), "_name_sequence", None)
    states = {}
    for found in gc.get_objects():
        kind = type(found)
        if issubclass(kind, random.Random) and not issubclass(kind, random.SystemRandom):
            if found is not getattr(names, "_rng", None):
                states[id(found)] = repr(found.getstate())
        elif kind.__name__ in ("RandomState", "Generator") and kind.__module__.startswith("numpy"):
            state = found.get_state(legacy=False) if kind.__name__ == "RandomState" else found.bit_generator.state
            states[id(found)] = json.dumps(state, default=lambda array: array.tolist())
    return states


class RunningCase:
    def __init__(self, runner: str, name: list[str | None], takes_digest: bool) -> None:
        self.runner, self.name = runner, name
        self.generators = generator_states() if takes_digest else {}
        self.stimulus = hashlib.sha256()
        self.started = time.monotonic()
        report(runner, name, "running")

    def end(self, state: str) -> None:
        """The digest covers what the case has written to signals, and where each generator that it used had started."""
        seconds, now = time.monotonic() - self.started, generator_states() if self.generators else {}
        used = sorted(before for identity, before in self.generators.items() if now.get(identity, before) != before)
        self.stimulus.update("".join(used).encode())
        report(self.runner, self.name, state, seconds, self.stimulus.hexdigest()[:16])


class CocotbFollower:
    def __init__(self, orders: Any, is_old: bool) -> None:
        self.orders, self.is_old = orders, is_old
        self.running: RunningCase | None = None
        self.counts = (0, 0)

    def name_of(self, test: Any) -> list[str | None]:
        return [os.environ.get(ITEM), f"{test.__module__}.{test.__qualname__}" if self.is_old else test.fullname]

    def start(self, manager: Any) -> None:
        runner = "cocotb_1" if self.is_old else "cocotb_2"
        self.counts = (manager.failures, manager.skipped)
        self.running = RunningCase(runner, self.name_of(manager._test), self.orders["digests"])

    def go_on(self, manager: Any) -> None:
        """Ends the case that has just run, if there is one, and takes the unwanted ones out of the queue."""
        is_first = not manager._test if self.is_old else not hasattr(manager, "_test")
        if self.running:
            has_failed, is_skipped = manager.failures > self.counts[0], manager.skipped > self.counts[1]
            self.running.end("failed" if has_failed else "skipped" if is_skipped else "passed")
            self.running = None
        if is_first and self.orders["digests"]:
            self.watch_writes()
        queue = manager._queue if self.is_old else manager._test_queue
        stops = manager.failures and self.orders["stops"]
        for at in reversed(range(len(queue) if is_first or stops else 0)):
            if stops or self.name_of(queue[at]) in self.orders["left_out"]:
                # cocotb 2.0 has a second list beside the queue.
                del queue[at], getattr(manager, "_included", [])[at : at + 1]

    def watch_writes(self) -> None:
        owner: Any = sys.modules["cocotb"].scheduler if self.is_old else sys.modules["cocotb.handle"]
        write = owner._schedule_write

        def watched(handle: Any, function: Any, *values: Any) -> Any:
            if self.running:
                self.running.stimulus.update(repr((handle._path, values)).encode())
            return write(handle, function, *values)

        owner._schedule_write = watched


def follow_cocotb(module: Any) -> None:
    orders, manager_class = instructions(), getattr(module, "RegressionManager", None)
    version = importlib.import_module("cocotb._version").__version__
    if not orders or not manager_class or not version.startswith(("1.8.", "1.9.", "2.0.", "2.1.")):
        return
    follower = CocotbFollower(orders, version.startswith("1."))
    execute, initialise = manager_class._execute, manager_class._init_test

    def followed_execute(manager: Any) -> Any:
        follower.go_on(manager)
        return execute(manager)

    def followed_initialise(manager: Any, *test: Any) -> Any:
        task = initialise(manager, *test)
        if task is not None:
            follower.start(manager)
        return task

    manager_class._execute, manager_class._init_test = followed_execute, followed_initialise


class PytestFollower:
    """An item runs from the end of its set-up, since a fixture may do its work for later items too."""

    def __init__(self, orders: Any) -> None:
        self.orders = orders
        self.running: dict[str, RunningCase] = {}

    def pytest_collection_finish(self, session: Any) -> None:
        items = [item for item in session.items if [item.nodeid, None] not in self.orders["left_out"]]
        session.items[:] = items[::-1] if self.orders["reverses"] else items

    def pytest_runtest_logreport(self, report: Any) -> None:
        name = report.nodeid
        if report.when == "setup" and report.passed or report.when != "call" and report.failed:
            os.environ[ITEM] = name
            self.running[name] = RunningCase("pytest", [name, None], self.orders["digests"])
        if name in self.running and (report.when == "call" or report.failed):
            os.environ.pop(ITEM, None)
            self.running.pop(name).end("failed" if report.failed else "passed" if report.passed else "skipped")


def follow_pytest(module: Any) -> None:
    orders, initialise = instructions(), module.Session.__init__

    def followed_initialise(session: Any, config: Any, *others: Any, **named: Any) -> None:
        config.pluginmanager.register(PytestFollower(orders))
        if orders["stops"]:
            config.option.maxfail = 1
        initialise(session, config, *others, **named)

    # A pytest that a test starts is a part of that test.
    if orders and ITEM not in os.environ:
        module.Session.__init__ = followed_initialise
