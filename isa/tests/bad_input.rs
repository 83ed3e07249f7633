//! Bytes, text and operands that are wrong get a typed error, and whatever is accepted survives a round trip.

use fastrand::Rng;
use gpu_isa::testing::{decode_trial, isas, parse_trial};
use gpu_isa::{Bank, DecodeError, Fixup, Isa, Operand, OperandKind, ParseErrorKind, PhysReg, Problem, Role, op};
use gpu_targets::{GFX950, GFX1201, GFX1250, Target};

const SPELLINGS: &str = include_str!("llvm_mc/spellings.s");

fn isa(target: &Target) -> Isa {
    Isa::of(target).unwrap()
}

/// How many inputs each instruction set gets.
fn rounds() -> usize {
    std::env::var("GPU_ISA_ROUNDS").map_or(10_000, |rounds| rounds.parse().unwrap())
}

#[derive(Default)]
struct Verdicts {
    accepted: usize,
    faults: Vec<String>,
}

impl Verdicts {
    fn add(&mut self, verdict: Result<bool, String>) {
        match verdict {
            Ok(is_accepted) => self.accepted += usize::from(is_accepted),
            Err(fault) => self.faults.push(fault),
        }
    }

    fn assert_clean(self, least_accepted: usize) {
        let sample: Vec<_> = self.faults.iter().step_by(self.faults.len() / 40 + 1).cloned().collect();
        assert!(sample.is_empty(), "{} faults, such as:\n{}", self.faults.len(), sample.join("\n"));
        assert!(self.accepted >= least_accepted, "only {} inputs were instructions", self.accepted);
    }
}

#[test]
fn random_bytes_are_refused_or_survive_a_round_trip() {
    let (mut rng, mut verdicts) = (Rng::with_seed(1), Verdicts::default());
    for isa in isas() {
        for _ in 0..rounds() {
            // Most formats have bits that must be clear, so later bytes are made sparse.
            let sparseness = rng.u8(..3);
            let mut byte = |index| {
                (0..if index == 2 || index == 3 { 0 } else { sparseness }).fold(rng.u8(..), |byte, _| byte & rng.u8(..))
            };
            let bytes: Vec<u8> = (0..20).map(&mut byte).collect();
            verdicts.add(decode_trial(isa, &bytes[..if rng.u8(..8) == 0 { rng.usize(..20) } else { 20 }]));
        }
    }
    verdicts.assert_clean(20_000);
}

#[test]
fn damaged_text_is_refused_or_survives_a_round_trip() {
    let (mut rng, mut verdicts) = (Rng::with_seed(2), Verdicts::default());
    let lines: Vec<_> = SPELLINGS.lines().filter(|line| line.starts_with(char::is_alphabetic)).collect();
    let pieces: Vec<_> =
        SPELLINGS.split_inclusive([' ', ',', ':', '(', '[', '\n']).chain(["é", "|", "-", "/*", "\""]).collect();
    for isa in isas() {
        for _ in 0..rounds() / 2 {
            let mut text = lines[rng.usize(..lines.len())].to_owned();
            let start = rng.usize(..=text.len());
            let end = if rng.bool() { start } else { (start + rng.usize(..6)).min(text.len()) };
            let digit = rng.digit(10).to_string();
            text.replace_range(start..end, ["", &digit, pieces[rng.usize(..pieces.len())]][rng.usize(..3)]);
            verdicts.add(parse_trial(isa, &text));
        }
    }
    verdicts.assert_clean(3_000);
}

#[test]
fn bytes_that_end_early_are_truncated_and_unknown_ones_are_named() {
    let isa = isa(&GFX950);
    let with_literal = isa.parse("v_mov_b32 v0, 1000").unwrap().encode().unwrap();
    for length in 0..8 {
        assert_eq!(isa.decode(&with_literal.bytes()[..length]), Err(DecodeError::Truncated));
    }
    assert_eq!(isa.decode(&[0xFF; 8]), Err(DecodeError::Unknown(u32::MAX)));
    // `s_mov_b64 s[1:2], 0`, whose pair is not aligned.
    let error = isa.decode(&0xBE81_0180u32.to_le_bytes()).unwrap_err();
    assert!(matches!(error, DecodeError::Operand(error) if error.problem == Problem::WrongRegister));
}

#[test]
fn an_error_in_text_says_what_is_wrong_and_where() {
    let deep = format!("s_nop {}1", "(".repeat(100_000));
    for (text, place, message) in [
        ("v_frobnicate v0", "v_frobnicate", "unknown mnemonic"),
        ("s_wait_loadcnt 0", "s_wait_loadcnt", "this target does not have the instruction"),
        ("v_mov_b32 v0", "", "expected a register or a constant"),
        ("v_mov_b32 v0, v1 glc", "glc", "this instruction takes no such operand or modifier"),
        ("v_mov_b32 v0, 1 / 0", "1 / 0", "this divides by zero"),
        ("s_waitcnt lgkmcnt(16)", "16", "this number is out of range"),
        ("s_nop 0x10000", "0x10000", "operand `simm16` of S_NOP: this value does not fit"),
        ("v_cvt_f32_f64_e32 v0, 0.1", "0.1", "operand `src0` of V_CVT_F32_F64_e32: this value does not fit"),
        (&deep, "(", "expected an expression that is nested less deeply"),
    ] {
        let error = isa(&GFX950).parse(text).unwrap_err();
        assert_eq!((&text[error.span.range()], error.to_string().as_str()), (place, message));
    }
    let error = isa(&GFX950).parse("v_fma_f32 v0, s1, s2, v3").unwrap_err();
    assert!(matches!(error.kind, ParseErrorKind::Operand(error) if error.problem == Problem::ConstantBus));
}

#[test]
fn tabs_line_ends_comments_and_capital_mnemonics_change_nothing() {
    let parse = |text| isa(&GFX1250).parse(text).unwrap();
    for text in ["\tV_MOV_B32\tv0,v1\r\n", "v_mov_b32 v0 /*v256*/, v1 ; copy", "v_mov_b32_e32 v0, v1 // copy"] {
        assert_eq!(parse(text), parse("v_mov_b32 v0, v1"));
    }
}

#[test]
fn known_symbols_are_numbers_and_others_leave_a_fixup() {
    let (isa, symbols) = (isa(&GFX1201), |name: &str| (name == "base").then_some(4));
    assert_eq!(
        isa.parse_with("ds_load_b64 v[base:base+1], v0 offset:base*8", &symbols),
        isa.parse("ds_load_b64 v[4:5], v0 offset:32")
    );

    let text = "s_add_co_u32 s0, s0, table@rel32@lo+4";
    let add = isa.parse_with(text, &symbols).unwrap();
    assert!(
        matches!(add.operand(Role::Src1).unwrap().kind, OperandKind::Text(span) if &text[span.range()] == "table@rel32@lo+4")
    );
    assert_eq!(add.encode().unwrap().fixup, Some(Fixup { operand: 2, offset: 4, size: 4 }));
    assert_eq!(add.display(text).to_string(), text);
    assert_eq!(
        isa.parse("s_branch done").unwrap().encode().unwrap().fixup,
        Some(Fixup { operand: 0, offset: 0, size: 2 })
    );
}

#[test]
fn operands_from_mir_encode_as_they_are_and_wrong_ones_are_named() {
    let isa = isa(&GFX1250);
    let vgpr = |number| Operand::read(PhysReg::new(Bank::Vgpr, number, 1));
    let fmac = isa.describe(op::V_FMAC_F32_e32).unwrap();
    let operands: Vec<_> = [vgpr(300), vgpr(1), vgpr(2), vgpr(300)].into_iter().chain(fmac.hidden_operands()).collect();
    assert_eq!(fmac.display(&operands, "").to_string(), "v_fmac_f32_e32 v44 /*v300*/, v1, v2");
    assert_eq!(fmac.encode(&operands), isa.parse("v_fmac_f32 v44, v1, v2").unwrap().encode());

    let fault = |operands: &[Operand]| fmac.encode(operands).map_err(|error| (error.operand, error.problem)).err();
    assert_eq!(fault(&operands[..3]), Some((None, Problem::OperandCount)));
    assert_eq!(fault(&[vgpr(0), vgpr(1), vgpr(2), vgpr(3)]), Some((Some(3), Problem::NotTied)));
    assert_eq!(fault(&[vgpr(0), vgpr(1), Operand::immediate(1), vgpr(0)]), Some((Some(2), Problem::NeedsRegister)));
    assert_eq!(isa.describe(op::COPY).unwrap().encode(&operands[..2]).unwrap_err().problem, Problem::NoEncoding);
}

#[test]
fn an_atomic_that_returns_is_another_opcode_than_one_that_does_not() {
    let opcode = |text| isa(&GFX1201).parse(text).unwrap().description.opcode();
    assert_eq!(opcode("buffer_atomic_add_u32 v0, off, s[0:3], s4"), op::BUFFER_ATOMIC_ADD_VBUFFER_OFFSET);
    assert_eq!(
        opcode("buffer_atomic_add_u32 v0, off, s[0:3], s4 th:TH_ATOMIC_RETURN"),
        op::BUFFER_ATOMIC_ADD_VBUFFER_OFFSET_RTN
    );
}
