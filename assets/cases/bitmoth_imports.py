"""Waits for a test runner to be imported, and then has `bitmoth_cases` follow it. Most programs never import one."""

from __future__ import annotations

import os
import sys
from importlib.machinery import ModuleSpec, PathFinder

# Importing `typing` would slow every start of Python down.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

FOLLOWERS = {"cocotb.regression": "follow_cocotb", "_pytest.main": "follow_pytest"}


class RunnerFinder:
    def find_spec(self, name: str, path: Any, target: Any = None) -> ModuleSpec | None:
        spec = PathFinder.find_spec(name, path) if name in FOLLOWERS else None
        if spec and spec.loader:
            loader: Any = spec.loader
            execute = loader.exec_module

            def execute_and_follow(module: Any) -> None:
                execute(module)
                getattr(cases(), FOLLOWERS[name])(module)

            loader.exec_module = execute_and_follow
        return spec


def load(name: str, folders: list[str]) -> Any:
    from importlib.util import module_from_spec

    spec = PathFinder.find_spec(name, folders)
    if not spec or not spec.loader:
        return None
    sys.modules[name] = module_from_spec(spec)
    spec.loader.exec_module(sys.modules[name])
    return sys.modules[name]


def cases() -> Any:
    return sys.modules.get("bitmoth_cases") or load("bitmoth_cases", [os.path.dirname(__file__)])


def install() -> None:
    arguments, folder = getattr(sys, "orig_argv", [])[1:], os.environ.get("BITMOTH_CASES")
    asks_cocotb = arguments[:2] == ["-m", "cocotb_tools.config"] or "".join(arguments[:1]).endswith("/cocotb-config")
    if asks_cocotb and folder:
        load("bitmoth_config", [os.path.dirname(__file__)]).answer(folder, arguments)
    sys.meta_path.insert(0, RunnerFinder())
    # Our `sitecustomize` has taken the place of the machine's own, which still has to run.
    load("sitecustomize", [folder for folder in sys.path if folder != os.path.dirname(__file__)])
