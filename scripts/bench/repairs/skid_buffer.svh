// Correct bodies for skid_buffer, written by a model. A line of dashes parts one from the next.
logic [7:0] slots[2];
logic [1:0] writes, reads;
assign {in_ready, out_valid, out_data} = {writes - reads != 2'd2, writes != reads, slots[reads[0]]};
always_ff @(posedge clk) begin
    if (in_ready) slots[writes[0]] <= in_data;
    writes <= rst ? 2'd0 : writes + 2'(in_valid && in_ready);
    reads <= rst ? 2'd0 : reads + 2'(out_valid && out_ready);
end
// ----
typedef enum logic [2:0] {EMPTY = 1, ONE = 2, TWO = 4} fill_e;
fill_e fill;
logic [7:0] second;
assign {in_ready, out_valid} = {fill != TWO, fill != EMPTY};
always_ff @(posedge clk)
    if (rst) fill <= EMPTY;
    else
        case (fill)
            EMPTY: if (in_valid) begin fill <= ONE; out_data <= in_data; end
            ONE:
            if (in_valid && out_ready) out_data <= in_data;
            else if (in_valid) begin fill <= TWO; second <= in_data; end
            else if (out_ready) fill <= EMPTY;
            default: if (out_ready) begin fill <= ONE; out_data <= second; end
        endcase
// ----
reg [15:0] history;
reg [1:0] held;
assign {in_ready, out_valid} = {!held[1], |held};
assign out_data = held[1] ? history[15:8] : held[0] ? history[7:0] : 8'hff;
always @(posedge clk) begin
    if (in_valid && in_ready) history <= {history[7:0], in_data};
    held <= rst ? 2'd0 : held + {1'b0, in_valid && in_ready} - {1'b0, out_valid && out_ready};
end
