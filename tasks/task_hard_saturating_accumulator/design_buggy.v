// Add/subtract accumulator that saturates and never wraps.
module accumulator (
    input  wire              clk,
    input  wire              rst,
    input  wire              en,
    input  wire              sub,
    input  wire signed [7:0] din,
    output reg  signed [9:0] acc,
    output reg               saturated
);
    localparam [9:0] HIGHEST = 10'h1ff;
    localparam [9:0] LOWEST  = 10'h200;

    // One adder serves both operations.
    wire [7:0] term    = sub ? -din : din;
    wire [9:0] operand = {{2{term[7]}}, term};
    wire [9:0] sum     = acc + operand;

    // Two numbers of one sign overflow if their sum has the other.
    wire       overflow = acc[9] == operand[9] && sum[9] != acc[9];
    wire [9:0] limit    = din[7] ? LOWEST : HIGHEST;

    always @(posedge clk) begin
        if (rst) begin
            acc       <= 10'sd0;
            saturated <= 1'b0;
        end else if (en) begin
            acc <= overflow ? limit : sum;
            if (overflow)
                saturated <= 1'b1;
        end
    end
endmodule
