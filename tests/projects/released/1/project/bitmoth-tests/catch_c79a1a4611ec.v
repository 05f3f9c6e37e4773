// Fails if meter has this bug, at meter.v:23:
//   count <= saved; → count <= 0;
// bitmoth runs this in icarus.
module catch_c79a1a4611ec;
  reg clk;
  reg restore;
  reg rst;
  wire [3:0] count;
  wire [1:0] phase;
  wire third;

  meter #(
    .SATURATE(0)
  ) under_test (
    .clk(clk),
    .restore(restore),
    .rst(rst),
    .count(count),
    .phase(phase),
    .third(third)
  );

  task next_cycle;
    begin
      #5 clk = 1;
      #5 clk = 0;
    end
  endtask

  initial begin
    clk = 0;
    restore = 1'b0;
    rst = 1'b1;
    next_cycle;
    rst = 1'b0;
    next_cycle;
    next_cycle;
    restore = 1'b1;
    next_cycle;
    #4;
    if (count !== 4'h1) $display("FAIL: count is %h, expected 4'h1", count);
    else $display("PASS");
    $finish;
  end
endmodule
