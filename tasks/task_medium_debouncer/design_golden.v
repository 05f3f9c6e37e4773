// Button debouncer with edge pulses.
module debouncer (
    input  wire clk,
    input  wire rst,
    input  wire noisy,
    output reg  level,
    output wire rose,
    output wire fell
);
    localparam [2:0] SETTLE = 3'd4;

    reg [1:0] sync;
    reg [2:0] count;
    reg       previous;

    assign rose = level && !previous;
    assign fell = !level && previous;

    always @(posedge clk) begin
        if (rst) begin
            sync     <= 2'b00;
            count    <= 3'd0;
            level    <= 1'b0;
            previous <= 1'b0;
        end else begin
            sync     <= {sync[0], noisy};
            previous <= level;
            if (sync[1] != level) begin
                if (count == SETTLE - 3'd1) begin
                    level <= sync[1];
                    count <= 3'd0;
                end else begin
                    count <= count + 3'd1;
                end
            end else begin
                count <= 3'd0;
            end
        end
    end
endmodule
