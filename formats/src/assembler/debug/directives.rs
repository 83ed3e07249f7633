//! The directives `.file`, `.loc` and `.cfi_`, and the writing of their sections.

use super::frames::{COMMON_ENTRY, DW_CFA_ADVANCE_LOC4, DW_CFA_UNDEFINED, Frame};
use super::line_table::{FLAGS, File, Row, write_sequence};
use super::unit::{INSTRUCTION_ALIGN, Unit, write_leb128};
use crate::assembler::cursor::Cursor;
use crate::assembler::error::Problem;
use crate::assembler::fixups::{Usage, fits};
use crate::assembler::state::Assembler;
use crate::assembler::symbols::Place;
use crate::assembler::terms::{Expression, Term};

impl Assembler<'_> {
    /// Appends `unit` to the current section.
    fn append_unit(&mut self, mut unit: Unit) -> Result<(), Problem> {
        unit.set_length(0);
        let start = self.sections.here();
        self.sections.bytes()?.extend(unit.bytes);
        for (offset, size, place) in unit.references {
            let terms = Expression::from_slice(&[Term::Symbol(self.symbols.unnamed(place), None)]);
            self.defer(Place { offset: start.offset + offset as u64, ..start }, Usage::Data(size), terms);
        }
        Ok(())
    }

    pub(in crate::assembler) fn frame_directive(&mut self, name: &str, cursor: &mut Cursor<'_>) -> Result<(), Problem> {
        let here = self.sections.here();
        match name {
            ".cfi_sections" if cursor.rest().trim_ascii_end() == ".debug_frame" => {
                self.frames.is_chosen = cursor.eat(".debug_frame");
            }
            ".cfi_startproc" if self.frames.is_chosen && cursor.is_empty() => {
                if self.frames.open.replace(Frame { start: here, end: here.offset, rules: Vec::new() }).is_some() {
                    return Err("the frame before this one has no `.cfi_endproc`".into());
                }
            }
            ".cfi_endproc" => {
                self.open_frame()?.end = here.offset;
                self.frames.closed.extend(self.frames.open.take());
            }
            ".cfi_escape" => self.list(cursor, |this, cursor| {
                let byte = fits(this.number(cursor)?, 1)?;
                this.rules()?.push(byte as u8);
                Ok(())
            })?,
            ".cfi_undefined" if cursor.peek().is_some_and(|byte| byte.is_ascii_digit()) => {
                let register = self.count(cursor)?;
                let rules = self.rules()?;
                rules.push(DW_CFA_UNDEFINED);
                write_leb128(rules, register.into(), false);
            }
            _ => return Err(Problem::Debug(format!("this form of `{name}`"))),
        }
        Ok(())
    }

    fn open_frame(&mut self) -> Result<&mut Frame, Problem> {
        let frame = self.frames.open.as_mut().filter(|frame| frame.start.section == self.sections.current);
        Ok(frame.ok_or("no `.cfi_startproc` comes before in this section")?)
    }

    /// The rules of the open frame, ready for one that holds from here on.
    fn rules(&mut self) -> Result<&mut Vec<u8>, Problem> {
        let here = self.sections.here().offset;
        let frame = self.open_frame()?;
        let advance = (here - frame.end) / u64::from(INSTRUCTION_ALIGN);
        if advance > 0 {
            frame.rules.push(DW_CFA_ADVANCE_LOC4);
            frame.rules.extend((advance as u32).to_le_bytes());
            frame.end += advance * u64::from(INSTRUCTION_ALIGN);
        }
        Ok(&mut frame.rules)
    }

    pub(in crate::assembler) fn write_frames(&mut self) -> Result<(), Problem> {
        if self.frames.open.is_some() {
            return Err("the last frame has no `.cfi_endproc`".into());
        }
        let frames = std::mem::take(&mut self.frames.closed);
        if frames.is_empty() {
            return Ok(());
        }
        self.within(".debug_frame", |this| {
            let gap = this.sections.align(8);
            this.sections.fill(gap, &[0])?;
            let (common, mut unit) = (this.sections.here(), Unit::new());
            unit.bytes.extend(COMMON_ENTRY);
            this.append_unit(unit)?;
            frames.into_iter().try_for_each(|frame| {
                let mut unit = Unit::new();
                unit.refer_to(common, 4);
                unit.refer_to(frame.start, 8);
                unit.bytes.extend((frame.end - frame.start.offset).to_le_bytes());
                unit.bytes.extend(frame.rules);
                unit.bytes.resize(unit.bytes.len().next_multiple_of(8), 0);
                this.append_unit(unit)
            })
        })
    }

    /// `.file NUMBER ["DIRECTORY"] "NAME" [md5 NUMBER]`. Without a number it only names the source, which is not kept.
    pub(in crate::assembler) fn file_directive(&mut self, cursor: &mut Cursor<'_>) -> Result<(), Problem> {
        if cursor.peek() == Some(b'"') {
            return cursor.string().map(drop);
        }
        let (number, first) = (small_number(cursor)?, cursor.text()?);
        let (directory, name) = match (cursor.peek(), first.rsplit_once('/')) {
            (Some(b'"'), _) => (first, cursor.text()?),
            (_, Some((directory, name))) if number > 0 && !directory.is_empty() => (directory.into(), name.into()),
            _ => (String::new(), first),
        };
        let md5 = cursor.eat("md5").then(|| cursor.word()).map(|word| {
            let md5 = word.strip_prefix("0x").and_then(|digits| u128::from_str_radix(digits, 16).ok());
            md5.ok_or("a checksum must have 32 hexadecimal digits after `0x`")
        });
        let file =
            File { directory, name: if name.is_empty() { "<stdin>".into() } else { name }, md5: md5.transpose()? };
        if cursor.eat("source") {
            return Err(Problem::Debug("source text in `.file`".into()));
        }
        if self.lines_of_source.files.get(&number).is_some_and(|old| *old != file) {
            return Err(format!("another file has the number {number}").into());
        }
        self.lines_of_source.files.insert(number, file);
        Ok(())
    }

    /// `.loc FILE LINE [COLUMN] [FLAGS]`.
    pub(in crate::assembler) fn loc_directive(&mut self, cursor: &mut Cursor<'_>) -> Result<(), Problem> {
        let table = &mut self.lines_of_source;
        table.mark(self.sections.here());
        let (file, line) = (small_number(cursor)?, small_number(cursor)?);
        if file != table.last.file || table.rows.is_empty() {
            table.files.get(&file).ok_or_else(|| format!("no `.file` has the number {file}"))?;
        }
        let column = if cursor.peek().is_some_and(|byte| byte.is_ascii_digit()) { small_number(cursor)? } else { 0 };
        let mut row = Row { file, line, column, discriminator: 0, flags: 0, ..table.last };
        while !cursor.is_empty() {
            match cursor.word() {
                "is_stmt" => row.is_statement = small_number(cursor)? != 0,
                "discriminator" => row.discriminator = small_number(cursor)?,
                word if let Some(bit) = FLAGS.iter().position(|flag| flag.0 == word) => row.flags |= 1 << bit,
                "" => return Err(cursor.expected("a flag of `.loc`")),
                word => return Err(Problem::Debug(format!("`{word}` in `.loc`"))),
            }
        }
        (table.last, table.is_pending) = (row, true);
        Ok(())
    }

    pub(in crate::assembler) fn write_line_table(&mut self) -> Result<(), Problem> {
        let table = &mut self.lines_of_source;
        if table.files.is_empty() {
            return Ok(());
        }
        let mut unit = table.header()?;
        table.rows.sort_by_key(|(place, _)| place.section);
        for rows in table.rows.chunk_by(|a, b| a.0.section == b.0.section) {
            write_sequence(&mut unit, rows, self.sections.all[rows[0].0.section].size());
        }
        self.within(".debug_line", |this| this.append_unit(unit))
    }
}

fn small_number(cursor: &mut Cursor<'_>) -> Result<u32, Problem> {
    let start = *cursor;
    let number = crate::asm::lines::integer(cursor.word()).and_then(|number| number.try_into().ok());
    number.ok_or_else(|| start.expected("a number of 32 bits"))
}
