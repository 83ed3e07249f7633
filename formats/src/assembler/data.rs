//! The directives that emit data and padding.

use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::path::PathBuf;

use gpu_amdgpu::object::{Binding, SectionKind, SymbolKind};
use gpu_targets::amd::NOP_WORD;

use super::cursor::Cursor;
use super::debug::write_leb128;
use super::error::Problem;
use super::evaluate::Failure;
use super::fixups::{Usage, fits};
use super::sections::MOST_FILLED;
use super::state::Assembler;
use super::symbols::State;
use super::terms::Term;

impl Assembler<'_> {
    /// Runs `item` for each entry of a list, which may be empty.
    pub(super) fn list(
        &mut self,
        cursor: &mut Cursor<'_>,
        mut item: impl FnMut(&mut Self, &mut Cursor<'_>) -> Result<(), Problem>,
    ) -> Result<(), Problem> {
        let mut has_more = !cursor.is_empty();
        while has_more {
            item(self, cursor)?;
            has_more = cursor.eat(",");
        }
        Ok(())
    }

    /// `.byte`, `.long` and the others whose entries have `size` bytes.
    pub(super) fn integers(&mut self, cursor: &mut Cursor<'_>, size: u8) -> Result<(), Problem> {
        self.lines_of_source.mark(self.sections.here());
        self.list(cursor, |this, cursor| {
            // Most entries are one number.
            if let Some((number, length)) = gpu_isa::expression::leading_integer(cursor.rest().as_bytes())
                && matches!(cursor.rest().as_bytes().get(length), None | Some(b','))
            {
                cursor.take(length);
                return this.sections.append(&fits(number as i64, size)?.to_le_bytes()[..size.into()]);
            }
            let terms = this.expression(cursor)?;
            let value = match terms[..] {
                [Term::Number(value)] => fits(value, size)?,
                _ => {
                    this.sections.bytes()?;
                    this.defer(this.sections.here(), Usage::Data(size), terms);
                    0
                }
            };
            this.sections.append(&value.to_le_bytes()[..size.into()])
        })
    }

    /// `.float` and `.double`.
    pub(super) fn floats(&mut self, cursor: &mut Cursor<'_>, is_double: bool) -> Result<(), Problem> {
        self.list(cursor, |this, cursor| {
            let text = cursor.take(cursor.rest().find(',').unwrap_or(cursor.rest().len())).trim_ascii();
            let malformed = |_| format!("`{text}` is not a decimal number");
            match is_double {
                true => this.sections.append(&text.parse::<f64>().map_err(malformed)?.to_le_bytes()),
                false => this.sections.append(&text.parse::<f32>().map_err(malformed)?.to_le_bytes()),
            }
        })
    }

    /// `.ascii`, or with a `terminator` after each string, `.asciz`.
    pub(super) fn strings(&mut self, cursor: &mut Cursor<'_>, terminator: &[u8]) -> Result<(), Problem> {
        self.list(cursor, |this, cursor| {
            this.sections.append(&cursor.string()?)?;
            this.sections.append(terminator)
        })
    }

    /// `.uleb128` and `.sleb128`. Their size depends on their value, so they cannot wait for a later label.
    pub(super) fn leb128(&mut self, cursor: &mut Cursor<'_>, is_signed: bool) -> Result<(), Problem> {
        self.list(cursor, |this, cursor| {
            let terms = this.expression(cursor)?;
            let value = match this.symbols.evaluate(&terms, this.amd) {
                Ok(value) => value.as_number().ok_or_else(|| this.symbols.not_numbers(&[value]))?,
                Err(Failure::Undefined(_)) => return Err(Problem::Debug("LEB128 of a symbol that comes later".into())),
                Err(Failure::Wrong(problem)) => return Err(problem),
            };
            write_leb128(
                this.sections.bytes()?,
                if is_signed { value.into() } else { (value as u64).into() },
                is_signed,
            );
            Ok(())
        })
    }

    /// Takes `, NUMBER` or `,` alone, if either comes next.
    fn optional_number(&mut self, cursor: &mut Cursor<'_>) -> Result<Option<i64>, Problem> {
        let is_given = cursor.eat(",") && cursor.peek() != Some(b',');
        is_given.then(|| self.number(cursor)).transpose()
    }

    pub(super) fn count(&mut self, cursor: &mut Cursor<'_>) -> Result<u64, Problem> {
        let number = self.number(cursor)?;
        Ok(u64::try_from(number).map_err(|_| format!("expected a size or a count, but this is {number}"))?)
    }

    /// `.fill COUNT[, SIZE[, VALUE]]`. Only the low four bytes of the value count.
    pub(super) fn fill(&mut self, cursor: &mut Cursor<'_>) -> Result<(), Problem> {
        let count = self.count(cursor)?;
        let size = self.optional_number(cursor)?.unwrap_or(1);
        let pattern = u64::from(self.optional_number(cursor)?.unwrap_or(0) as u32).to_le_bytes();
        let pattern = usize::try_from(size).ok().and_then(|size| pattern.get(..size));
        self.sections.fill(count, pattern.ok_or("the size must be from 0 to 8")?)
    }

    /// `.zero COUNT[, BYTE]`.
    pub(super) fn zero(&mut self, cursor: &mut Cursor<'_>) -> Result<(), Problem> {
        let count = self.count(cursor)?;
        let byte = fits(self.optional_number(cursor)?.unwrap_or(0), 1)?;
        self.sections.fill(count, &[byte as u8])
    }

    /// `.org PLACE[, BYTE]`, which pads the current section up to an offset or an address in it.
    pub(super) fn origin(&mut self, cursor: &mut Cursor<'_>) -> Result<(), Problem> {
        let (here, terms) = (self.sections.here(), self.expression(cursor)?);
        let value = self.value(&terms)?;
        let base = match (value.plus.map(|base| self.symbols[base].place()), value.minus, value.specifier) {
            (None, None, None) => 0,
            (Some(Some(base)), None, None) if base.section == here.section => base.offset,
            _ => return Err("this is no place in the current section".into()),
        };
        let gap = base.checked_add_signed(value.constant).and_then(|goal| goal.checked_sub(here.offset));
        let gap = gap.ok_or_else(|| format!("the section already has {} bytes, and cannot go back", here.offset))?;
        let byte = fits(self.optional_number(cursor)?.unwrap_or(0), 1)?;
        self.sections.fill(gap, &[byte as u8])
    }

    /// `.incbin "FILE"[, SKIPPED[, COUNT]]`.
    pub(super) fn include_bytes(&mut self, cursor: &mut Cursor<'_>) -> Result<(), Problem> {
        let name = cursor.text()?;
        let mut size = || match self.optional_number(cursor)? {
            Some(..0) => Err(Problem::from("a number of bytes cannot be negative")),
            number => Ok(number.map(i64::unsigned_abs)),
        };
        let (skipped, count) = (size()?.unwrap_or(0), size()?);
        let folder = self.folder.ok_or("`.incbin` reads a file, and the assembler was given no folder")?;
        let path = [PathBuf::from(&name), folder.join(&name)].into_iter().find(|path| path.is_file());
        let path = path.ok_or_else(|| format!("there is no file `{}`", name.escape_debug()))?;
        let read = || -> std::io::Result<_> {
            let (mut file, mut bytes) = (File::open(&path)?, Vec::new());
            if skipped > file.metadata()?.len() {
                return Err(std::io::Error::other(format!("it has fewer than {skipped} bytes")));
            }
            file.seek(SeekFrom::Start(skipped))?;
            // One byte more than is allowed shows that the file is too large.
            file.take(count.unwrap_or(u64::MAX).min(MOST_FILLED + 1)).read_to_end(&mut bytes).map(|_| bytes)
        };
        let bytes = read().map_err(|error| format!("`{}` cannot be read: {error}", name.escape_debug()))?;
        self.lines_of_source.mark(self.sections.here());
        self.sections.fill(1, &bytes)
    }

    /// Takes an alignment, as a power of two or with `is_exponent` as its exponent.
    pub(super) fn alignment(&mut self, cursor: &mut Cursor<'_>, is_exponent: bool) -> Result<u64, Problem> {
        let number = self.count(cursor)?;
        let align = if is_exponent { 1 << number.min(32) } else { number.max(1) };
        let is_valid = align.is_power_of_two() && align < 1 << 32;
        if is_valid { Ok(align) } else { Err("an alignment must be a power of two below 2^32".into()) }
    }

    /// `.p2align` and `.balign`: `ALIGNMENT[, VALUE[, MOST BYTES]]`, where the value has `size` bytes. Without a value,
    /// code is padded with `s_nop`.
    pub(super) fn align(&mut self, cursor: &mut Cursor<'_>, is_exponent: bool, size: u8) -> Result<(), Problem> {
        let align = self.alignment(cursor, is_exponent)?;
        let (value, most) = (self.optional_number(cursor)?, self.optional_number(cursor)?);
        let gap = self.sections.align(align);
        if most.is_some_and(|most| most > 0 && gap > most as u64) {
            return Ok(());
        }
        if value.is_none() && self.sections.kind() == SectionKind::Code {
            self.sections.fill(gap % 4, &[0])?;
            return self.sections.fill(gap / 4, &NOP_WORD.to_le_bytes());
        }
        if !gap.is_multiple_of(size.into()) {
            return Err(format!("a gap of {gap} bytes cannot be filled with values of {size} bytes").into());
        }
        self.sections.fill(gap / u64::from(size), &fits(value.unwrap_or(0), size)?.to_le_bytes()[..size.into()])
    }

    /// `.comm NAME, SIZE[, EXPONENT OF THE ALIGNMENT]`, and with `is_local`, `.lcomm`. The symbol is defined in `.bss`.
    pub(super) fn common(&mut self, cursor: &mut Cursor<'_>, is_local: bool) -> Result<(), Problem> {
        let name = cursor.name()?;
        cursor.expect(",")?;
        let size = self.count(cursor)?;
        let align = if cursor.eat(",") { self.alignment(cursor, true)? } else { 1 };
        let symbol = self.within(".bss", |this| {
            let gap = this.sections.align(align);
            this.sections.fill(gap, &[0])?;
            let symbol = this.symbols.define(&name, State::Label(this.sections.here()))?;
            this.sections.fill(size, &[0]).map(|()| symbol)
        })?;
        let entry = &mut self.symbols[symbol];
        (entry.kind, entry.size) = (SymbolKind::Object, size);
        let is_local = entry.binding.map_or(is_local, |binding| binding == Binding::Local);
        entry.binding = Some(if is_local { Binding::Local } else { Binding::Common });
        Ok(())
    }

    /// `.ident "TEXT"`.
    pub(super) fn ident(&mut self, cursor: &mut Cursor<'_>) -> Result<(), Problem> {
        self.within(".comment", |this| this.strings(cursor, &[0]))
    }
}
