// Correct bodies for round_robin, written by a model. A line of dashes parts one from the next.
logic [1:0] last, winner;
always_comb begin
    winner = last;
    for (int i = 3; i > 0; i--) if (req[2'(last+2'(i))]) winner = last + 2'(i);
end
assign grant = 4'(ready && |req) << winner;
always_ff @(posedge clk)
    if (rst) last <= 3;
    else if (|grant) last <= winner;
// ----
reg [3:0] first;
wire [7:0] twice = {req, req};
wire [7:0] found = twice & ~(twice - {4'd0, first});
assign grant = {4{ready}} & (found[7:4] | found[3:0]);
always @(posedge clk) first <= rst ? 4'd1 : |grant ? {grant[2:0], grant[3]} : first;
// ----
logic [1:0] from;
function automatic logic [3:0] pick(input logic [3:0] asking, input logic [1:0] client);
    repeat (4) begin
        if (asking[client]) return 4'd1 << client;
        client++;
    end
    return '0;
endfunction
assign grant = ready ? pick(req, from) : '0;
always_ff @(posedge clk)
    if (rst) from <= 0;
    else if (grant != 0) from <= {grant[1] | grant[2], grant[0] | grant[2]};
