// Directed cycles come first, each shown just before its rising edge.
// A pseudo-random phase follows; it prints a signature of the outputs.
// rdata is shown as 0 while we is high.
module testbench;
    localparam DIRECTED = 24;
    localparam RANDOM   = 400;

    reg         clk = 0;
    reg         we;
    reg  [1:0]  size;
    reg  [3:0]  addr;
    reg  [31:0] wdata;
    wire [31:0] rdata;
    wire        error;

    scratchpad dut (
        .clk(clk), .we(we), .size(size), .addr(addr), .wdata(wdata),
        .rdata(rdata), .error(error)
    );

    integer    cycle;
    reg [31:0] rnd = 32'h6b8f_21d3;
    reg [31:0] signature = 0;

    initial begin
        for (cycle = 0; cycle < DIRECTED + RANDOM; cycle = cycle + 1) begin
            if (cycle < DIRECTED) begin
                // A cycle that is not listed repeats the one before.
                case (cycle)
                    0:  {we, size, addr} = {1'b1, 2'd2, 4'h0};
                    1:  {we, size, addr} = {1'b1, 2'd2, 4'h4};
                    2:  {we, size, addr} = {1'b1, 2'd2, 4'h8};
                    3:  {we, size, addr} = {1'b1, 2'd2, 4'hc};
                    4:  {we, size, addr} = {1'b0, 2'd2, 4'h0};
                    5:  {we, size, addr} = {1'b1, 2'd0, 4'h1};
                    6:  {we, size, addr} = {1'b0, 2'd2, 4'h0};
                    7:  {we, size, addr} = {1'b1, 2'd0, 4'h3};
                    8:  {we, size, addr} = {1'b0, 2'd2, 4'h0};
                    9:  {we, size, addr} = {1'b1, 2'd1, 4'h4};
                    10: {we, size, addr} = {1'b0, 2'd2, 4'h4};
                    11: {we, size, addr} = {1'b1, 2'd1, 4'h6};
                    12: {we, size, addr} = {1'b0, 2'd2, 4'h4};
                    13: {we, size, addr} = {1'b1, 2'd1, 4'ha};
                    14: {we, size, addr} = {1'b0, 2'd2, 4'h8};
                    15: {we, size, addr} = {1'b1, 2'd1, 4'hd};
                    16: {we, size, addr} = {1'b1, 2'd2, 4'he};
                    17: {we, size, addr} = {1'b1, 2'd3, 4'hc};
                    18: {we, size, addr} = {1'b0, 2'd2, 4'hc};
                    19: {we, size, addr} = {1'b1, 2'd0, 4'he};
                    20: {we, size, addr} = {1'b0, 2'd2, 4'hc};
                    21: {we, size, addr} = {1'b1, 2'd1, 4'h2};
                    22: {we, size, addr} = {1'b0, 2'd2, 4'h0};
                    23: {we, size, addr} = {1'b0, 2'd0, 4'h3};
                    default: ;
                endcase
            end else begin
                rnd = rnd ^ (rnd << 13);
                rnd = rnd ^ (rnd >> 17);
                rnd = rnd ^ (rnd << 5);
                we    = rnd[0];
                size  = rnd[2:1];
                addr  = rnd[6:3];
                if (rnd[7]) addr = addr & (4'hf << size);
                wdata = rnd * 32'h9e3779b1;
            end
            // Directed data names its cycle: 0x43 is byte 3 of cycle 4.
            if (cycle < DIRECTED)
                wdata = {4{cycle[3:0], 4'h0}} | 32'h03020100;

            #2 clk = 0;
            #2;
            if (cycle >= DIRECTED) begin
                signature = (signature ^ (signature >> 15)) * 32'h2c1b3c6d
                    + (we ? 32'd0 : rdata)
                    + {31'd0, error};
                if ((cycle - DIRECTED) % 100 == 99)
                    $display("cycle %0d: signature=%h", cycle, signature);
            end else begin
                $write("%02d: we=%b size=%0d addr=%h wdata=%h ",
                       cycle, we, size, addr, wdata);
                $display("| rdata=%h error=%b",
                         we ? 32'd0 : rdata, error);
            end
            #2 clk = 1;
            #2;
        end
        $finish;
    end
endmodule
