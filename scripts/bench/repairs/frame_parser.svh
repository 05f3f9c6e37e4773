// Correct bodies for frame_parser, written by a model. A line of dashes parts one from the next.
logic after_a5, wants_length;
logic [3:0] remaining;
logic [7:0] sum;
always_ff @(posedge clk) begin
    {out_valid, good, bad, out_data} <= {3'b000, in_data};
    if (rst) {after_a5, wants_length, remaining} <= '0;
    else if (in_valid && wants_length) begin
        {wants_length, sum, bad} <= {1'b0, in_data, in_data > 8};
        if (in_data <= 8) remaining <= in_data[3:0] + 4'd1;
    end else if (in_valid && remaining != 0) begin
        {remaining, sum} <= {remaining - 4'd1, sum ^ in_data};
        if (remaining == 1) {good, bad} <= {sum == in_data, sum != in_data};
        else out_valid <= 1'b1;
    end else if (in_valid) {after_a5, wants_length} <= {in_data == 8'ha5, after_a5 && in_data == 8'h5a};
end
// ----
typedef enum logic [1:0] {OUTSIDE, LENGTH, BODY} state_e;
state_e state;
logic [7:0] last, sum;
logic [3:0] length, taken;
assign out_data = out_valid ? last : 8'h00;
always_ff @(posedge clk) begin
    {out_valid, good, bad} <= '0;
    if (rst) begin
        state <= OUTSIDE;
        {last, length} <= '0;
    end else if (in_valid) begin
        last <= in_data;
        if (state == OUTSIDE) begin
            if ({last, in_data} == 16'ha55a) state <= LENGTH;
        end else if (state == LENGTH) begin
            state <= in_data > 8 ? OUTSIDE : BODY;
            {bad, last, sum, length, taken} <= {in_data > 8, 8'h00, in_data, in_data[3:0], 4'd0};
        end else if (taken == length) begin
            state <= OUTSIDE;
            {good, bad, last} <= {sum == in_data, sum != in_data, 8'h00};
        end else {out_valid, sum, taken} <= {1'b1, sum ^ in_data, taken + 4'd1};
    end
end
// ----
reg [10:0] place;
reg [7:0] sum;
wire takes = in_valid && !rst;
always @(posedge clk) begin
    out_valid <= takes && |place[8:1];
    good <= takes && place[0] && sum == in_data;
    bad <= takes && (place[0] && sum != in_data || place[9] && in_data > 8'd8);
    out_data <= in_data;
    if (in_valid) sum <= place[9] ? in_data : sum ^ in_data;
    if (rst) place <= 11'd0;
    else if (in_valid && place[9]) place <= in_data > 8'd8 ? 11'd0 : 11'd1 << in_data[3:0];
    else if (in_valid && |place[8:0]) place <= place >> 1;
    else if (in_valid) place <= {in_data == 8'ha5, place[10] && in_data == 8'h5a, 9'd0};
end
