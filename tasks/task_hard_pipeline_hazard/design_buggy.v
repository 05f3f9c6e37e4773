// Issue, execute (EX) and write back (WB), with operand bypassing.
module pipeline (
    input  wire       clk,
    input  wire       rst,
    input  wire       valid,
    input  wire [1:0] op,
    input  wire [1:0] rd,
    input  wire [1:0] rs1,
    input  wire [1:0] rs2,
    input  wire [7:0] imm,
    output wire       stall,
    output wire       mem_read,
    output wire [7:0] mem_addr,
    input  wire [7:0] mem_rdata,
    output reg        wb_valid,
    output reg  [1:0] wb_rd,
    output wire [7:0] wb_data
);
    // Operation 0 is ADDI, which needs no special case.
    localparam [1:0] ADD = 2'd1, SUB = 2'd2, LOAD = 2'd3;

    reg [7:0] regs [0:3];

    reg       ex_valid;
    reg [1:0] ex_op, ex_rd;
    reg [7:0] ex_a, ex_b;
    reg       wb_load;
    reg [7:0] wb_alu;

    // Execute
    wire [7:0] ex_alu = ex_op == SUB ? ex_a - ex_b : ex_a + ex_b;

    assign mem_read = ex_valid && ex_op == LOAD;
    assign mem_addr = ex_alu;

    // Write back
    assign wb_data = wb_load ? mem_rdata : wb_alu;

    always @(posedge clk) begin
        if (wb_valid)
            regs[wb_rd] <= wb_data;
    end

    // Issue
    wire uses_rs2 = op == ADD || op == SUB;

    wire a_in_ex = ex_valid && ex_rd == rs1;
    wire a_in_wb = wb_valid && wb_rd == rs1;
    wire b_in_ex = ex_valid && ex_rd == rs2;
    wire b_in_wb = wb_valid && wb_rd == rs2;

    wire [7:0] a = rs1 == 2'd0 ? 8'd0
                 : a_in_ex     ? ex_alu
                 : a_in_wb     ? wb_data
                 :               regs[rs1];
    wire [7:0] b = rs2 == 2'd0 ? 8'd0
                 : b_in_wb     ? wb_data
                 : b_in_ex     ? ex_alu
                 :               regs[rs2];

    assign stall = valid && mem_read && ex_rd != 2'd0
                && (a_in_ex || (uses_rs2 && b_in_ex));

    always @(posedge clk) begin
        ex_op   <= op;
        ex_rd   <= rd;
        ex_a    <= a;
        ex_b    <= uses_rs2 ? b : imm;
        wb_rd   <= ex_rd;
        wb_load <= ex_op == LOAD;
        wb_alu  <= ex_alu;

        if (rst) begin
            ex_valid <= 1'b0;
            wb_valid <= 1'b0;
        end else begin
            ex_valid <= valid;
            wb_valid <= ex_valid;
        end
    end
endmodule
