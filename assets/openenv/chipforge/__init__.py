"""A typed client for `bitmoth serve`, under the names that ChipForge's users import."""

from typing import Any, Literal

from openenv.core.client_types import StepResult
from openenv.core.env_client import EnvClient
from openenv.core.env_server.types import Action, Observation, State
from pydantic import ConfigDict

__all__ = ["ChipforgeAction", "ChipforgeEnv", "ChipforgeObservation"]


class ChipforgeAction(Action):
    """One step. Lines count from 1, and `end_line_number` is the last one replaced."""

    action_type: Literal[
        "view_design",
        "view_rtl",
        "view_testbench",
        "view_simulation_log",
        "view_synthesis_log",
        "view_lint_log",
        "view_waveform",
        "run_simulation",
        "run_synthesis",
        "run_lint",
        "edit_line",
        "append_line",
        "insert_lines",
        "replace_lines",
        "write_file",
        "submit",
    ]
    target: Literal["design", "testbench"] = "design"
    line_number: int | None = None
    end_line_number: int | None = None
    new_content: str | None = None


class ChipforgeObservation(Observation):
    """Where the episode stands."""

    # A later server may say more.
    model_config = ConfigDict(extra="allow")

    rtl_code: str
    design_code: str
    testbench_code: str
    log_output: str
    sim_status: Literal["not_run", "pass", "fail", "error"]
    synth_status: Literal["not_run", "pass", "warning", "error"]
    lint_status: Literal["not_run", "clean", "warning", "error"]
    error_summary: str
    task_name: str
    task_kind: str
    task_description: str
    step_count: int
    max_steps: int
    last_action: str
    action_result: str
    cumulative_reward: float
    reward_parts: dict[str, float]
    solved: bool = False
    counterexample: str = ""
    waveform: dict[str, Any] | None = None


class ChipforgeEnv(EnvClient[ChipforgeAction, ChipforgeObservation, State]):
    """One connection, on which one episode at a time is played."""

    def _step_payload(self, action: ChipforgeAction) -> dict[str, Any]:
        return action.model_dump(exclude_none=True, exclude={"metadata"})

    def _parse_result(self, payload: dict[str, Any]) -> StepResult[ChipforgeObservation]:
        reward, done = payload["reward"], payload["done"]
        observation = ChipforgeObservation(**payload["observation"], reward=reward, done=done)
        return StepResult(observation=observation, reward=reward, done=done)

    def _parse_state(self, payload: dict[str, Any]) -> State:
        return State(**payload)
