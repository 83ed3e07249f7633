//! What allocation makes of G4 kernels. Every result has passed the checker and the interpreter.

use std::fmt::Write;

use super::{allocate, kernel, options, sample_text, store};

/// Defines `count` values of two registers, runs `middle`, and then stores them all.
pub(super) fn crowded(count: usize, variables: &str, middle: &str) -> String {
    let names = (0..count).map(|index| format!("V{index}"));
    let declared: String = names.clone().map(|name| format!("{name}:64 ")).collect();
    let definitions: String =
        names.clone().map(|name| format!("add (16) {name}(0,0)<1>:d r2.0<1;1,0>:d 0x1:w\n")).collect();
    let stores: String = names.map(|name| store(&format!("{name}(0,0)")) + "\n").collect();
    kernel(16, &(declared + variables), &format!("{definitions}{middle}\n{stores}"))
}

fn spills(before: &str, grfs: u16) -> u32 {
    allocate(before, &options(Some(grfs), None)).unwrap().1.allocation["spills"]
}

#[test]
fn eight_predicates_is_complete_at_every_budget() {
    let before = sample_text("eight-predicates.g4");
    for budget in [1, 2, 3, 10] {
        let (_, function) = allocate(&before, &options(Some(128), Some(budget))).unwrap();
        assert!(function.allocation["iterations"] <= budget && function.allocation["spills"] > 0);
        assert_eq!(function.budget_ran_out, function.allocation["iterations"] == budget, "at {budget}");
    }
}

#[test]
fn every_register_but_r0_r1_and_the_copy_of_r0_is_used_before_anything_spills() {
    // The input in r2 and r3 stays alive, which leaves 123 registers of 128, and 251 of 256.
    for (grfs, fits) in [(128, 61), (256, 125)] {
        assert_eq!(spills(&crowded(fits, "", ""), grfs), 0);
        assert!(spills(&crowded(fits + 1, "", ""), grfs) > 0);
    }
}

#[test]
fn a_copy_of_two_registers_is_coalesced() {
    let body = "add (16) A(0,0)<1>:d r2.0<1;1,0>:d 0x1:w\nmov (16) B(0,0)<1>:d A(0,0)<1;1,0>:d\n";
    let (after, _) =
        allocate(&kernel(16, "A:64 B:64", &(body.to_owned() + &store("B(0,0)"))), &options(None, None)).unwrap();
    assert!(after.contains("// coalesced:"), "{after}");
}

#[test]
fn scalars_share_registers() {
    let (mut variables, mut definitions, mut uses) = (String::new(), String::new(), String::new());
    for index in 0..400 {
        write!(variables, "S{index}:4 ").unwrap();
        writeln!(definitions, "(W) add (1) S{index}(0,0)<1>:d r2.0<0;1,0>:d 0x1:w").unwrap();
        writeln!(uses, "add (16) Sum(0,0)<1>:d Sum(0,0)<1;1,0>:d S{index}(0,0)<0;1,0>:d").unwrap();
    }
    assert_eq!(spills(&kernel(16, &(variables + "Sum:64"), &(definitions + &uses + &store("Sum(0,0)"))), 128), 0);
}

#[test]
fn a_value_built_in_pieces_is_not_alive_round_its_loop() {
    let (mut variables, mut body) = ("P:f16".to_owned(), "again:\n".to_owned());
    for index in 0..100 {
        write!(variables, " Pair{index}:64").unwrap();
        for half in 0..2 {
            writeln!(body, "add (8) Pair{index}(0,{half})<2>:d r2.0<1;1,0>:d 0x1:w").unwrap();
        }
        writeln!(body, "{}", store(&format!("Pair{index}(0,0)"))).unwrap();
    }
    body += "cmp (16) (lt)P.0 null<1>:d r2.0<1;1,0>:d 0x1:w\n(P.0) goto.bwd (16) done again\ndone:\njoin (16)";
    assert_eq!(spills(&kernel(16, &variables, &body), 128), 0);
}

#[test]
fn a_fill_for_all_lanes_survives_a_masked_write_under_pressure() {
    let middle = [
        "cmp (16) (lt)P.0 null<1>:d r2.0<1;1,0>:d 0x1:w\n(P.0) goto.fwd (16) done done\nthen:",
        "(W) add (16) All(0,0)<1>:d r2.0<1;1,0>:d 0x1:w",
        "add (16) Other(0,0)<1>:d r2.0<1;1,0>:d 0x3:w",
        "add (16) All(0,0)<1>:d Other(0,0)<1;1,0>:d 0x2:w",
        "(W) add (8) Other(0,0)<1>:d All(0,0)<1;1,0>:d All(1,0)<1;1,0>:d",
        &store("Other(0,0)"),
        "done:\njoin (16)",
    ];
    assert!(spills(&crowded(70, "All:64 Other:64 P:f16", &middle.join("\n")), 128) > 0);
}

#[test]
fn addresses_spill_into_general_registers() {
    let indices = ["First", "Second", "Third"];
    let definitions = indices.map(|name| format!("add (16) {name}(0,0)<1>:uw r4.0<1;1,0>:uw &Table+0"));
    let uses = indices.map(|name| format!("add (16) Sum(0,0)<1>:d r[{name}(0,0), 0]<1,0>:d Sum(0,0)<1;1,0>:d"));
    let body =
        ["add (16) Table(0,0)<1>:d r2.0<1;1,0>:d 0x1:w", &definitions.join("\n"), &uses.join("\n"), &store("Sum(0,0)")];
    let before = kernel(16, "First:a Second:a Third:a Table:128 Sum:64", &body.join("\n"));
    let (after, function) = allocate(&before, &options(None, None)).unwrap();
    assert!(function.allocation["address_spills"] >= 32 && function.allocation["spills"] == 0, "{after}");
}

#[test]
fn an_undefined_payload_does_not_lie_under_the_other() {
    let send = "sends.dc1 (16) null:w Unset(0,0) Data(0,0) 0x8c:ud 0x4025e00:ud // src1Len=2";
    let before = kernel(16, "Unset:64 Data:64", &format!("add (16) Data(0,0)<1>:d r2.0<1;1,0>:d 0x1:w\n{send}"));
    assert_eq!(spills(&before, 128), 0);
}

#[test]
fn subroutines_and_matrix_products_are_allocated_at_both_sizes_and_in_one_round() {
    for name in ["subroutine.g4", "matrix.g4"] {
        for (grfs, budget) in [(128, 10), (256, 10), (128, 1)] {
            let (_, function) = allocate(&sample_text(name), &options(Some(grfs), Some(budget))).unwrap();
            assert_eq!((function.allocation["grfs"], function.allocation["spills"]), (grfs.into(), 0));
        }
    }
}

#[test]
fn values_spill_round_calls_of_a_subroutine() {
    let calls = "call (16) helper\nback:\nadd (16) V3(0,0)<1>:d V4(0,0)<1;1,0>:d 0x1:w\ncall (16) helper\nback_again:";
    let helper = "helper:\nadd (16) V1(0,0)<1>:d V1(0,0)<1;1,0>:d V69(0,0)<1;1,0>:d\nreturn (16)\n";
    assert!(spills(&(crowded(70, "", calls) + helper), 128) > 0);
}

#[test]
fn allocated_code_is_not_allocated_again() {
    for before in [crowded(2, "", ""), crowded(70, "", "")] {
        let (after, _) = allocate(&before, &options(None, None)).unwrap();
        assert!(allocate(&after, &options(None, None)).unwrap_err().to_string().contains("allocated already"));
    }
}

#[test]
fn a_last_message_that_is_tied_to_a_low_register_is_refused() {
    let before = kernel(16, "", "").replace("align=16 words", "align=16 words (r5.0)");
    assert!(allocate(&before, &options(None, None)).unwrap_err().to_string().contains("EOT send is tied to r5"));
}
