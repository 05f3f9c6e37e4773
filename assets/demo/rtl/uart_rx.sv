// Receives a frame, sampling each bit in its middle. `valid` and the error flags pulse at the stop bit.
module uart_rx (
    input  logic       clk,
    input  logic       rst_n,
    input  logic [7:0] divisor,        // clock cycles per bit
    input  logic       parity_enable,
    input  logic       rxd,
    output logic [7:0] data,
    output logic       valid,
    output logic       bad_parity,
    output logic       bad_stop
);
  localparam [2:0] IDLE = 0, START = 1, DATA = 2, PARITY = 3, STOP = 4;

  logic [2:0] state;
  logic [1:0] synchroniser;
  logic [7:0] timer;
  logic [2:0] bit_count;
  logic       parity_wrong;

  wire        line = synchroniser[1];
  wire        sample = timer == 8'd0;
  wire        finished = state == STOP && sample;

  assign valid      = finished && line && !parity_wrong;
  assign bad_parity = finished && parity_wrong;
  assign bad_stop   = finished && !line;

  always_ff @(posedge clk or negedge rst_n) begin
    if (!rst_n) begin
      state        <= IDLE;
      synchroniser <= 2'b11;
    end else begin
      synchroniser <= {synchroniser[0], rxd};
      timer        <= sample ? divisor - 8'd1 : timer - 8'd1;
      case (state)
        IDLE:
        if (!line) begin
          timer        <= (divisor >> 1) - 8'd1;
          bit_count    <= 3'd0;
          parity_wrong <= 1'b0;
          state        <= START;
        end
        // A pulse shorter than half a bit is noise.
        START: if (sample) state <= line ? IDLE : DATA;
        DATA:
        if (sample) begin
          data      <= {line, data[7:1]};
          bit_count <= bit_count + 3'd1;
          if (bit_count == 3'd7) state <= parity_enable ? PARITY : STOP;
        end
        PARITY:
        if (sample) begin
          parity_wrong <= line != ^data;
          state        <= STOP;
        end
        STOP: if (sample) state <= IDLE;
        default: ;
      endcase
    end
  end
endmodule
