// Sends a start bit, eight data bits from the lowest, an optional even parity bit and a stop bit.
module uart_tx (
    input  logic       clk,
    input  logic       rst_n,
    input  logic [7:0] divisor,        // clock cycles per bit
    input  logic       parity_enable,
    input  logic [7:0] data,
    input  logic       valid,
    output logic       ready,
    output logic       txd
);
  localparam [2:0] IDLE = 0, START = 1, DATA = 2, PARITY = 3, STOP = 4;

  logic [2:0] state;
  logic [7:0] timer;
  logic [7:0] shifter;
  logic [2:0] bit_count;
  logic       parity;

  wire        tick = timer == divisor - 8'd1;

  assign ready = state == IDLE;

  always_ff @(posedge clk or negedge rst_n) begin
    if (!rst_n) begin
      state <= IDLE;
      txd   <= 1'b1;
    end else begin
      timer <= (ready || tick) ? 8'd0 : timer + 8'd1;
      case (state)
        IDLE:
        if (valid) begin
          shifter   <= data;
          parity    <= ^data;
          bit_count <= 3'd0;
          txd       <= 1'b0;
          state     <= START;
        end
        START:
        if (tick) begin
          txd   <= shifter[0];
          state <= DATA;
        end
        DATA:
        if (tick) begin
          shifter   <= shifter >> 1;
          bit_count <= bit_count + 3'd1;
          if (bit_count == 3'd7) begin
            txd   <= parity_enable ? parity : 1'b1;
            state <= parity_enable ? PARITY : STOP;
          end else begin
            txd <= shifter[1];
          end
        end
        PARITY:
        if (tick) begin
          txd   <= 1'b1;
          state <= STOP;
        end
        STOP: if (tick) state <= IDLE;
        default: ;
      endcase
    end
  end
endmodule
