//! Reads the names of LLVM's register classes.
//!
//! Most names are synthesised: `A_and_B` is an intersection, and `A_with_subK_in_B` is the members of A
//! whose part K lies in B. They nest to the right, and an `_and_` applies to the innermost level of its
//! own width.

use crate::mir::SubReg;
use gpu_regalloc::function::{Class, Shape};
use gpu_targets::FileId;

const SGPR: u8 = 1;
const VCC: u8 = 2;
const VGPR: u8 = 4;
const AGPR: u8 = 8;

/// A class that is not synthesised. Sizes are in 16-bit halves.
#[derive(Clone, Copy)]
struct Basic {
    files: u8,
    halves: u16,
    align: u8,
    start: u16,
    end: u16,
}

/// Where a value of class `name` may lie, and its shape. Nothing if the name is not understood.
pub fn parse(name: &str) -> Option<(Class, Shape)> {
    let (first, mut rest) = split(name);
    let mut whole = basic(first)?;
    // The offset and the size of each enclosing part.
    let mut levels = vec![(0, whole.halves)];
    while !rest.is_empty() {
        let (index, tail) = match rest.strip_prefix("_with_") {
            Some(tail) => tail.split_once("_in_").map(|(index, tail)| (Some(index), tail))?,
            None => (None, rest.strip_prefix("_and_")?),
        };
        let (name, tail) = split(tail);
        let part = basic(name)?;
        match index {
            Some(index) => levels.push((levels.last()?.0 + u16::from(SubReg::parse(index)?.first_half), part.halves)),
            None => levels.truncate(levels.iter().rposition(|level| level.1 == part.halves)? + 1),
        }
        let offset = levels.last()?.0 / 2;
        if !offset.is_multiple_of(part.align.into()) {
            return None;
        }
        let beyond = whole.halves.div_ceil(2).checked_sub(offset + part.halves.div_ceil(2))?;
        whole.files &= part.files;
        whole.align = whole.align.max(part.align);
        whole.start = whole.start.max(part.start.saturating_sub(offset));
        whole.end = whole.end.min(part.end.saturating_add(beyond));
        rest = tail;
    }

    let file = match whole.files {
        files if files & SGPR != 0 && files & (VGPR | AGPR) == 0 => FileId::SGPR,
        files if files & VGPR != 0 && files & SGPR == 0 => FileId::VGPR,
        AGPR => FileId::AGPR,
        VCC => FileId::VCC,
        _ => return None,
    };
    let class = match (whole.start, whole.end) {
        (0, u16::MAX) if whole.files.count_ones() > 1 => Class::Group(file),
        (0, u16::MAX) => Class::File(file),
        (start, end) => Class::Range { file, start, end },
    };
    let shape = match whole.halves {
        1 => Shape::Piece { bytes: 2, align: 2 },
        halves => Shape::Registers { count: (halves / 2) as u8, align: whole.align },
    };
    Some((class, shape))
}

/// Splits off the basic class at the start of `name`.
fn split(name: &str) -> (&str, &str) {
    let joins = |&at: &usize| {
        name.as_bytes()[at] == b'_' && (name[at..].starts_with("_with_") || name[at..].starts_with("_and_"))
    };
    name.split_at((0..name.len()).find(joins).unwrap_or(name.len()))
}

fn basic(name: &str) -> Option<Basic> {
    let (name, start, mut end) = match name {
        "ccr_sgpr_64" => ("sgpr_64", 0, 30),
        "gfx_ccr_sgpr_64" => ("sgpr_64", 36, 64),
        _ => (name, 0, u16::MAX),
    };
    let mut words = name.split('_');
    let family = words.next()?;
    let halves = words
        .next()?
        .parse::<u16>()
        .ok()
        .filter(|&bits| bits == 16 || (bits % 32 == 0 && (32..=1024).contains(&bits)))?
        / 16;
    let scalar_align = (halves / 2).next_power_of_two().min(4) as u8;
    let (files, mut align) = match family {
        "vgpr" | "vreg" => (VGPR, 1),
        "agpr" | "areg" if halves > 1 => (AGPR, 1),
        "av" => (VGPR | AGPR, 1),
        "vs" => (VGPR | SGPR | VCC, 1),
        "sreg" if matches!(halves, 2 | 4) => (SGPR | VCC, scalar_align),
        "sgpr" | "sreg" if halves > 1 => (SGPR, scalar_align),
        _ => return None,
    };
    for word in words {
        match word {
            "align2" => align = align.max(2),
            "lo128" => end = 128,
            "lo256" => end = 256,
            // These leave out registers that are never allocated.
            "xm0" | "xexec" | "hi" | "xnull" => {}
            _ => return None,
        }
    }
    Some(Basic { files, halves, align, start, end })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn tuple(count: u8, align: u8) -> Shape {
        Shape::Registers { count, align }
    }

    #[test]
    fn basic_classes_give_file_size_and_alignment() {
        assert_eq!(parse("vreg_96_align2"), Some((Class::File(FileId::VGPR), tuple(3, 2))));
        assert_eq!(parse("sgpr_96"), Some((Class::File(FileId::SGPR), tuple(3, 4))));
        assert_eq!(parse("sreg_64_xexec"), Some((Class::Group(FileId::SGPR), tuple(2, 2))));
        assert_eq!(parse("av_32"), Some((Class::Group(FileId::VGPR), tuple(1, 1))));
        assert_eq!(parse("vgpr_16"), Some((Class::File(FileId::VGPR), Shape::Piece { bytes: 2, align: 2 })));
    }

    #[test]
    fn a_limit_on_a_part_lets_the_rest_reach_past_it() {
        let range = |end| Class::Range { file: FileId::VGPR, start: 0, end };
        assert_eq!(parse("av_128_with_sub0_sub1_in_vreg_64_lo256_align2"), Some((range(258), tuple(4, 2))));
        assert_eq!(parse("av_384_with_sub9_in_vgpr_32_lo256"), Some((range(258), tuple(12, 1))));
        assert_eq!(parse("vreg_64_with_sub0_in_vgpr_32_lo128_and_vreg_64_align2"), Some((range(129), tuple(2, 2))));
    }

    #[test]
    fn names_that_say_too_little_are_refused() {
        for name in
            ["vs_32", "vreg_1", "ttmp_32", "vreg_96_with_sub1_sub2_in_vreg_64_align2", "vgpr_32_and_sgpr_32", ""]
        {
            assert_eq!(parse(name), None, "{name}");
        }
    }
}
