// Correct bodies for irq_encoder, written by a model. A line of dashes parts one from the next.
always_comb begin
    {active, id} = '0;
    for (int line = 7; line >= 0; line--) if (irq[line] && !mask[line]) {active, id} = {1'b1, 3'(line)};
end
// ----
wire [7:0] pending = irq & ~mask;
wire [7:0] first = pending & -pending;
assign active = |pending;
assign id = {|(first & 8'hf0), |(first & 8'hcc), |(first & 8'haa)};
// ----
function automatic logic [3:0] lowest(input logic [7:0] lines);
    for (int line = 0; line < 8; line++) if (lines[line]) return {1'b1, 3'(line)};
    return '0;
endfunction
assign {active, id} = lowest(irq & ~mask);
