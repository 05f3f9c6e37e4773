// Directed cycles come first, each shown just before its rising edge.
// A pseudo-random phase follows; it prints a signature of the outputs.
// out_data is shown as 00 while out_valid is low.
module testbench;
    localparam DIRECTED = 33;
    localparam RANDOM   = 600;

    reg        clk = 0;
    reg        rst;
    reg        in_valid;
    reg  [7:0] in_data;
    wire       out_valid;
    wire [7:0] out_data;
    wire       good;
    wire       bad;

    frame_parser dut (
        .clk(clk), .rst(rst), .in_valid(in_valid), .in_data(in_data),
        .out_valid(out_valid), .out_data(out_data), .good(good), .bad(bad)
    );

    integer    cycle;
    reg [31:0] rnd = 32'h6b8f_21d3;
    reg [31:0] signature = 0;

    // The sender of the random phase: its place in a frame, and so on.
    reg [3:0] place = 0;
    reg [3:0] length = 0;
    reg [7:0] checksum = 0;

    initial begin
        for (cycle = 0; cycle < DIRECTED + RANDOM; cycle = cycle + 1) begin
            if (cycle < DIRECTED) begin
                // A cycle that is not listed repeats the one before.
                case (cycle)
                    0:  {rst, in_valid, in_data} = {2'b10, 8'h00};
                    1:  {rst, in_valid, in_data} = {2'b01, 8'ha5};
                    2:  {rst, in_valid, in_data} = {2'b01, 8'h5a};
                    3:  {rst, in_valid, in_data} = {2'b01, 8'h02};
                    4:  {rst, in_valid, in_data} = {2'b01, 8'h11};
                    5:  {rst, in_valid, in_data} = {2'b01, 8'h22};
                    6:  {rst, in_valid, in_data} = {2'b01, 8'h31};
                    7:  {rst, in_valid, in_data} = {2'b01, 8'ha5};
                    8:  {rst, in_valid, in_data} = {2'b01, 8'h5a};
                    9:  {rst, in_valid, in_data} = {2'b01, 8'h00};
                    10: {rst, in_valid, in_data} = {2'b01, 8'h00};
                    11: {rst, in_valid, in_data} = {2'b01, 8'ha5};
                    12: {rst, in_valid, in_data} = {2'b01, 8'ha5};
                    13: {rst, in_valid, in_data} = {2'b01, 8'h5a};
                    14: {rst, in_valid, in_data} = {2'b01, 8'h01};
                    15: {rst, in_valid, in_data} = {2'b01, 8'h77};
                    16: {rst, in_valid, in_data} = {2'b01, 8'h76};
                    17: {rst, in_valid, in_data} = {2'b01, 8'ha5};
                    18: {rst, in_valid, in_data} = {2'b01, 8'h5a};
                    19: {rst, in_valid, in_data} = {2'b01, 8'h09};
                    20: {rst, in_valid, in_data} = {2'b01, 8'ha5};
                    21: {rst, in_valid, in_data} = {2'b00, 8'h00};
                    22: {rst, in_valid, in_data} = {2'b01, 8'h5a};
                    23: {rst, in_valid, in_data} = {2'b01, 8'h01};
                    24: {rst, in_valid, in_data} = {2'b01, 8'ha5};
                    25: {rst, in_valid, in_data} = {2'b00, 8'h00};
                    26: {rst, in_valid, in_data} = {2'b01, 8'h00};
                    27: {rst, in_valid, in_data} = {2'b01, 8'ha5};
                    28: {rst, in_valid, in_data} = {2'b01, 8'h00};
                    29: {rst, in_valid, in_data} = {2'b01, 8'h5a};
                    30: {rst, in_valid, in_data} = {2'b01, 8'h00};
                    31: {rst, in_valid, in_data} = {2'b01, 8'h00};
                    32: {rst, in_valid, in_data} = {2'b00, 8'h00};
                    default: ;
                endcase
            end else begin
                rnd = rnd ^ (rnd << 13);
                rnd = rnd ^ (rnd >> 17);
                rnd = rnd ^ (rnd << 5);
                rst      = rnd[6:0] == 0;
                in_valid = rnd[9:7] != 0;
                in_data  = rnd[31:24];
                if (in_valid && place < 2 && rnd[11:10] == 0) begin
                    // Noise before a frame, rich in sync bytes.
                    if (rnd[12]) in_data = rnd[14:13] != 0 ? 8'ha5 : 8'h5a;
                    place = {3'd0, in_data == 8'ha5};
                end else if (in_valid) begin
                    if (place == 0) begin
                        in_data = 8'ha5;
                    end else if (place == 1) begin
                        in_data = 8'h5a;
                    end else if (place == 2) begin
                        length   = rnd[15] ? {2'd0, rnd[17:16]}
                                           : rnd[19:16] % 4'd6 + 4'd4;
                        in_data  = {3'd0, rnd[23:20] == 0, length};
                        checksum = 0;
                    end else if (place == length + 4'd3) begin
                        if (rnd[16:15] != 0) in_data = checksum;
                        else if (rnd[17]) in_data = 8'ha5;
                    end
                    checksum = checksum ^ in_data;
                    place = place == length + 4'd3 ? 4'd0 : place + 4'd1;
                end
            end

            #2 clk = 0;
            #2;
            if (cycle >= DIRECTED) begin
                signature = (signature ^ (signature >> 15)) * 32'h2c1b3c6d
                    + {21'd0, out_valid, out_valid ? out_data : 8'h00, good,
                       bad};
                if ((cycle - DIRECTED) % 150 == 149)
                    $display("cycle %0d: signature=%h", cycle, signature);
            end else if (cycle > 0) begin
                $write("%02d: rst=%b valid=%b in=%h ",
                       cycle, rst, in_valid, in_data);
                $display("| out_valid=%b out=%h good=%b bad=%b",
                         out_valid, out_valid ? out_data : 8'h00, good,
                         bad);
            end
            #2 clk = 1;
            #2;
        end
        $finish;
    end
endmodule
