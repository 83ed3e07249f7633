//! Reading and writing G4 IR.

use gpu_formats::g4;
use gpu_passes::files::Error;

use super::{allocate, kernel, options, sample, sample_text};

fn rewritten(text: &str) -> String {
    g4::read(text).unwrap().iter().map(ToString::to_string).collect()
}

#[test]
fn what_is_written_reads_back_the_same() {
    for name in ["eight-predicates.g4", "subroutine.g4", "subroutine.igc.g4", "matrix.g4", "matrix.igc.g4"] {
        let once = rewritten(&sample_text(name));
        assert_eq!(rewritten(&once), once, "{name}");
    }
}

#[test]
fn line_ends_tabs_and_a_byte_order_mark_change_nothing() {
    let text = sample_text("subroutine.g4");
    let saved = format!("\u{feff}\r\n{}", text.replace("    ", "\t").replace('\n', " \r\n"));
    let allocated = |text: &str| allocate(text, &options(None, None)).unwrap().0;
    assert_eq!(allocated(&saved), allocated(&text));
    assert!(g4::read(&text.replace('\n', "\r")).unwrap_err().message.contains("CR alone"));
}

#[test]
fn an_alias_names_bytes_of_its_root() {
    let alias = "//.declare Upper (90) rf=r size=32 type=d alias=Root+32 align=16 words";
    let body = format!("{alias}\nmov (8) Upper(0,0)<1>:d Root_4(0,1)<0;1,0>:d");
    assert!(rewritten(&kernel(8, "Root:64", &body)).contains("mov (8)  Root(1,0)<1>:d  Root(0,2)<0;1,0>:d"));
}

#[test]
fn bad_input_is_named_with_its_line() {
    for (line, cause) in [
        ("mov (16) Missing(0,0)<1>:d 0x0:d", "`Missing` is not declared"),
        ("mov (16) (0,0)<1>:d 0x0:d", "an operand has no name"),
        ("mov (16) A(1,0)<1>:d 0x0:d", "reaches byte 96 of `A`, which has 64"),
        ("mov (12) A(0,0)<1>:d 0x0:d", "`(12)` is no execution size"),
        ("mov (16) A(0,0)<1>:i32 0x0:d", "unknown type"),
        ("mov (16) A(0,0):d 0x0:d", "lacks the region"),
        ("frobnicate (16) A(0,0)<1>:d 0x0:d", "unknown instruction `frobnicate`"),
        ("(A.0) mov (16) A(0,0)<1>:d 0x0:d", "`A.0` is no flag"),
        ("(f2.0) mov (16) A(0,0)<1>:d 0x0:d", "dg2 has no register `f2.0`"),
        ("(W) mov (1) a0.16<1>:uw 0x0:uw", "dg2 has no register `a0.16`"),
        ("(W) jmpi (1) nowhere", "no label `nowhere`"),
        ("send.dc1 (16) A(0,0) A(0,0) 0x4205e00:ud // dstLen=1", "the descriptor says 2"),
        ("sends.dc1 (16) null:w A(0,0) A(0,0) 0x8c:ud 0x4025e00:ud", "must give `src1Len=N`"),
        ("    pseudo_fcall (16) helper", "stack calls are not supported"),
        ("//.declare Huge (90) rf=r size=4000000000 type=d align=16 words", "too large"),
    ] {
        let error = g4::read(&kernel(16, "A:64", line)).unwrap_err();
        assert!(error.line == 5 && error.message.contains(cause), "{line}: {error}");
    }
}

#[test]
fn a_file_that_is_cut_short_is_never_taken_for_a_kernel() {
    let text = sample_text("matrix.g4");
    for end in (0..text.find("{EOT}").unwrap()).step_by(37) {
        assert!(g4::read(&text[..end]).is_err(), "cut at byte {end}");
    }
}

#[test]
fn a_kernel_past_the_size_limit_is_refused() {
    let variables: String = (0..65).map(|index| format!("Large{index}:{} ", 1 << 20)).collect();
    assert!(g4::read(&kernel(16, &variables, "")).unwrap_err().message.contains("more than 64 MB"));
}

/// Each file of `odd/` once made the reader, the allocator and the judges disagree.
#[test]
fn odd_kernels_are_allocated_rightly_or_refused() {
    let files: Vec<_> = sample("odd").read_dir().unwrap().map(|file| file.unwrap().path()).collect();
    assert!(!files.is_empty());
    for file in files {
        let text = std::fs::read_to_string(&file).unwrap();
        let refusal = text.lines().find_map(|line| line.strip_prefix("// refused: "));
        for budget in [None, Some(1)] {
            match (allocate(&text, &options(None, budget)), refusal) {
                (Ok(_), None) => {}
                (Err(Error::Input { message, .. }), Some(cause)) if message.contains(cause) => {}
                (result, _) => panic!("{}: {result:?}", file.display()),
            }
        }
    }
}

#[test]
fn the_messages_that_return_data_are_counted() {
    // Two of the kernel's four loads are in a loop. Its store and its last message return nothing.
    assert_eq!(g4::Figures::of(&g4::read(&sample_text("matrix.g4")).unwrap()[0]).loads, 2 + 2 * 8);
}

#[test]
fn a_backward_branch_that_resumes_past_other_code_is_refused() {
    let text = sample_text("matrix.g4").replace("_0_007:", "(W) mov (1) V0056(0,0)<1>:d 0x0:w\n_0_007:");
    assert!(g4::read(&text).unwrap_err().message.contains("must resume at the instruction after it"));
}
