// UART receiver: 8 data bits, no parity, 1 stop bit, 8 clocks a bit.
module uart_rx (
    input  wire       clk,
    input  wire       rst,
    input  wire       rx,
    output reg  [7:0] data,
    output reg        valid,
    output reg        error
);
    localparam [3:0] BIT_TIME  = 4'd8;
    localparam [3:0] HALF_TIME = BIT_TIME / 4'd2;

    localparam [1:0] IDLE = 2'd0, START = 2'd1, DATA = 2'd2, STOP = 2'd3;

    reg [2:0] history;
    reg [1:0] state;
    reg [3:0] timer;
    reg [2:0] index;

    wire line    = history[1];
    wire falling = history[2] && !line;

    always @(posedge clk) begin
        history <= {history[1:0], rx};
        valid   <= 1'b0;
        error   <= 1'b0;

        if (rst) begin
            history <= 3'b111;
            state   <= IDLE;
        end else if (state == IDLE) begin
            timer <= HALF_TIME - 4'd1;
            index <= 3'd0;
            if (falling)
                state <= START;
        end else if (timer != 4'd0) begin
            timer <= timer - 4'd1;
        end else begin
            timer <= BIT_TIME - 4'd1;
            case (state)
                START: begin
                    state <= line ? IDLE : DATA;
                end
                DATA: begin
                    data  <= {line, data[7:1]};
                    index <= index + 3'd1;
                    if (index == 3'd7)
                        state <= STOP;
                end
                default: begin
                    valid <= line;
                    error <= !line;
                    state <= IDLE;
                end
            endcase
        end
    end
endmodule
