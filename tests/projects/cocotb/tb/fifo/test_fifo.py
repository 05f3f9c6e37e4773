"""Fills and drains the FIFO with random data. Never looks at `almost_full`."""

import random
from typing import Any

import cocotb
from cocotb.clock import Clock
from cocotb.triggers import FallingEdge


async def reset(dut: Any) -> None:
    cocotb.start_soon(Clock(dut.clk, 10, "ns").start())
    dut.rst.value, dut.push.value, dut.pop.value = 1, 0, 0
    for _ in range(2):
        await FallingEdge(dut.clk)
    dut.rst.value = 0


@cocotb.test()
async def keeps_order(dut: Any) -> None:
    await reset(dut)
    data = random.sample(range(256), 4)
    print("data", data)
    for value in data:
        dut.push.value, dut.wdata.value = 1, value
        await FallingEdge(dut.clk)
    assert dut.full.value == 1
    dut.push.value, dut.pop.value = 0, 1
    for value in data:
        assert dut.rdata.value == value
        await FallingEdge(dut.clk)
    while dut.level.value != 0:
        dut.pop.value = 0
        await FallingEdge(dut.clk)
