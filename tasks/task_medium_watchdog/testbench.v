// Directed cycles come first, each shown just before its rising edge.
// A pseudo-random phase follows; it prints a signature of the outputs.
module testbench;
    localparam DIRECTED = 34;
    localparam RANDOM   = 600;

    reg        clk = 0;
    reg        rst_n;
    reg        enable;
    reg        kick;
    reg  [2:0] limit;
    wire [2:0] ticks;
    wire       expired;

    watchdog dut (
        .clk(clk), .rst_n(rst_n), .enable(enable), .kick(kick),
        .limit(limit), .ticks(ticks), .expired(expired)
    );

    integer    cycle;
    reg [31:0] rnd = 32'h6b8f_21d3;
    reg [31:0] signature = 0;

    initial begin
        for (cycle = 0; cycle < DIRECTED + RANDOM; cycle = cycle + 1) begin
            if (cycle < DIRECTED) begin
                // A cycle that is not listed repeats the one before.
                case (cycle)
                    0:  {rst_n, enable, kick, limit} = {3'b000, 3'd1};
                    1:  {rst_n, enable, kick, limit} = {3'b101, 3'd1};
                    2:  {rst_n, enable, kick, limit} = {3'b110, 3'd1};
                    12: {rst_n, enable, kick, limit} = {3'b010, 3'd1};
                    13: {rst_n, enable, kick, limit} = {3'b110, 3'd1};
                    23: {rst_n, enable, kick, limit} = {3'b111, 3'd2};
                    24: {rst_n, enable, kick, limit} = {3'b110, 3'd2};
                    26: {rst_n, enable, kick, limit} = {3'b100, 3'd2};
                    29: {rst_n, enable, kick, limit} = {3'b110, 3'd2};
                    default: ;
                endcase
            end else begin
                rnd = rnd ^ (rnd << 13);
                rnd = rnd ^ (rnd >> 17);
                rnd = rnd ^ (rnd << 5);
                rst_n  = rnd[4:0] != 0;
                enable = rnd[7:5] != 0;
                kick   = rnd[12:8] == 0;
                if (!rst_n || rnd[17:13] == 0) limit = rnd[22:20];
            end

            #2 clk = 0;
            #2;
            if (cycle >= DIRECTED) begin
                signature = (signature ^ (signature >> 15)) * 32'h2c1b3c6d
                    + {28'd0, ticks, expired};
                if ((cycle - DIRECTED) % 150 == 149)
                    $display("cycle %0d: signature=%h", cycle, signature);
            end else if (cycle > 0) begin
                $write("%02d: rst_n=%b enable=%b kick=%b limit=%0d ",
                       cycle, rst_n, enable, kick, limit);
                $display("| ticks=%0d expired=%b",
                         ticks, expired);
            end
            #2 clk = 1;
            #2;
        end
        $finish;
    end
endmodule
