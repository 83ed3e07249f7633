//! The assembler's state, and how it takes a line.

use std::path::Path;

use gpu_amdgpu::object::{Map, Version};
use gpu_isa::{Isa, Operands};
use gpu_targets::Target;
use gpu_targets::amd::Subtarget;

use super::assembled::{SourceMap, Written};
use super::cursor::Cursor;
use super::debug::{Frames, LineTable};
use super::error::{AssembleError, Problem};
use super::evaluate::Failure;
use super::fixups::Fixup;
use super::kernels::Kernels;
use super::sections::Sections;
use super::symbols::{State, Symbols};
use super::terms::{Expression, SymbolId, Term, Value};
use crate::asm::ReadError;
use crate::asm::lines::{Line, Lines, OpenComment, is_for_preprocessor, lone_carriage_return};
use crate::asm::parsed::{Recall, Recorder};

pub(super) struct Assembler<'t> {
    pub text: &'t str,
    pub lines: Lines<'t>,
    pub target: &'static Target,
    pub amd: &'static Subtarget,
    pub isa: Isa,
    pub version: Version,
    pub sections: Sections,
    pub symbols: Symbols,
    pub fixups: Vec<Fixup>,
    /// Each `.size`: its line, its symbol and its value.
    pub sizes: Vec<(u32, SymbolId, Expression)>,
    pub kernels: Kernels,
    /// The line on which the metadata starts, and its content.
    pub metadata: Option<(u32, Map)>,
    pub lines_of_source: LineTable,
    pub frames: Frames,
    pub source: SourceMap,
    /// Where `.incbin` may look.
    pub folder: Option<&'t Path>,
    /// The instructions that were parsed before. If there are none, `recorder` collects them.
    pub known: Option<Recall<'t>>,
    pub recorder: Recorder,
    /// The operands of the instruction that was parsed last.
    pub operands: Operands,
    /// What `.warning` says, with its line.
    pub warnings: Vec<(usize, String)>,
    pub instructions: usize,
    pub functions: Vec<Written>,
    /// Where the statement that is being read starts in the text.
    pub statement_offset: usize,
    /// `.end` has been read.
    pub has_ended: bool,
}

impl<'t> Assembler<'t> {
    pub fn new(text: &'t str, target: &'static Target) -> Result<Self, ReadError> {
        let (amd, isa) = target.amd().zip(Isa::of(target)).ok_or(ReadError::Target(target.name))?;
        u32::try_from(text.len()).map_err(|_| ReadError::TooLarge)?;
        if let Some(line) = lone_carriage_return(text) {
            return Err(ReadError::CarriageReturn { line });
        }
        Ok(Self {
            text,
            lines: Lines::new(text),
            target,
            amd,
            isa,
            version: Version::default(),
            sections: Sections::default(),
            symbols: Symbols::new(target.name),
            fixups: Vec::new(),
            sizes: Vec::new(),
            kernels: Kernels::default(),
            metadata: None,
            lines_of_source: LineTable::default(),
            frames: Frames::default(),
            source: SourceMap::default(),
            folder: None,
            known: None,
            recorder: Recorder::default(),
            operands: Operands::new(),
            warnings: Vec::new(),
            instructions: 0,
            functions: Vec::new(),
            statement_offset: 0,
            has_ended: false,
        })
    }

    /// `problem` at the line that is being worked on.
    pub fn error(&self, problem: Problem) -> AssembleError {
        AssembleError { line: Some(self.symbols.line as usize).filter(|&line| line > 0), problem }
    }

    pub fn read(&mut self) -> Result<(), Problem> {
        self.enter(".text")?;
        while !self.has_ended
            && let Some(line) = self.next_line()?
        {
            self.statement(&line)?;
        }
        Ok(())
    }

    /// The next line that has more than a comment.
    #[inline]
    pub fn next_line(&mut self) -> Result<Option<Line<'t>>, Problem> {
        for line in &mut self.lines {
            self.symbols.line = line.as_ref().map_or_else(|OpenComment(number)| *number, |line| line.number);
            let number = self.symbols.line as usize;
            let line = line.map_err(|_| Problem::Read(ReadError::Unterminated { line: number, terminator: "*/" }))?;
            if !line.code.trim_ascii_start().is_empty() {
                return Ok(Some(line));
            }
            if is_for_preprocessor(&self.text[line.offset..]) {
                return Err(Problem::Read(ReadError::NeedsPreprocessor { line: number }));
            }
        }
        Ok(None)
    }

    /// Any labels, and then an assignment, a directive or an instruction.
    pub fn statement(&mut self, line: &Line<'t>) -> Result<(), Problem> {
        let mut cursor = Cursor::new(line.code.trim_ascii_end());
        while !cursor.is_empty() {
            let start = cursor;
            self.statement_offset = line.offset + line.code.trim_ascii_end().len() - start.rest().len();
            let word = if cursor.peek() == Some(b'"') { cursor.name()? } else { cursor.word().into() };
            match cursor.peek() {
                _ if word.is_empty() => return Err(start.expected("an instruction, a label or a directive")),
                Some(b':') => {
                    cursor.take(1);
                    self.label(&word, start.peek().is_some_and(|byte| byte.is_ascii_digit()))?;
                    continue;
                }
                Some(b'=') => {
                    cursor.take(1);
                    self.assign(&word, &mut cursor)?;
                }
                _ if word.starts_with('.') => self.directive(&word, &mut cursor)?,
                _ => return self.instruction(start.rest(), self.statement_offset),
            }
            return cursor.expect_end();
        }
        Ok(())
    }

    pub fn label(&mut self, name: &str, is_numbered: bool) -> Result<(), Problem> {
        let place = self.sections.here();
        if is_numbered {
            let number = name.parse().map_err(|_| format!("`{name}` starts with a digit, but is no number"))?;
            self.symbols.define_numbered(number, place);
        } else {
            self.symbols.define(name, State::Label(place))?;
            self.kernels.pass_label();
        }
        Ok(())
    }

    pub fn expression(&mut self, cursor: &mut Cursor<'_>) -> Result<Expression, Problem> {
        // Most data and most directives of a kernel are one number.
        if let Some(number) = gpu_isa::expression::integer(cursor.rest()) {
            cursor.take(cursor.rest().len());
            return Ok(Expression::from_slice(&[Term::Number(number as i64)]));
        }
        super::expression::parse(cursor, &mut self.symbols, self.sections.here())
    }

    /// The value of `terms`, whose symbols must be defined by now.
    pub fn value(&mut self, terms: &[Term]) -> Result<Value, Problem> {
        self.symbols.evaluate(terms, self.amd).map_err(|failure| self.explain(failure))
    }

    pub fn explain(&self, failure: Failure) -> Problem {
        match failure {
            Failure::Undefined(symbol) => {
                format!("{} must be defined before this", self.symbols.describe(symbol)).into()
            }
            Failure::Wrong(problem) => problem,
        }
    }

    pub fn number_of(&mut self, terms: &[Term]) -> Result<i64, Problem> {
        let value = self.value(terms)?;
        value.as_number().ok_or_else(|| self.symbols.not_numbers(&[value]))
    }

    /// Takes an expression whose value must be a number by now.
    pub fn number(&mut self, cursor: &mut Cursor<'_>) -> Result<i64, Problem> {
        let terms = self.expression(cursor)?;
        self.number_of(&terms)
    }
}
