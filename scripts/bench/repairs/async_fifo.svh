// Correct bodies for async_fifo, written by a model. A line of dashes parts one from the next.
logic [7:0] slots[4];
logic [2:0] writes, reads, writes_code, reads_code;
logic [1:0][2:0] seen_reads, seen_writes;
function automatic logic [2:0] gray(input logic [2:0] number);
    return number ^ (number >> 1);
endfunction
wire [2:0] next_writes = writes + 3'(wr_en && !full);
wire [2:0] next_reads = reads + 3'(rd_en && !empty);
always_ff @(posedge wclk) if (wr_en && !full) slots[writes[1:0]] <= wr_data;
always_ff @(posedge wclk, negedge rst_n)
    if (!rst_n) {writes, writes_code, seen_reads, full} <= '0;
    else begin
        {writes, writes_code, seen_reads} <= {next_writes, gray(next_writes), seen_reads[0], reads_code};
        full <= gray(next_writes - 3'd4) == seen_reads[1];
    end
always_ff @(posedge rclk, negedge rst_n)
    if (!rst_n) {reads, reads_code, seen_writes, empty} <= 13'd1;
    else begin
        {reads, reads_code, seen_writes} <= {next_reads, gray(next_reads), seen_writes[0], writes_code};
        empty <= gray(next_reads) == seen_writes[1];
    end
assign rd_data = empty ? 8'h00 : slots[reads[1:0]];
// ----
function automatic logic [2:0] after(input logic [2:0] code);
    case (code)
        3'b000: return 3'b001;
        3'b001: return 3'b011;
        3'b011: return 3'b010;
        3'b010: return 3'b110;
        3'b110: return 3'b111;
        3'b111: return 3'b101;
        3'b101: return 3'b100;
        default: return 3'b000;
    endcase
endfunction
logic [3:0][7:0] slots;
logic [2:0] head, tail, head1, head2, tail1, tail2;
wire [2:0] next_head = wr_en && !full ? after(head) : head;
wire [2:0] next_tail = rd_en && !empty ? after(tail) : tail;
always_ff @(posedge wclk) if (!full) slots[{^head[2:1], head[0]}] <= wr_data;
always_ff @(posedge wclk, negedge rst_n)
    if (!rst_n) {head, tail1, tail2, full} <= '0;
    else {head, tail1, tail2, full} <= {next_head, tail, tail1, (next_head ^ tail2) == 3'b110};
always_ff @(posedge rclk, negedge rst_n)
    if (!rst_n) {tail, head1, head2, empty} <= 10'd1;
    else {tail, head1, head2, empty} <= {next_tail, head, head1, next_tail == head2};
assign rd_data = slots[{^tail[2:1], tail[0]}];
// ----
typedef struct packed {
    logic [2:0] own, meta, other;
    logic flag;
} side_t;
function automatic logic [2:0] binary(input logic [2:0] code);
    return code ^ (code >> 1) ^ (code >> 2);
endfunction
function automatic side_t next(input side_t now, input logic asks, input logic [2:0] far, gap);
    logic [2:0] count = binary(now.own) + 3'(asks && !now.flag);
    return '{count ^ (count >> 1), far, now.meta, count - binary(now.other) == gap};
endfunction
side_t writer, reader;
logic [31:0] slots;
always_ff @(posedge wclk, negedge rst_n)
    if (!rst_n) {writer, slots} <= '0;
    else begin
        writer <= next(writer, wr_en, reader.own, 4);
        if (wr_en && !full) slots[{2'(binary(writer.own)), 3'd0}+:8] <= wr_data;
    end
always_ff @(posedge rclk, negedge rst_n)
    if (!rst_n) reader <= 10'd1;
    else reader <= next(reader, rd_en, writer.own, 0);
assign {full, empty, rd_data} = {writer.flag, reader.flag, slots[{2'(binary(reader.own)), 3'd0}+:8]};
