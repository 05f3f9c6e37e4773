// Correct bodies for accumulator, written by a model. A line of dashes parts one from the next.
int exact;
assign exact = sub ? int'(acc) - int'(din) : int'(acc) + int'(din);
always_ff @(posedge clk)
    if (rst) {acc, saturated} <= '0;
    else if (en) begin
        acc <= exact > 511 ? 10'h1ff : exact < -512 ? 10'h200 : 10'(exact);
        saturated <= saturated || exact > 511 || exact < -512;
    end
// ----
wire [10:0] wide = {acc[9], acc} + ({{3{din[7]}}, din} ^ {11{sub}}) + {10'd0, sub};
always @(posedge clk)
    if (rst) {acc, saturated} <= 11'd0;
    else if (en && wide[10] != wide[9]) {acc, saturated} <= {wide[10], {9{!wide[10]}}, 1'b1};
    else if (en) acc <= wide[9:0];
// ----
logic [9:0] offset;
wire [11:0] moved = sub ? 12'(offset) - 12'(din) : 12'(offset) + 12'(din);
assign acc = offset ^ 10'h200;
always_ff @(posedge clk)
    if (rst) {offset, saturated} <= {10'h200, 1'b0};
    else if (en)
        unique case (moved[11:10])
            2'b00: offset <= moved[9:0];
            2'b01: {offset, saturated} <= '1;
            default: {offset, saturated} <= 11'd1;
        endcase
