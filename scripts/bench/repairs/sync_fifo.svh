// Correct bodies for sync_fifo, written by a model. A line of dashes parts one from the next.
logic [3:0][7:0] history;
assign {full, empty} = {count[2], count == 0};
assign rd_data = history[2'(count-3'd1)];
always_ff @(posedge clk) begin
    if (wr_en && !full) history <= {history[2:0], wr_data};
    count <= rst ? 3'd0 : count + 3'(wr_en && !full) - 3'(rd_en && !empty);
end
// ----
logic [7:0] slots[4];
logic [2:0] writes, reads;
assign count = writes - reads;
assign {full, empty} = {writes == (reads ^ 3'd4), writes == reads};
assign rd_data = empty ? '0 : slots[reads[1:0]];
always_ff @(posedge clk) begin
    if (!full) slots[writes[1:0]] <= wr_data;
    if (wr_en && !full) writes <= writes + 3'd1;
    if (rd_en && !empty) reads <= reads + 3'd1;
    if (rst) {writes, reads} <= '0;
end
// ----
logic [3:0][7:0] queue, next_queue;
logic [3:0] used, next_used;
assign {full, empty, rd_data, count} = {used[3], !used[0], queue[0], 3'($countones(used))};
always_comb begin
    {next_queue, next_used} = rd_en && !empty ? {queue >> 8, used >> 1} : {queue, used};
    for (int i = 0; i < 4; i++) if (!next_used[i]) next_queue[i] = wr_data;
    if (wr_en && !full) next_used = {next_used[2:0], 1'b1};
end
always_ff @(posedge clk) {queue, used} <= {next_queue, rst ? 4'd0 : next_used};
