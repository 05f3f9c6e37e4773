// Directed cycles come first, each shown just before its rising edge.
// A pseudo-random phase follows; it prints a signature of the outputs.
module testbench;
    localparam DIRECTED = 24;
    localparam RANDOM   = 400;

    reg        clk = 0;
    reg        rst;
    reg        en;
    reg        load;
    reg  [7:0] value;
    wire [7:0] count;
    wire       carry;

    bcd_counter dut (
        .clk(clk), .rst(rst), .en(en), .load(load), .value(value),
        .count(count), .carry(carry)
    );

    integer    cycle;
    reg [31:0] rnd = 32'h6b8f_21d3;
    reg [31:0] signature = 0;

    initial begin
        for (cycle = 0; cycle < DIRECTED + RANDOM; cycle = cycle + 1) begin
            if (cycle < DIRECTED) begin
                // A cycle that is not listed repeats the one before.
                case (cycle)
                    0:  {rst, load, en, value} = {3'b100, 8'h00};
                    1:  {rst, load, en, value} = {3'b001, 8'h00};
                    3:  {rst, load, en, value} = {3'b000, 8'h00};
                    4:  {rst, load, en, value} = {3'b010, 8'h18};
                    5:  {rst, load, en, value} = {3'b001, 8'h00};
                    8:  {rst, load, en, value} = {3'b011, 8'h38};
                    9:  {rst, load, en, value} = {3'b001, 8'h00};
                    10: {rst, load, en, value} = {3'b000, 8'h00};
                    13: {rst, load, en, value} = {3'b001, 8'h00};
                    15: {rst, load, en, value} = {3'b010, 8'h98};
                    16: {rst, load, en, value} = {3'b001, 8'h00};
                    19: {rst, load, en, value} = {3'b010, 8'h99};
                    20: {rst, load, en, value} = {3'b000, 8'h00};
                    21: {rst, load, en, value} = {3'b011, 8'h99};
                    22: {rst, load, en, value} = {3'b111, 8'h55};
                    23: {rst, load, en, value} = {3'b000, 8'h00};
                    default: ;
                endcase
            end else begin
                rnd = rnd ^ (rnd << 13);
                rnd = rnd ^ (rnd >> 17);
                rnd = rnd ^ (rnd << 5);
                rst  = rnd[5:0] == 0;
                load = rnd[8:6] == 0;
                en   = rnd[10:9] != 0;
                value[7:4] = rnd[15:12] > 9 ? 4'd9 : rnd[15:12];
                value[3:0] = rnd[19:16] > 9 ? 4'd9 : rnd[19:16];
            end

            #2 clk = 0;
            #2;
            if (cycle >= DIRECTED) begin
                signature = (signature ^ (signature >> 15)) * 32'h2c1b3c6d
                    + {23'd0, count, carry};
                if ((cycle - DIRECTED) % 100 == 99)
                    $display("cycle %0d: signature=%h", cycle, signature);
            end else if (cycle > 0) begin
                $write("%02d: rst=%b load=%b value=%h en=%b ",
                       cycle, rst, load, value, en);
                $display("| count=%h carry=%b",
                         count, carry);
            end
            #2 clk = 1;
            #2;
        end
        $finish;
    end
endmodule
