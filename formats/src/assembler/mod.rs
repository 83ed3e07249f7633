//! An assembler for AMD assembly with physical registers, as `llc`, Triton and people write it.
//!
//! It makes what `llvm-mc -filetype=obj` makes, as an input for [`link`](gpu_amdgpu::object::link). It adds no waits and
//! no wait states: the passes do that on the text, through [`asm`](crate::asm).
//!
//! ```
//! use gpu_amdgpu::object::{ObjectFile, link};
//! use gpu_formats::assembler::assemble;
//! use gpu_targets::GFX1201;
//!
//! let text = "
//! .globl nothing
//! .p2align 8
//! nothing:
//!     s_endpgm
//! .rodata
//! .amdhsa_kernel nothing
//!     .amdhsa_next_free_vgpr 1
//!     .amdhsa_next_free_sgpr 0
//! .end_amdhsa_kernel
//! ";
//! let assembled = assemble(text, &GFX1201)?;
//! let hsaco = link(assembled.target, assembled.version, vec![assembled.relocatable])?;
//! assert_eq!(ObjectFile::parse(&hsaco)?.functions()[0].bytes, [0x00, 0x00, 0xb0, 0xbf]);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! The text is read once. No instruction's size depends on a label, so each label's offset is known where it stands.
//! Values that need later symbols are filled in at the end.

mod cursor;
mod data;
mod debug;
mod directives;
mod evaluate;
mod expression;
mod finish;
mod fixups;
mod instruction;
mod kernels;
mod sections;
mod symbols;
pub mod text_form;
mod yaml;

use std::ops::Range;

use gpu_amdgpu::backend::Compiled;
use gpu_amdgpu::object::{CodeObject, LinkError, Map, Relocatable, Version};
use gpu_isa::Isa;
use gpu_targets::Target;
use gpu_targets::amd::Subtarget;

use crate::asm::ReadError;
use crate::asm::lines::{Line, Lines, OpenComment, is_for_preprocessor, lone_carriage_return};
use cursor::Cursor;
use debug::{Frames, LineTable};
use evaluate::{Failure, Value};
use expression::{Expression, Term};
use fixups::Fixup;
use kernels::Kernels;
use sections::Sections;
use symbols::{State, SymbolId, Symbols};

/// Assembles `text` for `target`. [`Header::of_text`](crate::asm::Header::of_text) tells which target the text names.
pub fn assemble(text: &str, target: &'static Target) -> Result<Assembled, AssembleError> {
    let mut assembler = Assembler::new(text, target)?;
    assembler.read().map_err(|problem| assembler.error(problem))?;
    assembler.finish()
}

/// An assembled file.
#[derive(Debug)]
pub struct Assembled {
    /// Its sections, symbols and metadata.
    pub relocatable: Relocatable<'static>,
    /// The target, with the settings that `.amdgcn_target` adds.
    pub target: &'static Target,
    /// What `.amdhsa_code_object_version` asks for, or else the default.
    pub version: Version,
    /// Its functions with virtual registers. [`text_form::compile`] turns them into code for [`add`](Self::add).
    pub functions: Vec<text_form::Written>,
    /// How many instructions it has outside those.
    pub instructions: usize,
    /// What a runtime would not accept although the file is well formed, each with its line.
    pub warnings: Vec<(usize, String)>,
    /// Where its symbols and references stand in the text.
    pub source: SourceMap,
}

impl Assembled {
    /// Whether the text has no code, no data and no metadata.
    pub fn is_empty(&self) -> bool {
        let Relocatable { sections, metadata, .. } = &self.relocatable;
        self.functions.is_empty() && metadata.is_none() && sections.iter().all(|section| section.size() == 0)
    }

    /// Adds finished functions. They can refer to any symbol of the file.
    pub fn add(&mut self, functions: &[Compiled]) -> Result<(), LinkError> {
        if functions.is_empty() {
            return Ok(());
        }
        let mut object = CodeObject::new(self.target);
        functions.iter().for_each(|function| _ = object.add(function));
        Ok(self.relocatable.append(object.version(self.version).to_relocatable()?)?)
    }
}

/// Leads from an assembled file back to its text.
#[derive(Debug, Default)]
pub struct SourceMap {
    /// The line of each relocation, by its section and offset.
    references: Vec<(usize, u64, u32)>,
    /// The line of each definition that other files see.
    definitions: Vec<(String, u32)>,
    /// Each instruction that uses a symbol for a number, and its text without the symbol. Also each
    /// function with virtual registers, and no text.
    with_numbers: Vec<(Range<usize>, String)>,
}

impl SourceMap {
    /// The line that `error` is about, given that it is about this file.
    pub fn line_of(&self, error: &LinkError) -> Option<usize> {
        let line = match error {
            LinkError::Reference { section, offset, .. } => {
                self.references.iter().find(|each| (each.0, each.1) == (*section, *offset))?.2
            }
            LinkError::Duplicate { symbol, .. } => self.definitions.iter().find(|each| each.0 == *symbol)?.1,
            _ => return None,
        };
        Some(line as usize)
    }

    /// `text` with numbers in place of the symbols that stand for them in instructions, such as `v5` for `v[base+1]`, so
    /// that a reader needs no symbols. The lines keep their numbers. Functions with virtual registers are left out. Nothing if the text stays the same.
    pub fn without_constants(&self, text: &str) -> Option<String> {
        let (mut result, mut copied) = (String::new(), 0);
        for (range, instruction) in &self.with_numbers {
            result += &text[copied..range.start];
            result += instruction;
            // A comment within the instruction may span lines.
            let newlines = text[range.clone()].matches('\n').count();
            result.extend(std::iter::repeat_n('\n', newlines));
            copied = range.end;
        }
        (copied > 0).then(|| result + &text[copied..])
    }
}

/// Why a text cannot be assembled.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{problem}")]
pub struct AssembleError {
    /// The line, counted from 1, unless the whole file is at fault.
    pub line: Option<usize>,
    /// What is wrong.
    pub problem: Problem,
}

/// What is wrong with a line.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Problem {
    /// The text cannot be split into statements. For [`ReadError::NeedsAssembler`], assemble the output of `llvm-mc`.
    #[error(transparent)]
    Read(ReadError),
    /// It has this kind of debug information, which only `llvm-mc` writes.
    #[error("{0} needs llvm-mc")]
    Debug(String),
    /// The branches on these lines cannot reach their labels.
    #[error("this branch cannot reach its label, which is more than 128 KiB away")]
    FarBranches(Vec<usize>),
    /// Anything else.
    #[error("{0}")]
    Invalid(String),
}

impl From<String> for Problem {
    fn from(message: String) -> Self {
        Self::Invalid(message)
    }
}

impl From<&str> for Problem {
    fn from(message: &str) -> Self {
        Self::Invalid(message.to_owned())
    }
}

impl From<ReadError> for AssembleError {
    fn from(error: ReadError) -> Self {
        Self { line: error.line(), problem: Problem::Read(error) }
    }
}

struct Assembler<'t> {
    text: &'t str,
    lines: Lines<'t>,
    target: &'static Target,
    amd: &'static Subtarget,
    isa: Isa,
    version: Version,
    sections: Sections,
    symbols: Symbols,
    fixups: Vec<Fixup>,
    /// Each `.size`: its line, its symbol and its value.
    sizes: Vec<(u32, SymbolId, Expression)>,
    kernels: Kernels,
    /// The line on which the metadata starts, and its content.
    metadata: Option<(u32, Map)>,
    lines_of_source: LineTable,
    frames: Frames,
    source: SourceMap,
    instructions: usize,
    functions: Vec<text_form::Written>,
    /// Where the statement that is being read starts in the text.
    statement_offset: usize,
    /// `.end` has been read.
    has_ended: bool,
}

impl<'t> Assembler<'t> {
    fn new(text: &'t str, target: &'static Target) -> Result<Self, ReadError> {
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
            symbols: Symbols::default(),
            fixups: Vec::new(),
            sizes: Vec::new(),
            kernels: Kernels::default(),
            metadata: None,
            lines_of_source: LineTable::default(),
            frames: Frames::default(),
            source: SourceMap::default(),
            instructions: 0,
            functions: Vec::new(),
            statement_offset: 0,
            has_ended: false,
        })
    }

    /// `problem` at the line that is being worked on.
    fn error(&self, problem: Problem) -> AssembleError {
        AssembleError { line: Some(self.symbols.line as usize).filter(|&line| line > 0), problem }
    }

    fn read(&mut self) -> Result<(), Problem> {
        self.enter(".text")?;
        while !self.has_ended
            && let Some(line) = self.next_line()?
        {
            self.statement(&line)?;
        }
        Ok(())
    }

    /// The next line that has more than a comment.
    fn next_line(&mut self) -> Result<Option<Line<'t>>, Problem> {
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
    fn statement(&mut self, line: &Line<'t>) -> Result<(), Problem> {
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

    fn label(&mut self, name: &str, is_numbered: bool) -> Result<(), Problem> {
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

    fn expression(&mut self, cursor: &mut Cursor<'_>) -> Result<Expression, Problem> {
        expression::parse(cursor, &mut self.symbols, self.sections.here())
    }

    /// The value of `terms`, whose symbols must be defined by now.
    fn value(&mut self, terms: &[Term]) -> Result<Value, Problem> {
        self.symbols.evaluate(terms, self.amd).map_err(|failure| self.explain(failure))
    }

    fn explain(&self, failure: Failure) -> Problem {
        match failure {
            Failure::Undefined(symbol) => {
                format!("{} must be defined before this", self.symbols.describe(symbol)).into()
            }
            Failure::Wrong(problem) => problem,
        }
    }

    fn number_of(&mut self, terms: &[Term]) -> Result<i64, Problem> {
        let value = self.value(terms)?;
        value.as_number().ok_or_else(|| self.symbols.not_numbers(&[value]))
    }

    /// Takes an expression whose value must be a number by now.
    fn number(&mut self, cursor: &mut Cursor<'_>) -> Result<i64, Problem> {
        let terms = self.expression(cursor)?;
        self.number_of(&terms)
    }
}
