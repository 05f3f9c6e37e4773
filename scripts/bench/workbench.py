"""How fast the workbench starts, answers keys and answers a save, and what it costs when idle."""

import random
import statistics
import sys
import time
from pathlib import Path

from ..terminal import Terminal
from .common import bitmoth, configure, copy_design

KEYS = 600
PRINTER = """import sys, time
start = time.time()
for batch in range(300):
    sys.stdout.write("".join(f"\\x1b[32m{batch:4}.{n:<4}\\x1b[0m bus write 0x{batch * n:08x}\\n" for n in range(1000)))
    time.sleep(max(0, start + (batch + 1) / 100 - time.time()))
print("PASS")
"""
CHECK = """parity_enable = 1; drive_frame(8'h5a, BAD_PARITY); check("parity_error", parity_error, 1);\n"""


def large_project(folder: Path) -> Path:
    """50,000 mutants of one file of 24,000 lines, with a test that prints 100,000 lines a second."""
    text = (copy_design("picorv32", folder / "original") / "picorv32.v").read_text()
    project = folder / "large"
    project.mkdir()
    (project / "cores.v").write_text("".join(text.replace("picorv32", f"core{number}") for number in range(8)))
    (project / "tb.v").write_text("module tb; core0 core (); endmodule\n")
    (project / "printer.py").write_text(PRINTER)
    command = f"iverilog -s tb tb.v cores.v && vvp a.out && {sys.executable} printer.py"
    configure(project, target_files=["cores.v"], sim_command=command, num_mutations=50_000)
    bitmoth(project, "mutate")
    return project


def keystrokes(terminal: Terminal) -> list[float]:
    """Each key selects another mutant, and counts as drawn when that mutant's id is on the screen."""
    choose = random.Random(1)
    presses = []
    for _ in range(KEYS):
        pressed = time.perf_counter()
        terminal.press(choose.choice(["j", "j", "\x1b[6~"]))
        presses.append((pressed, terminal.record(choose.uniform(0.04, 0.06))))

    def selected() -> str:
        row = terminal.screen.buffer[terminal.screen.lines - 2]
        return "".join(row[column].data for column in range(1, 13))

    # The screen is worked out afterwards, since that is slower than the program.
    delays, waiting = [], []
    for pressed, pieces in presses:
        waiting.append(pressed)
        for came, piece in pieces:
            before = selected()
            terminal.stream.feed(piece)
            if selected() != before:
                delays += [1000 * (came - time_of_key) for time_of_key in waiting]
                waiting = []
    return sorted(delays)


def measure(folder: Path) -> None:
    project = large_project(folder)
    terminal = Terminal(project, ["open", "--no-run"], 200, 60)
    first = terminal.until(lambda screen: "Mutants" in screen) - terminal.started
    listed = terminal.until(lambda screen: "/50000" in screen) - terminal.started
    print(f"first frame after {1000 * first:.0f} ms; 50,000 mutants listed after {1000 * listed:.0f} ms")
    terminal.rest(2)
    before = terminal.processor_seconds()
    terminal.rest(10)
    print(f"idle: {10 * (terminal.processor_seconds() - before):.1f}% of a core")
    terminal.press("s")
    terminal.until(lambda screen: "bus write" in screen)
    delays = keystrokes(terminal)
    median, worst = statistics.median(delays), delays[len(delays) * 99 // 100]
    print(f"{len(delays)} keys: median {median:.1f} ms, 99th percentile {worst:.1f} ms, longest {delays[-1]:.1f} ms")
    print(f"peak memory: {terminal.peak_megabytes():.0f} MB")
    terminal.quit()

    terminal = Terminal(folder, ["demo"], 120, 36)
    survivor = terminal.until(lambda screen: "✗ survived" in screen) - terminal.started
    print(f"the demo's first survivor after {survivor:.2f} s")
    terminal.until(lambda screen: "Best groups" in screen)
    terminal.press("/file:uart.sv type:condition bad_parity verdict:survived\r")
    terminal.until(lambda screen: "1/" in screen.splitlines()[1])
    testbench = folder / "bitmoth-demo/tb/uart_tb.sv"
    weak, delays = testbench.read_text(), []
    strong = weak.replace('$display("PASS', CHECK + '$display("PASS')
    for text, verdict in [(strong, "✓ killed:"), (weak, "✗ survived:")] * 5:
        terminal.rest(1)
        saved = time.perf_counter()
        testbench.write_text(text)
        shown: list[float] = []
        for came, piece in terminal.record(2):
            terminal.stream.feed(piece)
            shown += [came - saved] if not shown and verdict in "".join(terminal.screen.display) else []
        delays += shown or [float("inf")]
    print(f"from a save to the new verdict: median {statistics.median(delays):.2f} s, longest {max(delays):.2f} s")
    terminal.quit()
