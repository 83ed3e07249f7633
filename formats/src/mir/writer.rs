//! Writes a function: a cursor copies the source text, and stops wherever an edit was made.

use std::borrow::Cow;
use std::fmt::{self, Display, Formatter};

use gpu_flow::{EntityRef, Inst};

use super::function::BlockData;
use super::header::Value;
use super::instruction::{Source, State};
use super::text::FLAG_WORDS;
use super::text::{line_start, next_line};
use super::{Bank, Function, Header, Instruction, Operand, OperandKind, PhysReg, SpillKind};

impl Display for Function<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let newline = if self.text[..self.body.range().start].ends_with("\r\n") { "\r\n" } else { "\n" };
        let header = self.final_header();
        let Value::Lines { indent, children } = &header.root.value else { return Err(fmt::Error) };
        for (index, field) in children.iter().enumerate() {
            match field.source {
                Some(source) if field.key == "body" => {
                    let start = source.as_ptr().addr() - self.text.as_ptr().addr();
                    let mut writer = BodyWriter { function: self, f, newline, copied: start, next_source: 0 };
                    self.blocks.iter().try_for_each(|block| writer.block(block))?;
                    writer.copy_up_to(start + source.len())?;
                }
                Some(source) if index + 1 == children.len() => f.write_str(source)?,
                _ => field.write_lines(f, *indent, newline)?,
            }
        }
        Ok(())
    }
}

impl<'a> Function<'a> {
    /// The instruction as it is now, in MIR's syntax.
    pub fn display(&self, inst: Inst) -> impl Display {
        fmt::from_fn(move |f| self.write_instruction(f, self.instruction(inst)))
    }

    /// The header, with the edits that are kept apart from it.
    fn final_header(&self) -> Cow<'_, Header<'a>> {
        let mut header = Cow::Borrowed(&self.header);
        for (slot, id) in self.new_slots.iter().zip(self.first_new_slot..) {
            let stack_id = if slot.kind == SpillKind::Scratch { "default" } else { "sgpr-spill" };
            let (size, alignment) = (slot.bytes, slot.alignment);
            let entry =
                format!("{{ id: {id}, type: spill-slot, size: {size}, alignment: {alignment}, stack-id: {stack_id} }}");
            header.to_mut().push(&["stack"], entry);
        }
        if self.virtual_registers_cleared {
            if header.node(&["registers"]).is_some() {
                header.to_mut().set(&["registers"], "[]");
            }
            if !header.items(&["liveins"]).is_empty() {
                let (list, indent) = header.to_mut().node_mut(&["liveins"]);
                for entry in list.children_mut(indent).iter_mut().filter(|entry| entry.field("virtual-reg").is_some()) {
                    entry.field_mut("virtual-reg", indent).value = Value::Scalar("''".into());
                }
            }
        }
        header
    }

    fn write_instruction(&self, f: &mut Formatter<'_>, instruction: &Instruction) -> fmt::Result {
        let source = instruction.source.expand().map_or_else(Source::default, |source| self.sources[source.index()]);
        let operands = &self.operands[instruction.operand_range()];
        let num_results = operands.iter().take_while(|operand| operand.is_def() && !operand.is_implicit()).count();
        let (results, others) = operands.split_at(num_results);
        for (index, result) in results.iter().enumerate() {
            self.write_operand(f, result)?;
            f.write_str(if index + 1 == num_results { " = " } else { ", " })?;
        }
        f.write_str(self.text(source.modifiers))?;
        f.write_str(self.opcode_name(instruction.opcode))?;
        let mut separator = " ";
        for operand in others {
            f.write_str(std::mem::replace(&mut separator, ", "))?;
            f.write_str(match (operand.is_implicit(), operand.is_def()) {
                (true, true) => "implicit-def ",
                (true, false) => "implicit ",
                (false, true) => "def ",
                (false, false) => "",
            })?;
            self.write_operand(f, operand)?;
        }
        if !source.annotations.is_empty() {
            f.write_str(separator)?;
            f.write_str(self.text(source.annotations))?;
        }
        for (index, memory) in self.memory[instruction.memory_range()].iter().enumerate() {
            f.write_str(if index == 0 { " :: " } else { ", " })?;
            if memory.text.is_empty() { memory.write_new(f) } else { f.write_str(self.text(memory.text)) }?;
        }
        Ok(())
    }

    fn write_operand(&self, f: &mut Formatter<'_>, operand: &Operand) -> fmt::Result {
        for (word, _) in FLAG_WORDS.iter().filter(|(_, flag)| operand.flags.contains(*flag)) {
            f.write_str(word)?;
            f.write_str(" ")?;
        }
        match operand.kind {
            OperandKind::Virtual(register, part) => {
                f.write_str(&self.virtual_register_name(register))?;
                part.map_or(Ok(()), |part| write!(f, ".{part}"))?;
                let class = self.virtual_register(register).class.filter(|_| operand.is_def() || operand.is_undef());
                class.map_or(Ok(()), |class| write!(f, ":{}", self.class_name(class)))?;
            }
            OperandKind::Physical(register) => self.write_register(f, register)?,
            OperandKind::Immediate(value) => f.write_str(itoa::Buffer::new().format(value))?,
            OperandKind::Block(block) => write!(f, "%bb.{}", self.block_number(block))?,
            OperandKind::Stack(slot) => slot.fmt(f)?,
            OperandKind::Literal(value) => write!(f, "{value}")?,
            OperandKind::Wide([low, high]) | OperandKind::Literal64([low, high]) => {
                write!(f, "{}", i64::from(high) << 32 | i64::from(low))?;
            }
            OperandKind::RegisterMask(span) | OperandKind::Text(span) => match self.symbol_offsets.get(&span.start) {
                Some(&bytes) => write_with_offset(f, self.text(span), bytes)?,
                None => f.write_str(self.text(span))?,
            },
        }
        operand.tied_def.map_or(Ok(()), |index| write!(f, "(tied-def {index})"))
    }

    fn write_register(&self, f: &mut Formatter<'_>, register: PhysReg) -> fmt::Result {
        if register.bank == Bank::Other { f.write_str(&self.register_name(register)) } else { register.fmt(f) }
    }
}

/// Writes `symbol`, such as `@table + 4`, with `bytes` added to its offset.
fn write_with_offset(f: &mut Formatter<'_>, symbol: &str, bytes: i64) -> fmt::Result {
    let split = |sign, factor: i64| {
        let (name, digits) = symbol.rsplit_once(sign)?;
        Some((name, factor.saturating_mul(digits.trim().parse().ok()?)))
    };
    let (name, offset) = split(" + ", 1).or(split(" - ", -1)).unwrap_or((symbol, 0));
    let offset = offset.saturating_add(bytes);
    write!(f, "{name} {} {}", if offset < 0 { '-' } else { '+' }, offset.unsigned_abs())
}

struct BodyWriter<'w, 'f, 'a> {
    function: &'w Function<'a>,
    f: &'w mut Formatter<'f>,
    newline: &'static str,
    /// The source text before this offset has been written or dropped.
    copied: usize,
    /// The first source instruction that has been neither kept nor dropped.
    next_source: usize,
}

impl<'a> BodyWriter<'_, '_, 'a> {
    fn copy_up_to(&mut self, end: usize) -> fmt::Result {
        if self.copied < end {
            self.f.write_str(&self.function.text[self.copied..end])?;
            self.copied = end;
        }
        Ok(())
    }

    /// The whole line that holds `offset`.
    fn line(&self, offset: u32) -> std::ops::Range<usize> {
        let text = self.function.text;
        line_start(text, offset as usize)..next_line(text, offset as usize)
    }

    fn indentation(&self, offset: u32) -> &'a str {
        &self.function.text[self.line(offset).start..offset as usize]
    }

    /// Drops the lines of removed instructions, up to source instruction `end`.
    fn drop_sources(&mut self, end: usize) -> fmt::Result {
        while self.next_source < end {
            let line = self.line(self.function.sources[self.next_source].text.start);
            self.copy_up_to(line.start)?;
            self.copied = line.end;
            self.next_source += 1;
        }
        Ok(())
    }

    /// Copies up to `at`, which is the start of a line or the end of a file that lacks its last line break.
    fn start_line(&mut self, at: usize, block: &BlockData, depth: usize) -> fmt::Result {
        let lacks_break = self.copied < at && !self.function.text[..at].ends_with('\n');
        self.copy_up_to(at)?;
        let newline = if lacks_break { self.newline } else { "" };
        write!(self.f, "{newline}{}{:2$}", self.indentation(block.label.start), "", 2 * depth)
    }

    fn block(&mut self, block: &BlockData) -> fmt::Result {
        let function = self.function;
        if block.live_ins_changed {
            self.live_ins(block)?;
        }
        let mut rest = &function.instructions[block.insts.indices()];
        // The end of the last kept instruction's text.
        let mut previous = block.label.end;
        loop {
            let (new, after) = rest.split_at(rest.iter().take_while(|instruction| instruction.is_new()).count());
            let kept = after.first().and_then(|instruction| Some((instruction, instruction.source.expand()?.index())));
            // A bundle's `}` lies between the lines of two instructions, and its new members must precede it.
            let (members, others) = new.split_at(new.iter().take_while(|instruction| instruction.in_bundle()).count());
            for member in members {
                self.new_instruction(member, self.line(previous).end, block)?;
            }
            self.drop_sources(kept.map_or(block.sources_end, |(_, source)| source))?;
            for other in others {
                let at = kept.map_or(block.end, |(_, source)| self.line(function.sources[source].text.start).start);
                self.new_instruction(other, at, block)?;
            }
            let Some((instruction, source)) = kept else { return Ok(()) };
            let text = function.sources[source].text;
            if instruction.state.contains(State::EDITED) {
                self.copy_up_to(text.range().start)?;
                function.write_instruction(self.f, instruction)?;
                self.copied = text.range().end;
                if instruction.comment.is_some() {
                    self.copy_up_to(function.text[..self.line(text.end).end].trim_ascii_end().len())?;
                    self.comment(instruction)?;
                }
            }
            (self.next_source, previous, rest) = (source + 1, text.end, &after[1..]);
        }
    }

    fn new_instruction(&mut self, instruction: &Instruction, at: usize, block: &BlockData) -> fmt::Result {
        self.start_line(at, block, 1 + usize::from(instruction.in_bundle()))?;
        self.function.write_instruction(self.f, instruction)?;
        self.comment(instruction)?;
        self.f.write_str(self.newline)
    }

    fn comment(&mut self, instruction: &Instruction) -> fmt::Result {
        let comment = instruction.comment.expand().map(|comment| &self.function.comments[comment.index()]);
        comment.map_or(Ok(()), |comment| write!(self.f, " ; {comment}"))
    }

    fn live_ins(&mut self, block: &BlockData) -> fmt::Result {
        for line in &block.live_in_lines {
            self.copy_up_to(line.range().start)?;
            self.copied = line.range().end;
        }
        let live_ins = &self.function.live_ins[block.live_ins.clone()];
        if live_ins.is_empty() {
            return Ok(());
        }
        self.start_line(block.preamble_end, block, 1)?;
        for (index, live_in) in live_ins.iter().enumerate() {
            self.f.write_str(if index == 0 { "liveins: " } else { ", " })?;
            self.function.write_register(self.f, live_in.register)?;
            if live_in.lanes != u64::MAX {
                write!(self.f, ":0x{:016X}", live_in.lanes)?;
            }
        }
        self.f.write_str(self.newline)
    }
}
