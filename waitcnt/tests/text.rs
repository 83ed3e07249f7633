//! A function survives being written as text, and bad text gets an error with its line.

use gpu_targets::GFX1250;
use gpu_targets::waits::Operation;
use gpu_waitcnt::Registers;
use gpu_waitcnt::text::Program;

const EVERY_WORD: &str = "\
target gfx1250 wave=32
function callee finished expert_scheduling
block0 to=1,0
  LdsCopy read:v0 read:m0 object=0
  Lds write:a[4:7] read:exec apart=0 interlocked
  ScalarLoad write:ttmp3 read:s[0:1] object=0
  GlobalStore read:v[1022:1023] overwrites=0
  BarrierWait object=-1
block1
  Wait loadcnt=1 dscnt=0
  WaitForMarks keep=2 stages=3
";

#[test]
fn a_capture_keeps_every_answer_of_the_trait() {
    let program: Program = EVERY_WORD.parse().unwrap();
    assert_eq!(Program::capture(&GFX1250, &program).unwrap().to_string(), EVERY_WORD);
}

#[test]
fn comments_blank_lines_and_windows_line_ends_change_nothing() {
    let saved = format!("\u{feff}# A report.\n\n{EVERY_WORD}").replace('\n', " # note\r\n").replace("  ", "\t");
    assert_eq!(saved.parse::<Program>(), EVERY_WORD.parse());
}

#[test]
fn every_operation_and_every_register_reads_back() {
    for (index, operation) in Operation::ALL.into_iter().enumerate() {
        let program: Program = format!("block0\n{operation:?}").parse().unwrap();
        assert_eq!(program.instructions()[0].operation as usize, index);
    }
    for register in (0..Registers::UNITS).map(|unit| Registers::unit(unit).unwrap()) {
        assert_eq!(Registers::named(&register.to_string()), Some(register));
    }
}

#[test]
fn bad_text_is_an_error_with_its_line() {
    let cases = [
        ("", "line 1: there is no block"),
        ("Valu", "line 1: expected `target`, `function` or `block0`"),
        ("function fast\nblock0", "line 1: `fast` is no property"),
        ("block0\nblock2", "line 2: expected `block1`"),
        ("block0\nblock1 to=99999999999", "line 2: there is no block99999999999"),
        ("block0\n  Load", "line 2: `Load` is no operation"),
        ("block0\n  Valu read:v[3:1]", "line 2: `v[3:1]` names no registers"),
        ("block0\n  Wait vmcnt=255", "line 2: a count is below 255"),
        ("block0\n  Wait vmcount=0", "line 2: `vmcount=0` is no operand"),
    ];
    for (text, start) in cases {
        let message = text.parse::<Program>().unwrap_err().to_string();
        assert!(message.starts_with(start), "{message}");
    }
}
