// Correct bodies for address_decoder, written by a model. A line of dashes parts one from the next.
assign sel_rom = req && !we && addr <= 16'h1fff;
assign sel_ram = req && addr >= 16'h4000 && addr <= 16'h7fff;
assign sel_uart = req && addr[15:4] == 12'hf00;
assign sel_timer = req && addr[15:4] == 12'hf01;
assign fault = req && !(sel_rom || sel_ram || sel_uart || sel_timer);
// ----
always_comb begin
    {sel_rom, sel_ram, sel_uart, sel_timer, fault} = '0;
    if (req)
        unique casez (addr)
            16'b000?_????_????_????: {sel_rom, fault} = {!we, we};
            16'b01??_????_????_????: sel_ram = 1'b1;
            16'hf00?: sel_uart = 1'b1;
            16'hf01?: sel_timer = 1'b1;
            default: fault = 1'b1;
        endcase
end
// ----
typedef enum logic [2:0] {ROM, RAM, UART, TIMER, NONE} device_e;
function automatic device_e device_at(input logic [15:0] place);
    if (place < 16'h2000) return ROM;
    if (place inside {[16'h4000 : 16'h7fff]}) return RAM;
    if (place inside {[16'hf000 : 16'hf00f]}) return UART;
    return place inside {[16'hf010 : 16'hf01f]} ? TIMER : NONE;
endfunction
device_e device;
assign device = we && device_at(addr) == ROM ? NONE : device_at(addr);
assign {fault, sel_timer, sel_uart, sel_ram, sel_rom} = 5'(req) << device;
