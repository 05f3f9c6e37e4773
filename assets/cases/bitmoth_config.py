"""Remembers what `cocotb-config` answers. cocotb's Makefiles ask it the same few questions again for every run."""

import os
import sys
import zlib


def answer(folder: str, arguments: list[str]) -> None:
    """Prints the answer and ends the program, unless the question gets an error."""
    question = repr((sys.executable, arguments, os.environ.get("PYTHONPATH"))).encode() + b"\n"
    path = os.path.join(folder, f"answer-{zlib.crc32(question)}")
    if not os.path.exists(path):
        import subprocess

        # Without this variable, the program that we start is left alone.
        variables = {**os.environ, "BITMOTH_CASES": ""}
        asked = subprocess.run([sys.executable, *arguments], env=variables, capture_output=True)
        if asked.returncode != 0 or asked.stderr:
            return
        with open(f"{path}.{os.getpid()}", "wb") as new:
            new.write(question + asked.stdout)
        os.replace(new.name, path)
    with open(path, "rb") as known:
        if known.readline() == question:
            os.write(1, known.read())
            os._exit(0)
