// Directed cycles come first, each shown just before its rising edge.
// A pseudo-random phase follows; it prints a signature of the outputs.
module testbench;
    localparam DIRECTED = 18;
    localparam RANDOM   = 200;

    reg        clk = 0;
    reg        rst;
    reg        en;
    reg  [7:0] din;
    wire [7:0] dout;
    wire [9:0] total;

    delay_line dut (
        .clk(clk), .rst(rst), .en(en), .din(din), .dout(dout), .total(total)
    );

    integer    cycle;
    reg [31:0] rnd = 32'h6b8f_21d3;
    reg [31:0] signature = 0;

    initial begin
        for (cycle = 0; cycle < DIRECTED + RANDOM; cycle = cycle + 1) begin
            if (cycle < DIRECTED) begin
                // A cycle that is not listed repeats the one before.
                case (cycle)
                    0:  {rst, en, din} = {2'b10, 8'd0};
                    1:  {rst, en, din} = {2'b01, 8'd1};
                    2:  {rst, en, din} = {2'b01, 8'd2};
                    3:  {rst, en, din} = {2'b01, 8'd4};
                    4:  {rst, en, din} = {2'b01, 8'd8};
                    5:  {rst, en, din} = {2'b01, 8'd16};
                    6:  {rst, en, din} = {2'b00, 8'd99};
                    8:  {rst, en, din} = {2'b01, 8'd255};
                    13: {rst, en, din} = {2'b11, 8'd7};
                    14: {rst, en, din} = {2'b01, 8'd10};
                    default: ;
                endcase
            end else begin
                rnd = rnd ^ (rnd << 13);
                rnd = rnd ^ (rnd >> 17);
                rnd = rnd ^ (rnd << 5);
                rst = rnd[4:0] == 0;
                en  = rnd[6:5] != 0;
                din = rnd[15:8];
            end

            #2 clk = 0;
            #2;
            if (cycle >= DIRECTED) begin
                signature = (signature ^ (signature >> 15)) * 32'h2c1b3c6d
                    + {14'd0, dout, total};
                if ((cycle - DIRECTED) % 50 == 49)
                    $display("cycle %0d: signature=%h", cycle, signature);
            end else if (cycle > 0) begin
                $display("%02d: rst=%b en=%b din=%3d | dout=%3d total=%4d",
                         cycle, rst, en, din, dout, total);
            end
            #2 clk = 1;
            #2;
        end
        $finish;
    end
endmodule
