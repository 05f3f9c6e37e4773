"""Runs the demo in the real workbench, and writes its screen as an SVG file."""

import itertools
import sys
import tempfile
from pathlib import Path
from xml.sax.saxutils import escape

import pyte

from .terminal import Terminal

COLUMNS, ROWS = 132, 36
WIDTH, HEIGHT = 9, 18


def as_svg(screen: pyte.Screen) -> str:
    backgrounds, texts = [], []
    for y in range(ROWS):
        cells = [(x, screen.buffer[y][x]) for x in range(COLUMNS)]
        for colour, group in itertools.groupby(cells, lambda cell: cell[1].bg):
            run = list(group)
            size = f'width="{len(run) * WIDTH}" height="{HEIGHT}"'
            backgrounds.append(f'<rect x="{run[0][0] * WIDTH}" y="{y * HEIGHT}" {size} fill="#{colour}"/>')
        # Every word gets its place and width, so that the columns line up in any font.
        for (colour, bold, blank), group in itertools.groupby(cells, lambda c: (c[1].fg, c[1].bold, c[1].data == " ")):
            run = list(group)
            place = f'x="{run[0][0] * WIDTH}" y="{y * HEIGHT + 14}" textLength="{len(run) * WIDTH}"'
            text, weight = escape("".join(cell.data for _, cell in run)), ' font-weight="bold"' if bold else ""
            if not blank:
                texts.append(f'<text {place} fill="#{colour}"{weight}>{text}</text>')
    opening = f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {COLUMNS * WIDTH} {ROWS * HEIGHT}"'
    font = 'font-family="DejaVu Sans Mono, Menlo, Consolas, monospace" font-size="15" shape-rendering="crispEdges">'
    return "\n".join([f"{opening} {font}", *backgrounds, *texts, "</svg>\n"])


with tempfile.TemporaryDirectory() as folder:
    terminal = Terminal(Path(folder), ["demo"], COLUMNS, ROWS)
    terminal.until(lambda screen: "watching for saves" in screen, seconds=600)
    terminal.press("/file:uart_rx type:term parity_wrong verdict:survived\r\x1b")
    terminal.rest(1)
    Path(sys.argv[1]).write_text(as_svg(terminal.screen))
    terminal.quit()
