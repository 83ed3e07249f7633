//! Instructions, which `gpu-isa` parses and encodes.

use std::cell::{OnceCell, RefCell};

use gpu_amdgpu::object::SectionKind;
use gpu_isa::{Bank, Instruction, Operand, OperandKind, ParseError};
use gpu_targets::amd::Subtarget;

use super::cursor::Cursor;
use super::error::Problem;
use super::fixups::Usage;
use super::state::Assembler;
use super::symbols::{Place, Symbols};

impl Assembler<'_> {
    /// Assembles `code`, which stands at `offset` in the text.
    pub(super) fn instruction(&mut self, code: &str, offset: usize) -> Result<(), Problem> {
        let (encoded, operands) = match self.known.as_mut().and_then(|known| known.at(offset)) {
            Some((description, operands)) => {
                (description.encode(operands).map_err(|error| error.to_string())?, operands)
            }
            None => {
                let parsed = with_constants(&mut self.symbols, self.amd, |constants| {
                    self.isa.parse_into(code, constants, &mut self.operands)
                })?;
                let (description, encoded) = parsed.map_err(|error| describe(error, code))?;
                if self.known.is_none() {
                    self.recorder.push(offset, description, &self.operands);
                }
                (encoded, &self.operands[..])
            }
        };

        let place = self.sections.here();
        if self.sections.kind() == SectionKind::Code && !place.offset.is_multiple_of(4) {
            return Err("an instruction must start at a multiple of 4 bytes; put `.p2align 2` before it".into());
        }
        self.sections.bytes()?.extend_from_slice(encoded.bytes());
        self.instructions += 1;
        self.lines_of_source.mark(place);
        for register in operands.iter().filter_map(Operand::as_physical) {
            let end = u32::from(register.first) + u32::from(register.count);
            self.kernels.note_registers(place, self.symbols.line, register.bank, end);
            if let Some(counter) = [Bank::Vgpr, Bank::Sgpr].iter().position(|&bank| bank == register.bank) {
                self.symbols.next_free[counter] = self.symbols.next_free[counter].max(end.into());
            }
        }

        if let Some(fixup) = encoded.fixup
            && let OperandKind::Text(span) = operands[usize::from(fixup.operand)].kind
        {
            let cursor = &mut Cursor::new(&code[span.range()]);
            let terms = super::expression::parse(cursor, &mut self.symbols, place)?;
            cursor.expect_end()?;
            let usage = if fixup.size == 2 { Usage::Branch } else { Usage::Literal(fixup.size) };
            self.defer(Place { offset: place.offset + u64::from(fixup.offset), ..place }, usage, terms);
        }
        Ok(())
    }

    /// The inner error is one of syntax, and the outer one is about a symbol.
    pub(super) fn parse_instruction(&mut self, code: &str) -> Result<Result<Instruction, ParseError>, Problem> {
        with_constants(&mut self.symbols, self.amd, |constants| self.isa.parse_with(code, constants))
    }
}

/// Runs `parse` with a function that gives the number for which a symbol stands.
#[inline]
fn with_constants<T>(
    symbols: &mut Symbols,
    amd: &Subtarget,
    parse: impl FnOnce(&dyn Fn(&str) -> Option<i64>) -> T,
) -> Result<T, Problem> {
    let (symbols, problem) = (RefCell::new(symbols), OnceCell::new());
    let parsed = parse(&|name| symbols.borrow_mut().constant(name, amd).map_err(|wrong| problem.set(wrong)).ok()?);
    problem.into_inner().map_or(Ok(parsed), Err)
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
