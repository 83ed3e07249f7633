//! The checker and the interpreter on assignments that are right, and on ones that are wrong in one way.

use super::{judge, kernel, sample_text, store};

/// `before` with the registers of `places`: `A=r10`, `S=r4.1`, `P=f0.1` or `Index=a0`.
fn assign(before: &str, places: &str) -> String {
    let (head, code) = before.split_at(before.find("// simdSize").unwrap());
    let mut code = code.replacen('\n', "\n(W) mov (8) r100.0<1>:ud r0.0<1;1,0>:ud\n", 1);
    for (name, place) in
        places.split_whitespace().chain(["End=r127", "R0_Copy0=r100"]).filter_map(|p| p.split_once('='))
    {
        let (file, place) = place.split_at(1);
        let (number, element) = place.split_once('.').unwrap_or((place, "0"));
        let [number, element] = [number, element].map(|text| text.parse::<u32>().unwrap());
        code = code.replace(&format!("{name}.0"), &format!("{file}{place}"));
        code = code.replace(&format!("&{name}+"), &format!("&{name}(r{number}.0:d)+"));
        for (row, column) in (0..8).flat_map(|row| [(row, 0), (row, 1)]) {
            code = code
                .replace(&format!("{name}({row},{column})"), &format!("{file}{}.{}", number + row, element + column));
        }
    }
    head.to_owned() + &code
}

#[track_caller]
fn assert_right(before: &str, after: &str) {
    assert_eq!(judge(before, after), [None, None], "{after}");
}

/// Both judges object, and the checker says `cause`.
#[track_caller]
fn assert_wrong(before: &str, after: &str, cause: &str) {
    let faults = judge(before, after);
    assert!(matches!(&faults, [Some(fault), Some(_)] if fault.contains(cause)), "{faults:?}\n{after}");
}

fn two_values() -> String {
    let body = [
        "add (16) A(0,0)<1>:d r2.0<1;1,0>:d 0x1:w",
        "add (16) B(0,0)<1>:d r2.0<1;1,0>:d 0x2:w",
        "add (16) C(0,0)<1>:d A(0,0)<1;1,0>:d 0x3:w",
        "sends.dc1 (16) null:w B(0,0) C(0,0) 0x8c:ud 0x4025e00:ud // dstLen=0, src0Len=2, src1Len=2",
    ];
    kernel(16, "A:64 B:64 C:64", &body.join("\n"))
}

#[test]
fn two_live_values_in_one_register_are_rejected() {
    let before = two_values();
    assert_right(&before, &assign(&before, "A=r10 B=r12 C=r14"));
    assert_wrong(&before, &assign(&before, "A=r10 B=r10 C=r14"), "of `A`, which line 9 has overwritten");
    assert_wrong(&before, &assign(&before, "A=r2 B=r12 C=r14"), "of r3, which line 8 has overwritten");
}

#[test]
fn a_destination_may_cover_its_source_exactly_but_not_shifted() {
    let before = two_values();
    assert_right(&before, &assign(&before, "A=r10 B=r20 C=r10"));
    assert_wrong(&before, &assign(&before, "A=r10 B=r20 C=r11"), "in part");
    assert_wrong(&before, &assign(&before, "A=r10 B=r20 C=r9"), "in part");
}

#[test]
fn each_fault_that_iga64_accepts_is_rejected() {
    let before = two_values();
    let right = assign(&before, "A=r10 B=r12 C=r14");
    let wrong = |places: &str, cause| assert_wrong(&before, &assign(&before, places), cause);
    wrong("A=r200 B=r12 C=r14", "reaches r201, and the thread has 128 registers");
    assert_right(&before, &assign(&before, "A=r200 B=r12 C=r14 End=r240"));
    wrong("A=r10 B=r12 C=r14 End=r10", "EOT send must lie in r112 to r127");
    wrong("A=r10.4 B=r20 C=r14", "spans 3 registers");
    wrong("A=r10 B=r12 C=r13", "payloads of the send overlap");
    assert_wrong(
        &before,
        &assign(&before, "A=r10 B=r12 C=r14 End=r240").replace("r12.0 r14.0", "r12.0 r255.0"),
        "reaches r256",
    );
    assert_wrong(&before, &right.replace("add (16) r14.0<1>:d", "add (8) r14.0<1>:df"), "64-bit");

    let body = [
        "cmp (16) (lt)P.0 null<1>:d r2.0<1;1,0>:d 0x1:w",
        "cmp (16|M16) (lt)P.0 null<1>:d r4.0<1;1,0>:d 0x1:w",
        "(P.0) goto.fwd (32) done done\ndone:\njoin (32)",
    ];
    let before = kernel(32, "P:f32", &body.join("\n"));
    assert_right(&before, &assign(&before, "P=f1.0"));
    assert_wrong(&before, &assign(&before, "P=f0.1"), "has no bits for lanes 16 to 31");
    assert_wrong(&before, &assign(&before, "P=f0.0").replace("(f0.0)", "(f0.1)"), "has no bits for lanes 0 to 31");
}

#[test]
fn registers_that_do_not_exist_or_are_not_to_be_used_are_rejected() {
    let before = two_values();
    let wrong = |places: &str, cause| assert_wrong(&before, &assign(&before, places), cause);
    wrong("A=r256 B=r12 C=r14", "dg2 has no register `r256.0`");
    wrong("A=r10 B=r12", "`C` has no register");
    wrong("A=r10 B=r12 C=r0", "r0 or r1");
    wrong("A=r10 B=r100 C=r14", "`R0_Copy0`");
}

#[test]
fn an_instruction_that_is_changed_lost_or_added_is_rejected() {
    let before = two_values();
    let right = assign(&before, "A=r10 B=r12 C=r14");
    let third = "add (16) r14.0<1>:d r10.0<1;1,0>:d 0x3:w";
    for changed in [&third.replace("0x3", "0x4"), &format!("(W) {third}"), ""] {
        assert_wrong(&before, &right.replace(third, changed), "expected the `add` at line 9 of the input");
    }
    let spoils_accumulator = format!("(W) mov (8) acc0.0<1>:d r10.0<1;1,0>:d\n{third}");
    assert_wrong(&before, &right.replace(third, &spoils_accumulator), "expected the `add`");
}

/// `Else` waits with its lanes through the then arm, which makes `Then` with `definition`.
fn branch(definition: &str) -> String {
    let body = [
        "add (16) Else(0,0)<1>:d r2.0<1;1,0>:d 0x1:w",
        "cmp (16) (lt)P.0 null<1>:d r2.0<1;1,0>:d 0x1:w",
        "(P.0) goto.fwd (16) else else\nthen:",
        definition,
        &store("Then(0,0)"),
        "goto.fwd (16) else done\nelse:\njoin (16) done",
        &store("Else(0,0)"),
        "done:\njoin (16)",
    ];
    kernel(16, "Then:64 Else:64 P:f16", &body.join("\n"))
}

#[test]
fn the_arms_of_a_branch_share_a_register_only_lane_by_lane() {
    let same_lanes = branch("add (16) Then(0,0)<1>:d r2.0<1;1,0>:d 0x2:w");
    assert_right(&same_lanes, &assign(&same_lanes, "Else=r10 Then=r10 P=f0.0"));
    assert_wrong(&same_lanes, &assign(&same_lanes, "Else=r10 Then=r11 P=f0.0"), "of `Else`");
    for other_lanes in [
        "(W) add (16) Then(0,0)<1>:d r2.0<1;1,0>:d 0x2:w",
        "add (16) Then(0,0)<1>:w r2.0<1;1,0>:w 0x2:w",
        "add (8) Then(0,0)<2>:d r2.0<1;1,0>:d 0x2:w",
        "add (8|M8) Then(0,0)<1>:d r2.0<1;1,0>:d 0x2:w",
    ] {
        let before = branch(other_lanes);
        assert_right(&before, &assign(&before, "Else=r10 Then=r12 P=f0.0"));
        assert_wrong(&before, &assign(&before, "Else=r10 Then=r10 P=f0.0"), "of `Else`");
    }
}

#[test]
fn lanes_that_left_a_loop_keep_their_values() {
    let body = [
        "again:\n(W) add (16) Uniform(0,0)<1>:d r2.0<1;1,0>:d 0x2:w",
        "add (16) Kept(0,0)<1>:d Uniform(0,0)<1;1,0>:d 0x1:w",
        "cmp (16) (lt)P.0 null<1>:d Kept(0,0)<1;1,0>:d 0x1:w",
        "(P.0) goto.bwd (16) done again\ndone:\njoin (16)",
        &store("Kept(0,0)"),
    ];
    let before = kernel(16, "Uniform:64 Kept:64 P:f16", &body.join("\n"));
    assert_right(&before, &assign(&before, "Uniform=r10 Kept=r12 P=f0.0"));
    assert_wrong(&before, &assign(&before, "Uniform=r10 Kept=r10 P=f0.0"), "of `Kept`");
}

#[test]
fn a_spill_must_not_damage_the_saved_bytes_of_waiting_lanes() {
    let spill = |prefix: &str, register: &str| {
        format!("{prefix} sends.dc0 (16) null:ud r100 {register} 0x8a:ud 0x20f1004:ud // src1Len=2")
    };
    let fill = |register: &str| format!("(W) send.dc0 (16) {register}<1>:ud r100 0x22c1004:ud");
    let [first, second] = ["0x1", "0x2"].map(|n| format!("add (16) Value(0,0)<1>:d r2.0<1;1,0>:d {n}:w"));
    let body = |first: &str, second: &str, last: &str| {
        let branch = "cmp (16) (lt)P.0 null<1>:d r2.0<1;1,0>:d 0x1:w\n(P.0) goto.fwd (16) done done\nthen:";
        kernel(
            16,
            "Value:64 P:f16",
            &[first, branch, second, "done:\njoin (16)", last, &store("Value(0,0)")].join("\n"),
        )
    };
    let before = body(&first, &second, "");
    let after = |in_branch: &[&str]| {
        let in_branch = in_branch.join("\n").replace("Value(0,0)", "r20.0");
        assign(&body(&format!("{first}\n{}", spill("(W)", "r10")), &in_branch, &fill("r10.0")), "Value=r10 P=f0.0")
    };
    assert_right(&before, &after(&[&second, &spill("", "r20")]));
    assert_right(&before, &after(&[&fill("r20.0"), &second, &spill("(W)", "r20")]));
    assert_wrong(&before, &after(&[&second, &spill("(W)", "r20")]), "of `Value`");
    assert_wrong(&before, &after(&[&second, &spill("", "r20").replace("r100", "r99")]), "`R0_Copy0`");
    assert_wrong(&before, &after(&[&second, &spill("", "r20").replace("1004", "1005")]), "of `Value`");
}

#[test]
fn a_flag_is_followed_through_a_general_register() {
    let [set_p, set_q] = ["P", "Q"].map(|flag| format!("cmp (16) (lt){flag}.0 null<1>:d r2.0<1;1,0>:d 0x1:w"));
    let [use_p, use_q] = ["P", "Q"].map(|flag| format!("({flag}.0) {}", store("r4.0")));
    let before = kernel(16, "P:f16 Q:f16", &[&*set_p, &set_q, &use_q, &use_p].join("\n"));
    let after = |word: &str| {
        let fill = format!("(W) mov (1) f0.0<1>:uw {word}<0;1,0>:uw");
        let body = [&set_p, "(W) mov (1) r9.3<1>:uw f0.0<0;1,0>:uw", &set_q, &use_q, &fill, &use_p];
        assign(&kernel(16, "P:f16 Q:f16", &body.join("\n")), "P=f0.0 Q=f0.0")
    };
    assert_right(&before, &after("r9.3"));
    assert_wrong(&before, &after("r9.2"), "of `P`");
    assert_wrong(&before, &assign(&before, "P=f0.0 Q=f0.0"), "of `P`");
}

#[test]
fn a_variable_whose_address_is_taken_is_whole_and_in_place_at_each_indirect_access() {
    let body = [
        "add (16) Table(2,0)<1>:d r2.0<1;1,0>:d 0x1:w",
        "add (16) Other(0,0)<1>:d r2.0<1;1,0>:d 0x2:w",
        "add (16) Index(0,0)<1>:uw r4.0<1;1,0>:uw &Table+0",
        "mov (16) r[Index(0,0), 0]<1>:d r4.0<1;1,0>:d",
        &store("Other(0,0)"),
        "mov (16) Found(0,0)<1>:d r[Index(0,0), 0]<1,0>:d",
        &store("Found(0,0)"),
    ];
    let before = kernel(16, "Table:128 Other:64 Found:64 Index:a", &body.join("\n"));
    let right = assign(&before, "Table=r10 Other=r14 Found=r16 Index=a0");
    assert_right(&before, &right);
    assert_wrong(&before, &assign(&before, "Table=r10 Other=r10 Found=r16 Index=a0"), "of `Other`");
    assert_wrong(&before, &right.replace("&Table(r10.0", "&Table(r20.0"), "of `Table`");
}

#[test]
fn an_indirect_write_does_not_make_the_bytes_of_a_waiting_lane_common() {
    let body = [
        "add (16) Index(0,0)<1>:uw r2.0<2;1,0>:uw &Table+0\nmov (16) r[Index(0,0), 0]<1>:d r2.0<1;1,0>:d",
        "add (16) Other(0,0)<1>:d r2.0<1;1,0>:d 0x1:w\ncmp (16) (lt)P.0 null<1>:d Other(0,0)<1;1,0>:d 0x1:w",
        "(P.0) goto.fwd (16) done done\nadd (16) Table(0,0)<1>:d r2.0<1;1,0>:d 0x2:w",
        "mov (16) Found(0,0)<1>:d r[Index(0,0), 0]<1,0>:d\ndone:\njoin (16)",
    ];
    let before = kernel(16, "Table:64 Other:64 Found:64 Index:a P:f16", &body.join("\n"));
    assert_right(&before, &assign(&before, "Table=r10 Other=r10 Found=r12 Index=a0 P=f0.0"));
}

#[test]
fn a_result_from_the_accumulator_must_start_a_register() {
    let body =
        "(W) mul (1) acc0.0<1>:d r4.0<0;1,0>:d r4.2<0;1,0>:uw\n(W) mach (1) High(0,0)<1>:d r4.0<0;1,0>:d r4.1<0;1,0>:d";
    let before = kernel(16, "High:4", body);
    assert_right(&before, &assign(&before, "High=r10"));
    assert_wrong(&before, &assign(&before, "High=r10.1"), "`High` must start at a multiple of 32 bytes");
}

#[test]
fn igcs_subroutine_is_accepted_but_not_with_its_return_address_overwritten() {
    let [before, after] = ["subroutine.g4", "subroutine.igc.g4"].map(sample_text);
    assert_right(&before, &after);
    let header = after.lines().find(|line| line.contains("alias=R0_Copy0")).unwrap().rsplit('(').next().unwrap();
    let moved = |to: &str| {
        after
            .replace("r2.0<1>:ud  shape", &format!("{to}<1>:ud  shape"))
            .replace("r2.0<0;2,1>", &format!("{to}<0;2,1>"))
    };
    assert_right(&before, &moved("r110.0"));
    assert_wrong(&before, &moved(header.trim_end_matches(')')), "`R0_Copy0`");
    assert_wrong(&before, &after.replace("r2.0<0;2,1>", "r110.0<0;2,1>"), "a return address");
}

#[test]
fn igcs_matrix_product_is_accepted_but_not_with_its_result_on_src1() {
    let [before, after] = ["matrix.g4", "matrix.igc.g4"].map(sample_text);
    assert_right(&before, &after);
    assert_wrong(&before, &after.replace("null:f  r19.0", "null:f  r27.0"), "overlaps its src1");
}
