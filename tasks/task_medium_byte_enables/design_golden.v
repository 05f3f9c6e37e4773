// Small RAM that takes byte, halfword and word stores.
module scratchpad (
    input  wire        clk,
    input  wire        we,
    input  wire [1:0]  size,
    input  wire [3:0]  addr,
    input  wire [31:0] wdata,
    output wire [31:0] rdata,
    output reg         error
);
    localparam [1:0] BYTE = 2'd0, HALF = 2'd1, WORD = 2'd2;

    reg [31:0] mem [0:3];
    reg [31:0] lanes;
    reg [3:0]  strobe;

    // Narrow data is copied to every lane; the strobes pick among them.
    always @* begin
        lanes  = wdata;
        strobe = 4'b1111;
        case (size)
            BYTE: begin
                lanes  = {4{wdata[7:0]}};
                strobe = 4'b0001 << addr[1:0];
                error  = 1'b0;
            end
            HALF: begin
                lanes  = {2{wdata[15:0]}};
                strobe = 4'b0011 << {addr[1], 1'b0};
                error  = addr[0];
            end
            WORD:    error = addr[1:0] != 2'b00;
            default: error = 1'b1;
        endcase
    end

    wire [1:0] index = addr[3:2];

    assign rdata = mem[index];

    always @(posedge clk) begin
        if (we && !error) begin
            if (strobe[0]) mem[index][7:0]   <= lanes[7:0];
            if (strobe[1]) mem[index][15:8]  <= lanes[15:8];
            if (strobe[2]) mem[index][23:16] <= lanes[23:16];
            if (strobe[3]) mem[index][31:24] <= lanes[31:24];
        end
    end
endmodule
