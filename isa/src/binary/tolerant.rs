//! What can be said of bytes that the table does not accept as they are.
//!
//! The table has the encodings that LLVM writes. Other assemblers leave other values in the fields that an opcode does
//! not use, and the hardware ignores those. The fields and lengths here are those of the chapter "Microcode Formats" in
//! each of AMD's manuals.

use super::constants::{LITERAL, LITERAL64};
use crate::description::Description;
use crate::flags::Flags;
use crate::instruction::Instruction;
use crate::isa::Isa;
use crate::layout::Words;
use crate::mode::Generation::{self, *};
use crate::role::Role;
use crate::{op, table};

impl Isa {
    /// The most bytes that an instruction has.
    pub const LONGEST_INSTRUCTION: usize = 20;

    /// Decodes an instruction that has other bits than LLVM's in fields that its opcode does not use. Try
    /// [`decode`](Self::decode) first.
    #[cold]
    pub fn decode_ignoring_unused_fields(self, bytes: &[u8]) -> Option<(Instruction, usize)> {
        let length = self.length_by_format(bytes)?;
        let words = words(bytes.get(..length)?);
        table::rows_for_bits(self.mode().index(), &words).find_map(|row| {
            let candidate = Description::at(row, self.mode());
            let wrong = (join(&words) ^ join(&candidate.base_words())) & candidate.layout()?.0.fixed;
            if wrong & !ignored_if_unused(candidate) != 0 {
                return None;
            }
            let tidy = [&(join(&words) ^ wrong).to_le_bytes()[..], &words[4].to_le_bytes()].concat();
            self.decode(&tidy).ok().filter(|&(_, decoded)| decoded == length)
        })
    }

    /// The length of the instruction at the start of `bytes`, whatever its opcode is. Nothing if the bytes have none
    /// of the target's formats.
    ///
    /// A few opcodes are longer than their format says: those that always have a literal, and the matrix instructions
    /// that start with a prefix for their scales.
    pub fn length_by_format(self, bytes: &[u8]) -> Option<usize> {
        let ([first, second, ..], generation) = (words(bytes), self.mode().generation());
        let extra = |sources: &[u32]| sources.iter().map(|&code| extra_bytes(code, generation)).max().unwrap_or(0);
        let scalar = |sources: &[u32]| 4 + extra(sources) * usize::from(sources.iter().any(|&code| code >= 254));
        let three_sources = || 8 + extra(&[second & 511, second >> 9 & 511, second >> 18 & 511]);
        Some(match (first >> 23, generation) {
            (..=0xFF, _) => 4 + extra(&[first & 511]),
            (0x17D, _) => scalar(&[first & 255]),
            (0x100..=0x15F | 0x17E, _) => scalar(&[first & 255, first >> 8 & 255]),
            (0x160..=0x17F, _) => 4,
            _ => match (first >> 26, generation) {
                (0x36, _) => 8,
                (0x30 | 0x34 | 0x37 | 0x38 | 0x3A | 0x3C, Gfx9) => 8,
                (_, Gfx9) => return None,
                (0x32, Gfx10) => 4,
                (0x32, _) => 8 + extra(&[first & 511, second & 511]),
                (0x33, _) => match (first >> 24 & 3, generation) {
                    (0, _) => three_sources(),
                    (1, Gfx11 | Gfx12) => 8,
                    (2, Gfx11 | Gfx12) => 4,
                    (3, Gfx1250) => 12,
                    _ => return None,
                },
                (0x35, _) => three_sources(),
                (0x3D | 0x3E, _) | (0x37 | 0x38 | 0x3A, Gfx10 | Gfx11) => 8,
                (0x3C, Gfx10) => 8 + 4 * (first as usize >> 1 & 3),
                (0x3C, Gfx11) => 8 + 4 * (first as usize & 1),
                (0x31 | 0x34 | 0x39 | 0x3B, Gfx12 | Gfx1250) => 12,
                _ => return None,
            },
        })
    }
}

/// The bytes that follow an instruction because one of its sources has `code`: a literal, or the word of SDWA or DPP.
#[inline]
pub(super) fn extra_bytes(code: u32, generation: Generation) -> usize {
    const DPP8: u8 = 233;
    const DPP8_FETCHING_INACTIVE: u8 = 234;
    const SDWA: u8 = 249;
    const DPP16: u8 = 250;
    match (u8::try_from(code), generation) {
        (Ok(LITERAL | DPP16), _) | (Ok(SDWA), Gfx9 | Gfx10) => 4,
        (Ok(DPP8 | DPP8_FETCHING_INACTIVE), Gfx10 | Gfx11 | Gfx12 | Gfx1250) => 4,
        (Ok(LITERAL64), Gfx1250) => 8,
        _ => 0,
    }
}

/// The fields of the format of `description` that mean nothing unless the opcode has an operand for them. The bits that
/// choose between forms, such as `lds`, `offen` or a scalar address of `off`, are not among them.
fn ignored_if_unused(description: Description) -> u128 {
    let bits = |first: u32, last: u32| u128::MAX >> (127 - last + first) << first;
    let (has, is_gfx12) = (|flags| description.has(flags), description.generation() >= Gfx12);
    match () {
        // On gfx90a it has no scope, but `llc` sets the bits that name one on later processors.
        () if description.opcode() == op::BUFFER_WBL2 => bits(14, 15) | bits(32, 47),
        () if has(Flags::MAI) && has(Flags::MATRIX) => 0,
        () if has(Flags::SOP1 | Flags::SOP2 | Flags::SOPK) => bits(16, 22) | if has(Flags::SOP1) { 255 } else { 0 },
        () if has(Flags::SOPP) => bits(0, 15),
        () if has(Flags::SMRD) => bits(0, 12),
        () if has(Flags::VOP3 | Flags::VOP3P) => bits(0, 15) | bits(41, 63),
        () if has(Flags::DS) => bits(0, 15) | bits(32, 63),
        () if has(Flags::TENSOR_CNT) && description.operand(Role::Vaddr0).is_some() => {
            bits(0, 6) | bits(22, 25) | bits(32, 49) | bits(55, 63)
        }
        () if has(Flags::FLAT) && is_gfx12 => bits(32, 39) | bits(55, 62) | bits(64, 71),
        () if has(Flags::MUBUF) && is_gfx12 => bits(32, 39) | bits(55, 61) | bits(64, 71),
        () if has(Flags::FLAT) => bits(32, 47) | bits(56, 63),
        () if has(Flags::MUBUF | Flags::MTBUF) && !is_gfx12 => bits(32, 47),
        () => 0,
    }
}

fn words(bytes: &[u8]) -> Words {
    let mut words = [0; 8];
    let given = bytes.as_chunks().0.iter().take(Isa::LONGEST_INSTRUCTION / 4);
    words.iter_mut().zip(given).for_each(|(word, bytes)| *word = u32::from_le_bytes(*bytes));
    words
}

/// The first four words, which hold all fixed bits.
fn join(words: &Words) -> u128 {
    words[..4].iter().rev().fold(0, |all, &word| all << 32 | u128::from(word))
}

#[cfg(test)]
mod tests {
    use gpu_targets::{GFX90A, GFX950, GFX1250, Target};

    use super::*;

    fn bytes(words: &[u32]) -> Vec<u8> {
        words.iter().flat_map(|word| word.to_le_bytes()).collect()
    }

    #[test]
    fn the_length_of_a_format_is_that_of_its_opcodes() {
        for isa in Target::amd_representatives().filter_map(Isa::of) {
            for description in isa.descriptions().filter(|each| each.size().is_some()) {
                let Ok((instruction, length)) = isa.decode(&bytes(&description.base_words())) else { continue };
                let has_prefix = length == 16 && instruction.description.has(Flags::MATRIX);
                let has_literal = instruction.description.mandatory_literal().is_some()
                    || instruction.description.has(Flags::SOPK) && length == 8;
                let found = isa.length_by_format(&bytes(&description.base_words()));
                assert!(found == Some(length) || has_prefix || has_literal, "{isa:?} {instruction}: {found:?}");
            }
        }
    }

    #[test]
    fn an_opcode_without_a_source_does_not_leave_a_bad_dpp_word_to_the_next_instruction() {
        let (isa, code) = (Isa::of(&GFX90A).unwrap(), bytes(&[0x7e00_00fa, 0x0014_ec00]));
        assert!(isa.decode(&code).is_err() && isa.decode_ignoring_unused_fields(&code).is_none());
        assert_eq!(isa.length_by_format(&code), Some(8));
    }

    #[test]
    fn fields_that_an_opcode_does_not_use_are_ignored() {
        let decode = |target, words: &[u32]| {
            let isa = Isa::of(target).unwrap();
            assert!(isa.decode(&bytes(words)).is_err());
            isa.decode_ignoring_unused_fields(&bytes(words)).map(|(instruction, _)| instruction.to_string())
        };
        assert_eq!(decode(&GFX1250, &[0xd031_0000, 0, 0x7c7c_0c08]).unwrap(), "tensor_load_to_lds s[8:11], s[12:19]");
        assert_eq!(decode(&GFX90A, &[0xe0a0_c000, 0]).unwrap(), "buffer_wbl2");
        // LLVM's disassembler skips a third source that is not used, and so does the table.
        let (plain, _) = Isa::of(&GFX950).unwrap().decode(&bytes(&[0xd101_0001, 0x0412_0702])).unwrap();
        assert_eq!(plain.to_string(), "v_add_f32_e64 v1, v2, v3");
        // The bit that sends the result to LDS is no unused field, and `buffer_load_dwordx2` does not have it.
        assert_eq!(decode(&GFX950, &[0xe055_1000, 0x8000_0100]), None);
    }
}
