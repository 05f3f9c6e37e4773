// A map for Yosys's `techmap`. Where a simulator gives x, Yosys's own gates give some value; these leave a wire undriven.

(* techmap_celltype = "$div $mod" *)
module bitmoth_divide (A, B, Y);
  parameter A_SIGNED = 0, B_SIGNED = 0, A_WIDTH = 1, B_WIDTH = 1, Y_WIDTH = 1;
  parameter _TECHMAP_CELLTYPE_ = "";
  input [A_WIDTH-1:0] A;
  input [B_WIDTH-1:0] B;
  output [Y_WIDTH-1:0] Y;
  wire [Y_WIDTH-1:0] value, unknown;
  if (_TECHMAP_CELLTYPE_ == "$div")
    \$div #(.A_SIGNED(A_SIGNED), .B_SIGNED(B_SIGNED), .A_WIDTH(A_WIDTH), .B_WIDTH(B_WIDTH), .Y_WIDTH(Y_WIDTH))
      quotient (.A(A), .B(B), .Y(value));
  else
    \$mod #(.A_SIGNED(A_SIGNED), .B_SIGNED(B_SIGNED), .A_WIDTH(A_WIDTH), .B_WIDTH(B_WIDTH), .Y_WIDTH(Y_WIDTH))
      remainder (.A(A), .B(B), .Y(value));
  assign Y = |B ? value : unknown;
endmodule

// A select with a variable index.
(* techmap_celltype = "$shiftx" *)
module bitmoth_select (A, B, Y);
  parameter A_SIGNED = 0, B_SIGNED = 0, A_WIDTH = 1, B_WIDTH = 1, Y_WIDTH = 1;
  input [A_WIDTH-1:0] A;
  input [B_WIDTH-1:0] B;
  output [Y_WIDTH-1:0] Y;
  wire [Y_WIDTH-1:0] value, in_range, unknown;
  \$shift #(.A_SIGNED(0), .B_SIGNED(B_SIGNED), .A_WIDTH(A_WIDTH), .B_WIDTH(B_WIDTH), .Y_WIDTH(Y_WIDTH))
    bits (.A(A), .B(B), .Y(value));
  \$shift #(.A_SIGNED(0), .B_SIGNED(B_SIGNED), .A_WIDTH(A_WIDTH), .B_WIDTH(B_WIDTH), .Y_WIDTH(Y_WIDTH))
    mask (.A({A_WIDTH{1'b1}}), .B(B), .Y(in_range));
  assign Y = value | ~in_range & unknown;
endmodule
