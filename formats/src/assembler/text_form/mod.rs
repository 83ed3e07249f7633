//! The text form: functions with virtual registers, between `.kernel` or `.function` and `.end_kernel` or
//! `.end_function`. Each is read as a [`Routine`](gpu_amdgpu::backend::Routine) for the back end. `docs/text-form.md` describes the syntax.

mod blocks;
mod calls;
mod declarations;
mod instructions;
mod listing;
mod moves;
mod print;
mod registers;

use gpu_amdgpu::backend::{Backend, Compiled};
use gpu_amdgpu::{Code, Origin};
use gpu_flow::{ControlFlow, EntityRef, Inst};
use gpu_isa::{Flags, Operand, OperandKind};
use hashbrown::HashMap;

pub use super::assembled::Written;
use super::cursor::Cursor;
use super::{AssembleError, Assembler, Problem};
use crate::asm::ReadError;
use blocks::Body;
use declarations::Header;
pub use listing::listing;
pub use print::display;

/// Compiles the functions of one file in their order, each with the back end that `backend` gives for its name.
pub fn compile(functions: Vec<Written>, backend: impl Fn(&str) -> Backend) -> Result<Vec<Compiled>, AssembleError> {
    let (mut compiled, mut usages) = (Vec::new(), HashMap::new());
    for Written { line, mut routine } in functions {
        let function = &routine.function;
        let mut callees = Vec::new();
        for call in (0..function.num_insts()).map(Inst::new).filter(|&inst| function.description(inst).has(Flags::CALL))
        {
            let usage = |operand: &Operand| match operand.kind {
                OperandKind::Text(name) => Some(usages.get(function.text(name)).copied()),
                _ => None,
            };
            let known = function.operands(call).iter().filter_map(usage).collect::<Option<Vec<_>>>();
            callees.extend(known.filter(|known| !known.is_empty()).ok_or_else(|| AssembleError {
                line: Some(function.origin(call).0 as usize),
                problem: "write a call as `call`, and name a `.function` that comes before it".into(),
            })?);
        }
        callees.iter().for_each(|usage| routine.add_callee(usage));
        let name = routine.name.clone();
        let code = backend(&name).compile(routine).map_err(|cause| {
            let own = cause.origin().map(|origin| origin.0 as usize).filter(|&line| line > 0);
            AssembleError { line: own.or(Some(line)), problem: format!("in `{name}`: {cause}").into() }
        })?;
        usages.extend(code.kernel.is_none().then_some((name, code.usage)));
        compiled.push(code);
    }
    Ok(compiled)
}

impl Assembler<'_> {
    /// `.kernel NAME` or `.function NAME`, and the lines up to its end.
    pub(super) fn text_form(&mut self, cursor: &mut Cursor<'_>, is_kernel: bool) -> Result<(), Problem> {
        let terminator = if is_kernel { ".end_kernel" } else { ".end_function" };
        let (name, line, start) = (cursor.name()?, self.symbols.line as usize, self.statement_offset);
        cursor.expect_end()?;
        let mut header = Header::new(&name, self.target, is_kernel);
        let mut next = self.next_line()?;
        while let Some(current) = &next
            && header.statement(self, Cursor::new(current.code.trim_ascii_end()))?
        {
            next = self.next_line()?;
        }
        let mut body = header.finish(self)?;
        while let Some(current) = next {
            let cursor = Cursor::new(current.code.trim_ascii_end());
            if cursor.rest().eq_ignore_ascii_case(terminator) {
                let routine = body.finish(&mut self.symbols.line)?;
                self.functions.push(Written { line, routine });
                self.source.text_forms.push(start..current.offset + current.code.len());
                return Ok(());
            }
            body.routine.function.set_origin(Origin(current.number));
            self.body_statement(&mut body, cursor)?;
            next = self.next_line()?;
        }
        self.symbols.line = line as u32;
        Err(Problem::Read(ReadError::Unterminated { line, terminator }))
    }

    fn body_statement(&mut self, body: &mut Body, mut cursor: Cursor<'_>) -> Result<(), Problem> {
        while !cursor.is_empty() {
            let (start, word) = (cursor, cursor.word());
            // Like mnemonics, directives and our own instructions may have any letter case. Names keep theirs.
            let keyword = &*word.to_ascii_lowercase();
            match (keyword, cursor.peek()) {
                ("", _) => return Err(start.expected("an instruction, a label or a directive")),
                (_, Some(b':' | b'(')) if start.rest().contains(':') && keyword != ".op" => {
                    body.label(self, word, &mut cursor)?;
                    continue;
                }
                (_, Some(b'=')) => {
                    cursor.take(1);
                    self.assign(word, &mut cursor)?;
                }
                (".set" | ".equ", _) => self.directive(keyword, &mut cursor)?,
                (".vgpr" | ".sgpr" | ".mask" | ".half", _) => body.declare(self, keyword, &mut cursor)?,
                (".edges", _) => body.edges(self, &mut cursor)?,
                (".op", _) => body.raw_instruction(self, &mut cursor)?,
                ("call", _) => body.call(self, &mut cursor)?,
                ("ret", _) => body.ret(self, &mut cursor)?,
                ("copy" | "address" | "barrier" | "fence", _) => body.pseudo(self, keyword, &mut cursor)?,
                _ if word.starts_with('.') => {
                    return Err(
                        format!("`{word}` is not known here; the header comes before registers and code").into()
                    );
                }
                _ => return body.instruction(self, start.rest()),
            }
            return cursor.expect_end();
        }
        Ok(())
    }
}
