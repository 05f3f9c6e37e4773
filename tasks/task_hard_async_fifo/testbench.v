// Directed cycles come first, each shown just before its rising edge.
// A pseudo-random phase follows; it prints a signature of the outputs.
// In a directed cycle wclk rises first, then rclk. "head" is rd_data,
// shown as 0 while the FIFO is empty.
module testbench;
    localparam DIRECTED = 36;
    localparam RANDOM   = 400;

    reg        rst_n;
    reg        wclk = 0;
    reg        wr_en;
    reg  [7:0] wr_data;
    wire       full;
    reg        rclk = 0;
    reg        rd_en;
    wire [7:0] rd_data;
    wire       empty;

    async_fifo dut (
        .rst_n(rst_n), .wclk(wclk), .wr_en(wr_en), .wr_data(wr_data),
        .full(full), .rclk(rclk), .rd_en(rd_en), .rd_data(rd_data),
        .empty(empty)
    );

    integer    cycle;
    reg [31:0] rnd = 32'h6b8f_21d3;
    reg [31:0] signature = 0;

    // Whether each clock has an edge in this cycle.
    reg wtick = 1;
    reg rtick = 1;

    // Cycles for which rclk stays stopped after a reset.
    reg [2:0] asleep = 0;

    initial begin
        for (cycle = 0; cycle < DIRECTED + RANDOM; cycle = cycle + 1) begin
            if (cycle < DIRECTED) begin
                // A cycle that is not listed repeats the one before.
                case (cycle)
                    0:  {rst_n, wr_en, rd_en} = 3'b000;
                    1:  {rst_n, wr_en, rd_en} = 3'b110;
                    7:  {rst_n, wr_en, rd_en} = 3'b101;
                    13: {rst_n, wr_en, rd_en} = 3'b100;
                    14: {rst_n, wr_en, rd_en} = 3'b000;
                    15: {rst_n, wr_en, rd_en} = 3'b110;
                    17: {rst_n, wr_en, rd_en} = 3'b100;
                    20: {rst_n, wr_en, rd_en} = 3'b101;
                    24: {rst_n, wr_en, rd_en} = 3'b111;
                    default: ;
                endcase
            end else begin
                rnd = rnd ^ (rnd << 13);
                rnd = rnd ^ (rnd >> 17);
                rnd = rnd ^ (rnd << 5);
                // The clocks take turns at being the slower one.
                rst_n = rnd[5:0] != 0 && cycle != 200;
                wtick = cycle[6] || rnd[6] || asleep != 0;
                rtick = (!cycle[6] || rnd[6]) && asleep == 0;
                wr_en = rnd[8:7] != 0 || asleep != 0;
                rd_en = rnd[10:9] != 0;
                if (!rst_n) asleep = {3{rnd[11] || cycle == 200}};
                else if (asleep != 0) asleep = asleep - 3'd1;
            end
            wr_data = cycle < DIRECTED ? cycle[7:0] : rnd[31:24];

            #2 {wclk, rclk} = 2'b00;
            #2;
            if (cycle >= DIRECTED) begin
                signature = (signature ^ (signature >> 15)) * 32'h2c1b3c6d
                    + {22'd0, empty ? 8'd0 : rd_data, full, empty};
                if ((cycle - DIRECTED) % 100 == 99)
                    $display("cycle %0d: signature=%h", cycle, signature);
            end else if (cycle > 0) begin
                $write("%02d: rst_n=%b wr=%b data=%3d rd=%b ",
                       cycle, rst_n, wr_en, wr_data, rd_en);
                $display("| head=%3d full=%b empty=%b",
                         empty ? 8'd0 : rd_data, full, empty);
            end
            #2 wclk = wtick;
            #2 rclk = rtick;
            #2;
        end
        $finish;
    end
endmodule
