// Counts the credits that a sender has. It takes one for each packet, and the receiver gives one back.
module credits (
    input  logic       clk,
    input  logic       rst,
    input  logic       take,
    input  logic       give,
    output logic [2:0] count,
    output logic       empty,
    output logic       full
);
  localparam logic [2:0] MOST = 5;

  assign empty = count == 0;
  assign full  = count == MOST;

  always_ff @(posedge clk)
    if (rst) count <= MOST;
    else if (take && !give) count <= count - 1;
    else if (give && !take) count <= count + 1;

`ifdef FORMAL
  logic started = 0;
  always_ff @(posedge clk) started <= 1;

  always_comb begin
    assume (started || rst);
    assume (!(take && count == 0));
    assume (!(give && count == MOST));
    assume (!(take && give));
  end

  always_comb
    if (started) begin
      in_range : assert (count <= MOST);
      empty_is_right : assert (empty == (count == 0));
    end

  always_ff @(posedge clk)
    if (started) begin
      if ($past(rst)) starts_full : assert (count == MOST);
      else counts : assert (count + $past(take) == $past(count) + $past(give));
    end
`endif
endmodule
