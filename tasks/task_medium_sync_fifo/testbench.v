// Directed cycles come first, each shown just before its rising edge.
// A pseudo-random phase follows; it prints a signature of the outputs.
// "head" is rd_data, shown as 0 while the queue is empty.
module testbench;
    localparam DIRECTED = 28;
    localparam RANDOM   = 400;

    reg        clk = 0;
    reg        rst;
    reg        wr_en;
    reg  [7:0] wr_data;
    reg        rd_en;
    wire [7:0] rd_data;
    wire [2:0] count;
    wire       full;
    wire       empty;

    sync_fifo dut (
        .clk(clk), .rst(rst), .wr_en(wr_en), .wr_data(wr_data),
        .rd_en(rd_en), .rd_data(rd_data), .count(count), .full(full),
        .empty(empty)
    );

    integer    cycle;
    reg [31:0] rnd = 32'h6b8f_21d3;
    reg [31:0] signature = 0;

    initial begin
        for (cycle = 0; cycle < DIRECTED + RANDOM; cycle = cycle + 1) begin
            if (cycle < DIRECTED) begin
                // A cycle that is not listed repeats the one before.
                case (cycle)
                    0:  {rst, wr_en, rd_en} = 3'b100;
                    1:  {rst, wr_en, rd_en} = 3'b010;
                    3:  {rst, wr_en, rd_en} = 3'b011;
                    5:  {rst, wr_en, rd_en} = 3'b001;
                    8:  {rst, wr_en, rd_en} = 3'b010;
                    13: {rst, wr_en, rd_en} = 3'b011;
                    14: {rst, wr_en, rd_en} = 3'b001;
                    18: {rst, wr_en, rd_en} = 3'b011;
                    19: {rst, wr_en, rd_en} = 3'b000;
                    20: {rst, wr_en, rd_en} = 3'b010;
                    22: {rst, wr_en, rd_en} = 3'b001;
                    23: {rst, wr_en, rd_en} = 3'b110;
                    24: {rst, wr_en, rd_en} = 3'b000;
                    25: {rst, wr_en, rd_en} = 3'b010;
                    26: {rst, wr_en, rd_en} = 3'b001;
                    default: ;
                endcase
            end else begin
                rnd = rnd ^ (rnd << 13);
                rnd = rnd ^ (rnd >> 17);
                rnd = rnd ^ (rnd << 5);
                // Spells that tend to fill it, and spells that drain it.
                rst   = rnd[5:0] == 0;
                wr_en = cycle[4] ? rnd[7:6] != 0 : rnd[7:6] == 0;
                rd_en = rnd[8];
            end
            wr_data = cycle < DIRECTED ? cycle[7:0] : rnd[31:24];

            #2 clk = 0;
            #2;
            if (cycle >= DIRECTED) begin
                signature = (signature ^ (signature >> 15)) * 32'h2c1b3c6d
                    + {19'd0, empty ? 8'd0 : rd_data, count, full, empty};
                if ((cycle - DIRECTED) % 100 == 99)
                    $display("cycle %0d: signature=%h", cycle, signature);
            end else if (cycle > 0) begin
                $write("%02d: rst=%b wr=%b data=%3d rd=%b ",
                       cycle, rst, wr_en, wr_data, rd_en);
                $display("| head=%3d count=%0d full=%b empty=%b",
                         empty ? 8'd0 : rd_data, count, full, empty);
            end
            #2 clk = 1;
            #2;
        end
        $finish;
    end
endmodule
