// Checks the UART against a model of the serial line, in both directions, with and without parity.
module uart_tb;
  localparam DIVISOR = 8;
  localparam GOOD = 0, BAD_PARITY = 1, BAD_STOP = 2;

  logic clk = 0, rst_n = 1;
  logic [7:0] divisor = DIVISOR, tx_data = 0;
  logic parity_enable = 0, tx_valid = 0, rx_ready = 0, clear_errors = 0, rxd = 1;
  wire [7:0] rx_data;
  wire [2:0] tx_level, rx_level;
  wire tx_ready, tx_busy, rx_valid, parity_error, frame_error, overrun, txd;
  integer checks = 0;

  uart dut (.*);

  always #5 clk = !clk;

  // The testbench acts and looks on the falling edge. In Verilator 5.006 all callers would share a `repeat`'s counter.
  task automatic cycles(input integer count);
    for (int i = 0; i < count; i++) @(negedge clk);
  endtask

  task automatic check(input [8*40-1:0] what, input [7:0] actual, input [7:0] expected);
    checks = checks + 1;
    if (actual !== expected) begin
      $display("FAIL at %0t: %0s is %h, expected %h", $time, what, actual, expected);
      $finish;
    end
  endtask

  function automatic [7:0] pattern(input integer index);
    pattern = 8'h35 + 8'h6b * index[7:0];
  endfunction

  task automatic write_byte(input [7:0] value);
    {tx_data, tx_valid} = {value, 1'b1};
    while (tx_ready !== 1) cycles(1);
    cycles(1);
    tx_valid = 0;
  endtask

  // The bits on the line, from the right: start, data, parity if it is on, and stop.
  function automatic [10:0] frame(input [7:0] value, input integer fault);
    if (parity_enable) frame = {fault != BAD_STOP, ^value ^ (fault == BAD_PARITY), value, 1'b0};
    else frame = {1'b1, fault != BAD_STOP, value, 1'b0};
  endfunction

  task automatic expect_bit(input value);
    for (int i = 0; i < divisor; i++) begin
      check("txd", {7'd0, txd}, {7'd0, value});
      cycles(1);
    end
  endtask

  task automatic expect_frame(input [7:0] value);
    logic [10:0] bits;
    bits = frame(value, GOOD);
    while (txd === 1) cycles(1);
    for (int i = 0; i < (parity_enable ? 11 : 10); i++) expect_bit(bits[i]);
  endtask

  task automatic drive_frame(input [7:0] value, input integer fault);
    logic [10:0] bits;
    bits = frame(value, fault);
    for (int i = 0; i < (parity_enable ? 11 : 10); i++) begin
      rxd = bits[i];
      cycles(DIVISOR);
    end
    rxd = 1;
  endtask

  task automatic read_byte(input [7:0] value);
    check("rx_valid", {7'd0, rx_valid}, 1);
    check("rx_data", rx_data, value);
    rx_ready = 1;
    cycles(1);
    rx_ready = 0;
  endtask

  task automatic test_transmit(input integer count);
    $display("transmit, parity %0s", parity_enable ? "on" : "off");
    fork
      for (int i = 0; i < count; i++) write_byte(pattern(i));
      for (int i = 0; i < count; i++) expect_frame(pattern(i));
    join
    expect_bit(1);
  endtask

  task automatic test_receive(input integer count);
    $display("receive, parity %0s", parity_enable ? "on" : "off");
    for (int i = 0; i < count; i++) drive_frame(pattern(i + 8), GOOD);
    cycles(4);
    check("rx_level", {5'd0, rx_level}, count[7:0]);
    for (int i = 0; i < count; i++) read_byte(pattern(i + 8));
    check("rx_valid", {7'd0, rx_valid}, 0);
    check("the error flags", {5'd0, parity_error, frame_error, overrun}, 0);
  endtask

  initial begin
    #1 rst_n = 0;
    cycles(2);
    rst_n = 1;
    cycles(2);
    check("txd after reset", {7'd0, txd}, 1);

    repeat (2) begin
      // More bytes than the FIFO holds, so the writer has to wait.
      test_transmit(6);
      test_receive(3);
      parity_enable = 1;
    end

    $display("PASS: %0d checks", checks);
    $finish;
  end

  initial begin
    cycles(4000);
    $display("FAIL: the test has not finished");
    $finish;
  end
endmodule
