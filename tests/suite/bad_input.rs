//! MIR, LLVM IR and the allocator's text form: cut off, saved in other ways, of the wrong kind, and past the limits.

use gpu_formats::mir::Module;
use gpu_passes::files::{self, Input, Options, TargetChoice, compile};
use gpu_passes::regalloc::text::Program;
use gpu_targets::{GFX950, Target};

use crate::llvm::{kernel, llc, options, path};

const LOOP: &str = include_str!("../golden/regalloc/divergent-loop.gfx1201.mir");
const PROGRAM: &str = include_str!("../samples/divergent.regalloc");

/// `text` as other editors and systems save it.
fn resaved(text: &str) -> [String; 6] {
    [
        text.replace('\n', "\r\n"),
        format!("\u{feff}{text}"),
        text.replace('\n', "\n\n"),
        text.replace('\n', " \t\n"),
        text.replace(", ", ",\t"),
        text.trim_end().to_owned(),
    ]
}

/// The words of what `regalloc` makes of a file.
fn allocated(name: &str, bytes: impl Into<Vec<u8>>) -> Result<Vec<String>, String> {
    let options = Options { target: TargetChoice::named("gfx1201"), verify: true, ..Options::default() };
    let mut output = Vec::new();
    files::allocate(&Input::new(name, bytes), &options, &mut output).map_err(|error| error.to_string())?;
    let text = String::from_utf8(output).unwrap();
    Ok(text.trim_start_matches('\u{feff}').split_whitespace().map(str::to_owned).collect())
}

#[test]
fn resaved_mir_gives_the_same_allocation() {
    let expected = allocated("k.mir", LOOP).unwrap();
    for (text, name) in resaved(LOOP).into_iter().flat_map(|text| [(text.clone(), "K.MIR"), (text, "<stdin>")]) {
        assert_eq!(allocated(name, text.as_str()).as_ref(), Ok(&expected), "{text:?}");
    }
}

#[test]
fn a_resaved_program_is_the_same_program() {
    let printed = |text: &str| text.parse::<Program>().unwrap().to_string();
    for text in resaved(PROGRAM).into_iter().chain([PROGRAM.to_uppercase()]) {
        assert_eq!(printed(&text), printed(PROGRAM));
    }
}

#[test]
fn a_program_for_a_gpu_of_the_callers_is_read_with_that_gpu() {
    let target = Target { name: "Mine", ..GFX950 };
    let printed = Program::parse_for(&PROGRAM.replace("gfx950", "mine"), &target).unwrap().to_string();
    assert_eq!(Program::parse_for(&printed, &target).unwrap().to_string(), printed);
    assert!(printed.parse::<Program>().is_err() && Program::parse_for(PROGRAM, &target).is_err());
}

#[test]
fn a_value_that_only_a_preference_names_is_printed() {
    let text =
        "target gfx950\nvalue %0 class=v\nvalue %1 class=v\nblock0\n  op read:%0\nprefer 0 bank %0[0..1] %1[0..1]\n";
    assert_eq!(text.parse::<Program>().unwrap().to_string(), text);
}

#[test]
fn a_file_of_the_wrong_kind_is_named_as_such() {
    let utf16 = format!("\u{feff}{LOOP}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let ir = "; ModuleID = 'k'\ndefine void @f() {\n  ret void\n}\n";
    let cases: [(_, Vec<u8>, _); 7] = [
        ("k.mir", utf16, "k.mir:1: this is not UTF-8"),
        ("k.mir", LOOP.replace('\n', "\r").into(), "k.mir:1: the lines end in CR alone"),
        ("k.mir", b"\x7fELF\x02\x01".into(), "this is a code object"),
        ("k.mir", "".into(), "no machine function"),
        ("k.mir", ir.into(), "this is LLVM IR"),
        ("k.ll", ir.into(), "this is LLVM IR"),
        ("<stdin>", ir.into(), "this is LLVM IR"),
    ];
    for (name, bytes, message) in cases {
        let error = allocated(name, bytes).unwrap_err();
        assert!(error.contains(message), "{error}");
    }
}

#[test]
fn a_file_past_the_size_limit_is_refused_unread() {
    let file = tempfile::NamedTempFile::new().unwrap();
    file.as_file().set_len(Input::MAX_BYTES << 6).unwrap();
    assert!(Input::read(file.path()).unwrap_err().to_string().ends_with("an input may have 1 GiB at most"));
}

#[test]
fn high_register_numbers_do_not_multiply_memory() {
    let function = "---\nname: f\nbody: |\n  bb.0:\n    KILL %1000000:vgpr_32\n";
    assert!(Module::parse(function).is_ok());
    let error = Module::parse(&function.repeat(1000)).unwrap_err().to_string();
    assert!(error.starts_with("line 10: `%1000000` is no virtual register below"), "{error}");

    for (line, message) in [("value %16000000", "a value below"), ("hosts v0..65535", "registers below 1024")] {
        let error = format!("target gfx950\n{line}").parse::<Program>().unwrap_err().to_string();
        assert!(error.starts_with("line 2: ") && error.contains(message), "{error}");
    }
}

#[test]
#[ignore = "needs LLVM 22"]
fn what_llc_printed_is_refused_wherever_it_is_cut() {
    let mir = llc(&GFX950, &["-stop-before=greedy"], &kernel(&path("kernels/halves.cl"), &GFX950, &[]).bytes);
    assert_eq!(Module::parse(&mir).unwrap().to_string(), mir);
    let between_documents = mir.find("\n...\n").unwrap() + 4..mir.find("\nname:").unwrap() + 2;
    for end in (0..mir.trim_end().len()).filter(|end| !between_documents.contains(end)) {
        assert!(Module::parse(&mir[..end]).is_err(), "{}", &mir[..end]);
    }
}

#[test]
#[ignore = "needs LLVM 22"]
fn resaved_ir_gives_the_same_code_object() {
    let code = |text: &str| compile(&[Input::new("k.ll", text)], &options(&GFX950)).unwrap().bytes;
    let clean = include_str!("../kernels/fences.ll");
    let expected = code(clean);
    resaved(clean).into_iter().for_each(|text| assert!(code(&text) == expected, "{text:?}"));
}

#[test]
#[ignore = "needs LLVM 22"]
fn bad_ir_is_refused_with_its_place() {
    let cases = [
        ("define amdgpu_kernel void @k() {\n  ret voi", "k.ll:2:"),
        ("target triple = \"x86_64-linux-gnu\"\ndefine void @f() {\n  ret void\n}", "the triple is `x86_64"),
        ("define void @f() \"target-cpu\"=\"gfx1201\" {\n  ret void\n}", "made for gfx1201"),
        ("kernel void k(global int *p) { *p = 1; }", "k.ll:1:"),
        (" \n", "the file is empty"),
        ("; k\rdefine void @f() {\r  ret void\r}", "CR alone"),
        ("BC\u{0}", "k.ll:1:"),
    ];
    for (text, message) in cases {
        let error = compile(&[Input::new("k.ll", text)], &options(&GFX950)).unwrap_err().to_string();
        assert!(error.contains(message), "{error}");
    }
    let error = compile(&[Input::new("k.bc", *b"BC\xc0\xde\x35\x14")], &options(&GFX950)).unwrap_err().to_string();
    assert!(error.starts_with("k.bc: llvm-dis failed"), "{error}");
}
