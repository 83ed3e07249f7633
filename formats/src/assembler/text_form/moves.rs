//! Makes the sources of an instruction legal, as the builder does.
//!
//! The parser is the judge. If it refuses a line, the line is tried again with spare registers in the place of as few
//! sources as possible. Each source that had to give way is then moved to its spare register first.

use std::ops::Range;

use gpu_amdgpu::numbers::format;
use gpu_isa::{
    Flags, Instruction, NumberFormat, Operand, OperandFlags, OperandInfo, OperandKind, Role, SubReg, VirtReg, op,
};

use super::blocks::Body;
use super::instructions::next_register;
use super::registers::{Sort, info_of, virtual_register};
use crate::assembler::cursor::Cursor;
use crate::assembler::{Assembler, Problem};

/// The most sources of one instruction that are moved. The last ones are tried first.
const MOST_MOVED: usize = 4;

#[derive(Clone, Copy)]
enum Content {
    Register(OperandKind),
    Integer(i64),
    Float(f64),
}

/// A source that a spare register can stand for.
struct Movable {
    text: Range<usize>,
    content: Content,
    /// What the spare register may be, each with what follows its name.
    forms: Vec<(Sort, &'static str)>,
}

impl Body {
    /// `code`, which `parse` has refused, as an instruction with spare registers among its sources. The moves that fill
    /// those are appended. Nothing if no such instruction does the same.
    pub fn with_moves(
        &mut self,
        file: &mut Assembler<'_>,
        code: &str,
        parse: impl Fn(&mut Self, &mut Assembler<'_>, &str) -> Result<(Instruction, String), Problem>,
    ) -> Option<(Instruction, String)> {
        let mut sources = self.movable_registers(file, code);
        sources.extend(movable_numbers(file, code));
        sources.sort_by_key(|source| std::cmp::Reverse(source.text.start));
        sources.truncate(MOST_MOVED);
        let spares: Vec<_> = sources.iter().map(|_| self.spare_register(file)).collect();

        // For each source, 0 if it stays and otherwise one more than the index of its form.
        let mut choices = vec![Vec::new()];
        for source in &sources {
            let longer = |form| choices.iter().map(move |choice: &Vec<usize>| [&choice[..], &[form]].concat());
            choices = (0..=source.forms.len()).flat_map(longer).collect();
        }
        choices.sort_by_key(|choice| choice.iter().filter(|&&form| form > 0).count());
        choices[1..].iter().find_map(|choice| {
            let (mut text, mut moved) = (code.to_owned(), Vec::new());
            for ((source, (name, spare)), form) in sources.iter().zip(&spares).zip(choice) {
                let Some(&(sort, suffix)) = form.checked_sub(1).map(|index| &source.forms[index]) else { continue };
                *self.routine.function.virtual_register_mut(*spare) = sort.info(file.target);
                text.replace_range(source.text.clone(), &format!("%{name}{suffix} "));
                moved.push((source.content, *spare));
            }
            let (instruction, text) = parse(self, file, &text).ok()?;
            let moves = moved.into_iter().map(|(content, spare)| self.moves(&instruction, content, spare));
            for (opcode, operands) in moves.collect::<Option<Vec<_>>>()?.concat() {
                self.push(self.isa.describe(opcode)?, &operands).ok()?;
            }
            Some((instruction, text))
        })
    }

    fn spare_register(&mut self, file: &Assembler<'_>) -> (String, VirtReg) {
        let register = self.routine.function.add_virtual_register(Sort::Vector(1).info(file.target));
        let mut name = format!("spare_{}", register.as_u32());
        while self.registers.name(&name, register).is_err() {
            name.push('_');
        }
        (name, register)
    }

    /// The scalar registers of `code`, which may need to be in VGPRs, and the parts of tuples, which may be misaligned.
    fn movable_registers(&self, file: &mut Assembler<'_>, code: &str) -> Vec<Movable> {
        let (mut sources, mut rest) = (Vec::new(), code);
        while let Some(at) = next_register(rest) {
            let (start, mut cursor) = (code.len() - rest.len() + at, Cursor::new(&rest[at..]));
            let Ok((register, part)) = self.registers.operand(file, &self.routine.function, &mut cursor) else { break };
            rest = cursor.rest();
            let info = info_of(&self.routine.function, register);
            let count = part.map_or(info.shape.registers(), |part| part.halves / 2);
            let is_part_of_tuple = part.is_some() && count > 1;
            let forms = match Sort::of(&info) {
                Sort::Scalar(_) if is_part_of_tuple => vec![(Sort::Scalar(count), ""), (Sort::Vector(count), "")],
                Sort::Scalar(_) if count == 1 => vec![(Sort::Vector(1), ""), (Sort::Vector(1), ".l")],
                Sort::Scalar(_) | Sort::Mask => vec![(Sort::Vector(count), "")],
                Sort::Vector(_) if is_part_of_tuple => vec![(Sort::Vector(count), "")],
                Sort::Vector(_) | Sort::Half => continue,
            };
            let content = Content::Register(OperandKind::Virtual(register, part));
            sources.push(Movable { text: start..code.len() - rest.len(), content, forms });
        }
        sources
    }

    /// The instructions that give `spare` the `content` of the source of `instruction` that it stands for.
    fn moves(
        &self,
        instruction: &Instruction,
        content: Content,
        spare: VirtReg,
    ) -> Option<Vec<(gpu_isa::Opcode, [Operand; 2])>> {
        let Instruction { description, operands } = instruction;
        let mut uses = description.operands().iter().zip(operands).filter(|it| virtual_register(it.1) == Some(spare));
        let (row, _) = uses.clone().next().filter(|_| uses.all(|(row, _)| !row.is_def && row.tied_to.is_none()))?;
        // A move writes only the lanes that are on.
        if description.has(Flags::READS_INACTIVE_LANES) && !description.has(Flags::MATRIX) {
            let is_vector = Sort::of(&info_of(&self.routine.function, spare)).is_per_lane();
            (!is_vector).then_some(())?;
        }
        let write = |part| Operand::new(OperandKind::Virtual(spare, part)).with(OperandFlags::DEF);
        let bits = match content {
            Content::Register(source) => return Some(vec![(op::COPY, [write(None), Operand::new(source)])]),
            number => bits_in(row, number)?,
        };
        let info = info_of(&self.routine.function, spare);
        let opcode = if Sort::of(&info).is_per_lane() { op::V_MOV_B32_e32 } else { op::S_MOV_B32 };
        let word = |index: u8| {
            let part = (info.shape.registers() > 1).then_some(SubReg { first_half: 2 * index, halves: 2 });
            let flags = if part.is_some() && index == 0 { OperandFlags::UNDEF } else { OperandFlags::empty() };
            (opcode, [write(part).with(flags), Operand::immediate((bits >> (32 * index)) as i32)])
        };
        Some((0..info.shape.registers()).map(word).collect())
    }
}

/// The operands of `code` that start with a number or with a symbol that stands for one.
fn movable_numbers(file: &mut Assembler<'_>, code: &str) -> Vec<Movable> {
    let mut cursor = Cursor::new(code);
    cursor.word();
    let (first, mut depth) = (code.len() - cursor.rest().len(), 0);
    let after_commas = code.bytes().enumerate().filter_map(|(index, byte)| {
        depth += i32::from(matches!(byte, b'[' | b'(')) - i32::from(matches!(byte, b']' | b')'));
        (byte == b',' && depth == 0).then_some(index + 1)
    });
    let number = |start: usize| {
        let mut cursor = Cursor::new(&code[start..]);
        let start = code.len() - cursor.rest().len();
        let token = cursor.rest().split([',', ' ', '\t']).next()?;
        let word = Cursor::new(cursor.rest().trim_start_matches(['-', '~', '(', ' '])).word();
        let is_numeral = word.starts_with(|first: char| first.is_ascii_digit());
        let content = match token.parse() {
            Ok(float) if is_numeral && token.contains(['.', 'e', 'E']) => {
                cursor.take(token.len());
                Content::Float(float)
            }
            _ if is_numeral || file.symbols.by_name.contains_key(word) => {
                Content::Integer(file.number(&mut cursor).ok()?)
            }
            _ => return None,
        };
        let sorts = [Sort::Scalar(1), Sort::Vector(1), Sort::Scalar(2), Sort::Vector(2)];
        let forms = sorts.into_iter().map(|sort| (sort, "")).chain([(Sort::Vector(1), ".l")]).collect();
        Some(Movable { text: start..code.len() - cursor.rest().len(), content, forms })
    };
    [first].into_iter().chain(after_commas).filter_map(number).collect()
}

/// What the registers of the operand `row` must hold to mean what `number` means there in assembly.
fn bits_in(row: &OperandInfo, number: Content) -> Option<i64> {
    use NumberFormat::{F32, F64, I64};
    let has_32_bits = |value| i32::try_from(value).is_ok() || u32::try_from(value).is_ok();
    let is_wide = row.class.registers() == 2;
    match (number, format(row)) {
        // An offset in a register has no sign, and a constant does not fill a pair of elements as a register pair does.
        (Content::Integer(..0), _) if row.role == Role::Soffset => None,
        (_, Some(format)) if is_wide && !matches!(format, F64 | I64) => None,
        // As in `llvm-mc`, a short integer that is no inline constant is the high half of a double.
        (Content::Integer(value), Some(F64)) if has_32_bits(value) && !(-16..=64).contains(&value) => Some(value << 32),
        (Content::Integer(value), _) => (is_wide || has_32_bits(value)).then_some(value),
        (Content::Float(value), format) => format.unwrap_or(if is_wide { F64 } else { F32 }).bits_of(value),
        (Content::Register(_), _) => None,
    }
}
