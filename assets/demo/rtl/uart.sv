// A UART with a FIFO on each side. The error flags stay set until `clear_errors`.
module uart (
    input  logic       clk,
    input  logic       rst_n,
    input  logic [7:0] divisor,
    input  logic       parity_enable,

    input  logic [7:0] tx_data,
    input  logic       tx_valid,
    output logic       tx_ready,
    output logic [2:0] tx_level,
    output logic       tx_busy,

    output logic [7:0] rx_data,
    output logic       rx_valid,
    input  logic       rx_ready,
    output logic [2:0] rx_level,

    input  logic       clear_errors,
    output logic       parity_error,
    output logic       frame_error,
    output logic       overrun,

    output logic       txd,
    input  logic       rxd
);
  logic [7:0] next_byte, received_byte;
  logic next_valid, sender_ready, received, has_room, bad_parity, bad_stop;

  fifo tx_fifo (
      .clk, .rst_n,
      .in_data(tx_data), .in_valid(tx_valid), .in_ready(tx_ready),
      .out_data(next_byte), .out_valid(next_valid), .out_ready(sender_ready),
      .level(tx_level)
  );

  uart_tx sender (
      .clk, .rst_n, .divisor, .parity_enable,
      .data(next_byte), .valid(next_valid), .ready(sender_ready), .txd
  );

  uart_rx receiver (
      .clk, .rst_n, .divisor, .parity_enable,
      .rxd, .data(received_byte), .valid(received), .bad_parity, .bad_stop
  );

  fifo rx_fifo (
      .clk, .rst_n,
      .in_data(received_byte), .in_valid(received), .in_ready(has_room),
      .out_data(rx_data), .out_valid(rx_valid), .out_ready(rx_ready),
      .level(rx_level)
  );

  assign tx_busy = next_valid || !sender_ready;

  always_ff @(posedge clk or negedge rst_n) begin
    if (!rst_n) begin
      parity_error <= 1'b0;
      frame_error  <= 1'b0;
      overrun      <= 1'b0;
    end else begin
      if (clear_errors) {parity_error, frame_error, overrun} <= 3'b000;
      if (bad_parity) parity_error <= 1'b1;
      if (bad_stop) frame_error <= 1'b1;
      if (received && !has_room) overrun <= 1'b1;
    end
  end
endmodule
