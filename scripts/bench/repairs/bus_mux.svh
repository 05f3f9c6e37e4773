// Correct bodies for bus_mux, written by a model. A line of dashes parts one from the next.
assign owner = req[0] ? 2'd1 : req[1] ? 2'd2 : req[2] ? 2'd3 : 2'd0;
wire [3:0][7:0] sources = {debug_data, cpu_data, dma_data, 8'h00};
assign bus = sources[owner];
// ----
typedef struct packed {
    logic [1:0] owner;
    logic [7:0] data;
} grant_t;
grant_t grant;
always_comb
    priority casez (req)
        3'b??1: grant = '{2'd1, dma_data};
        3'b?10: grant = '{2'd2, cpu_data};
        3'b100: grant = '{2'd3, debug_data};
        default: grant = '0;
    endcase
assign {owner, bus} = grant;
// ----
wire [2:0] wins = req & -req;
assign owner = {wins[1] | wins[2], wins[0] | wins[2]};
assign bus = {8{wins[0]}} & dma_data | {8{wins[1]}} & cpu_data | {8{wins[2]}} & debug_data;
