// Correct bodies for uart_rx, written by a model. A line of dashes parts one from the next.
logic first, line, earlier;
logic [6:0] edges;
always_ff @(posedge clk) begin
    {earlier, line, first} <= rst ? 3'b111 : {line, first, rx};
    {valid, error} <= !rst && edges == 76 ? {line, !line} : 2'b00;
    if (edges[2:0] == 4 && edges != 76) data <= {line, data[7:1]};
    if (rst || edges == 76 || edges == 4 && line) edges <= 0;
    else if (edges != 0 || earlier && !line) edges <= edges + 7'd1;
end
// ----
logic [2:0] inverted, phase;
logic [9:0] position;
logic [7:0] bits;
wire line = !inverted[1];
assign data = valid || error ? bits : 8'h00;
always_ff @(posedge clk) begin
    inverted <= {inverted[1:0], !rx};
    {valid, error} <= '0;
    phase <= phase + 3'd1;
    if (rst) {inverted, position} <= '0;
    else if (position == 0) {position, phase} <= {9'd0, inverted[2:1] == 2'b01, 3'd5};
    else if (phase == 0) begin
        position <= position[0] && line ? 10'd0 : position << 1;
        for (int i = 0; i < 8; i++) if (position[i+1]) bits[i] <= line;
        if (position[9]) {valid, error} <= {line, !line};
    end
end
// ----
typedef enum logic [1:0] {IDLE, START, BITS} state_e;
state_e state;
logic [2:0] seen, ticks;
logic [8:0] shifter;
assign data = shifter[8:1];
always_ff @(posedge clk)
    if (rst) begin
        state <= IDLE;
        {seen, valid, error} <= 5'b11100;
    end else begin
        {seen, valid, error, ticks} <= {seen[1:0], rx, 2'b00, ticks + 3'd1};
        if (state == IDLE) begin
            ticks <= 1;
            if (seen[2] && !seen[1]) state <= START;
        end else if (ticks == 4 && state == START) begin
            state <= seen[1] ? IDLE : BITS;
            shifter <= 9'h100;
        end else if (ticks == 4 && shifter[0]) begin
            state <= IDLE;
            {valid, error} <= {seen[1], !seen[1]};
        end else if (ticks == 4) shifter <= {seen[1], shifter[8:1]};
    end
