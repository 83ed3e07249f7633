//! The values that come from outside the registers: literals, relocations and constant data.

use gpu_amdgpu::object::{Pointer, RelocationKind, UnresolvedReference};
use gpu_isa::{Operand, OperandKind};

use super::value::{Kind, MOST_VALUES, Value};
use crate::asm::addresses::{EXTERNAL, Place, entry_size};
use crate::asm::expression::{self, Term};
use crate::asm::image::Image;
use crate::asm::lines::{Lines, split_word};
use crate::asm::listing::{Listing, number};

/// Before linking there is no GOT. The entry for an address is taken to lie this far above that address.
const GOT: u64 = 1 << 61;
/// The data labels of a text are taken to lie from here on, this far apart.
const DATA: u64 = 1 << 57;
const DATA_SPACING: u64 = 1 << 20;
/// A scalar instruction has one word before its literal.
const LITERAL_OFFSET: u64 = 4;

/// The value of `operand` of the scalar statement `at`, if that is no register.
pub(super) fn operand_value(listing: &Listing<'_>, at: usize, operand: &Operand) -> Option<Value> {
    match operand.kind {
        OperandKind::Text(span) => {
            let at = listing.original(at);
            evaluate(listing, &listing.text[span.range()], at, listing.address(at), true)
        }
        // What the linker has yet to fill in is a literal of 0, which would otherwise be an inline constant.
        OperandKind::Literal(0) | OperandKind::Literal64([0, 0]) if listing.is_disassembly => None,
        OperandKind::Literal(_) | OperandKind::Literal64(_)
            if let Some(image) = listing.image
                && let Some(reference) = image.reference_at(listing.extent(at).start.wrapping_add(LITERAL_OFFSET)) =>
        {
            relocated(reference)
        }
        _ => Some(Value::one(Kind::Number, number(operand)?)),
    }
}

/// What a load of `size` bytes from `address` gives. An unknown index is taken to stay within its table.
pub(super) fn load(listing: &Listing<'_>, address: &Value, size: u64) -> Option<Value> {
    let mut entries = Vec::new();
    for start in address.members.iter().map(|&member| member as u64).filter(|_| address.is_address()) {
        let is_table = address.kind == Kind::Table;
        match listing.image {
            _ if (GOT..2 * GOT).contains(&start) && !is_table => {
                entries.push(Value::one(Kind::Address, (start - GOT) as i64));
            }
            Some(image) => {
                let end = if is_table { image.table_end(start, size) } else { start.checked_add(size)? };
                (start < end && end - start <= size * MOST_VALUES as u64).then_some(())?;
                for entry in (start..end).step_by(size as usize) {
                    entries.push(entry_in_image(image, entry)?);
                }
            }
            None => entries.extend(entries_in_text(listing, start, size, if is_table { usize::MAX } else { 1 })?),
        }
    }
    let kind = entries.first()?.kind;
    entries.iter().all(|entry| entry.kind == kind).then_some(())?;
    Value::of(kind, entries.iter().map(|entry| entry.members[0]))
}

fn relocated(reference: &UnresolvedReference<'_>) -> Option<Value> {
    use RelocationKind::*;
    let referent = match reference.referent {
        Pointer::Address(address) => address,
        Pointer::External(..) => EXTERNAL,
    };
    let distance = referent.wrapping_sub(reference.address);
    match reference.kind {
        Abs32Lo | Abs32 | Abs64 => Some(Value::one(Kind::Address, referent as i64)),
        Rel32 | Rel32Lo | Rel64 => Some(Value::one(Kind::Distance, distance as i64)),
        GotPcRel | GotPcRel32Lo => Some(Value::one(Kind::Distance, distance.wrapping_add(GOT) as i64)),
        _ => None,
    }
}

fn entry_in_image(image: &Image<'_>, address: u64) -> Option<Value> {
    image.is_constant(address).then_some(())?;
    match image.reference_at(address) {
        Some(reference) => relocated(reference),
        None => {
            Some(Value::one(Kind::Number, i32::from_le_bytes(*image.file.bytes_at(address)?.first_chunk()?).into()))
        }
    }
}

/// At most `most` entries of `size` bytes from `address` on, as far as the next label or other directive.
fn entries_in_text(listing: &Listing<'_>, address: u64, size: u64, most: usize) -> Option<Vec<Value>> {
    let (offset, mut place, at) = match (address.checked_sub(DATA), listing.place(address)) {
        (Some(above), _) => {
            (listing.data_labels.get((above / DATA_SPACING) as usize)?.1, address - above % DATA_SPACING, 0)
        }
        (None, Place::Statement(at) | Place::Inside(at)) => {
            (listing.statements.get(at)?.span.start as usize, listing.address(at), at)
        }
        _ => return None,
    };
    let (start, mut entries) = (place, Vec::new());
    for line in Lines::new(&listing.text[offset..]).map_while(Result::ok) {
        let (directive, operands) = split_word(line.code.trim_ascii());
        match entry_size(directive) {
            _ if directive.is_empty() => continue,
            Some(own) if own == size => {}
            _ => break,
        }
        for operand in operands.split(',') {
            if place >= address && entries.len() < most {
                entries.push(evaluate(listing, operand, at, place, false)?);
            }
            place += size;
        }
        if entries.len() == most || place - start > size * MOST_VALUES as u64 {
            return (entries.len() == most).then_some(entries);
        }
    }
    (!entries.is_empty()).then_some(entries)
}

/// The value of the expression `text`, which stands at the address `here`, in or after statement `at`. In an
/// instruction, the assembler makes a lone label relative to the literal that holds it.
fn evaluate(listing: &Listing<'_>, text: &str, at: usize, here: u64, is_instruction: bool) -> Option<Value> {
    let sum = expression::sum(text)?;
    let address_of = |term: &Term<'_>| {
        let address = match listing.label(term.name, at) {
            _ if term.name == "." => here,
            Some(statement) => listing.address(statement),
            None if let Some(index) = listing.data_label(term.name) => DATA + index as u64 * DATA_SPACING,
            None if term.modifier.is_empty() && is_instruction => return None,
            None => EXTERNAL,
        };
        Some((address as i64).wrapping_mul(term.sign))
    };
    let total = sum.terms.iter().try_fold(sum.number, |total, term| Some(total.wrapping_add(address_of(term)?)))?;
    let place = here + if is_instruction { LITERAL_OFFSET } else { 0 };
    let distance = total.wrapping_sub(place as i64);
    let (kind, value) = match sum.terms[..] {
        [] => (Kind::Number, total),
        [first, second] if first.sign != second.sign => (Kind::Distance, total),
        [Term { sign: 1, modifier, .. }] => match modifier.to_ascii_lowercase().as_str() {
            "" if is_instruction => (Kind::Distance, distance),
            "" | "abs32@lo" | "abs64" => (Kind::Address, total),
            "rel32" | "rel32@lo" | "rel64" => (Kind::Distance, distance),
            "gotpcrel" | "gotpcrel32@lo" => (Kind::Distance, distance.wrapping_add(GOT as i64)),
            _ => return None,
        },
        _ => return None,
    };
    Some(Value::one(kind, value))
}
