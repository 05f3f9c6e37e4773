module fifo (
    input            clk,
    input            rst,
    input            push,
    input            pop,
    input      [7:0] wdata,
    output     [7:0] rdata,
    output           full,
    output reg [2:0] level,
    output           almost_full
);
  `include "depth.vh"
  reg [7:0] mem[0:3];
  reg [1:0] head, tail;

  assign rdata = mem[head];
  assign full = level == capacity;
  assign almost_full = level == 3'd3;

  always @(posedge clk) begin
    if (rst) begin
      {head, tail, level} <= 0;
    end else if (push) begin
      mem[tail] <= wdata;
      tail <= tail + 2'd1;
      level <= level + 3'd1;
    end else if (pop) begin
      head  <= head + 2'd1;
      level <= level - 3'd1;
    end
  end
endmodule
