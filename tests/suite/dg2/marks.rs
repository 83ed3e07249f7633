//! The scoreboard pass, through `compile --emit asm`, which also checks its result.

use gpu_passes::files::{self, Emit, Input, Options};

use super::{kernel, options, sample_text, store, try_marks};

const LOAD: &str = "send.dc1 (16) A(0,0)<1>:w r2.0 0x4205e00:ud";

/// The instructions that `compile` makes of `text`.
fn marked(text: &str, grfs: u16) -> Vec<String> {
    let options = Options { emit: Emit::Asm, ..options(Some(grfs), None) };
    let assembly = files::compile(&[Input::new("test.g4", text)], &options).unwrap().bytes;
    let lines = str::from_utf8(&assembly).unwrap().lines().map(|line| line.split("//").next().unwrap().trim());
    lines.filter(|line| !line.is_empty() && !line.ends_with(':')).map(str::to_owned).collect()
}

/// The marks on each of `lines` that has `word`.
fn marks<'l>(lines: &'l [String], word: &str) -> Vec<&'l str> {
    let of = |line: &'l String| line.split_once('{').map_or("", |(_, marks)| marks.trim_end_matches('}'));
    lines.iter().filter(|line| line.contains(word)).map(of).collect()
}

#[test]
fn a_load_stays_in_flight_over_a_branch() {
    let body = format!(
        "{LOAD}\ncmp (16) (lt)P.0 null<1>:d r4.0<1;1,0>:d 0x0:w\n(P.0) goto.fwd (16) end end\n\
         xor (16) B(0,0)<1>:d r4.0<1;1,0>:d 0x1:w\nend:\njoin (16)\nshl (16) B(0,0)<1>:d A(0,0)<1;1,0>:d 0x1:w\n{}",
        store("B(0,0)")
    );
    let lines = marked(&kernel(16, "A:64 B:64 P:f16", &body), 128);
    assert_eq!(
        (marks(&lines, "sync"), marks(&lines, "goto"), marks(&lines, "shl")),
        (vec![], vec![""], vec!["$0.dst"])
    );
}

#[test]
fn a_distance_counts_along_a_back_edge() {
    let body = format!(
        "again:\nmul (16) A(0,0)<1>:f A(0,0)<1;1,0>:f r4.0<1;1,0>:f\n(P.0) goto.bwd (16) end again\nend:\njoin (16)\n{}",
        store("A(0,0)")
    );
    assert_eq!(marks(&marked(&kernel(16, "A:64 P:f16", &body), 128), "mul"), ["F@1"]);
}

#[test]
fn an_instruction_takes_the_token_that_it_must_wait_for_and_else_an_idle_one() {
    let body = format!(
        "{LOAD}\n{}\nmath.inv (16) C(0,0)<1>:f A(0,0)<1;1,0>:f null<0;1,0>:f\n{}\n{}",
        LOAD.replace("A(", "B("),
        store("B(0,0)"),
        store("C(0,0)")
    );
    let lines = marked(&kernel(16, "A:64 B:64 C:64", &body), 128);
    assert_eq!((marks(&lines, "dc1"), marks(&lines, "math")), (vec!["$0", "$1", "$1", "$0"], vec!["$0"]));
    assert!(marks(&lines, "sync").is_empty());
}

#[test]
fn a_fence_waits_for_loads_from_local_memory_and_is_committed() {
    let body = "sends.slm (16) A(0,0):f r2.0 null 0x0:ud 0x4280500:ud
                (W) sends.slm (1) F(0,0):ud R0_Copy0(0,0) null 0x0:ud 0x210001f:ud";
    let lines = marked(&kernel(16, "A:64 F:32", body), 128);
    let fence = lines.iter().position(|line| line.contains("0x210001f")).unwrap();
    assert_eq!(marks(&lines, "send.slm"), ["$0", "A@1,$0"]);
    assert!(lines[fence + 1].starts_with("(W) mov (8|M0) null<1>:ud") && lines[fence + 1].ends_with("{$0.dst}"));
}

#[test]
fn the_end_of_the_thread_has_its_workarounds() {
    for (grfs, selects) in [(128, 0), (256, 2)] {
        let lines = marked(&kernel(16, "", ""), grfs);
        let [before @ .., end, nop] = &lines[..] else { panic!() };
        assert!(end.ends_with("{EOT,A@1}") && nop == "nop");
        assert_eq!(before.iter().rev().take_while(|line| line.contains("csel")).count(), selects);
    }
}

#[test]
fn a_gather_clears_a0_at_the_entry_and_waits_only_for_its_own_array() {
    let body = format!(
        "{LOAD}\n{}\nadd (16) I(0,0)<1>:uw r4.0<1;1,0>:uw &A+0\nnot (16) C(0,0)<1>:d r[I(0,0), 0]<1,0>:d\n\
         xor (16) C(0,0)<1>:d C(0,0)<1;1,0>:d 0x1:w\n{}\n{}",
        LOAD.replace("A(", "B("),
        store("B(0,0)"),
        store("C(0,0)")
    );
    let lines = marked(&kernel(16, "A:64 B:64 C:64 I:a", &body), 128);
    assert_eq!(lines[0], "(W) mov (16|M0) a0.0<1>:uw 0x0:uw {A@1}");
    assert_eq!((marks(&lines, "not"), marks(&lines, "xor")), (vec!["$0.dst"], vec!["A@1"]));
}

#[test]
fn independent_products_of_one_factor_form_a_chain_and_an_accumulation_ends_it() {
    let product = |rows, to, sum| {
        format!("dpas.8x{rows} (8) {to}(0,0)<1>:f {sum} B(0,0)<1;0>:d A(0,0)<1;0>:d // precision=hf.hf\n")
    };
    let chained = |rows| {
        let loads = "send.dc1 (8) A(0,0)<1>:w r2.0 0x2805e00:ud\nsend.dc1 (8) B(0,0)<1>:w r2.0 0x2805e00:ud\n";
        let products =
            [("C", "null:f"), ("D", "null:f"), ("E", "D(0,0)<1;0>:f")].map(|(to, sum)| product(rows, to, sum));
        let body = format!("{loads}{}{}", products.concat(), store("C(0,0)").replace("(16)", "(8)"));
        let lines = marked(&kernel(8, "A:256 B:256 C:256 D:256 E:256", &body), 128);
        marks(&lines, "dpas").into_iter().map(str::to_owned).collect::<Vec<_>>()
    };
    assert_eq!(chained(4), ["Atomic", "$2", "$2"]);
    // An 8x8 chain starts with a dummy.
    assert_eq!(chained(8), ["Atomic", "Atomic", "$2", "$2"]);
}

#[test]
fn every_mark_of_the_samples_is_needed() {
    for name in ["matrix.g4", "subroutine.g4"] {
        assert_eq!(try_marks(&sample_text(name), 128, usize::from(u8::MAX), 0).needless, 0, "{name}");
    }
}
