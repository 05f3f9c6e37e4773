// Register slice for a valid/ready stream.
module skid_buffer (
    input  wire       clk,
    input  wire       rst,
    input  wire       in_valid,
    output wire       in_ready,
    input  wire [7:0] in_data,
    output reg        out_valid,
    input  wire       out_ready,
    output reg  [7:0] out_data
);
    // Catches the word that is under way when the output stalls.
    reg       skid_valid;
    reg [7:0] skid_data;

    wire advance = out_ready || !out_valid;

    assign in_ready = !skid_valid;

    always @(posedge clk) begin
        if (rst) begin
            out_valid  <= 1'b0;
            skid_valid <= 1'b0;
        end else if (advance) begin
            out_valid  <= in_valid || skid_valid;
            skid_valid <= 1'b0;
        end else if (in_valid) begin
            skid_valid <= 1'b1;
        end
    end

    always @(posedge clk) begin
        if (advance)
            out_data <= skid_valid ? skid_data : in_data;
        else if (in_valid && in_ready)
            skid_data <= in_data;
    end
endmodule
