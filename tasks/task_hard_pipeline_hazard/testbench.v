// Directed cycles come first, each shown just before its rising edge.
// A pseudo-random phase follows; it prints a signature of the outputs.
// An instruction reads "op rd,rs1,rs2,imm". The address and the result
// are shown as 0 while their flag is low.
module testbench;
    localparam DIRECTED = 28;
    localparam RANDOM   = 600;

    reg        clk = 0;
    reg        rst;
    reg        valid;
    reg  [1:0] op;
    reg  [1:0] rd;
    reg  [1:0] rs1;
    reg  [1:0] rs2;
    reg  [7:0] imm;
    wire       stall;
    wire       mem_read;
    wire [7:0] mem_addr;
    reg  [7:0] mem_rdata;
    wire       wb_valid;
    wire [1:0] wb_rd;
    wire [7:0] wb_data;

    pipeline dut (
        .clk(clk), .rst(rst), .valid(valid), .op(op), .rd(rd), .rs1(rs1),
        .rs2(rs2), .imm(imm), .stall(stall), .mem_read(mem_read),
        .mem_addr(mem_addr), .mem_rdata(mem_rdata), .wb_valid(wb_valid),
        .wb_rd(wb_rd), .wb_data(wb_data)
    );

    integer    cycle;
    reg [31:0] rnd = 32'h6b8f_21d3;
    reg [31:0] signature = 0;

    localparam [1:0] ADDI = 2'd0, ADD = 2'd1, SUB = 2'd2, LOAD = 2'd3;

    integer    pc = 0;
    reg [15:0] word = 0;
    reg        stalled = 0;

    wire [31:0] mnemonic = op == ADDI ? "addi" : op == ADD ? "add "
                         : op == SUB  ? "sub " : "load";

    // Each byte of memory holds the complement of its address.
    always @(posedge clk) mem_rdata <= mem_read ? ~mem_addr : 8'hee;

    initial begin
        for (cycle = 0; cycle < DIRECTED + RANDOM; cycle = cycle + 1) begin
            if (cycle < DIRECTED) begin
                rst   = cycle == 0;
                valid = cycle > 0 && pc < 22;
                case (pc)
                    // Operation, rd, rs1, rs2, imm.
                    0:  word = {ADDI, 2'd1, 2'd0, 2'd0, 8'h05};
                    1:  word = {ADDI, 2'd2, 2'd0, 2'd0, 8'h30};
                    2:  word = {ADDI, 2'd3, 2'd0, 2'd0, 8'h01};
                    3:  word = {ADD,  2'd3, 2'd3, 2'd2, 8'h00};
                    4:  word = {SUB,  2'd2, 2'd3, 2'd1, 8'h00};
                    5:  word = {ADDI, 2'd1, 2'd0, 2'd0, 8'h10};
                    6:  word = {ADDI, 2'd1, 2'd1, 2'd0, 8'h01};
                    7:  word = {ADD,  2'd3, 2'd1, 2'd0, 8'h00};
                    8:  word = {ADDI, 2'd2, 2'd0, 2'd0, 8'h20};
                    9:  word = {ADDI, 2'd2, 2'd2, 2'd0, 8'h02};
                    10: word = {ADD,  2'd3, 2'd0, 2'd2, 8'h00};
                    11: word = {ADDI, 2'd0, 2'd1, 2'd0, 8'h40};
                    12: word = {ADD,  2'd3, 2'd0, 2'd0, 8'h00};
                    13: word = {LOAD, 2'd1, 2'd2, 2'd0, 8'h01};
                    14: word = {ADDI, 2'd3, 2'd0, 2'd1, 8'h07};
                    15: word = {ADD,  2'd3, 2'd3, 2'd1, 8'h00};
                    16: word = {LOAD, 2'd1, 2'd0, 2'd0, 8'h0f};
                    17: word = {ADD,  2'd2, 2'd1, 2'd2, 8'h00};
                    18: word = {LOAD, 2'd3, 2'd0, 2'd0, 8'hf0};
                    19: word = {SUB,  2'd1, 2'd1, 2'd3, 8'h00};
                    20: word = {LOAD, 2'd0, 2'd0, 2'd0, 8'h00};
                    21: word = {ADD,  2'd2, 2'd0, 2'd2, 8'h00};
                    default: word = 0;
                endcase
            end else begin
                rnd = rnd ^ (rnd << 13);
                rnd = rnd ^ (rnd >> 17);
                rnd = rnd ^ (rnd << 5);
                rst = rnd[5:0] == 0;
                if (!stalled) begin
                    valid = rnd[7:6] != 0;
                    word  = rnd[31:16];
                end
            end
            {op, rd, rs1, rs2, imm} = word;

            #2 clk = 0;
            #2;
            if (cycle >= DIRECTED) begin
                signature = (signature ^ (signature >> 15)) * 32'h2c1b3c6d
                    + {11'd0, stall, mem_read, mem_read ? mem_addr : 8'h00,
                       wb_valid, wb_valid ? wb_rd : 2'd0,
                       wb_valid ? wb_data : 8'h00};
                if ((cycle - DIRECTED) % 150 == 149)
                    $display("cycle %0d: signature=%h", cycle, signature);
            end else if (cycle > 0) begin
                $write("%02d: valid=%b %s r%0d,r%0d,r%0d,%h ",
                       cycle, valid, mnemonic, rd, rs1, rs2, imm);
                $display("| stall=%b mem=%b @%h wb=%b r%0d=%h",
                         stall, mem_read, mem_read ? mem_addr : 8'h00,
                         wb_valid, wb_valid ? wb_rd : 2'd0,
                         wb_valid ? wb_data : 8'h00);
            end
            stalled = stall;
            if (valid && !stall) pc = pc + 1;
            #2 clk = 1;
            #2;
        end
        $finish;
    end
endmodule
