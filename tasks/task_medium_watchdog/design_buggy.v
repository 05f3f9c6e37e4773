// Watchdog timer that ticks once in four enabled cycles.
module watchdog (
    input  wire       clk,
    input  wire       rst_n,
    input  wire       enable,
    input  wire       kick,
    input  wire [2:0] limit,
    output reg  [2:0] ticks,
    output reg        expired
);
    reg [1:0] prescale;

    wire tick = prescale == 2'd3;

    always @(posedge clk or negedge rst_n) begin
        if (!rst_n) begin
            ticks    <= 3'd0;
            expired  <= 1'b0;
        end else if (kick) begin
            prescale <= 2'd0;
            ticks    <= 3'd0;
        end else if (enable) begin
            prescale <= prescale + 2'd1;
            if (tick) begin
                if (ticks >= limit)
                    expired <= 1'b1;
                else
                    ticks <= ticks + 3'd1;
            end
        end
    end
endmodule
