"""Eight cases for the demo's UART. Each resets it, and has a limit on simulated time."""

import random
from typing import Any

import cocotb
from cocotb.clock import Clock
from cocotb.triggers import ClockCycles

DIVISOR, BYTES = 8, 12
case = cocotb.test(timeout_time=30, timeout_unit="us")


async def cycles(dut: Any, count: int) -> None:
    await ClockCycles(dut.clk, count, rising=False)


async def start(dut: Any, parity: int = 0) -> None:
    Clock(dut.clk, 10, "ns").start()
    dut.divisor.value, dut.parity_enable.value, dut.rxd.value = DIVISOR, parity, 1
    dut.rst_n.value = dut.tx_valid.value = dut.tx_data.value = dut.rx_ready.value = dut.clear_errors.value = 0
    await cycles(dut, 3)
    dut.rst_n.value = 1
    await cycles(dut, 3)


def frame(dut: Any, value: int) -> list[int]:
    bits = [value >> at & 1 for at in range(8)]
    return [0, *bits, *([sum(bits) % 2] if dut.parity_enable.value == 1 else []), 1]


async def drive(dut: Any, bits: list[int]) -> None:
    for bit in [*bits, 1]:
        dut.rxd.value = bit
        await cycles(dut, DIVISOR)


async def read(dut: Any, value: int) -> None:
    assert dut.rx_valid.value == 1 and dut.rx_data.value == value
    dut.rx_ready.value = 1
    await cycles(dut, 1)
    dut.rx_ready.value = 0


async def send(dut: Any) -> None:
    for value in random.randbytes(BYTES):
        dut.tx_data.value, dut.tx_valid.value = value, 1
        await cycles(dut, 1)
        dut.tx_valid.value = 0
        while dut.txd.value == 1:
            await cycles(dut, 1)
        for bit in frame(dut, value):
            assert dut.txd.value == bit
            await cycles(dut, DIVISOR)
        assert dut.tx_busy.value == 0


async def receive(dut: Any) -> None:
    for value in random.randbytes(BYTES):
        await drive(dut, frame(dut, value))
        await read(dut, value)
    assert dut.parity_error.value == 0 and dut.frame_error.value == 0


async def flag_error(dut: Any, spoiled: int, flag: Any) -> None:
    for value in random.randbytes(BYTES // 2):
        bits = frame(dut, value)
        bits[spoiled] ^= 1
        await drive(dut, [*bits, *[1] * 11])
        assert flag.value == 1
        dut.clear_errors.value = 1
        await cycles(dut, 1)
        dut.clear_errors.value = 0
        assert flag.value == 0


@case
async def sends(dut: Any) -> None:
    await start(dut)
    await send(dut)


@case
async def sends_with_parity(dut: Any) -> None:
    await start(dut, parity=1)
    await send(dut)


@case
async def receives(dut: Any) -> None:
    await start(dut)
    await receive(dut)


@case
async def receives_with_parity(dut: Any) -> None:
    await start(dut, parity=1)
    await receive(dut)


@case
async def flags_bad_parity(dut: Any) -> None:
    await start(dut, parity=1)
    await flag_error(dut, -2, dut.parity_error)


@case
async def flags_a_bad_stop_bit(dut: Any) -> None:
    await start(dut)
    await flag_error(dut, -1, dut.frame_error)


@case
async def keeps_bytes_in_order(dut: Any) -> None:
    await start(dut)
    for _ in range(BYTES // 4):
        values = random.randbytes(4)
        for value in values:
            await drive(dut, frame(dut, value))
        assert dut.rx_level.value == len(values)
        for value in values:
            await read(dut, value)


@case
async def flags_an_overrun(dut: Any) -> None:
    await start(dut)
    for count, value in enumerate(random.randbytes(BYTES), 1):
        await drive(dut, frame(dut, value))
        assert dut.overrun.value == (count > 4)
