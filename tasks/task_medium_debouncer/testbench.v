// Directed cycles come first, each shown just before its rising edge.
// A pseudo-random phase follows; it prints a signature of the outputs.
module testbench;
    localparam DIRECTED = 42;
    localparam RANDOM   = 600;

    reg  clk = 0;
    reg  rst;
    reg  noisy;
    wire level;
    wire rose;
    wire fell;

    debouncer dut (
        .clk(clk), .rst(rst), .noisy(noisy), .level(level), .rose(rose),
        .fell(fell)
    );

    integer    cycle;
    reg [31:0] rnd = 32'h6b8f_21d3;
    reg [31:0] signature = 0;

    initial begin
        for (cycle = 0; cycle < DIRECTED + RANDOM; cycle = cycle + 1) begin
            if (cycle < DIRECTED) begin
                // A cycle that is not listed repeats the one before.
                case (cycle)
                    0:  {rst, noisy} = 2'b10;
                    1:  {rst, noisy} = 2'b01;
                    9:  {rst, noisy} = 2'b00;
                    17: {rst, noisy} = 2'b01;
                    19: {rst, noisy} = 2'b00;
                    22: {rst, noisy} = 2'b01;
                    23: {rst, noisy} = 2'b00;
                    25: {rst, noisy} = 2'b01;
                    28: {rst, noisy} = 2'b00;
                    31: {rst, noisy} = 2'b01;
                    39: {rst, noisy} = 2'b11;
                    40: {rst, noisy} = 2'b01;
                    default: ;
                endcase
            end else begin
                rnd = rnd ^ (rnd << 13);
                rnd = rnd ^ (rnd >> 17);
                rnd = rnd ^ (rnd << 5);
                rst = rnd[4:0] == 0;
                if (rnd[6:5] == 0) noisy = !noisy;
            end

            #2 clk = 0;
            #2;
            if (cycle >= DIRECTED) begin
                signature = (signature ^ (signature >> 15)) * 32'h2c1b3c6d
                    + {29'd0, level, rose, fell};
                if ((cycle - DIRECTED) % 150 == 149)
                    $display("cycle %0d: signature=%h", cycle, signature);
            end else if (cycle > 0) begin
                $write("%02d: rst=%b noisy=%b ",
                       cycle, rst, noisy);
                $display("| level=%b rose=%b fell=%b",
                         level, rose, fell);
            end
            #2 clk = 1;
            #2;
        end
        $finish;
    end
endmodule
