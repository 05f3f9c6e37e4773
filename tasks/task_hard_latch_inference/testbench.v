// Directed steps come first, with one row each.
// A pseudo-random phase follows; it prints a signature of the outputs.
module testbench;
    localparam DIRECTED = 12;
    localparam RANDOM   = 200;

    reg  [2:0] req;
    reg  [7:0] dma_data;
    reg  [7:0] cpu_data;
    reg  [7:0] debug_data;
    wire [1:0] owner;
    wire [7:0] bus;

    bus_mux dut (
        .req(req), .dma_data(dma_data), .cpu_data(cpu_data),
        .debug_data(debug_data), .owner(owner), .bus(bus)
    );

    integer    step;
    reg [31:0] rnd = 32'h6b8f_21d3;
    reg [31:0] signature = 0;

    initial begin
        for (step = 0; step < DIRECTED + RANDOM; step = step + 1) begin
            if (step < DIRECTED) begin
                case (step)
                    0:  req = 3'b001;
                    1:  req = 3'b010;
                    2:  req = 3'b100;
                    4:  req = 3'b011;
                    5:  req = 3'b101;
                    7:  req = 3'b111;
                    8:  req = 3'b110;
                    11: req = 3'b100;
                    default: req = 3'b000;
                endcase
                dma_data   = {4'ha, step[3:0]};
                cpu_data   = {4'hc, step[3:0]};
                debug_data = {4'hd, step[3:0]};
            end else begin
                rnd = rnd ^ (rnd << 13);
                rnd = rnd ^ (rnd >> 17);
                rnd = rnd ^ (rnd << 5);
                {debug_data, cpu_data, dma_data, req} = rnd[26:0];
            end

            #2;
            if (step >= DIRECTED) begin
                signature = (signature ^ (signature >> 15)) * 32'h2c1b3c6d
                    + {22'd0, owner, bus};
                if ((step - DIRECTED) % 50 == 49)
                    $display("step %0d: signature=%h", step, signature);
            end else begin
                $write("%02d: req=%b dma=%h cpu=%h debug=%h ",
                       step, req, dma_data, cpu_data, debug_data);
                $display("| owner=%0d bus=%h",
                         owner, bus);
            end
            #2;
        end
        $finish;
    end
endmodule
