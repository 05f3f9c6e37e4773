// Correct bodies for debouncer, written by a model. A line of dashes parts one from the next.
logic [4:0] samples;
always_ff @(posedge clk)
    if (rst) {samples, level, rose, fell} <= '0;
    else begin
        samples <= {samples[3:0], noisy};
        {rose, fell} <= {!level && &samples[4:1], level && ~|samples[4:1]};
        level <= &samples[4:1] || level && |samples[4:1];
    end
// ----
logic first, second, changed;
logic [1:0] run;
wire flips = second != level && &run;
assign {rose, fell} = {changed && level, changed && !level};
always_ff @(posedge clk)
    if (rst) {first, second, changed, run, level} <= '0;
    else {first, second, changed, run, level} <= {noisy, first, flips, second != level ? run + 2'd1 : 2'd0, level ^ flips};
// ----
reg [1:0] stages;
reg [3:0] token;
always @(posedge clk) begin
    stages <= {stages[0], noisy};
    {rose, fell, token} <= 6'b000001;
    if (rst) {stages, level} <= 3'b000;
    else if (stages[1] != level && token[3]) {level, rose, fell} <= {!level, !level, level};
    else if (stages[1] != level) token <= token << 1;
end
