// Multiplies a sample by a fixed-point gain, rounds and limits.
module gain_stage (
    input  wire              clk,
    input  wire              rst,
    input  wire signed [7:0] sample,
    input  wire        [7:0] gain,
    output reg  signed [7:0] result,
    output reg               clipped
);
    localparam FRACTION = 7;
    localparam HALF     = 16'sd64;
    localparam HIGHEST  = 16'sd127;
    localparam LOWEST   = -16'sd128;

    wire signed [8:0]  factor  = {1'b0, gain};
    wire signed [15:0] product = sample * factor;
    wire signed [15:0] scaled  = (product + HALF) >>> FRACTION;

    wire too_high = scaled > HIGHEST;
    wire too_low  = scaled < LOWEST;

    always @(posedge clk) begin
        if (rst) begin
            result  <= 8'sd0;
            clipped <= 1'b0;
        end else begin
            clipped <= too_high || too_low;
            if (too_high)
                result <= HIGHEST[7:0];
            else if (too_low)
                result <= LOWEST[7:0];
            else
                result <= scaled[7:0];
        end
    end
endmodule
