module spare (input a, output b); assign b = !a; endmodule
