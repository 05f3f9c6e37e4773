// Counts, keeps its last count to go back to, and walks through three phases.
module meter #(
  parameter SATURATE = 1
) (
  input            clk,
  input            rst,
  input            restore,
  output reg [3:0] count,
  output           third,
  output     [1:0] phase
);
  reg [3:0] saved;

  assign third = count == 4'd3;
  phases walker (.clk(clk), .rst(rst), .phase(phase));

  always @(posedge clk)
    if (rst) begin
      count <= 4'd0;
      saved <= 4'd0;
    end else begin
      saved <= count;
      if (restore) count <= saved;
      else if (SATURATE && &count) count <= 4'd15;
      else count <= count + 4'd1;
    end
endmodule

module phases (input clk, input rst, output reg [1:0] phase);
  always @(posedge clk) phase <= rst || phase == 2'd2 ? 2'd0 : phase + 2'd1;
endmodule
