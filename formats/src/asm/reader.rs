//! One pass over the text, which lists its statements and labels.

use std::num::NonZeroU8;
use std::ops::Range;

use gpu_isa::{Description, Instruction, Isa, Operand, OperandKind, Operands, ParseErrorKind, Role, Span, op};
use gpu_targets::Target;
use gpu_targets::waits::Operation;
use hashbrown::HashMap;

use super::addresses::{SECTION_SHIFT, entry_size};
use super::descriptors::Descriptors;
use super::image::is_constant_section;
use super::lines::{
    Line, Lines, OpenComment, disassembly_label, integer, is_for_preprocessor, lone_carriage_return, needs_expansion,
    split_word,
};
use super::listing::{Declared, Gap, Label, Listing, Statement, StatementFlags};
use super::parsed::{Parsed, Recall};
use super::sections::{Section, Sections, TEXT};
use super::words::{self, Word, Words};
use super::{Obstacle, ReadError, marks};

/// The bytes of text for each instruction, for sizing lists.
const USUAL_LINE: usize = 32;

impl<'t> Listing<'t> {
    pub fn read(text: &'t str, target: &'static Target, parsed: &Parsed) -> Result<Self, ReadError> {
        let mut listing = Listing::new(target)?;
        u32::try_from(text.len()).map_err(|_| ReadError::TooLarge)?;
        if let Some(line) = lone_carriage_return(text) {
            return Err(ReadError::CarriageReturn { line });
        }
        listing.text = text;
        listing.statements.reserve(text.len() / USUAL_LINE);
        listing.operands.reserve(4 * text.len() / USUAL_LINE);
        let mut reader = Reader {
            lines: Lines::new(text),
            other_width: Target::find(target.name, Some(96 - listing.isa.wave_size())).ok().and_then(Isa::of),
            listing,
            known: parsed.recall(),
            words: Words::default(),
            sections: Sections::new(),
            declared: HashMap::new(),
            descriptors: Descriptors::default(),
            extents: Vec::new(),
            flags: StatementFlags::empty(),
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
        reader.finish()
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
    declared: HashMap<&'t str, Declared>,
    descriptors: Descriptors<'t>,
    /// One for each statement of a disassembly.
    extents: Vec<Range<u64>>,
    /// Those of the next statement.
    flags: StatementFlags,
}

impl<'t> Reader<'t, '_> {
    fn finish(mut self) -> Result<Listing<'t>, ReadError> {
        self.end_words();
        let Self { mut listing, declared, descriptors, mut extents, .. } = self;
        for label in listing.labels.iter_mut().filter(|label| !label.name.starts_with(".LBB")) {
            label.declared = declared.get(label.name).copied();
        }
        (listing.kernels, listing.stated_workgroup) = (descriptors.kernels, descriptors.largest_workgroup);
        if listing.is_disassembly {
            fill_up(&mut extents, listing.statements.len());
            listing.extents = extents.into();
        }
        let is_code = |statement: &Statement| statement.obstacle != Some(Obstacle::Data);
        if listing.statements.iter().any(is_code) { Ok(listing) } else { Err(ReadError::Empty) }
    }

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
        if self.listing.is_disassembly && self.words_in_comment(line, code) {
            return Ok(true);
        }
        while !code.is_empty() {
            let (word, rest) = split_word(code);
            match rest.trim_ascii_start().as_bytes() {
                [b':', ..] if self.listing.is_disassembly && rest.contains("R_AMDGPU_") => {}
                [b':', ..] if !word.is_empty() => {
                    code = rest.trim_ascii_start()[1..].trim_ascii_start();
                    self.label(self.name(line, word), Self::span(line, code).start);
                    continue;
                }
                [b'=', value @ ..] if word == "." => {
                    self.directive(line, code, ".org", &code[code.len() - value.len()..])?
                }
                [b'=', ..] if !word.is_empty() => {
                    self.descriptors.define(self.name(line, word), &rest.trim_ascii_start()[1..]);
                }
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
            ";#ASMSTART" | "Start of file scope inline assembly" => self.flags = StatementFlags::INLINE,
            ";#ASMEND" | "End of file scope inline assembly" => self.flags = StatementFlags::empty(),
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
            self.label(self.name(line, name), line.offset);
        } else if code.starts_with("Disassembly of section") {
            self.end_words();
            self.sections.disassembled += 1;
            self.listing.breaks.push(self.listing.statements.len());
        } else if code == "SYMBOL TABLE:" {
            while let Some(Ok(symbol)) =
                self.lines.next().filter(|line| line.as_ref().is_ok_and(|line| !line.code.trim_ascii().is_empty()))
            {
                let name = self.name(&symbol, symbol.code.split_ascii_whitespace().next_back().unwrap_or(&symbol.code));
                self.declared.extend(name.strip_suffix(".kd").map(|kernel| (kernel, Declared::Kernel(None))));
                if symbol.code.contains(" F ") {
                    self.declared.entry(name).or_insert(Declared::Function);
                }
            }
        } else if !code.ends_with("file format elf64-amdgpu") {
            return false;
        }
        self.listing.is_disassembly = true;
        true
    }

    /// `offset` is that of the text after the label.
    fn label(&mut self, name: &'t str, offset: usize) {
        self.end_words();
        let statement = self.listing.statements.len();
        if name.starts_with(".Lfunc_end") || self.listing.is_disassembly && self.declared.contains_key(name) {
            self.listing.breaks.push(statement);
        }
        if self.sections.current.is_code {
            self.listing.labels.push(Label { name, statement, declared: None });
        } else if is_constant_section(self.sections.current.name) {
            self.listing.data_labels.push((name, offset));
        }
    }

    fn directive(&mut self, line: &Line<'t>, code: &str, directive: &str, rest: &str) -> Result<(), ReadError> {
        let first = self.name(line, split_word(rest).0);
        let number = line.number as usize;
        let mut skip_past =
            |terminator| self.lines.skip_past(terminator).ok_or(ReadError::Unterminated { line: number, terminator });
        let mut buffer = [0; 48];
        let Some(lower) = buffer.get_mut(..directive.len()) else { return Ok(()) };
        lower.copy_from_slice(directive.as_bytes());
        lower.make_ascii_lowercase();
        match std::str::from_utf8(lower).unwrap_or_default() {
            ".amdgpu_metadata" => self.descriptors.read_metadata(skip_past(".end_amdgpu_metadata")?),
            ".amdgpu_pal_metadata" => _ = skip_past(".end_amdgpu_pal_metadata")?,
            ".amd_kernel_code_t" => _ = skip_past(".end_amd_kernel_code_t")?,
            ".amdhsa_kernel" => {
                self.declared.insert(first, Declared::Kernel(Some(self.descriptors.open(self.listing.target))));
            }
            name if name.starts_with(".amdhsa_") => self.descriptors.set(name, rest),
            ".end_amdhsa_kernel" => self.descriptors.close(),
            ".amdgpu_hsa_kernel" => _ = self.declared.insert(first, Declared::Kernel(None)),
            ".type" if rest.ends_with("function") || rest.ends_with("STT_FUNC") => {
                self.declared.entry(first).or_insert(Declared::Function);
            }
            ".set" | ".equ" | ".equiv" => {
                self.descriptors.define(first, rest.split_once(',').unwrap_or_default().1);
            }
            ".text" => self.enter(TEXT),
            ".rodata" => self.enter(Section { name: ".rodata", is_code: false }),
            ".data" | ".bss" => self.enter(Section { name: ".data", is_code: false }),
            name @ (".section" | ".pushsection") => {
                self.sections.pushed.extend((name == ".pushsection").then_some(self.sections.current));
                let flags = rest.split(',').nth(1).unwrap_or_default();
                self.enter(Section { name: first, is_code: first.starts_with(".text") || flags.contains('x') });
            }
            ".popsection" => {
                self.end_words();
                self.sections.current = self.sections.pushed.pop().unwrap_or(TEXT);
            }
            ".previous" => self.enter(self.sections.previous),
            name if needs_expansion(name) => return Err(ReadError::NeedsAssembler { line: number }),
            _ if !self.sections.current.is_code => {}
            ".fill" if is_padding(rest) => self.gap(Gap::Fill),
            name @ (".p2align" | ".p2alignl" | ".align" | ".balign" | ".balignl") => {
                let amount = rest.split(',').next().and_then(integer).and_then(|amount| u32::try_from(amount).ok());
                let bytes = if name.starts_with(".p2") { amount.and_then(|it| 1u32.checked_shl(it)) } else { amount };
                let bytes = bytes.filter(|bytes| (1..=1 << 16).contains(bytes));
                self.gap(bytes.map_or(Gap::Fill, |bytes| Gap::Alignment(bytes.into())));
            }
            name if entry_size(name) == Some(4)
                && !self.listing.is_disassembly
                && let Some(numbers) = words::numbers(rest) =>
            {
                self.words(line, code, &numbers);
            }
            name if emits_data(name) => {
                self.push(line, Self::span(line, code), Err(Obstacle::Data));
            }
            _ => {}
        }
        Ok(())
    }

    fn enter(&mut self, section: Section<'t>) {
        self.end_words();
        self.sections.enter(section);
    }

    fn gap(&mut self, gap: Gap) {
        self.end_words();
        self.listing.gaps.push((self.listing.statements.len(), gap));
    }

    fn instruction(&mut self, line: &Line<'t>, code: &str) {
        let span = Self::span(line, code);
        if let Some(known) = self.known.at(span.start) {
            return self.take(line, span, known);
        }
        let mut operands = Operands::new();
        let mut parse = |isa: Isa| {
            isa.parse_into(code, &|_| None, &mut operands)
                .map(|(description, encoded)| (description, encoded.bytes().len()))
        };
        match parse(self.listing.isa).or_else(|error| self.other_width.and_then(|isa| parse(isa).ok()).ok_or(error)) {
            Ok((description, size)) => {
                let start = span.start as u32;
                self.take(line, span, (description, &operands));
                // A mark may have changed places with the new statement.
                let new = self.listing.statements.last_mut().filter(|last| last.span.start == start);
                new.into_iter().for_each(|new| new.size = NonZeroU8::new(size as u8));
            }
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

    /// Takes the `numbers` of the directive `code`.
    fn words(&mut self, line: &Line<'t>, code: &str, numbers: &[(u32, &str)]) {
        if self.words.is_empty() && self.resumes_section() {
            self.listing.statements.push(self.statement(
                line,
                Self::span(line, code),
                0..0,
                Err(Obstacle::SplitSection),
            ));
            return;
        }
        for (index, &(value, text)) in numbers.iter().enumerate() {
            let span = Self::span(line, if index == 0 { code } else { text }).start..Self::span(line, text).end;
            self.words.push(&mut self.listing, value, Word { span, line: line.number, flags: self.flags, address: 0 });
        }
    }

    /// `llvm-objdump` gives up on one word at a time, and takes the rest of such an instruction for others. So from a
    /// word that it could not decode to the next label, this takes the words of each line's comment in place of its text.
    fn words_in_comment(&mut self, line: &Line<'t>, code: &str) -> bool {
        let is_wanted = !self.words.is_empty() || code.starts_with(".long");
        let Some((start, values)) = is_wanted.then(|| self.address(line)).flatten() else { return false };
        fill_up(&mut self.extents, self.listing.statements.len());
        for (value, address) in values.zip((start..).step_by(4)) {
            let word = Word { span: Self::span(line, code), line: line.number, flags: self.flags, address };
            self.words.push(&mut self.listing, value, word);
        }
        true
    }

    #[inline]
    fn end_words(&mut self) {
        if !self.words.is_empty() {
            self.words.decode(&mut self.listing, &mut self.extents);
        }
    }

    /// The address and the words of a line of a disassembly.
    fn address(&self, line: &Line<'t>) -> Option<(u64, impl Iterator<Item = u32> + Clone + use<'t>)> {
        let (address, words) = words::in_comment(line.comment)?;
        Some((
            address % (1 << SECTION_SHIFT) + (u64::from(self.sections.disassembled % (1 << 20)) << SECTION_SHIFT),
            words,
        ))
    }

    #[inline]
    fn statement(
        &self,
        line: &Line<'t>,
        span: Range<usize>,
        operands: Range<usize>,
        described: Result<Description, Obstacle>,
    ) -> Statement {
        let mut statement = Statement::new(operands, described);
        (statement.span, statement.line) = (span.start as u32..span.end as u32, line.number);
        statement.flags |= self.flags;
        statement
    }

    fn push(&mut self, line: &Line<'t>, span: Range<usize>, mut read: Result<(Description, &[Operand]), Obstacle>) {
        self.end_words();
        if self.resumes_section() {
            read = Err(Obstacle::SplitSection);
        }
        let first = self.listing.operands.len();
        self.listing.operands.extend_from_slice(read.map_or(&[], |(_, operands)| operands));
        let described = read.map(|(description, _)| description);
        self.listing.statements.push(self.statement(line, span, first..self.listing.operands.len(), described));
        if self.listing.is_disassembly {
            self.place_last(line);
        }
        let listing = &mut self.listing;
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

    /// Gives the last statement of a disassembly the address that `line` has for it. The names of labels need not be
    /// unique there, so a branch gets the distance that is in its word.
    fn place_last(&mut self, line: &Line<'t>) {
        let at = self.listing.statements.len() - 1;
        fill_up(&mut self.extents, at);
        let Some((start, mut words)) = self.address(line) else { return };
        self.extents.push(start..start + 4 * words.clone().count() as u64);
        let Some(first) = words.next() else { return };
        self.listing.statements[at].flags.set(StatementFlags::ZERO, first == 0);
        if let Some(position) = self.listing.label_position(at) {
            self.listing.operands_mut(at)[position] = Operand::immediate((first as i16).into());
        }
    }

    /// If the next statement follows one of another section, notes that, and returns whether older code runs into it.
    #[inline]
    fn resumes_section(&mut self) -> bool {
        if !self.sections.has_changed() {
            return false;
        }
        let (listing, next) = (&self.listing, self.listing.statements.len());
        let runs_on =
            |last: &Statement| last.is(StatementFlags::FALLS_THROUGH) && last.obstacle != Some(Obstacle::Data);
        let has_ended = listing.breaks.last() == Some(&next) || !listing.statements.last().is_some_and(runs_on);
        self.listing.breaks.push(next);
        self.sections.resume(has_ended)
    }
}

/// Gives the statements of a disassembly that have no address, up to number `count`, an empty range after the last one.
fn fill_up(extents: &mut Vec<Range<u64>>, count: usize) {
    let end = extents.last().map_or(0, |last| last.end);
    extents.resize(count, end..end);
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
