// Fixed-priority multiplexer for a shared bus.
module bus_mux (
    input  wire [2:0] req,
    input  wire [7:0] dma_data,
    input  wire [7:0] cpu_data,
    input  wire [7:0] debug_data,
    output reg  [1:0] owner,
    output reg  [7:0] bus
);
    localparam [1:0] NOBODY = 2'd0, DMA = 2'd1, CPU = 2'd2, DEBUG = 2'd3;

    always @* begin
        owner = NOBODY;
        if (req[0]) begin
            owner = DMA;
            bus   = dma_data;
        end else if (req[1]) begin
            owner = CPU;
            bus   = cpu_data;
        end else if (req[2]) begin
            owner = DEBUG;
            bus   = debug_data;
        end
    end
endmodule
