// Round-robin arbiter for four clients.
module round_robin (
    input  wire       clk,
    input  wire       rst,
    input  wire       ready,
    input  wire [3:0] req,
    output wire [3:0] grant
);
    // The clients numbered above the last winner. They go first.
    reg [3:0] ahead;

    wire [3:0] favoured = req & ahead;
    wire [3:0] pool     = |favoured ? favoured : req;
    wire [3:0] lowest   = pool & ~(pool - 4'd1);

    assign grant = ready ? lowest : 4'b0000;

    always @(posedge clk) begin
        if (rst)
            ahead <= 4'b1111;
        else if (|grant)
            ahead <= ~(grant | (grant - 4'd1));
    end
endmodule
