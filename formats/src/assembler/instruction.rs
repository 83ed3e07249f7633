//! Instructions, which `gpu-isa` parses and encodes.

use std::cell::{Cell, OnceCell, RefCell};

use gpu_amdgpu::object::SectionKind;
use gpu_isa::{Bank, Instruction, OperandKind, ParseError};

use super::cursor::Cursor;
use super::error::Problem;
use super::fixups::Usage;
use super::state::Assembler;
use super::symbols::Place;

impl Assembler<'_> {
    /// Assembles `code`, which stands at `offset` in the text.
    pub(super) fn instruction(&mut self, code: &str, offset: usize) -> Result<(), Problem> {
        let (parsed, has_constants) = self.parse_instruction(code)?;
        let instruction = parsed.map_err(|error| describe(error, code))?;
        let encoded = instruction.encode().map_err(|error| error.to_string())?;
        if has_constants {
            self.source.with_numbers.push((offset..offset + code.len(), instruction.display(code).to_string()));
        }

        let place = self.sections.here();
        if self.sections.kind() == SectionKind::Code && !place.offset.is_multiple_of(4) {
            return Err("an instruction must start at a multiple of 4 bytes; put `.p2align 2` before it".into());
        }
        self.sections.bytes()?.extend_from_slice(encoded.bytes());
        self.instructions += 1;
        self.lines_of_source.mark(place);
        self.note_registers(&instruction, place);

        if let Some(fixup) = encoded.fixup
            && let OperandKind::Text(span) = instruction.operands[usize::from(fixup.operand)].kind
        {
            let cursor = &mut Cursor::new(&code[span.range()]);
            let terms = super::expression::parse(cursor, &mut self.symbols, place)?;
            cursor.expect_end()?;
            let usage = if fixup.size == 2 { Usage::Branch } else { Usage::Literal(fixup.size) };
            self.defer(Place { offset: place.offset + u64::from(fixup.offset), ..place }, usage, terms);
        }
        Ok(())
    }

    /// Also returns whether `code` uses a symbol that stands for a number.
    pub(super) fn parse_instruction(&mut self, code: &str) -> Result<(Result<Instruction, ParseError>, bool), Problem> {
        let (symbols, has_constants, problem) = (RefCell::new(&mut self.symbols), Cell::new(false), OnceCell::new());
        let constant = |name: &str| {
            let number = symbols.borrow_mut().constant(name, self.amd).map_err(|wrong| problem.set(wrong)).ok()?;
            number.inspect(|_| has_constants.set(true))
        };
        let parsed = self.isa.parse_with(code, &constant);
        problem.into_inner().map_or(Ok(()), Err)?;
        Ok((parsed, has_constants.get()))
    }

    fn note_registers(&mut self, instruction: &Instruction, place: Place) {
        for register in instruction.operands.iter().filter_map(|operand| operand.as_physical()) {
            let end = u32::from(register.first) + u32::from(register.count);
            self.kernels.note_registers(place, self.symbols.line, register.bank, end);
            if let Some(counter) = [Bank::Vgpr, Bank::Sgpr].iter().position(|&bank| bank == register.bank) {
                self.symbols.next_free[counter] = self.symbols.next_free[counter].max(end.into());
            }
        }
    }
}

#[cold]
fn describe(error: ParseError, code: &str) -> String {
    if code.contains('%') && !code.contains("% ") {
        return "a virtual register can stand only between `.kernel` and `.end_kernel`".into();
    }
    match code.get(error.span.range()).filter(|part| !part.is_empty()) {
        Some(part) => format!("at `{}`: {error}", part.chars().take(60).collect::<String>()),
        None => error.to_string(),
    }
}
