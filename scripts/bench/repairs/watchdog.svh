// Correct bodies for watchdog, written by a model. A line of dashes parts one from the next.
logic [4:0] edges;
assign ticks = edges[4:2];
always_ff @(posedge clk, negedge rst_n)
    if (!rst_n) {edges, expired} <= '0;
    else if (kick) edges <= 0;
    else if (enable && &edges[1:0] && ticks >= limit) {edges[1:0], expired} <= 3'b001;
    else if (enable) edges <= edges + 5'd1;
// ----
reg [3:0] ring;
wire due = enable && !kick && ring[3];
always @(posedge clk or negedge rst_n)
    if (!rst_n) ring <= 4'd1;
    else ring <= kick ? 4'd1 : enable ? {ring[2:0], ring[3]} : ring;
always @(posedge clk or negedge rst_n)
    if (!rst_n) {ticks, expired} <= 4'd0;
    else {ticks, expired} <= {kick ? 3'd0 : ticks + {2'd0, due && ticks < limit}, expired || due && ticks >= limit};
// ----
typedef struct packed {
    logic [1:0] waiting;
    logic [2:0] ticks;
    logic expired;
} state_t;
state_t now, next;
always_comb begin
    next = now;
    if (kick) next = '{3, 0, now.expired};
    else if (enable) begin
        next.waiting--;
        if (now.waiting == 0 && now.ticks < limit) next.ticks++;
        else if (now.waiting == 0) next.expired = 1'b1;
    end
end
always_ff @(posedge clk, negedge rst_n)
    if (!rst_n) now <= '{3, 0, 0};
    else now <= next;
assign {ticks, expired} = {now.ticks, now.expired};
