// Directed steps come first, with one row each.
// A pseudo-random phase follows; it prints a signature of the outputs.
module testbench;
    localparam DIRECTED = 20;
    localparam RANDOM   = 400;

    reg  [7:0] irq;
    reg  [7:0] mask;
    wire       active;
    wire [2:0] id;

    irq_encoder dut (
        .irq(irq), .mask(mask), .active(active), .id(id)
    );

    integer    step;
    reg [31:0] rnd = 32'h6b8f_21d3;
    reg [31:0] signature = 0;

    initial begin
        for (step = 0; step < DIRECTED + RANDOM; step = step + 1) begin
            if (step < DIRECTED) begin
                // Each line alone, then all lines with ever more masked.
                if (step < 8)
                    {irq, mask} = {8'h01 << step, 8'h00};
                else if (step < 17)
                    {irq, mask} = {8'hff, ~(8'hff << (step - 8))};
                else
                    {irq, mask} = {8'h30 >> (step - 17), 8'h00};
            end else begin
                rnd = rnd ^ (rnd << 13);
                rnd = rnd ^ (rnd >> 17);
                rnd = rnd ^ (rnd << 5);
                // Every pattern unmasked, then random ones with masks.
                if (step < DIRECTED + 256)
                    {irq, mask} = {step[7:0], 8'h00};
                else
                    {irq, mask} = rnd[15:0];
            end

            #2;
            if (step >= DIRECTED) begin
                signature = (signature ^ (signature >> 15)) * 32'h2c1b3c6d
                    + {28'd0, active, id};
                if ((step - DIRECTED) % 100 == 99)
                    $display("step %0d: signature=%h", step, signature);
            end else begin
                $display("%02d: irq=%b mask=%b | active=%b id=%0d",
                         step, irq, mask, active, id);
            end
            #2;
        end
        $finish;
    end
endmodule
