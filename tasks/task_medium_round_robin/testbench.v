// Directed cycles come first, each shown just before its rising edge.
// A pseudo-random phase follows; it prints a signature of the outputs.
module testbench;
    localparam DIRECTED = 26;
    localparam RANDOM   = 400;

    reg        clk = 0;
    reg        rst;
    reg        ready;
    reg  [3:0] req;
    wire [3:0] grant;

    round_robin dut (
        .clk(clk), .rst(rst), .ready(ready), .req(req), .grant(grant)
    );

    integer    cycle;
    reg [31:0] rnd = 32'h6b8f_21d3;
    reg [31:0] signature = 0;

    initial begin
        for (cycle = 0; cycle < DIRECTED + RANDOM; cycle = cycle + 1) begin
            if (cycle < DIRECTED) begin
                // A cycle that is not listed repeats the one before.
                case (cycle)
                    0:  {rst, ready, req} = {2'b10, 4'b0000};
                    1:  {rst, ready, req} = {2'b01, 4'b1111};
                    6:  {rst, ready, req} = {2'b01, 4'b1010};
                    9:  {rst, ready, req} = {2'b01, 4'b0000};
                    11: {rst, ready, req} = {2'b01, 4'b1111};
                    14: {rst, ready, req} = {2'b00, 4'b1111};
                    15: {rst, ready, req} = {2'b01, 4'b1111};
                    16: {rst, ready, req} = {2'b00, 4'b1111};
                    17: {rst, ready, req} = {2'b01, 4'b1111};
                    18: {rst, ready, req} = {2'b01, 4'b0100};
                    20: {rst, ready, req} = {2'b00, 4'b1001};
                    22: {rst, ready, req} = {2'b01, 4'b1001};
                    23: {rst, ready, req} = {2'b11, 4'b0010};
                    24: {rst, ready, req} = {2'b01, 4'b1111};
                    default: ;
                endcase
            end else begin
                rnd = rnd ^ (rnd << 13);
                rnd = rnd ^ (rnd >> 17);
                rnd = rnd ^ (rnd << 5);
                rst   = rnd[4:0] == 0;
                ready = rnd[6:5] != 0;
                req   = rnd[11:8];
            end

            #2 clk = 0;
            #2;
            if (cycle >= DIRECTED) begin
                signature = (signature ^ (signature >> 15)) * 32'h2c1b3c6d
                    + {28'd0, grant};
                if ((cycle - DIRECTED) % 100 == 99)
                    $display("cycle %0d: signature=%h", cycle, signature);
            end else if (cycle > 0) begin
                $display("%02d: rst=%b ready=%b req=%b | grant=%b",
                         cycle, rst, ready, req, grant);
            end
            #2 clk = 1;
            #2;
        end
        $finish;
    end
endmodule
