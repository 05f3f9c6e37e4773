// Two-digit decimal counter with load and enable.
module bcd_counter (
    input  wire       clk,
    input  wire       rst,
    input  wire       en,
    input  wire       load,
    input  wire [7:0] value,
    output wire [7:0] count,
    output wire       carry
);
    reg [3:0] ones;
    reg [3:0] tens;

    wire ones_last = ones == 4'd9;
    wire tens_last = tens == 4'd9;

    assign count = {tens, ones};
    assign carry = en && !load && ones_last && tens_last;

    always @(posedge clk) begin
        if (rst)
            ones <= 4'd0;
        else if (load)
            ones <= value[3:0];
        else if (en)
            ones <= ones_last ? 4'd0 : ones + 4'd1;
    end

    always @(posedge clk) begin
        if (rst)
            tens <= 4'd0;
        else if (load)
            tens <= value[7:4];
        else if (ones_last)
            tens <= tens_last ? 4'd0 : tens + 4'd1;
    end
endmodule
