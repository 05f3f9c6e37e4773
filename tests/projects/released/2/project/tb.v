// Never restores, switches saturation off, and looks only at the last count.
module tb;
  reg clk = 0, rst = 1;
  wire [3:0] count;
  wire [1:0] phase;
  wire third;

  meter #(.SATURATE(0)) dut (.clk(clk), .rst(rst), .restore(1'b0), .count(count), .third(third), .phase(phase));

  always #5 clk = !clk;
  initial begin
    #20 rst = 0;
    #200;
    if (count !== 4'd4) $display("FAIL: %0d", count);
    else $display("PASS");
    $finish;
  end
endmodule
