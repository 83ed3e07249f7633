//! Reads a function: its register table, then its body a line at a time, then the edges between its blocks.

use std::borrow::Cow;
use std::sync::Arc;

use gpu_flow::{Block, EntityRef, Inst, InstRange, with_room};
use gpu_isa::{Description, Flags, Isa, Kind, op};
use gpu_targets::waits::Operation;
use hashbrown::HashMap;

use super::function::BlockData;
use super::header::{Node, Value, unquote};
use super::instruction::State;
use super::instruction_reader::{LineReader, NAMED};
use super::names::Names;
use super::quoting::yaml_string;
use super::text::{count_lines, leading_number, line_start, next_line};
use super::{Function, Ir, LiveIn, OperandKind, ParseError, PhysReg, Register, Span, VirtReg, header_reader};

/// Tables of virtual registers are dense. A function may number as many as it has bytes, and a file this many more.
const SPARE_REGISTERS: usize = 1 << 20;

/// Reads the functions of a file, in order.
pub(super) struct FunctionReader<'a> {
    text: &'a str,
    ir: Arc<Ir<'a>>,
    reads_live_ins: bool,
    /// How far lines have been counted, and the line there.
    counted: (usize, usize),
    spare_registers: usize,
}

impl<'a> FunctionReader<'a> {
    pub fn new(text: &'a str, ir: Arc<Ir<'a>>, reads_live_ins: bool) -> Self {
        Self { text, ir, reads_live_ins, counted: (0, 1), spare_registers: SPARE_REGISTERS }
    }

    /// The line that holds `offset`, which must not be before the last one asked for.
    fn line_at(&mut self, offset: usize) -> usize {
        self.counted = (offset, self.counted.1 + count_lines(&self.text.as_bytes()[self.counted.0..offset]));
        self.counted.1
    }

    pub fn read(&mut self, document: Span) -> Result<Function<'a>, ParseError> {
        let (text, start, end) = (self.text, document.range().start, document.range().end);
        let header_reader::Document { header, start: first_field, body } = header_reader::read(&text[..end], start)?;
        let missing = |field| ParseError::at(text, first_field, format!("this function has no `{field}`"));
        let name = match header.node(&["name"]).map(|field| &field.value) {
            Some(Value::Scalar(name)) if !unquote(name).is_empty() => yaml_string(name).into_owned(),
            _ => return Err(missing("name:")),
        };
        let body = body.ok_or_else(|| missing("body: |"))?;
        let stack_ids = header.items(&["stack"]).iter().filter_map(|object| object.get("id")?.parse::<u32>().ok());
        let line = self.line_at(start);
        let first_body_line = self.line_at(body.range().start);
        let expected = (self.line_at(body.range().end) - first_body_line).min(body.range().len() / 32);
        let mut function = Function {
            text,
            ir: Arc::clone(&self.ir),
            name,
            span: Span::new(first_field, end),
            line,
            body,
            first_new_slot: stack_ids.max().map_or(0, |last| last.min(u32::MAX / 2) + 1),
            header,
            blocks: Vec::new(),
            successors: Vec::new(),
            live_ins: Vec::new(),
            instructions: with_room(expected),
            operands: with_room(expected * 5),
            memory: Vec::new(),
            sources: with_room(expected),
            comments: Vec::new(),
            symbol_offsets: Default::default(),
            opcodes: Names::default(),
            table_opcodes: Vec::new(),
            class_meanings: Default::default(),
            classes: Names::default(),
            other_registers: Names::default(),
            virtual_registers: Vec::new(),
            virtual_names: Names::default(),
            new_slots: Vec::new(),
            virtual_registers_cleared: false,
            insertions: Vec::new(),
            removals: Vec::new(),
        };
        let mut named = Vec::new();
        let register_limit = (end - start + self.spare_registers).min(NAMED as usize / 2);
        let mut reader = BodyReader {
            line: LineReader { function: &mut function, named: &mut named, register_limit, text, at: first_field },
            reads_live_ins: self.reads_live_ins,
            listed: Vec::new(),
            branches: Vec::new(),
            open_bundle: None,
        };
        reader.register_table()?;
        reader.body(first_body_line)?;
        reader.connect_blocks()?;
        self.spare_registers -= function.virtual_registers.len().saturating_sub(end - start);
        if !named.is_empty() {
            number_named_registers(&mut function, named);
        }
        Ok(function)
    }
}

struct BodyReader<'f, 'a> {
    line: LineReader<'f, 'a>,
    reads_live_ins: bool,
    /// For each block that has a `successors:` line, the numbers on it.
    listed: Vec<Option<Vec<u32>>>,
    /// The instructions that name a block.
    branches: Vec<Inst>,
    /// Where the bundle that is still open starts.
    open_bundle: Option<usize>,
}

impl<'a> BodyReader<'_, 'a> {
    /// Moves the entries of `registers:` out of the header, which keeps only their text.
    fn register_table(&mut self) -> Result<(), ParseError> {
        let Value::Lines { children, .. } = &mut self.line.function.header.root.value else { return Ok(()) };
        let Some(field) = children.iter_mut().find(|field| field.key == "registers") else { return Ok(()) };
        let table = Node { value: std::mem::take(&mut field.value), ..Node::default() };
        let scalar = |entry: &Node<'a>, key| match entry.field(key)?.value {
            Value::Scalar(Cow::Borrowed(text)) => Some(unquote(text)).filter(|text| !text.is_empty()),
            _ => None,
        };
        for entry in table.items() {
            let (Some(id), Some(class)) = (scalar(entry, "id"), scalar(entry, "class")) else {
                return Err(self.line.error("each entry of `registers:` needs an `id` and a `class`"));
            };
            let register = self.line.virtual_register(id)?;
            self.line.set_class(register, class);
            let preferred = match scalar(entry, "preferred-register").map(|name| (name, name.strip_prefix('%'))) {
                Some((_, Some(name))) => Some(Register::Virtual(self.line.virtual_register(name)?)),
                Some((name, None)) => PhysReg::parse(name).map(Register::Physical),
                None => None,
            };
            let flags = entry.field("flags").map_or(&[][..], Node::items);
            let described = self.line.virtual_register_mut(register);
            described.preferred = preferred;
            described.whole_wave = flags.iter().any(|flag| flag.scalar() == Some("WWM_REG"));
        }
        Ok(())
    }

    fn body(&mut self, first_line: usize) -> Result<(), ParseError> {
        let body = self.line.function.body.range();
        let text = &self.line.function.text[..body.end];
        let (mut start, mut number) = (body.start, first_line as u32);
        while start < body.end {
            let end = next_line(text, start);
            (self.line.text, self.line.at) = (&text[..end], start);
            self.line.skip_blanks();
            if !self.line.at_line_end() && self.line.peek() != b'#' {
                self.read_line(Span::new(start, end), number)?;
            }
            (start, number) = (end, number + 1);
        }
        if self.line.function.blocks.is_empty() {
            return Err(ParseError::at(text, body.start - 1, "the body has no block; start it with `bb.0:`"));
        }
        self.expect_closed_bundle()
    }

    fn expect_closed_bundle(&self) -> Result<(), ParseError> {
        let unclosed =
            |start| Err(ParseError::at(self.line.text, start, "this bundle has no `}` on a line of its own"));
        self.open_bundle.map_or(Ok(()), unclosed)
    }

    fn read_line(&mut self, line: Span, number: u32) -> Result<(), ParseError> {
        let rest = self.line.rest();
        if rest.starts_with("bb.") {
            return self.label(line);
        }
        let Some(block) = self.line.function.blocks.len().checked_sub(1) else {
            return Err(self.line.error("expected a block's label, such as `bb.0:`"));
        };
        if rest.starts_with("successors:") {
            self.preamble_line(block, line, "successors:", Self::successor)?;
            self.listed[block].get_or_insert_default();
        } else if rest.starts_with("liveins:") {
            let read_item = if self.reads_live_ins { Self::live_in } else { Self::skip_line };
            self.preamble_line(block, line, "liveins:", read_item)?;
            self.line.function.blocks[block].live_in_lines.push(line);
        } else if self.line.eat(b'}') {
            if self.open_bundle.take().is_none() || !self.line.at_line_end() {
                return Err(self.line.error("a `}` closes a bundle, on a line of its own"));
            }
        } else {
            self.instruction(number)?;
        }
        let function = &mut *self.line.function;
        let block = &mut function.blocks[block];
        block.insts.end = Inst::new(function.instructions.len());
        block.sources_end = function.sources.len();
        block.end = line.range().end;
        Ok(())
    }

    fn instruction(&mut self, number: u32) -> Result<(), ParseError> {
        let state = if self.open_bundle.is_some() { State::IN_BUNDLE } else { State::empty() };
        let start = self.line.at;
        let instruction = self.line.instruction(number, state)?;
        if instruction.opens_bundle() {
            self.expect_closed_bundle()?;
            self.open_bundle = Some(start);
        }
        let function = &*self.line.function;
        if function.operands[instruction.operand_range()].iter().any(|op| matches!(op.kind, OperandKind::Block(_))) {
            self.branches.push(Inst::new(function.instructions.len() - 1));
        }
        Ok(())
    }

    fn label(&mut self, line: Span) -> Result<(), ParseError> {
        self.expect_closed_bundle()?;
        let rest = self.line.rest();
        let number = leading_number(&rest[3..]).filter(|(_, after)| after.contains(':'));
        let (number, _) = number.ok_or_else(|| self.line.error("expected a block's label, such as `bb.0:`"))?;
        let after_colon = rest.rsplit(':').next().unwrap_or_default().trim_ascii();
        if !after_colon.is_empty() && !rest.contains(';') {
            return Err(self.line.error("a block's label needs a line of its own"));
        }
        let function = &mut *self.line.function;
        let (insts, live_ins) = (function.instructions.len(), function.live_ins.len());
        function.blocks.push(BlockData {
            number,
            insts: InstRange::new(insts, insts),
            successors: 0..0,
            live_ins: live_ins..live_ins,
            live_ins_changed: false,
            live_in_lines: Vec::new(),
            label: Span::new(self.line.at, self.line.at + rest.trim_ascii_end().len()),
            preamble_end: line.range().end,
            end: line.range().end,
            sources_end: function.sources.len(),
        });
        self.listed.push(None);
        Ok(())
    }

    /// Reads a list that stands between a block's label and its instructions.
    fn preamble_line(
        &mut self,
        block: usize,
        line: Span,
        key: &str,
        read_item: fn(&mut Self, usize) -> Result<(), ParseError>,
    ) -> Result<(), ParseError> {
        if !self.line.function.blocks[block].insts.is_empty() {
            return Err(self.line.error(format!("`{key}` must come before the block's instructions")));
        }
        self.line.function.blocks[block].preamble_end = line.range().end;
        self.line.at += key.len();
        self.line.skip_blanks();
        while !self.line.at_line_end() {
            read_item(self, block)?;
            self.line.skip_blanks();
            if !self.line.eat(b',') && !self.line.at_line_end() {
                return Err(self.line.error(format!("expected a comma in `{key}`")));
            }
        }
        Ok(())
    }

    fn successor(&mut self, block: usize) -> Result<(), ParseError> {
        let number = self.line.rest().strip_prefix("%bb.").and_then(leading_number);
        let (number, _) = number.ok_or_else(|| self.line.error("expected a block, such as `%bb.1`"))?;
        self.listed[block].get_or_insert_default().push(number);
        self.line.item();
        Ok(())
    }

    fn skip_line(&mut self, _: usize) -> Result<(), ParseError> {
        self.line.at = self.line.text.len();
        Ok(())
    }

    fn live_in(&mut self, block: usize) -> Result<(), ParseError> {
        let mut live_in = LiveIn::from(self.line.physical_register()?);
        if self.line.eat(b':') {
            let mask = self.line.name();
            let lanes = mask.strip_prefix("0x").map_or_else(|| mask.parse(), |hex| u64::from_str_radix(hex, 16));
            live_in.lanes = lanes.map_err(|_| self.line.error("expected a lane mask, such as `0x3`"))?;
        }
        self.line.function.live_ins.push(live_in);
        self.line.function.blocks[block].live_ins.end += 1;
        Ok(())
    }

    /// Turns labels into blocks. Without a `successors:` line, a block goes on to the blocks that it names,
    /// and to the next one unless it ends in a barrier. A branch's target counts even if the line omits it.
    fn connect_blocks(&mut self) -> Result<(), ParseError> {
        let function = &mut *self.line.function;
        let text = function.text;
        let mut by_number = HashMap::with_capacity(function.blocks.len());
        for (index, block) in function.blocks.iter().enumerate() {
            if by_number.insert(block.number, Block::new(index)).is_some() {
                return Err(ParseError::at(text, block.label.range().start, format!("a second `bb.{}`", block.number)));
            }
        }
        let find = |number: u32, at: usize| {
            let unknown = || ParseError::at(text, at, format!("there is no block `%bb.{number}`"));
            by_number.get(&number).copied().ok_or_else(unknown)
        };
        let mut branches = self.branches.iter().peekable();
        // For each block, the last block that was given it as a successor.
        let mut reached_from = vec![None; function.blocks.len()];
        for (index, listed) in self.listed.iter().enumerate() {
            let (insts, first) = (function.blocks[index].insts, function.successors.len());
            let falls_through =
                listed.is_none() && index + 1 < function.blocks.len() && !ends_in_barrier(function, insts);
            let mut add = |successor: Block| {
                if reached_from[successor.index()].replace(index) != Some(index) {
                    function.successors.push(successor);
                }
            };
            for &number in listed.iter().flatten() {
                add(find(number, line_start(text, function.blocks[index].label.range().start))?);
            }
            while let Some(inst) = branches.next_if(|&&inst| insts.contains(inst)) {
                let instruction = function.instructions[inst.index()];
                let opcode = function.table_opcodes[instruction.opcode.index()];
                // An opcode that the table lacks may well be a branch.
                let is_edge = || match listed {
                    Some(_) => opcode.and_then(Isa::describe_anywhere).is_none_or(|it| it.has(Flags::BRANCH)),
                    None => !matches!(opcode, Some(op::PHI | op::G_PHI)),
                };
                for operand in &mut function.operands[instruction.operand_range()] {
                    let OperandKind::Block(target) = &mut operand.kind else { continue };
                    let is_listed = listed.as_ref().is_some_and(|few| few.len() <= 2 && few.contains(&target.as_u32()));
                    *target = find(target.as_u32(), function.sources[inst.index()].text.range().start)?;
                    if !is_listed && is_edge() {
                        add(*target);
                    }
                }
            }
            if falls_through {
                add(Block::new(index + 1));
            }
            function.blocks[index].successors = first..function.successors.len();
        }
        Ok(())
    }
}

fn ends_in_barrier(function: &Function<'_>, insts: InstRange) -> bool {
    let describe = |inst| function.table_opcodes[function.opcode(inst).index()].and_then(Isa::describe_anywhere);
    let is_debug = |description: &Option<Description>| description.is_some_and(|it| it.kind() == Kind::Debug);
    let last = insts.iter().rev().map(describe).find(|description| !is_debug(description)).flatten();
    last.is_some_and(|last| last.has(Flags::BARRIER) || last.operation() == Operation::IndirectJump)
}

/// Gives the named virtual registers the indices after the numbered ones.
fn number_named_registers(function: &mut Function<'_>, named: Vec<super::VirtualRegister>) {
    let first = function.virtual_registers.len() as u32;
    let renumber = |register: &mut VirtReg| {
        if let Some(index) = register.as_u32().checked_sub(NAMED) {
            *register = VirtReg::from_u32(first + index);
        }
    };
    function.virtual_registers.extend(named);
    for described in &mut function.virtual_registers {
        if let Some(Register::Virtual(register)) = &mut described.preferred {
            renumber(register);
        }
    }
    for operand in &mut function.operands {
        if let OperandKind::Virtual(register, _) = &mut operand.kind {
            renumber(register);
        }
    }
}
