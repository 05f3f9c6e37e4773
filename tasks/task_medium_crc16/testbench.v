// Directed cycles come first, each shown just before its rising edge.
// A pseudo-random phase follows; it prints a signature of the outputs.
module testbench;
    localparam DIRECTED = 26;
    localparam RANDOM   = 200;

    reg         clk = 0;
    reg         rst;
    reg         start;
    reg         valid;
    reg  [7:0]  data;
    wire [15:0] crc;
    wire        match;

    crc16 dut (
        .clk(clk), .rst(rst), .start(start), .valid(valid), .data(data),
        .crc(crc), .match(match)
    );

    integer    cycle;
    reg [31:0] rnd = 32'h6b8f_21d3;
    reg [31:0] signature = 0;

    initial begin
        for (cycle = 0; cycle < DIRECTED + RANDOM; cycle = cycle + 1) begin
            if (cycle < DIRECTED) begin
                // A cycle that is not listed repeats the one before.
                case (cycle)
                    0:  {rst, start, valid, data} = {3'b100, 8'h00};
                    1:  {rst, start, valid, data} = {3'b011, 8'h31};
                    2:  {rst, start, valid, data} = {3'b001, 8'h32};
                    3:  {rst, start, valid, data} = {3'b001, 8'h33};
                    4:  {rst, start, valid, data} = {3'b001, 8'h34};
                    5:  {rst, start, valid, data} = {3'b001, 8'h35};
                    6:  {rst, start, valid, data} = {3'b001, 8'h36};
                    7:  {rst, start, valid, data} = {3'b001, 8'h37};
                    8:  {rst, start, valid, data} = {3'b001, 8'h38};
                    9:  {rst, start, valid, data} = {3'b001, 8'h39};
                    10: {rst, start, valid, data} = {3'b001, 8'h29};
                    11: {rst, start, valid, data} = {3'b001, 8'hb1};
                    12: {rst, start, valid, data} = {3'b000, 8'h00};
                    13: {rst, start, valid, data} = {3'b010, 8'h00};
                    14: {rst, start, valid, data} = {3'b001, 8'h31};
                    15: {rst, start, valid, data} = {3'b000, 8'hee};
                    16: {rst, start, valid, data} = {3'b001, 8'h32};
                    17: {rst, start, valid, data} = {3'b001, 8'h33};
                    18: {rst, start, valid, data} = {3'b011, 8'h31};
                    19: {rst, start, valid, data} = {3'b001, 8'h32};
                    20: {rst, start, valid, data} = {3'b001, 8'h33};
                    21: {rst, start, valid, data} = {3'b001, 8'h5b};
                    22: {rst, start, valid, data} = {3'b001, 8'hce};
                    23: {rst, start, valid, data} = {3'b000, 8'h00};
                    24: {rst, start, valid, data} = {3'b101, 8'h44};
                    25: {rst, start, valid, data} = {3'b000, 8'h00};
                    default: ;
                endcase
            end else begin
                rnd = rnd ^ (rnd << 13);
                rnd = rnd ^ (rnd >> 17);
                rnd = rnd ^ (rnd << 5);
                rst   = rnd[5:0] == 0;
                start = rnd[8:6] == 0;
                valid = rnd[10:9] != 0;
                // Feeding back the high byte twice clears the register.
                data  = rnd[11] ? crc[15:8] : rnd[23:16];
            end

            #2 clk = 0;
            #2;
            if (cycle >= DIRECTED) begin
                signature = (signature ^ (signature >> 15)) * 32'h2c1b3c6d
                    + {15'd0, crc, match};
                if ((cycle - DIRECTED) % 50 == 49)
                    $display("cycle %0d: signature=%h", cycle, signature);
            end else if (cycle > 0) begin
                $write("%02d: rst=%b start=%b valid=%b data=%h ",
                       cycle, rst, start, valid, data);
                $display("| crc=%h match=%b",
                         crc, match);
            end
            #2 clk = 1;
            #2;
        end
        $finish;
    end
endmodule
