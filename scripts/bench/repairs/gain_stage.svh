// Correct bodies for gain_stage, written by a model. A line of dashes parts one from the next.
int scaled;
assign scaled = (int'(sample) * int'(gain) + 64) >>> 7;
always_ff @(posedge clk)
    if (rst) {result, clipped} <= '0;
    else if (scaled > 127) {result, clipped} <= {8'h7f, 1'b1};
    else if (scaled < -128) {result, clipped} <= {8'h80, 1'b1};
    else {result, clipped} <= {8'(scaled), 1'b0};
// ----
logic [15:0] total;
always_comb begin
    total = 16'd64;
    for (int i = 0; i < 8; i++) if (gain[i]) total += 16'(sample) << i;
end
always_ff @(posedge clk) {result, clipped} <= rst ? '0 : ^total[15:14] ? {total[15], {7{total[14]}}, 1'b1} : {total[14:7], 1'b0};
// ----
reg [7:0] held_sample, held_gain;
always @(posedge clk) {held_sample, held_gain} <= rst ? 16'd0 : {sample, gain};
wire [15:0] product = {{8{held_sample[7]}}, held_sample} * {8'd0, held_gain};
wire [8:0] rounded = product[15:7] + {8'd0, product[6]};
assign clipped = rounded[8] != rounded[7];
assign result = clipped ? {rounded[8], {7{rounded[7]}}} : rounded[7:0];
