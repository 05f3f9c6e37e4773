SIM = icarus
VERILOG_SOURCES = $(wildcard rtl/*.sv)
COCOTB_TOPLEVEL = uart
COCOTB_TEST_MODULES = test_uart
include $(shell cocotb-config --makefiles)/Makefile.sim
