// Correct bodies for full_adder, written by a model. A line of dashes parts one from the next.
assign {cout, sum} = 2'(a) + 2'(b) + 2'(cin);
// ----
always_comb begin
    sum = ^{a, b, cin};
    cout = $countones({a, b, cin}) >= 2;
end
// ----
function automatic logic majority(input logic x, y, z);
    if (x == y) return x;
    return z;
endfunction
localparam logic [7:0] PARITY = 8'b1001_0110;
assign sum = PARITY[{a, b, cin}];
assign cout = majority(a, b, cin);
