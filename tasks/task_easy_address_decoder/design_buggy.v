// Chip selects and the bus fault for a small microcontroller.
module address_decoder (
    input  wire        req,
    input  wire        we,
    input  wire [15:0] addr,
    output wire        sel_rom,
    output wire        sel_ram,
    output wire        sel_uart,
    output wire        sel_timer,
    output wire        fault
);
    localparam [15:0] ROM_BASE   = 16'h0000, ROM_MASK   = 16'he000;
    localparam [15:0] RAM_BASE   = 16'h4000, RAM_MASK   = 16'hc000;
    localparam [15:0] UART_BASE  = 16'hf000, UART_MASK  = 16'hfff0;
    localparam [15:0] TIMER_BASE = 16'hf010, TIMER_MASK = 16'hfff0;

    wire in_rom   = (addr & ROM_MASK) == ROM_BASE;
    wire in_ram   = (addr & RAM_MASK) == RAM_BASE;
    wire in_uart  = (addr & UART_MASK) == UART_BASE;
    wire in_timer = (addr & TIMER_MASK) == TIMER_BASE;
    wire mapped   = in_rom || in_ram || in_uart || in_timer;

    assign sel_rom   = req && in_rom && !we;
    assign sel_ram   = req && in_ram;
    assign sel_uart  = req && in_uart;
    assign sel_timer = req && in_timer;
    assign fault     = req && !mapped || in_rom && we;
endmodule
