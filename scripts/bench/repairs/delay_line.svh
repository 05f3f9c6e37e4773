// Correct bodies for delay_line, written by a model. A line of dashes parts one from the next.
logic [3:0][7:0] samples;
always_ff @(posedge clk)
    if (rst) samples <= '0;
    else if (en) samples <= {samples[2:0], din};
assign dout = samples[3];
always_comb begin
    total = '0;
    for (int i = 0; i < 4; i++) total += 10'(samples[i]);
end
// ----
logic [23:0] newer;
always_ff @(posedge clk)
    if (rst) {dout, newer, total} <= '0;
    else if (en) begin
        {dout, newer} <= {newer, din};
        total <= total + 10'(din) - 10'(dout);
    end
// ----
logic [7:0] ring[4];
logic [1:0] oldest;
always_ff @(posedge clk)
    if (rst) begin
        oldest <= 0;
        for (int i = 0; i < 4; i++) ring[i] <= 0;
    end else if (en) begin
        ring[oldest] <= din;
        oldest <= oldest + 2'd1;
    end
assign dout = ring[oldest];
assign total = 10'(ring[0]) + 10'(ring[1]) + 10'(ring[2]) + 10'(ring[3]);
