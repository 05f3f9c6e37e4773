// Correct bodies for crc16, written by a model. A line of dashes parts one from the next.
wire [15:0] from = start ? '1 : crc;
wire [7:0] top = from[15:8] ^ data;
wire [15:0] folded = 16'({top ^ (top >> 4)});
assign match = ~|crc;
always_ff @(posedge clk) crc <= rst ? '1 : valid ? (from << 8) ^ (folded << 12) ^ (folded << 5) ^ folded : from;
// ----
logic [15:0] next;
always_comb begin
    next = start ? 16'hffff : crc;
    if (valid) for (int i = 7; i >= 0; i--) next = {next[14:0], 1'b0} ^ ({16{next[15] ^ data[i]}} & 16'h1021);
end
always_ff @(posedge clk) crc <= rst ? 16'hffff : next;
assign match = crc == 0;
// ----
function automatic logic [15:0] remainder(input logic [23:0] number);
    for (int i = 23; i >= 16; i--) if (number[i]) number ^= 24'h11021 << (i - 16);
    return number[15:0];
endfunction
logic [15:0] inverted;
assign {crc, match} = {~inverted, &inverted};
always_ff @(posedge clk)
    if (rst || start && !valid) inverted <= 0;
    else if (valid) inverted <= ~remainder({crc | {16{start}}, 8'h00} ^ {data, 16'h0000});
