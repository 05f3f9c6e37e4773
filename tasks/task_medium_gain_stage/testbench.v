// Directed cycles come first, each shown just before its rising edge.
// A pseudo-random phase follows; it prints a signature of the outputs.
// result and clipped answer the inputs of the row above.
module testbench;
    localparam DIRECTED = 21;
    localparam RANDOM   = 400;

    reg               clk = 0;
    reg               rst;
    reg  signed [7:0] sample;
    reg  [7:0]        gain;
    wire signed [7:0] result;
    wire              clipped;

    gain_stage dut (
        .clk(clk), .rst(rst), .sample(sample), .gain(gain), .result(result),
        .clipped(clipped)
    );

    integer    cycle;
    reg [31:0] rnd = 32'h6b8f_21d3;
    reg [31:0] signature = 0;

    initial begin
        for (cycle = 0; cycle < DIRECTED + RANDOM; cycle = cycle + 1) begin
            if (cycle < DIRECTED) begin
                // A cycle that is not listed repeats the one before.
                case (cycle)
                    0:  {rst, sample, gain} = {1'b1, 8'd0, 8'd0};
                    1:  {rst, sample, gain} = {1'b0, 8'd100, 8'd128};
                    2:  {rst, sample, gain} = {1'b0, 8'd100, 8'd64};
                    3:  {rst, sample, gain} = {1'b0, 8'd3, 8'd64};
                    4:  {rst, sample, gain} = {1'b0, 8'd1, 8'd63};
                    5:  {rst, sample, gain} = {1'b0, 8'd50, 8'd255};
                    6:  {rst, sample, gain} = {1'b0, 8'd127, 8'd128};
                    7:  {rst, sample, gain} = {1'b0, 8'd127, 8'd129};
                    8:  {rst, sample, gain} = {1'b0, -8'd1, 8'd64};
                    9:  {rst, sample, gain} = {1'b0, -8'd1, 8'd65};
                    10: {rst, sample, gain} = {1'b0, -8'd100, 8'd128};
                    11: {rst, sample, gain} = {1'b0, -8'd100, 8'd64};
                    12: {rst, sample, gain} = {1'b0, -8'd3, 8'd64};
                    13: {rst, sample, gain} = {1'b0, -8'd128, 8'd128};
                    14: {rst, sample, gain} = {1'b0, -8'd128, 8'd129};
                    15: {rst, sample, gain} = {1'b0, -8'd128, 8'd255};
                    16: {rst, sample, gain} = {1'b0, -8'd77, 8'd0};
                    17: {rst, sample, gain} = {1'b0, 8'd127, 8'd255};
                    18: {rst, sample, gain} = {1'b1, 8'd127, 8'd255};
                    19: {rst, sample, gain} = {1'b0, 8'd20, 8'd192};
                    20: {rst, sample, gain} = {1'b0, 8'd0, 8'd0};
                    default: ;
                endcase
            end else begin
                rnd = rnd ^ (rnd << 13);
                rnd = rnd ^ (rnd >> 17);
                rnd = rnd ^ (rnd << 5);
                rst    = rnd[4:0] == 0;
                sample = rnd[15:8];
                gain   = rnd[23:16];
            end

            #2 clk = 0;
            #2;
            if (cycle >= DIRECTED) begin
                signature = (signature ^ (signature >> 15)) * 32'h2c1b3c6d
                    + {23'd0, result, clipped};
                if ((cycle - DIRECTED) % 100 == 99)
                    $display("cycle %0d: signature=%h", cycle, signature);
            end else if (cycle > 0) begin
                $write("%02d: rst=%b sample=%4d gain=%3d ",
                       cycle, rst, sample, gain);
                $display("| result=%4d clipped=%b",
                         result, clipped);
            end
            #2 clk = 1;
            #2;
        end
        $finish;
    end
endmodule
