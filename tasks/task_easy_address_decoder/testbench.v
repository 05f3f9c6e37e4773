// Directed steps come first, with one row each.
// A pseudo-random phase follows; it prints a signature of the outputs.
module testbench;
    localparam DIRECTED = 18;
    localparam RANDOM   = 400;

    reg         req;
    reg         we;
    reg  [15:0] addr;
    wire        sel_rom;
    wire        sel_ram;
    wire        sel_uart;
    wire        sel_timer;
    wire        fault;

    address_decoder dut (
        .req(req), .we(we), .addr(addr), .sel_rom(sel_rom),
        .sel_ram(sel_ram), .sel_uart(sel_uart), .sel_timer(sel_timer),
        .fault(fault)
    );

    integer    step;
    reg [31:0] rnd = 32'h6b8f_21d3;
    reg [31:0] signature = 0;

    initial begin
        for (step = 0; step < DIRECTED + RANDOM; step = step + 1) begin
            if (step < DIRECTED) begin
                case (step)
                    0:  {req, we, addr} = {2'b10, 16'h0000};
                    1:  {req, we, addr} = {2'b10, 16'h1fff};
                    2:  {req, we, addr} = {2'b11, 16'h0100};
                    3:  {req, we, addr} = {2'b10, 16'h2000};
                    4:  {req, we, addr} = {2'b11, 16'h3fff};
                    5:  {req, we, addr} = {2'b11, 16'h4000};
                    6:  {req, we, addr} = {2'b10, 16'h7fff};
                    7:  {req, we, addr} = {2'b10, 16'h8000};
                    8:  {req, we, addr} = {2'b11, 16'hf000};
                    9:  {req, we, addr} = {2'b10, 16'hf00f};
                    10: {req, we, addr} = {2'b11, 16'hf010};
                    11: {req, we, addr} = {2'b10, 16'hf01f};
                    12: {req, we, addr} = {2'b10, 16'hf020};
                    13: {req, we, addr} = {2'b00, 16'h0100};
                    14: {req, we, addr} = {2'b01, 16'h0100};
                    15: {req, we, addr} = {2'b01, 16'h4000};
                    16: {req, we, addr} = {2'b01, 16'h9000};
                    17: {req, we, addr} = {2'b01, 16'h1ffe};
                    default: ;
                endcase
            end else begin
                rnd = rnd ^ (rnd << 13);
                rnd = rnd ^ (rnd >> 17);
                rnd = rnd ^ (rnd << 5);
                req = rnd[1:0] != 0;
                we  = rnd[2];
                // Somewhere in a device, and half the time one bit off.
                case (rnd[4:3])
                    0: addr = {3'b000, rnd[28:16]};
                    1: addr = {2'b01, rnd[29:16]};
                    2: addr = {12'hf00, rnd[19:16]};
                    3: addr = {12'hf01, rnd[19:16]};
                endcase
                addr = addr ^ ({15'd0, rnd[5]} << rnd[9:6]);
            end

            #2;
            if (step >= DIRECTED) begin
                signature = (signature ^ (signature >> 15)) * 32'h2c1b3c6d
                    + {27'd0, sel_rom, sel_ram, sel_uart, sel_timer, fault};
                if ((step - DIRECTED) % 100 == 99)
                    $display("step %0d: signature=%h", step, signature);
            end else begin
                $write("%02d: req=%b we=%b addr=%h ",
                       step, req, we, addr);
                $display("| rom=%b ram=%b uart=%b timer=%b fault=%b",
                         sel_rom, sel_ram, sel_uart, sel_timer, fault);
            end
            #2;
        end
        $finish;
    end
endmodule
