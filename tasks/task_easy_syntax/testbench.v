// Prints the whole truth table.
module testbench;
    reg  a;
    reg  b;
    reg  cin;
    wire sum;
    wire cout;

    full_adder dut (.a(a), .b(b), .cin(cin), .sum(sum), .cout(cout));

    integer step;

    initial begin
        for (step = 0; step < 8; step = step + 1) begin
            {a, b, cin} = step[2:0];
            #2;
            $display("a=%b b=%b cin=%b | sum=%b cout=%b",
                     a, b, cin, sum, cout);
            #2;
        end
        $finish;
    end
endmodule
