wire [2:0] capacity = 3'd4;
