// One-bit full adder, built from two half adders.
module full_adder (
    input  wire a,
    input  wire b,
    input  wire cin,
    output wire sum,
    output wire cout
);
    wire x1
    wire c1, c2;

    assign x1 = a ^ b;
    assign sum = x1 ^ cin;

    assign c1 = a & b;
    assign c2 = x1 & cin;
    assign cout = c1 | c2;
endmodule
