//! The text of the `cpol` operand, which says how a memory instruction uses the caches.

use std::fmt::{self, Write};

use gpu_targets::amd::InstructionSet;
use gpu_targets::waits::Operation;

use super::cursor::{Cursor, Parsed};
use crate::description::Description;
use crate::flags::Flags;
use crate::mode::Generation;
use crate::opcode::op;
use crate::scanner::same;

const HINT: i64 = 0x7;
const SCOPE_SHIFT: u32 = 3;
const SCOPES: [&str; 4] = ["SCOPE_CU", "SCOPE_SE", "SCOPE_DEV", "SCOPE_SYS"];

/// The temporal hints of gfx12, by their value. At system scope, value 3 of a load or a store is `BYPASS`.
const LOAD_HINTS: [&str; 8] = ["RT", "NT", "HT", "LU", "NT_RT", "RT_NT", "NT_HT", ""];
const STORE_HINTS: [&str; 8] = ["RT", "NT", "HT", "WB", "NT_RT", "RT_NT", "NT_HT", "NT_WB"];
const ATOMIC_HINTS: [&str; 8] = ["RT", "RETURN", "NT", "NT_RETURN", "CASCADE_RT", "", "CASCADE_NT", ""];

/// The bits that have a word of their own, in the order in which they are printed.
fn words(description: Description) -> &'static [(&'static str, i64)] {
    let mode = description.mode();
    match mode.generation() {
        Generation::Gfx9 if description.has(Flags::SMRD) => &[("glc", 1)],
        Generation::Gfx9 if mode.set() == InstructionSet::Gfx90a => &[("glc", 1), ("slc", 2), ("scc", 0x10)],
        Generation::Gfx9 => &[("sc0", 1), ("nt", 2), ("sc1", 0x10)],
        Generation::Gfx10 | Generation::Gfx11 => &[("glc", 1), ("slc", 2), ("dlc", 4)],
        Generation::Gfx12 | Generation::Gfx1250 => &[("scale_offset", 0x800), ("nv", 0x20)],
    }
}

/// The bit that `word` sets, if it is one of the cache policy. With `no` in front, it sets none.
pub fn bit_of(word: &str, description: Description) -> Option<i64> {
    let name = word.strip_prefix("no").unwrap_or(word);
    let (_, bit) = words(description).iter().find(|(each, _)| same(each, name))?;
    Some(if name == word { *bit } else { 0 })
}

/// Takes what follows `name:` and returns its bits, if `name` is part of the cache policy.
pub fn parse(name: &str, cursor: &mut Cursor<'_>) -> Parsed<Option<i64>> {
    match name {
        _ if cursor.mode.generation() < Generation::Gfx12 => Ok(None),
        "scope" => {
            cursor.one_of(&SCOPES).map_or_else(|| cursor.integer_in(0..=3), Ok).map(|it| Some(it << SCOPE_SHIFT))
        }
        "th" => cursor.known(hint).map_or_else(|| cursor.integer_in(0..=HINT), Ok).map(Some),
        _ => Ok(None),
    }
}

fn hint(word: &str) -> Option<i64> {
    let (names, name) = match word.strip_prefix("TH_")?.split_once('_') {
        None => return (word == "TH_DEFAULT").then_some(0),
        Some(("LOAD" | "STORE", "BYPASS")) => return Some(3),
        Some(("ATOMIC", "RT_RETURN")) => return Some(1),
        Some(("LOAD", name)) => (LOAD_HINTS, name),
        Some(("STORE", name)) => (STORE_HINTS, name),
        Some(("ATOMIC", name)) => (ATOMIC_HINTS, name),
        Some(_) => return None,
    };
    names.iter().position(|&each| each == name && !name.is_empty()).map(|value| value as i64)
}

pub fn write(out: &mut impl Write, value: i64, description: Description) -> fmt::Result {
    let has_hints = description.generation() >= Generation::Gfx12;
    for (index, (word, bit)) in words(description).iter().enumerate() {
        if has_hints && index == 1 {
            write_hint_and_scope(out, value, description)?;
        }
        if value & bit != 0 {
            write!(out, " {word}")?;
        }
    }
    Ok(())
}

fn write_hint_and_scope(out: &mut impl Write, value: i64, description: Description) -> fmt::Result {
    let (hint, scope) = ((value & HINT) as usize, (value >> SCOPE_SHIFT & 3) as usize);
    let is_store = description.operation() == Operation::AsyncStore
        || matches!(description.opcode(), op::TENSOR_STORE_FROM_LDS | op::TENSOR_STORE_FROM_LDS_D2)
        || (description.has(Flags::MAY_STORE) && !description.has(Flags::MAY_LOAD));
    let (kind, name) = if description.has(Flags::ATOMIC_RETURN | Flags::ATOMIC_NO_RETURN) {
        // A cascade needs a scope of the device or wider.
        ("ATOMIC", if hint >= 4 && scope < 2 { "" } else { ATOMIC_HINTS[hint] })
    } else {
        let (kind, names) = if is_store { ("STORE", STORE_HINTS) } else { ("LOAD", LOAD_HINTS) };
        (kind, if (hint, scope) == (3, 3) { "BYPASS" } else { names[hint] })
    };
    match (hint, name) {
        (0, _) => {}
        (_, "") => write!(out, " th:{hint:#x}")?,
        _ => write!(out, " th:TH_{kind}_{name}")?,
    }
    if scope == 0 { Ok(()) } else { write!(out, " scope:{}", SCOPES[scope]) }
}
