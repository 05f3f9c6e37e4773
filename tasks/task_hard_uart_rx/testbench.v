// Sends frames and disturbances, with a row for each one sent and for each
// report of the receiver. A phase of pseudo-random noise follows; it
// prints a signature of the outputs.
module testbench;
    localparam DIRECTED = 640;
    localparam RANDOM   = 800;

    reg        clk = 0;
    reg        rst;
    reg        rx;
    wire [7:0] data;
    wire       valid;
    wire       error;

    uart_rx dut (
        .clk(clk), .rst(rst), .rx(rx), .data(data), .valid(valid),
        .error(error)
    );

    integer    cycle;
    reg [31:0] rnd = 32'h6b8f_21d3;
    reg [31:0] signature = 0;

    // The transmitter: the bits still to send, and the cycles per bit.
    reg [9:0] frame = 10'h3ff;
    reg [3:0] period = 8;
    reg [3:0] phase = 0;
    reg       send;

    initial begin
        for (cycle = 0; cycle < DIRECTED + RANDOM; cycle = cycle + 1) begin
            if (cycle < DIRECTED) begin
                rst  = cycle == 0 || cycle == 520;
                send = 1;
                case (cycle)
                    // Stop bit, data and start bit; cycles per bit.
                    4:   {frame, period} = {1'b1, 8'h55, 1'b0, 4'd8};
                    100: {frame, period} = {1'b1, 8'h0f, 1'b0, 4'd8};
                    180: {frame, period} = {1'b1, 8'ha3, 1'b0, 4'd8};
                    276: {frame, period} = {1'b1, 8'hff, 1'b0, 4'd4};
                    380: {frame, period} = {1'b0, 8'h00, 1'b0, 4'd10};
                    496: {frame, period} = {1'b1, 8'hfe, 1'b0, 4'd8};
                    540: {frame, period} = {1'b1, 8'h96, 1'b0, 4'd8};
                    default: send = 0;
                endcase
                if (send) begin
                    phase = 0;
                    if (period == 8)
                        $display("%03d: send %h", cycle, frame[8:1]);
                    else if (frame[9])
                        $display("%03d: glitch, low for 4 cycles", cycle);
                    else
                        $display("%03d: break, low for 100 cycles", cycle);
                end
                if (rst && cycle > 0) $display("%03d: reset", cycle);
                rx    = frame[0];
                phase = phase + 4'd1;
                if (phase == period)
                    {frame, phase} = {1'b1, frame[9:1], 4'd0};
            end else begin
                rnd = rnd ^ (rnd << 13);
                rnd = rnd ^ (rnd >> 17);
                rnd = rnd ^ (rnd << 5);
                rst = cycle == 900 || cycle == 1200;
                if (rnd[1:0] == 0) rx = !rx;
                // The first of these resets finds the line held low.
                if (cycle > 890 && cycle < 910) rx = 0;
            end

            #2 clk = 0;
            #2;
            if (cycle >= DIRECTED) begin
                signature = (signature ^ (signature >> 15)) * 32'h2c1b3c6d
                    + {22'd0, valid, error, valid || error ? data : 8'h00};
                if ((cycle - DIRECTED) % 200 == 199)
                    $display("cycle %0d: signature=%h", cycle, signature);
            end else if (cycle > 0 && {valid, error} !== 2'b00) begin
                $display("%03d: received data=%h valid=%b error=%b",
                         cycle, data, valid, error);
            end
            #2 clk = 1;
            #2;
        end
        $finish;
    end
endmodule
