"""An agent with no model: it tries one operator in place of another until the simulation passes.

    bitmoth serve &
    python example_agent.py http://127.0.0.1:8000 task_medium_logic_bug

Put your own policy in `guesses`. If the server needs a token, set BITMOTH_TOKEN.
"""

import os
import re
import sys
from collections.abc import Iterator

from chipforge import ChipforgeAction, ChipforgeEnv


def guesses(lines: list[str]) -> Iterator[list[str]]:
    """The design with one bitwise operator changed, in the lines that drive an output first."""
    outputs = set(re.findall(r"output\b.*?(\w+)\s*,?$", "\n".join(lines), re.MULTILINE))
    for at in sorted(range(len(lines)), key=lambda at: outputs.isdisjoint(re.findall(r"\w+", lines[at]))):
        for found in re.finditer(r" [&|^] ", lines[at]):
            for other in "^&|".replace(found[0].strip(), ""):
                changed = f"{lines[at][: found.start()]} {other} {lines[at][found.end() :]}"
                yield [*lines[:at], changed, *lines[at + 1 :]]


def play(url: str, task: str) -> float | None:
    token = os.environ.get("BITMOTH_TOKEN")
    with ChipforgeEnv(base_url=url, headers={"Authorization": f"Bearer {token}"} if token else None).sync() as env:
        seen = env.reset(task_name=task).observation
        lines = [line.partition(": ")[2] for line in seen.rtl_code.splitlines()]
        for guess in guesses(lines):
            if seen.sim_status == "pass" or seen.step_count + 3 > seen.max_steps:
                break
            env.step(ChipforgeAction(action_type="write_file", new_content="\n".join(guess)))
            seen = env.step(ChipforgeAction(action_type="run_simulation")).observation
            print(f"step {seen.step_count}: {seen.action_result}")
        return env.step(ChipforgeAction(action_type="submit")).reward


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    print(f"reward {play(*sys.argv[1:])}")
