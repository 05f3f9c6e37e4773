// Byte-wide CRC generator and checker.
module crc16 (
    input  wire        clk,
    input  wire        rst,
    input  wire        start,
    input  wire        valid,
    input  wire [7:0]  data,
    output reg  [15:0] crc,
    output wire        match
);
    localparam [15:0] POLY = 16'h1021;
    localparam [15:0] SEED = 16'hffff;

    // Eight steps of the serial LFSR.
    function [15:0] append(input [15:0] state, input [7:0] octet);
        integer i;
        begin
            append = state ^ {octet, 8'h00};
            for (i = 0; i < 8; i = i + 1)
                append = (append << 1) ^ (append[15] ? POLY : 16'h0000);
        end
    endfunction

    assign match = crc == 16'h0000;

    always @(posedge clk) begin
        if (rst)
            crc <= SEED;
        else if (valid)
            crc <= append(start ? SEED : crc, data);
        else if (start)
            crc <= SEED;
    end
endmodule
