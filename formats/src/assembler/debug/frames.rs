//! `.debug_frame`, from the few `.cfi_` directives that compilers print for AMD's GPUs (DWARF 4, section 6.4).

use super::{INSTRUCTION_ALIGN, Unit};
use crate::assembler::cursor::Cursor;
use crate::assembler::data::write_leb128;
use crate::assembler::fixups::fits;
use crate::assembler::symbols::Place;
use crate::assembler::{Assembler, Problem};

const DW_CFA_ADVANCE_LOC4: u8 = 0x04;
const DW_CFA_UNDEFINED: u8 = 0x07;

/// The common entry after its length: its id, version 4, no augmentation, addresses of 8 bytes, no segments, the
/// factors for code and for data, the register of the return address, and one byte of padding.
const COMMON_ENTRY: [u8; 12] = [0xff, 0xff, 0xff, 0xff, 4, 0, 8, 0, INSTRUCTION_ALIGN, 4, 16, 0];

#[derive(Default)]
pub(in crate::assembler) struct Frames {
    /// `.cfi_sections` has asked for `.debug_frame`.
    is_chosen: bool,
    open: Option<Frame>,
    closed: Vec<Frame>,
}

struct Frame {
    start: Place,
    /// The offset at which the last rule holds, and once the frame is closed, that of its end.
    end: u64,
    rules: Vec<u8>,
}

impl Assembler<'_> {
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
}
