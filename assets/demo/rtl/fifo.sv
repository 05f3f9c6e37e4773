// A synchronous FIFO with a valid/ready handshake on both sides. DEPTH is a power of two.
module fifo #(
    parameter WIDTH = 8,
    parameter DEPTH = 4
) (
    input  logic                   clk,
    input  logic                   rst_n,
    input  logic [      WIDTH-1:0] in_data,
    input  logic                   in_valid,
    output logic                   in_ready,
    output logic [      WIDTH-1:0] out_data,
    output logic                   out_valid,
    input  logic                   out_ready,
    output logic [$clog2(DEPTH):0] level
);
  logic [WIDTH-1:0] mem[0:DEPTH-1];
  logic [$clog2(DEPTH)-1:0] head, tail;

  wire push = in_valid && in_ready;
  wire pop = out_valid && out_ready;

  assign in_ready  = level != DEPTH;
  assign out_valid = level != 0;
  assign out_data  = mem[head];

  always_ff @(posedge clk) begin
    if (push) mem[tail] <= in_data;
  end

  always_ff @(posedge clk or negedge rst_n) begin
    if (!rst_n) begin
      head  <= '0;
      tail  <= '0;
      level <= '0;
    end else begin
      if (push) tail <= tail + 1'b1;
      if (pop) head <= head + 1'b1;
      if (push && !pop) level <= level + 1'b1;
      else if (pop && !push) level <= level - 1'b1;
    end
  end
endmodule
