// Correct bodies for scratchpad, written by a model. A line of dashes parts one from the next.
logic [7:0] bytes[16];
assign error = size == 3 || (addr & ((4'd1 << size) - 4'd1)) != 0;
assign rdata = {bytes[addr|4'd3], bytes[{addr[3:2], 2'd2}], bytes[{addr[3:2], 2'd1}], bytes[addr&4'd12]};
always_ff @(posedge clk)
    for (int i = 0; i < 4; i++) if (we && !error && i < 1 << size) bytes[addr|4'(i)] <= wdata[8*i+:8];
// ----
logic [3:0][3:0][7:0] words;
assign error = &size || |size && addr[0] || size[1] && addr[1];
assign rdata = we ? '0 : words[addr[3:2]];
always_ff @(posedge clk)
    if (we && !error)
        case (size)
            0: words[addr[3:2]][addr[1:0]] <= wdata[7:0];
            1: words[addr[3:2]][{addr[1], 1'b0}+:2] <= wdata[15:0];
            default: words[addr[3:2]] <= wdata;
        endcase
// ----
reg [31:0] words[0:3];
wire [31:0] mask = (size == 2'd0 ? 32'hff : size == 2'd1 ? 32'hffff : 32'hffffffff) << {addr[1:0], 3'd0};
assign error = size == 2'd3 || size == 2'd2 && addr[1:0] != 2'd0 || size == 2'd1 && addr[0];
assign rdata = words[addr[3:2]];
always @(posedge clk) if (we && !error) words[addr[3:2]] <= rdata & ~mask | (wdata << {addr[1:0], 3'd0}) & mask;
