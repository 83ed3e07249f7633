//! Fills in the deferred values, and makes relocations of those that only the linker will know.

use cranelift_entity::EntityRef;
use gpu_amdgpu::object::{Relocation, RelocationKind};

use super::error::Problem;
use super::fixups::{Fixup, Usage, fits};
use super::state::Assembler;
use super::symbols::{Place, State};
use super::terms::{Binary, Expression, Term, Value};

impl Assembler<'_> {
    pub(super) fn defer(&mut self, place: Place, usage: Usage, terms: Expression) {
        self.fixups.push(Fixup { place, line: self.symbols.line, usage, terms });
    }

    pub(super) fn fill_in(&mut self, fixup: &Fixup) -> Result<(), Problem> {
        let value = self.value(&fixup.terms)?;
        self.note_lds_use(fixup);
        let Place { section, offset } = fixup.place;
        let Some(symbol) = value.plus else {
            let number = value.as_number().ok_or_else(|| self.symbols.not_numbers(&[value]))?;
            let size = fixup.size();
            self.patch(fixup.place, fits(number, size)? as u64, size.into());
            return Ok(());
        };
        let (kind, addend) = self.relocation(fixup, value)?;
        if let State::Value(number) = self.symbols[symbol].state
            && let Some(number) = number.as_number().filter(|_| kind.is_absolute())
        {
            let bits = kind.encode(number.wrapping_add(addend)).ok_or("this number does not fit")?;
            self.patch(fixup.place, bits, kind.bytes());
            return Ok(());
        }
        // As in llvm-mc, a reference within a section is left to the linker only if another file could take the symbol.
        let is_own = |place: &Place| {
            let may_be_replaced = self.symbols[symbol].binding.is_some_and(|binding| binding != Default::default());
            place.section == section && !kind.is_absolute() && !kind.uses_got() && !may_be_replaced
        };
        match self.symbols[symbol].place().filter(is_own) {
            Some(place) => {
                let distance = (place.offset.wrapping_sub(offset) as i64).wrapping_add(addend);
                let bits = kind.encode(distance).ok_or_else(|| match kind {
                    RelocationKind::Rel16 if distance % 4 == 0 => Problem::FarBranches(vec![fixup.line as usize]),
                    _ => format!("{} cannot be reached from here", self.symbols.describe(symbol)).into(),
                })?;
                self.patch(fixup.place, bits, kind.bytes());
            }
            None => {
                self.sections.all[section].relocations.push(Relocation {
                    offset,
                    kind,
                    symbol: symbol.index(),
                    addend,
                });
                self.source.references.push((section, offset, fixup.line));
            }
        }
        Ok(())
    }

    /// The kind and the addend of the relocation that gives `value`.
    fn relocation(&self, fixup: &Fixup, value: Value) -> Result<(RelocationKind, i64), Problem> {
        let mut addend = value.constant;
        let is_relative = match value.minus.map(|minus| self.symbols[minus].place()) {
            Some(Some(from)) if from.section == fixup.place.section && value.specifier.is_none() => {
                addend = addend.wrapping_add(fixup.place.offset.wrapping_sub(from.offset) as i64);
                true
            }
            Some(_) => return Err(self.symbols.not_numbers(&[value])),
            None => matches!(fixup.usage, Usage::Literal(_)) && !fixup.terms.contains(&Term::Binary(Binary::Subtract)),
        };
        let is_undefined = value.plus.is_some_and(|symbol| matches!(self.symbols[symbol].state, State::Undefined));
        let kind = match (fixup.usage, value.specifier, fixup.size(), is_relative) {
            (Usage::Branch, None, ..) if is_undefined => return Err(self.symbols.not_numbers(&[value])),
            (Usage::Branch, None, _, false) => RelocationKind::Rel16,
            (Usage::Branch, ..) => return Err("a branch needs a label".into()),
            (_, Some(kind), size, _) if kind.bytes() <= size.into() => kind,
            (_, None, 4, true) => RelocationKind::Rel32,
            (_, None, 8, true) => RelocationKind::Rel64,
            (_, None, 4, false) => RelocationKind::Abs32,
            (_, None, 8, false) => RelocationKind::Abs64,
            _ if is_undefined => return Err(self.symbols.not_numbers(&[value])),
            (.., size, _) => return Err(format!("this address does not fit in {} bits", 8 * size).into()),
        };
        Ok((kind, addend))
    }

    /// Overwrites `size` bytes at `place`.
    pub(super) fn patch(&mut self, place: Place, bits: u64, size: usize) {
        let bytes = self.sections.all[place.section].bytes.to_mut();
        bytes[place.offset as usize..][..size].copy_from_slice(&bits.to_le_bytes()[..size]);
    }
}
