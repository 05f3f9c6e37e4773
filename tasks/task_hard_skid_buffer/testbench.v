// Directed cycles come first, each shown just before its rising edge.
// A pseudo-random phase follows; it prints a signature of the outputs.
// out_data is shown as 00 while out_valid is low.
module testbench;
    localparam DIRECTED = 32;
    localparam RANDOM   = 400;

    reg        clk = 0;
    reg        rst;
    reg        in_valid;
    wire       in_ready;
    reg  [7:0] in_data;
    wire       out_valid;
    reg        out_ready;
    wire [7:0] out_data;

    skid_buffer dut (
        .clk(clk), .rst(rst), .in_valid(in_valid), .in_ready(in_ready),
        .in_data(in_data), .out_valid(out_valid), .out_ready(out_ready),
        .out_data(out_data)
    );

    integer    cycle;
    reg [31:0] rnd = 32'h6b8f_21d3;
    reg [31:0] signature = 0;

    reg       offer = 0;
    reg       waiting = 0;
    reg [7:0] serial = 0;

    initial begin
        for (cycle = 0; cycle < DIRECTED + RANDOM; cycle = cycle + 1) begin
            if (cycle < DIRECTED) begin
                // A cycle that is not listed repeats the one before.
                case (cycle)
                    0:  {rst, offer, out_ready} = 3'b100;
                    1:  {rst, offer, out_ready} = 3'b011;
                    5:  {rst, offer, out_ready} = 3'b010;
                    6:  {rst, offer, out_ready} = 3'b011;
                    9:  {rst, offer, out_ready} = 3'b010;
                    12: {rst, offer, out_ready} = 3'b011;
                    15: {rst, offer, out_ready} = 3'b001;
                    17: {rst, offer, out_ready} = 3'b010;
                    19: {rst, offer, out_ready} = 3'b000;
                    21: {rst, offer, out_ready} = 3'b001;
                    24: {rst, offer, out_ready} = 3'b010;
                    26: {rst, offer, out_ready} = 3'b100;
                    27: {rst, offer, out_ready} = 3'b000;
                    28: {rst, offer, out_ready} = 3'b011;
                    30: {rst, offer, out_ready} = 3'b001;
                    default: ;
                endcase
            end else begin
                rnd = rnd ^ (rnd << 13);
                rnd = rnd ^ (rnd >> 17);
                rnd = rnd ^ (rnd << 5);
                rst       = rnd[5:0] == 0;
                offer     = rnd[8:6] > 2;
                out_ready = rnd[9];
            end
            // A word that was not taken is offered again.
            if (!waiting) begin
                in_valid = offer;
                if (offer) serial = serial + 8'd1;
                in_data = cycle >= DIRECTED ? rnd[31:24]
                        : offer ? serial : 8'hee;
            end

            #2 clk = 0;
            #2;
            if (cycle >= DIRECTED) begin
                signature = (signature ^ (signature >> 15)) * 32'h2c1b3c6d
                    + {22'd0, in_ready, out_valid,
                       out_valid ? out_data : 8'h00};
                if ((cycle - DIRECTED) % 100 == 99)
                    $display("cycle %0d: signature=%h", cycle, signature);
            end else if (cycle > 0) begin
                $write("%02d: rst=%b in_valid=%b in=%h out_ready=%b ",
                       cycle, rst, in_valid, in_data, out_ready);
                $display("| in_ready=%b out_valid=%b out=%h",
                         in_ready, out_valid, out_valid ? out_data : 8'h00);
            end
            waiting = in_valid && !in_ready;
            #2 clk = 1;
            #2;
        end
        $finish;
    end
endmodule
