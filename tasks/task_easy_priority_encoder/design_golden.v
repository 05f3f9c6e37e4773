// Picks the most urgent of eight interrupt lines.
module irq_encoder (
    input  wire [7:0] irq,
    input  wire [7:0] mask,
    output reg        active,
    output reg  [2:0] id
);
    wire [7:0] pending = irq & ~mask;

    always @* begin
        active = 1'b1;
        casez (pending)
            8'b???????1: id = 3'd0;
            8'b??????10: id = 3'd1;
            8'b?????100: id = 3'd2;
            8'b????1000: id = 3'd3;
            8'b???10000: id = 3'd4;
            8'b??100000: id = 3'd5;
            8'b?1000000: id = 3'd6;
            8'b10000000: id = 3'd7;
            default: begin
                active = 1'b0;
                id     = 3'd0;
            end
        endcase
    end
endmodule
