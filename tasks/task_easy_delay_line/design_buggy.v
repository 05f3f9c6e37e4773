// Four-sample delay line with a moving sum.
module delay_line (
    input  wire       clk,
    input  wire       rst,
    input  wire       en,
    input  wire [7:0] din,
    output wire [7:0] dout,
    output wire [9:0] total
);
    reg [7:0] tap0, tap1, tap2, tap3;

    always @(posedge clk) begin
        if (rst) begin
            {tap0, tap1, tap2, tap3} = 32'd0;
        end else if (en) begin
            tap0 = din;
            tap1 = tap0;
            tap2 = tap1;
            tap3 = tap2;
        end
    end

    wire [8:0] newer = {1'b0, tap0} + {1'b0, tap1};
    wire [8:0] older = {1'b0, tap2} + {1'b0, tap3};

    assign dout  = tap3;
    assign total = {1'b0, newer} + {1'b0, older};
endmodule
