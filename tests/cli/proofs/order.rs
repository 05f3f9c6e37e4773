//! What a simulator does one step after another, where gates do it all at once.

use super::{are_proved, design, proved, proved_without_slang, remarks};

const HARMLESS: (&str, &str) = ("a + b", "b + a");

#[test]
fn a_variable_that_is_read_before_it_is_assigned_has_its_last_value() {
    let changes = [("t = a + b; o = t;", "o = t;")];
    let twice = "reg [3:0] t, o; always @* begin t = a + b; o = t; t = b + a; end assign y = o;";
    let project = design(twice, "", &changes);
    assert_eq!(are_proved(&project, &changes), [false]);
    remarks(&project, "o = t;", "may read `t` before it assigns it (a.sv:2)");
    assert_eq!(proved_without_slang(twice, &changes), [false]);

    let changes = [("o = t;", "o = a + b;")];
    assert_eq!(proved("reg [3:0] t, o; always @(a or b) begin o = t; t = a + b; end assign y = o;", &changes), [false]);
    let changes = [("o <= t;", "o <= a + b;")];
    assert_eq!(
        proved("reg [3:0] t, o; always @(a or b) begin t <= a + b; o <= t; end assign y = o;", &changes),
        [false]
    );
}

#[test]
fn a_chain_in_which_each_bit_is_assigned_before_it_is_read_is_proved() {
    let chain = |first: &str| {
        format!(
            "reg [4:0] c; integer i; wire [3:0] s = a + b; assign y = c[4:1];\n\
             always @* begin c[{first}] = 0; for (i = 0; i < 4; i = i + 1) c[i + 1] = c[i] ^ s[i]; c[0] = 0; end"
        )
    };
    assert_eq!(proved(&chain("0"), &[HARMLESS]), [true]);
    assert_eq!(proved_without_slang(&chain("0"), &[HARMLESS]), [true]);
    assert_eq!(proved(&chain("1"), &[HARMLESS]), [false]);
}

#[test]
fn what_is_printed_halfway_through_a_process_counts() {
    let body = "reg [3:0] t [0:1]; assign y = a + b;\n\
                always @(posedge clk) begin t[0] = a & b; if (!rst) $display(t[0]); t[0] = 0; end";
    assert_eq!(proved(body, &[("a & b", "a | b"), HARMLESS]), [false, true]);
}

#[test]
fn a_pulse_of_no_length_is_an_edge() {
    let body = "reg tick = 0; reg [3:0] count = 0; assign y = count;\n\
                always @(posedge clk) begin if (a[3]) tick <= 1; tick <= 0; end\n\
                always @(posedge tick) count <= count + 1;";
    assert_eq!(proved(body, &[("a[3]", "a[2]")]), [false]);
}

#[test]
fn a_register_that_is_late_differs_from_one_that_is_not() {
    let body = "reg [3:0] late, prompt; always @(posedge clk) begin late <= #1 a; prompt <= a; end assign y = ~late;";
    assert_eq!(proved(body, &[("~late", "~prompt")]), [false]);
}
