// Correct bodies for pipeline, written by a model. A line of dashes parts one from the next.
logic [3:0][7:0] file, newest;
logic [7:0] ex_result, wb_result;
logic [1:0] ex_rd;
logic ex_valid, wb_load;
always_comb begin
    newest = file;
    if (wb_valid) newest[wb_rd] = wb_data;
    if (ex_valid) newest[ex_rd] = ex_result;
    newest[0] = 0;
end
assign stall = valid && mem_read && ex_rd != 0 && (rs1 == ex_rd || ^op && rs2 == ex_rd);
assign mem_addr = mem_read ? ex_result : 8'h00;
assign wb_data = wb_load ? mem_rdata : wb_result;
always_ff @(posedge clk) begin
    if (wb_valid) file[wb_rd] <= wb_data;
    ex_result <= newest[rs1] + (op == 1 ? newest[rs2] : op == 2 ? -newest[rs2] : imm);
    {ex_rd, wb_rd, wb_result, wb_load} <= {rd, ex_rd, ex_result, mem_read};
    {ex_valid, mem_read, wb_valid} <= rst ? 3'b0 : {valid && !stall, valid && !stall && op == 3, ex_valid};
end
// ----
typedef enum logic [1:0] {ADDI, ADD, SUB, LOAD} op_e;
op_e ex_op;
logic [7:0] file[4];
logic [7:0] ex_imm, wb_result;
logic [1:0] ex_rd, ex_rs1, ex_rs2;
logic ex_valid, wb_load;
wire [7:0] a = ex_rs1 == 0 ? 8'd0 : wb_valid && wb_rd == ex_rs1 ? wb_data : file[ex_rs1];
wire [7:0] b = ex_rs2 == 0 ? 8'd0 : wb_valid && wb_rd == ex_rs2 ? wb_data : file[ex_rs2];
assign stall = valid && mem_read && ex_rd != 0 && (rs1 == ex_rd || ^op && rs2 == ex_rd);
assign mem_read = ex_valid && ex_op == LOAD;
assign mem_addr = a + ex_imm;
assign wb_data = wb_load ? mem_rdata : wb_result;
always_ff @(posedge clk) begin
    if (wb_valid) file[wb_rd] <= wb_data;
    ex_op <= op_e'(op);
    {ex_rd, ex_rs1, ex_rs2, ex_imm, wb_rd, wb_load} <= {rd, rs1, rs2, imm, ex_rd, mem_read};
    wb_result <= ex_op == ADD ? a + b : ex_op == SUB ? a - b : mem_addr;
    {ex_valid, wb_valid} <= rst ? 2'b0 : {valid && !stall, ex_valid};
end
// ----
typedef struct packed {
    logic valid, load;
    logic [1:0] rd;
    logic [7:0] value;
} stage_t;
stage_t ex, wb;
logic [7:0] r1, r2, r3;
logic [7:0] operand[2];
wire [1:0] ex_rd = ex.rd;
for (genvar side = 0; side < 2; side++) begin : operands
    wire [1:0] source = side == 0 ? rs1 : rs2;
    always_comb
        if (source == 0) operand[side] = 0;
        else if (ex.valid && ex.rd == source) operand[side] = ex.value;
        else if (wb.valid && wb.rd == source) operand[side] = wb_data;
        else operand[side] = source == 1 ? r1 : source == 2 ? r2 : r3;
end
assign stall = valid && mem_read && ex_rd != 0 && (rs1 == ex_rd || ^op && rs2 == ex_rd);
assign {mem_read, mem_addr, wb_valid} = {ex.valid && ex.load, ex.value, wb.valid};
assign {wb_rd, wb_data} = wb.valid ? {wb.rd, wb.load ? mem_rdata : wb.value} : '1;
always_ff @(posedge clk) begin
    if (wb.valid && wb.rd == 1) r1 <= wb_data;
    if (wb.valid && wb.rd == 2) r2 <= wb_data;
    if (wb.valid && wb.rd == 3) r3 <= wb_data;
    ex <= '{valid && !stall, &op, rd, op == 2 ? operand[0] - operand[1] : operand[0] + (op == 1 ? operand[1] : imm)};
    wb <= ex;
    if (rst) {ex, wb} <= '0;
end
