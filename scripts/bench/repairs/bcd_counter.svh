// Correct bodies for bcd_counter, written by a model. A line of dashes parts one from the next.
assign carry = count == 8'h99 && en && !load;
always_ff @(posedge clk)
    if (rst) count <= '0;
    else if (load) count <= value;
    else if (en) count <= count == 8'h99 ? 8'h00 : count + (count[3:0] == 9 ? 8'd7 : 8'd1);
// ----
logic [6:0] number;
always_ff @(posedge clk)
    if (rst) number <= 0;
    else if (load) number <= 7'(value[7:4]) * 7'd10 + 7'(value[3:0]);
    else if (en) number <= number == 99 ? 7'd0 : number + 7'd1;
assign count = {4'(number / 7'd10), 4'(number % 7'd10)};
assign carry = number == 99 && en && !load;
// ----
logic [1:0] nine;
for (genvar digit = 0; digit < 2; digit++) begin : digits
    logic [3:0] held;
    assign nine[digit] = held[3] && held[0];
    assign count[4*digit+:4] = held;
    always_ff @(posedge clk)
        if (rst) held <= 0;
        else if (load) held <= value[4*digit+:4];
        else if (en && (digit == 0 || nine[0])) held <= nine[digit] ? 4'd0 : held + 4'd1;
end
assign carry = &nine && en && !load;
