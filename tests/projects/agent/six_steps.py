"""Plays whole episodes through OpenEnv's own client, and through ours on top of it."""

import sys

import example_agent
from chipforge import ChipforgeAction, ChipforgeEnv
from openenv.core import GenericEnvClient

URL = sys.argv[1]
STEPS = [
    ({"action_type": "view_rtl"}, "not_run"),
    ({"action_type": "run_simulation"}, "error"),
    ({"action_type": "edit_line", "line_number": 13, "new_content": "assign sum = x1 ^ cin;"}, "not_run"),
    ({"action_type": "run_simulation"}, "pass"),
    ({"action_type": "run_synthesis"}, "pass"),
    ({"action_type": "submit"}, "pass"),
]

with GenericEnvClient(base_url=URL).sync() as env:
    env.reset(task_name="task_easy_syntax", episode_id="first")
    results = [env.step(action) for action, _ in STEPS]
    assert [result.observation["sim_status"] for result in results] == [status for _, status in STEPS]
    assert env.state() == {"episode_id": "first", "step_count": 6}
    print("generic", [(result.reward, result.done) for result in results[-2:]])

with ChipforgeEnv(base_url=URL).sync() as env:
    env.reset(task_name="task_easy_syntax")
    last = [env.step(ChipforgeAction(**action)) for action, _ in STEPS][-1]
    print("typed", last.reward, last.observation.lint_status, env.state().step_count)

print("agent", example_agent.play(URL, "task_medium_logic_bug"))
