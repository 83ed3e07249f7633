//! One pass over the text, which lists its statements and labels.

use std::ops::Range;

use gpu_isa::{Description, Instruction, Isa, Operand, OperandKind, Operands, ParseErrorKind, Role, Span, op};
use gpu_targets::Target;
use gpu_targets::waits::Operation;
use hashbrown::HashSet;

use super::lines::{
    Line, Lines, OpenComment, disassembly_label, integer, is_for_preprocessor, lone_carriage_return, needs_expansion,
    split_word,
};
use super::listing::{Address, Label, Listing, Statement};
use super::parsed::{Parsed, Recall};
use super::words::Words;
use super::{Obstacle, ReadError, marks};

/// The bytes of text for each instruction, for sizing lists.
const USUAL_LINE: usize = 32;

impl<'t> Listing<'t> {
    pub fn read(text: &'t str, target: &'static Target, parsed: &Parsed) -> Result<Self, ReadError> {
        let model = target.dependencies.counters().ok_or(ReadError::Target(target.name))?;
        let isa = Isa::of(target).ok_or(ReadError::Target(target.name))?;
        u32::try_from(text.len()).map_err(|_| ReadError::TooLarge)?;
        if let Some(line) = lone_carriage_return(text) {
            return Err(ReadError::CarriageReturn { line });
        }
        let listing = Listing {
            text,
            isa,
            model,
            statements: Vec::with_capacity(text.len() / USUAL_LINE),
            operands: Vec::with_capacity(4 * text.len() / USUAL_LINE),
            labels: Vec::new(),
            functions: HashSet::new(),
            kernels: HashSet::new(),
            breaks: Vec::new(),
            fills: Vec::new(),
            is_disassembly: false,
            addresses: Vec::new(),
        };
        let mut reader = Reader {
            listing,
            lines: Lines::new(text),
            other_width: Target::find(target.name, Some(96 - isa.wave_size())).ok().and_then(Isa::of),
            known: parsed.recall(),
            words: Words::default(),
            sections: Sections::new(),
            is_inline: false,
        };
        while let Some(line) = reader.lines.next() {
            let line =
                line.map_err(|OpenComment(line)| ReadError::Unterminated { line: line as usize, terminator: "*/" })?;
            if !reader.line(&line)? {
                break;
            }
            // Debug information can be most of a file.
            let is_code = reader.sections.current.is_code;
            reader.lines.pass_over(|line| match line {
                [b'\t', b'.', rest @ ..] => rest.starts_with(b"loc\t") || !is_code && is_number_directive(rest),
                _ => false,
            });
        }
        let is_code = |statement: &Statement| statement.obstacle != Some(Obstacle::Data);
        if reader.listing.statements.iter().any(is_code) { Ok(reader.listing) } else { Err(ReadError::Empty) }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
struct Section<'t> {
    name: &'t str,
    is_code: bool,
}

const TEXT: Section<'static> = Section { name: ".text", is_code: true };

struct Sections<'t> {
    current: Section<'t>,
    previous: Section<'t>,
    pushed: Vec<Section<'t>>,
    /// The section of the last statement.
    last_used: &'t str,
    /// The sections that were left while their last statement could still run into a next one.
    interrupted: HashSet<&'t str>,
    /// How many sections of a disassembly have begun.
    disassembled: u32,
}

impl Sections<'_> {
    fn new() -> Self {
        Self {
            current: TEXT,
            previous: TEXT,
            pushed: Vec::new(),
            last_used: TEXT.name,
            interrupted: HashSet::new(),
            disassembled: 0,
        }
    }
}

struct Reader<'t, 'p> {
    listing: Listing<'t>,
    lines: Lines<'t>,
    /// The same instructions at the other wavefront size, for a file that has functions of both.
    other_width: Option<Isa>,
    known: Recall<'p>,
    words: Words,
    sections: Sections<'t>,
    is_inline: bool,
}

impl<'t> Reader<'t, '_> {
    /// The part of the file's own text that `part` of `line` stands for.
    fn span(line: &Line<'_>, part: &str) -> Range<usize> {
        let start = line.offset + (part.as_ptr().addr() - line.code.as_ptr().addr());
        start..start + part.len()
    }

    fn name(&self, line: &Line<'_>, word: &str) -> &'t str {
        self.listing.text[Self::span(line, word)].trim_matches('"')
    }

    /// Returns whether the file goes on.
    fn line(&mut self, line: &Line<'t>) -> Result<bool, ReadError> {
        let mut code = line.code.trim_ascii();
        if line.comment.is_empty()
            && let Some(known) = self.known.at(Self::span(line, code).start)
        {
            self.take(line, Self::span(line, code), known);
            return Ok(true);
        }
        if !line.code.starts_with('\t') && self.objdump_line(line, code) {
            return Ok(true);
        }
        while !code.is_empty() {
            let (word, rest) = split_word(code);
            match rest.trim_ascii_start().as_bytes() {
                [b':', ..] if self.listing.is_disassembly && rest.contains("R_AMDGPU_") => {}
                [b':', ..] if !word.is_empty() => {
                    self.label(self.name(line, word));
                    code = rest.trim_ascii_start()[1..].trim_ascii_start();
                    continue;
                }
                [b'=', value @ ..] if word == "." => {
                    self.directive(line, code, ".org", &code[code.len() - value.len()..])?
                }
                [b'=', ..] if !word.is_empty() => {}
                _ if word == ".end" => return Ok(false),
                _ if word.starts_with('.') => self.directive(line, code, word, rest.trim_ascii_start())?,
                _ => {
                    self.instruction(line, code);
                }
            }
            break;
        }
        if code.is_empty() && is_for_preprocessor(&self.listing.text[line.offset..]) {
            return Err(ReadError::NeedsPreprocessor { line: line.number as usize });
        }
        match line.comment {
            ";#ASMSTART" | "Start of file scope inline assembly" => self.is_inline = true,
            ";#ASMEND" | "End of file scope inline assembly" => self.is_inline = false,
            _ => {}
        }
        if let Some((opcode, operands)) = marks::read(line.comment) {
            let start = line.comment.as_ptr().addr() - self.listing.text.as_ptr().addr();
            let read = self.listing.isa.describe(opcode).zip(operands.as_deref()).ok_or(Obstacle::Operands);
            self.push(line, start..start + line.comment.len(), read);
        }
        Ok(true)
    }

    /// Takes a line that only `llvm-objdump` writes.
    fn objdump_line(&mut self, line: &Line<'t>, code: &str) -> bool {
        if let Some(name) = disassembly_label(code) {
            self.label(self.name(line, name));
        } else if code.starts_with("Disassembly of section") {
            self.sections.disassembled += 1;
            self.listing.breaks.push(self.listing.statements.len());
        } else if code == "SYMBOL TABLE:" {
            while let Some(Ok(symbol)) =
                self.lines.next().filter(|line| line.as_ref().is_ok_and(|line| !line.code.trim_ascii().is_empty()))
            {
                let name = self.name(&symbol, symbol.code.split_ascii_whitespace().next_back().unwrap_or(&symbol.code));
                self.listing.kernels.extend(name.strip_suffix(".kd"));
                self.listing.functions.extend(symbol.code.contains(" F ").then_some(name));
            }
        } else if !code.ends_with("file format elf64-amdgpu") {
            return false;
        }
        self.listing.is_disassembly = true;
        true
    }

    fn label(&mut self, name: &'t str) {
        let statement = self.listing.statements.len();
        if name.starts_with(".Lfunc_end") || self.listing.is_disassembly && self.listing.functions.contains(name) {
            self.listing.breaks.push(statement);
        }
        if self.sections.current.is_code {
            self.words.clear();
            self.listing.labels.push(Label { name, statement });
        }
    }

    fn directive(&mut self, line: &Line<'t>, code: &str, directive: &str, rest: &str) -> Result<(), ReadError> {
        let first = self.name(line, split_word(rest).0);
        let number = line.number as usize;
        let mut skip_past = |terminator| {
            self.lines.skip_past(terminator).map(drop).ok_or(ReadError::Unterminated { line: number, terminator })
        };
        let mut buffer = [0; 32];
        let Some(lower) = buffer.get_mut(..directive.len()) else { return Ok(()) };
        lower.copy_from_slice(directive.as_bytes());
        lower.make_ascii_lowercase();
        match std::str::from_utf8(lower).unwrap_or_default() {
            ".amdgpu_metadata" => skip_past(".end_amdgpu_metadata")?,
            ".amdgpu_pal_metadata" => skip_past(".end_amdgpu_pal_metadata")?,
            ".amd_kernel_code_t" => skip_past(".end_amd_kernel_code_t")?,
            ".amdhsa_kernel" | ".amdgpu_hsa_kernel" => {
                self.listing.kernels.insert(first);
                self.listing.functions.insert(first);
            }
            ".type" if rest.ends_with("function") || rest.ends_with("STT_FUNC") => {
                self.listing.functions.insert(first);
            }
            ".text" => self.enter(TEXT),
            ".data" | ".rodata" | ".bss" => self.enter(Section { name: "", is_code: false }),
            name @ (".section" | ".pushsection") => {
                self.sections.pushed.extend((name == ".pushsection").then_some(self.sections.current));
                let flags = rest.split(',').nth(1).unwrap_or_default();
                self.enter(Section { name: first, is_code: first.starts_with(".text") || flags.contains('x') });
            }
            ".popsection" => self.sections.current = self.sections.pushed.pop().unwrap_or(TEXT),
            ".previous" => self.enter(self.sections.previous),
            name if needs_expansion(name) => return Err(ReadError::NeedsAssembler { line: number }),
            ".fill" if is_padding(rest) => self.listing.fills.push(self.listing.statements.len()),
            ".long" if self.sections.current.is_code && self.is_executed() => self.words(line, code, rest),
            name if self.sections.current.is_code && emits_data(name) => {
                self.push(line, Self::span(line, code), Err(Obstacle::Data));
            }
            _ => {}
        }
        Ok(())
    }

    fn enter(&mut self, section: Section<'t>) {
        self.sections.previous = std::mem::replace(&mut self.sections.current, section);
    }

    fn instruction(&mut self, line: &Line<'t>, code: &str) {
        let span = Self::span(line, code);
        if let Some(known) = self.known.at(span.start) {
            return self.take(line, span, known);
        }
        let mut operands = Operands::new();
        let mut parse = |isa: Isa| isa.parse_into(code, &|_| None, &mut operands).map(|(description, _)| description);
        match parse(self.listing.isa).or_else(|error| self.other_width.and_then(|isa| parse(isa).ok()).ok_or(error)) {
            Ok(description) => self.take(line, span, (description, &operands)),
            Err(error) => {
                let obstacle = match error.kind {
                    ParseErrorKind::UnknownMnemonic => Obstacle::UnknownMnemonic,
                    ParseErrorKind::OtherTarget => Obstacle::OtherTarget,
                    _ => Obstacle::Operands,
                };
                self.push(line, span, Err(obstacle));
            }
        }
    }

    /// Takes an instruction that was parsed from `span`. The spans of its operands count from the start of that.
    #[inline]
    fn take(&mut self, line: &Line<'t>, span: Range<usize>, (description, operands): (Description, &[Operand])) {
        if !operands.iter().any(|operand| matches!(operand.kind, OperandKind::Text(_))) {
            return self.push(line, span, Ok((description, operands)));
        }
        let mut instruction = Instruction { description, operands: operands.into() };
        for operand in &mut instruction.operands {
            if let OperandKind::Text(text) = &mut operand.kind {
                *text = Span::new(span.start + text.range().start, span.start + text.range().end);
            }
        }
        let read = if needs_a_number(&instruction) { Err(Obstacle::Operands) } else { Ok(&instruction.operands[..]) };
        self.push(line, span, read.map(|operands| (description, operands)));
    }

    /// Whether the next statement is plainly code: an instruction runs into it, or it has a function's kind of label.
    fn is_executed(&self) -> bool {
        let Listing { statements, labels, is_disassembly, .. } = &self.listing;
        let is_named = labels.last().is_some_and(|label| label.statement == statements.len() && !label.is_local());
        let is_reached = statements.last().is_some_and(|last| last.falls_through && last.obstacle.is_none());
        !is_disassembly && (is_named || is_reached || self.words.is_unfinished())
    }

    /// Takes a `.long`. It counts as data until the instruction that it is part of is complete.
    fn words(&mut self, line: &Line<'t>, code: &str, numbers: &str) {
        let (mut words, span) = (std::mem::take(&mut self.words), Self::span(line, code));
        match words.add(self.listing.isa, numbers) {
            Some((Instruction { description, operands }, directives)) => {
                let first = self.listing.statements.len() + 1 - directives;
                let earlier = self.listing.statements.drain(first..).next();
                let (start, number) = earlier.map_or((span.start, line.number), |it| (it.span.start as usize, it.line));
                self.push(line, start..span.end, Ok((description, &operands)));
                self.listing.statements[first].line = number;
            }
            None => self.push(line, span, Err(Obstacle::Data)),
        }
        self.words = words;
    }

    fn push(&mut self, line: &Line<'t>, span: Range<usize>, mut read: Result<(Description, &[Operand]), Obstacle>) {
        self.words.clear();
        let (name, last_used) = (self.sections.current.name, self.sections.last_used);
        if !std::ptr::eq(name, last_used) && name != last_used && self.resumes_section() {
            read = Err(Obstacle::SplitSection);
        }
        let listing = &mut self.listing;
        if listing.is_disassembly {
            let last = listing.addresses.last().copied().unwrap_or_default();
            listing.addresses.resize(listing.statements.len(), last);
            let section = self.sections.disassembled;
            let unplaced = Address { section, start: last.end, immediate: 0, is_zero: false, ..last };
            listing.addresses.push(address(line.comment, section).unwrap_or(unplaced));
        }
        let first = listing.operands.len();
        listing.operands.extend_from_slice(read.map_or(&[], |(_, operands)| operands));
        let described = read.map(|(description, _)| description);
        let statement = Statement::new(span, line.number, first..listing.operands.len(), described);
        listing.statements.push(Statement { is_inline: self.is_inline, ..statement });
        // LLVM may switch banks between a wait for marks and the real wait. The comment is no instruction, so
        // it can as well follow the switch.
        let is_labelled = listing.labels.last().is_some_and(|label| label.statement + 1 == listing.statements.len());
        if let [.., before, last] = &mut listing.statements[..]
            && before.opcode() == Some(op::WAIT_ASYNCMARK)
            && (last.operation() == Operation::ModeAccess || last.opcode() == Some(op::S_SET_VGPR_MSB))
            && !is_labelled
        {
            std::mem::swap(before, last);
        }
    }

    /// Notes that a statement follows one of another section. Returns whether older code runs into it.
    fn resumes_section(&mut self) -> bool {
        let (listing, sections) = (&mut self.listing, &mut self.sections);
        let next = listing.statements.len();
        let has_ended =
            listing.breaks.last() == Some(&next) || listing.statements.last().is_none_or(|last| !last.falls_through);
        if !has_ended {
            sections.interrupted.insert(sections.last_used);
        }
        listing.breaks.push(next);
        sections.last_used = sections.current.name;
        sections.interrupted.remove(sections.current.name)
    }
}

/// Whether an operand that decides what the instruction waits for, or what it does, is a symbol.
#[inline]
fn needs_a_number(instruction: &Instruction) -> bool {
    let Instruction { description, operands } = instruction;
    let mut symbols =
        operands.iter().zip(description.operands()).filter(|(it, _)| matches!(it.kind, OperandKind::Text(_)));
    symbols.any(|(_, info)| match description.operation() {
        Operation::Branch | Operation::BranchOnVccz | Operation::Call => false,
        Operation::Wait | Operation::Message | Operation::ModeAccess | Operation::SleepForever => true,
        _ => info.role == Role::Waitexp || matches!(description.opcode(), op::S_CLAUSE | op::S_SET_VGPR_MSB),
    })
}

fn is_number_directive(line: &[u8]) -> bool {
    line.starts_with(b"byte\t") || line.starts_with(b"long\t") || line.starts_with(b"quad\t")
}

fn emits_data(directive: &str) -> bool {
    const DATA: &[&str] = &[
        ".byte", ".short", ".hword", ".word", ".value", ".int", ".long", ".quad", ".octa", ".2byte", ".4byte",
        ".8byte", ".float", ".single", ".double", ".ascii", ".asciz", ".string", ".fill", ".zero", ".skip", ".space",
        ".org", ".incbin", ".inst", ".sleb128", ".uleb128", "...",
    ];
    DATA.contains(&directive) || directive.starts_with(".dc") || directive.starts_with(".ds")
}

/// Whether the operands of `.fill` make `s_nop` or `s_code_end`.
fn is_padding(operands: &str) -> bool {
    matches!(operands.split(',').nth(2).and_then(integer), Some(0xBF80_0000 | 0xBF9F_0000))
}

/// The address in a comment such as `000000002008: C0060200 00000000`.
fn address(comment: &str, section: u32) -> Option<Address> {
    let (start, words) = comment.split_once(':')?;
    let start = u64::from_str_radix(start, 16).ok()?;
    let mut words = words.split_ascii_whitespace().map_while(|word| u32::from_str_radix(word, 16).ok());
    let first = words.next()?;
    let end = start.checked_add(4 + 4 * words.count() as u64)?;
    Some(Address { section, start, end, immediate: first as i16, is_zero: first == 0 })
}
