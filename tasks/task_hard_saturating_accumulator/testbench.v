// Directed cycles come first, each shown just before its rising edge.
// A pseudo-random phase follows; it prints a signature of the outputs.
module testbench;
    localparam DIRECTED = 36;
    localparam RANDOM   = 400;

    reg               clk = 0;
    reg               rst;
    reg               en;
    reg               sub;
    reg  signed [7:0] din;
    wire signed [9:0] acc;
    wire              saturated;

    accumulator dut (
        .clk(clk), .rst(rst), .en(en), .sub(sub), .din(din), .acc(acc),
        .saturated(saturated)
    );

    integer    cycle;
    reg [31:0] rnd = 32'h6b8f_21d3;
    reg [31:0] signature = 0;

    initial begin
        for (cycle = 0; cycle < DIRECTED + RANDOM; cycle = cycle + 1) begin
            if (cycle < DIRECTED) begin
                // A cycle that is not listed repeats the one before.
                case (cycle)
                    0:  {rst, en, sub, din} = {3'b100, 8'd0};
                    1:  {rst, en, sub, din} = {3'b010, 8'd127};
                    5:  {rst, en, sub, din} = {3'b010, 8'd3};
                    7:  {rst, en, sub, din} = {3'b010, -8'd100};
                    8:  {rst, en, sub, din} = {3'b000, 8'd50};
                    9:  {rst, en, sub, din} = {3'b110, 8'd50};
                    10: {rst, en, sub, din} = {3'b010, -8'd128};
                    15: {rst, en, sub, din} = {3'b011, -8'd12};
                    16: {rst, en, sub, din} = {3'b100, 8'd0};
                    17: {rst, en, sub, din} = {3'b011, 8'd120};
                    23: {rst, en, sub, din} = {3'b100, 8'd0};
                    24: {rst, en, sub, din} = {3'b011, -8'd127};
                    25: {rst, en, sub, din} = {3'b011, -8'd128};
                    30: {rst, en, sub, din} = {3'b011, 8'd11};
                    31: {rst, en, sub, din} = {3'b011, 8'd0};
                    32: {rst, en, sub, din} = {3'b001, -8'd128};
                    33: {rst, en, sub, din} = {3'b100, 8'd0};
                    34: {rst, en, sub, din} = {3'b011, 8'd1};
                    default: ;
                endcase
            end else begin
                rnd = rnd ^ (rnd << 13);
                rnd = rnd ^ (rnd >> 17);
                rnd = rnd ^ (rnd << 5);
                rst = rnd[4:0] == 0;
                en  = rnd[7:5] != 0;
                din = rnd[10:8] == 0 ? 8'h80 : rnd[23:16];
                // Drift toward one limit, then toward the other.
                sub = din[7] ^ cycle[5] ^ (rnd[13:11] == 0);
            end

            #2 clk = 0;
            #2;
            if (cycle >= DIRECTED) begin
                signature = (signature ^ (signature >> 15)) * 32'h2c1b3c6d
                    + {21'd0, acc, saturated};
                if ((cycle - DIRECTED) % 100 == 99)
                    $display("cycle %0d: signature=%h", cycle, signature);
            end else if (cycle > 0) begin
                $write("%02d: rst=%b en=%b sub=%b din=%4d ",
                       cycle, rst, en, sub, din);
                $display("| acc=%4d saturated=%b",
                         acc, saturated);
            end
            #2 clk = 1;
            #2;
        end
        $finish;
    end
endmodule
