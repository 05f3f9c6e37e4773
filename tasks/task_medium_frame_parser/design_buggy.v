// Unpacks frames of the form A5 5A <length> <payload> <checksum>.
module frame_parser (
    input  wire       clk,
    input  wire       rst,
    input  wire       in_valid,
    input  wire [7:0] in_data,
    output reg        out_valid,
    output reg  [7:0] out_data,
    output reg        good,
    output reg        bad
);
    localparam [7:0] SYNC1 = 8'ha5, SYNC2 = 8'h5a, MAX_LENGTH = 8'd8;

    localparam [2:0] HUNT    = 3'd0,
                     SYNC    = 3'd1,
                     LENGTH  = 3'd2,
                     PAYLOAD = 3'd3,
                     CHECK   = 3'd4;

    reg [2:0] state;
    reg [3:0] left;
    reg [7:0] checksum;

    always @(posedge clk) begin
        out_valid <= 1'b0;
        good      <= 1'b0;
        bad       <= 1'b0;

        if (rst) begin
            state <= HUNT;
        end else if (in_valid) begin
            case (state)
                HUNT: begin
                    if (in_data == SYNC1)
                        state <= SYNC;
                end
                SYNC: begin
                    if (in_data == SYNC2)
                        state <= LENGTH;
                    else
                        state <= HUNT;
                end
                LENGTH: begin
                    left     <= in_data[3:0];
                    checksum <= in_data;
                    if (in_data > MAX_LENGTH) begin
                        bad   <= 1'b1;
                        state <= HUNT;
                    end else begin
                        state <= in_data == 8'd0 ? CHECK : PAYLOAD;
                    end
                end
                PAYLOAD: begin
                    out_valid <= 1'b1;
                    out_data  <= in_data;
                    checksum  <= checksum ^ in_data;
                    left      <= left - 4'd1;
                    if (left == 4'd1)
                        state <= CHECK;
                end
                CHECK: begin
                    good  <= in_data == checksum;
                    bad   <= in_data != checksum;
                    state <= HUNT;
                end
                default: state <= HUNT;
            endcase
        end
    end
endmodule
