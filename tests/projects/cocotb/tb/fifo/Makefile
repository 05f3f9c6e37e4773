SIM ?= icarus
VERILOG_SOURCES = $(PWD)/../../rtl/fifo.v
COMPILE_ARGS = -I../../rtl
COCOTB_TOPLEVEL = fifo
COCOTB_TEST_MODULES = test_fifo

include $(shell cocotb-config --makefiles)/Makefile.sim
