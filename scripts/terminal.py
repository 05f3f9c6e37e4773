"""Runs the workbench in a pseudo-terminal, and keeps what it drew."""

import fcntl
import os
import pty
import select
import struct
import termios
import time
from collections.abc import Callable
from pathlib import Path

import pyte

from .bench.common import BITMOTH


class Terminal:
    def __init__(self, folder: Path, arguments: list[str], columns: int, rows: int) -> None:
        self.screen = pyte.Screen(columns, rows)
        self.stream = pyte.ByteStream(self.screen)
        settings = {"TERM": "xterm-256color", "COLORTERM": "truecolor", "XDG_CONFIG_HOME": str(folder / ".none")}
        self.started = time.perf_counter()
        self.pid, self.descriptor = pty.fork()
        if self.pid == 0:
            fcntl.ioctl(0, termios.TIOCSWINSZ, struct.pack("4H", rows, columns, 0, 0))
            os.chdir(folder)
            os.execve(BITMOTH, [str(BITMOTH), *arguments], {**os.environ, **settings, "NO_COLOR": ""})

    def press(self, keys: str) -> None:
        os.write(self.descriptor, keys.encode())

    def record(self, seconds: float) -> list[tuple[float, bytes]]:
        """What comes within `seconds`, with the time of each piece. The screen does not see it."""
        pieces, end = [], time.perf_counter() + seconds
        while select.select([self.descriptor], [], [], max(0, end - time.perf_counter()))[0]:
            pieces.append((time.perf_counter(), os.read(self.descriptor, 1 << 20)))
            if time.perf_counter() > end:
                break
        return pieces

    def until(self, condition: Callable[[str], bool], seconds: float = 120) -> float:
        """Waits for a screen that meets `condition`, and returns when its last piece came."""
        came, limit = time.perf_counter(), time.perf_counter() + seconds
        while not condition(text := "\n".join(self.screen.display)):
            if time.perf_counter() > limit:
                raise TimeoutError(text)
            while not (pieces := self.record(0.01)) and time.perf_counter() < limit:
                pass
            for _, piece in pieces:
                self.stream.feed(piece)
            came = pieces[-1][0] if pieces else came
        return came

    def rest(self, seconds: float) -> None:
        for _, piece in self.record(seconds):
            self.stream.feed(piece)

    def peak_megabytes(self) -> float:
        status = Path(f"/proc/{self.pid}/status").read_text()
        return int(status.split("VmHWM:")[1].split()[0]) / 1024

    def processor_seconds(self) -> float:
        fields = Path(f"/proc/{self.pid}/stat").read_text().rsplit(") ", 1)[1].split()
        return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")

    def quit(self) -> None:
        self.press("q")
        try:
            while os.read(self.descriptor, 1 << 20):
                pass
        except OSError:  # Linux reports the end of a pseudo-terminal as an error.
            pass
        os.waitpid(self.pid, 0)
        os.close(self.descriptor)
