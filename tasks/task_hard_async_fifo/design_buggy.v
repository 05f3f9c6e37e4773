// Dual-clock FIFO of four bytes. Pointers have one bit more than the
// address, to tell full from empty.
module async_fifo (
    input  wire       rst_n,
    input  wire       wclk,
    input  wire       wr_en,
    input  wire [7:0] wr_data,
    output reg        full,
    input  wire       rclk,
    input  wire       rd_en,
    output wire [7:0] rd_data,
    output reg        empty
);
    reg [7:0] mem [0:3];

    reg [2:0] wbin, wgray, rgray_meta, rgray_sync;
    reg [2:0] rbin, rgray, wgray_meta, wgray_sync;

    // Write side
    wire       push       = wr_en && !full;
    wire [2:0] wbin_next  = wbin + {2'b00, push};
    wire [2:0] wgray_next = wbin_next ^ (wbin_next >> 1);
    wire [2:0] wgray_full = {~rgray_sync[2], rgray_sync[1:0]};

    always @(posedge wclk) begin
        if (push)
            mem[wbin[1:0]] <= wr_data;
    end

    always @(posedge wclk or negedge rst_n) begin
        if (!rst_n) begin
            wbin       <= 3'd0;
            wgray      <= 3'd0;
            rgray_meta <= 3'd0;
            rgray_sync <= 3'd0;
            full       <= 1'b0;
        end else begin
            wbin       <= wbin_next;
            wgray      <= wgray_next;
            rgray_meta <= rgray;
            rgray_sync <= rgray_meta;
            full       <= wgray_next == wgray_full;
        end
    end

    // Read side
    wire       pop        = rd_en && !empty;
    wire [2:0] rbin_next  = rbin + {2'b00, pop};
    wire [2:0] rgray_next = rbin_next ^ (rbin_next >> 1);

    assign rd_data = mem[rbin[1:0]];

    always @(posedge rclk or negedge rst_n) begin
        if (!rst_n) begin
            rbin       <= 3'd0;
            rgray      <= 3'd0;
            wgray_meta <= 3'd0;
            wgray_sync <= 3'd0;
            empty      <= 1'b1;
        end else begin
            rbin       <= rbin_next;
            rgray      <= rgray_next;
            wgray_meta <= wgray;
            wgray_sync <= wgray_meta;
            empty      <= rgray == wgray_sync;
        end
    end
endmodule
