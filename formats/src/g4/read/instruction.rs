//! Instruction lines: `[prefix] opcode (lanes) [(condition)flag] operands [{options}] [// comment]`.

use super::Reader;
use super::operand::split;
use crate::g4::kernel::{Base, GRF_BYTES, Instruction, Kernel, Mode, Operand, Region, Use};
use crate::g4::message;
use crate::g4::opcode::{CONDITIONS, Kind, Type};
use gpu_targets::FileId;
use smallvec::SmallVec;

type Operands = SmallVec<[Operand; 8]>;

/// Takes the first of `words`, if `read` makes something of it.
fn take_if<'t, T>(words: &mut &[&'t str], read: impl FnOnce(&'t str) -> Option<T>) -> Option<T> {
    let value = read(words.first()?)?;
    *words = &words[1..];
    Some(value)
}

/// Splits at white space, except within the brackets of an indirect operand.
fn words(mut code: &str) -> SmallVec<[&str; 10]> {
    let mut words = SmallVec::new();
    while !code.is_empty() {
        let mut in_brackets = false;
        let end = code.bytes().position(|byte| {
            in_brackets = (in_brackets || byte == b'[') && byte != b']';
            byte.is_ascii_whitespace() && !in_brackets
        });
        let (word, rest) = code.split_at(end.unwrap_or(code.len()));
        words.push(word);
        code = rest.trim_ascii_start();
    }
    words
}

fn parenthesised(word: &str) -> Option<&str> {
    word.strip_prefix('(')?.strip_suffix(')')
}

/// Reads `16|M16`.
fn execution_size(text: &str) -> Option<(u8, u8)> {
    let (lanes, first) = split(text, b'|').unwrap_or((text, "M0"));
    let (lanes, first): (u8, u8) = (lanes.parse().ok()?, first.strip_prefix('M')?.parse().ok()?);
    (lanes.is_power_of_two() && lanes <= 32 && first <= 32 - lanes).then_some((lanes, first))
}

/// The number after `name` in a message's comment.
fn stated_length(comment: &str, name: &str) -> Option<u32> {
    let (_, rest) = comment.split_once(name)?;
    rest[..rest.bytes().take_while(u8::is_ascii_digit).count()].parse().ok()
}

impl<'t> Reader<'t> {
    /// Notes where a copy was removed. A line that only looks like such a note is a comment.
    pub(super) fn coalesced_copy(&mut self, text: &'t str, line: u32) {
        let start = self.kernel.operands.len();
        match self.parse(text, line) {
            Ok(Some(copy)) if copy.kind == Kind::Move => self.push(Instruction { kind: Kind::Coalesced, ..copy }),
            _ => self.kernel.operands.truncate(start),
        }
    }

    pub(super) fn instruction(&mut self, text: &'t str, line: u32) -> Result<(), String> {
        if let Some(inst) = self.parse(text, line)? {
            self.push(inst);
        }
        Ok(())
    }

    fn push(&mut self, inst: Instruction<'t>) {
        if !self.is_open {
            self.start_block();
        }
        // A join starts its block, and the entry block will start with the copy of r0.
        let is_occupied = self.kernel.blocks.last().is_some_and(|block| !block.insts.is_empty());
        if inst.kind == Kind::Join && (is_occupied || self.kernel.blocks.len() == 1) {
            self.start_block();
        }
        self.kernel.insts.push(inst);
        if let Some(block) = self.kernel.blocks.last_mut() {
            block.insts.end += 1;
        }
        match inst.kind {
            // A join that can branch is a block of its own.
            Kind::Join if inst.num_operands > 0 => _ = self.start_block(),
            Kind::Join => {}
            kind => self.is_open = !kind.is_branch() && !inst.ends_thread,
        }
    }

    /// Reads an instruction and stores its operands. IGC's markers give `None`.
    fn parse(&mut self, text: &'t str, line: u32) -> Result<Option<Instruction<'t>>, String> {
        let (code, comment) = match memchr::memchr(b'/', text.as_bytes()).map(|at| text.split_at(at)) {
            Some((code, comment)) => (code, comment.strip_prefix("//").ok_or("a comment starts with `//`")?),
            None => (text, ""),
        };
        let (code, options) = match code.trim_ascii().strip_suffix('}') {
            Some(code) => code.rsplit_once('{').ok_or("a `}` has no `{`")?,
            None => (code, ""),
        };
        let words = words(code.trim_ascii());
        let mut words = &words[..];
        let prefix = take_if(&mut words, parenthesised).unwrap_or("");
        let mnemonic = *words.split_off_first().ok_or("expected an instruction")?;
        if mnemonic == "intrinsic.pseudo_kill" {
            return Ok(None);
        }
        let kind = Kind::of(mnemonic)?;
        let (lanes, first_lane) = match take_if(&mut words, parenthesised) {
            _ if kind == Kind::Pause => (1, 0),
            Some(size) => execution_size(size).ok_or_else(|| format!("`({size})` is no execution size"))?,
            None => return Err(format!("`{mnemonic}` needs an execution size such as `(16)`")),
        };
        let (no_mask, predicate) = match prefix {
            "W" => (true, ""),
            _ => prefix.strip_prefix("W&").map_or((false, prefix), |predicate| (true, predicate)),
        };
        let condition = take_if(&mut words, |word| {
            let (name, flag) = split(word.strip_prefix('(')?, b')')?;
            Some((CONDITIONS.iter().position(|&(known, _)| known == name)? as u8, flag))
        });
        let mut inst = Instruction {
            kind,
            mnemonic,
            lanes,
            first_lane,
            no_mask,
            predicated: !predicate.is_empty(),
            saturates: words.first().is_some_and(|word| word.starts_with("(sat)")),
            ends_thread: options.split(',').any(|option| option.trim_ascii() == "EOT"),
            condition: condition.map(|(condition, _)| condition),
            options,
            comment,
            line,
            first_operand: self.kernel.operands.len() as u32,
            num_operands: 0,
        };

        let mut operands = match kind {
            Kind::Send => self.message_operands(&inst, words)?,
            Kind::Matrix => self.matrix_operands(&inst, words)?,
            Kind::Pause => Operands::new(),
            _ if kind.is_branch() => self.branch_operands(&mut inst, words)?,
            _ => self.arithmetic_operands(&inst, words)?,
        };
        let mut written = operands.iter().take_while(|operand| operand.is_written()).count();
        if let Some((_, flag)) = condition.filter(|_| kind != Kind::Select) {
            operands.insert(written, self.flag(flag, Use::Condition)?);
            written += 1;
        }
        if inst.predicated {
            operands.insert(written, self.predicate(predicate)?);
        }
        operands.iter_mut().try_for_each(|operand| self.measure(&inst, operand))?;
        inst.num_operands = operands.len() as u8;
        self.kernel.has_pointers |= operands.iter().any(|operand| operand.mode != Mode::Direct);
        self.kernel.has_square_product |= kind == Kind::Matrix && mnemonic.ends_with(".8x8");
        self.kernel.operands.extend_from_slice(&operands);
        Ok(Some(inst))
    }

    /// Reads `!P1.0` or `f0.0.any16h`.
    fn predicate(&self, text: &str) -> Result<Operand, String> {
        let flag = text.trim_start_matches('!');
        let (name, usage) = match flag.strip_suffix('h').and_then(|flag| flag.rsplit_once(".a")) {
            Some((name, control)) => {
                let group = control.strip_prefix("ny").or(control.strip_prefix("ll")).and_then(execution_size);
                let (group, _) = group.ok_or_else(|| format!("cannot read the predicate `{text}`"))?;
                (name, Use::Predicate { group, any: control.starts_with('n') })
            }
            None => (flag, Use::Predicate { group: 1, any: false }),
        };
        Ok(Operand { modifier: (flag.len() < text.len()).into(), ..self.flag(name, usage)? })
    }

    fn arithmetic_operands(&mut self, inst: &Instruction, words: &[&'t str]) -> Result<Operands, String> {
        let [destination, sources @ ..] = words else { return Err("the instruction has no operands".into()) };
        if !(1..=3).contains(&sources.len()) {
            return Err(format!("expected one to three sources, not {}", sources.len()));
        }
        let mut operands = Operands::new();
        operands.push(self.operand(destination.trim_start_matches("(sat)"), Use::Destination)?);
        for source in sources {
            operands.push(match source.strip_prefix('@') {
                Some(relocation) => self.relocation(inst, relocation)?,
                None => self.operand(source, Use::Source)?,
            });
        }
        for (operand, word) in operands.iter().zip(words) {
            let is_stored = self.kernel.file_of(operand).is_some();
            let is_well_formed = match (operand.mode, operand.region) {
                (Mode::Address { .. }, _) => true,
                _ if operand.element.is_none() => operand.base == Base::Null,
                (_, Region::Stride(1..)) if operand.is_written() => operand.immediate().is_none(),
                _ if operand.is_written() => operand.base == Base::Null,
                (Mode::Direct, Region::Absent | Region::Gathered(..)) => !is_stored,
                _ => true,
            };
            if !is_well_formed {
                return Err(format!("`{word}` lacks the region or the type that its place in the instruction needs"));
            }
        }
        Ok(operands)
    }

    /// Reads `R_SYM_ADDR_32("table",0x6E10CA2E):ud`, or its twin for the high half.
    fn relocation(&mut self, inst: &Instruction, text: &'t str) -> Result<Operand, String> {
        let (kind, rest) = text.split_once("(\"").ok_or_else(|| format!("cannot read the relocation `@{text}`"))?;
        let is_high = match kind {
            "R_SYM_ADDR_32" => false,
            "R_SYM_ADDR_32_HI" => true,
            _ => return Err(format!("relocations of the kind {kind} are not supported")),
        };
        let name = rest.strip_suffix("):ud").and_then(|rest| rest.rsplit_once("\",")).map(|(name, _)| name);
        let name = name.ok_or_else(|| format!("cannot read the relocation `@{text}`"))?;
        if inst.kind != Kind::Move || !inst.options.contains("NoCompact") {
            return Err("a relocation must be the source of a `mov` with `{NoCompact}`".into());
        }
        let index = *self.symbols.entry(name).or_insert_with(|| {
            self.kernel.symbols.push(name);
            self.kernel.symbols.len() as u32 - 1
        });
        Ok(Operand::new(Use::Source, Base::Symbol { index, is_high }, 0, Region::Absent, Some(Type::DWORD)))
    }

    /// Reads an operand of `registers` whole registers.
    fn whole_registers(&self, word: &str, registers: u32, is_result: bool) -> Result<Operand, String> {
        let registers = u8::try_from(registers).ok().filter(|&count| count < 32).ok_or("an operand is too long")?;
        let operand =
            self.operand(word, if is_result { Use::Result { registers } } else { Use::Payload { registers } })?;
        let is_general = self.kernel.file_of(&operand) == Some(FileId::GRF) && operand.mode == Mode::Direct;
        match operand.base {
            Base::Null => Ok(operand),
            _ if !is_general => Err(format!("`{word}` must be general registers")),
            _ if registers == 0 => Ok(Operand { base: Base::Null, offset: 0, ..operand }),
            _ => Ok(operand),
        }
    }

    fn message_operands(&self, inst: &Instruction, words: &[&str]) -> Result<Operands, String> {
        let (registers, descriptors) = match words.len() {
            3 | 4 => words.split_at(2),
            5 => words.split_at(3),
            _ => return Err("a send takes `dst src0 desc` or `dst src0 src1 exdesc desc`".into()),
        };
        let descriptors = descriptors.iter().map(|word| {
            let descriptor = self.operand(word, Use::Descriptor)?;
            let is_address =
                self.kernel.file_of(&descriptor) == Some(FileId::ADDRESS) && descriptor.mode == Mode::Direct;
            if is_address || descriptor.immediate().is_some() {
                Ok(descriptor)
            } else {
                Err(format!("the descriptor `{word}` must be a number or an address register"))
            }
        });
        let descriptors: Operands = descriptors.collect::<Result<_, String>>()?;
        let encoded = descriptors.last().and_then(Operand::immediate).map(message::lengths);
        let mut operands = Operands::new();
        for (index, (word, name)) in registers.iter().zip(["dstLen=", "src0Len=", "src1Len="]).enumerate() {
            let encoded = encoded.and_then(|lengths| lengths.get(index).copied());
            let length = match (stated_length(inst.comment, name), encoded) {
                (Some(stated), Some(encoded)) if stated != encoded => {
                    return Err(format!("the comment says {name}{stated}, but the descriptor says {encoded}"));
                }
                (Some(length), _) | (None, Some(length)) => length,
                (None, None) if word.starts_with("null") => 0,
                (None, None) => return Err(format!("the send's comment must give `{name}N`, as IGC's dump does")),
            };
            operands.push(self.whole_registers(word, length, index == 0)?);
        }
        operands.extend(descriptors);
        Ok(operands)
    }

    /// `dpas.DxR` adds to `R` rows the product of a matrix of `D` registers and one of `R`.
    fn matrix_operands(&self, inst: &Instruction, words: &[&str]) -> Result<Operands, String> {
        let size = |text: &str| text.parse::<u32>().ok().filter(|size| (1..=8).contains(size));
        let shape = split(inst.mnemonic, b'.').and_then(|(_, shape)| split(shape, b'x'));
        let (Some((Some(depth), Some(rows))), 4) = (shape.map(|(depth, rows)| (size(depth), size(rows))), words.len())
        else {
            return Err("expected `dpas.DEPTHxROWS (8) dst src0 src1 src2`".into());
        };
        let sums = |word: &str| {
            let element = word.rsplit_once(':').and_then(|(_, name)| Type::named(name)).map_or(4, Type::bytes);
            (rows * u32::from(inst.lanes) * element).div_ceil(GRF_BYTES)
        };
        // A pair of threads shares the second factor of `dpasw`.
        let second = if inst.mnemonic.starts_with("dpasw") { rows.div_ceil(2) } else { rows };
        let lengths = [sums(words[0]), sums(words[1]), depth, second];
        (0..4).map(|index| self.whole_registers(words[index], lengths[index], index == 0)).collect()
    }

    fn branch_operands(&mut self, inst: &mut Instruction, words: &[&'t str]) -> Result<Operands, String> {
        let link = |usage, region, word: Option<&&str>| {
            let operand = word.map(|word| self.operand(word, usage)).transpose()?;
            let (base, offset) = operand.map_or((Base::Null, 0), |operand| (operand.base, operand.offset));
            match operand {
                Some(operand) if self.kernel.file_of(&operand) != Some(FileId::GRF) || operand.mode != Mode::Direct => {
                    Err("a return address must be in a general register".to_owned())
                }
                _ => Ok(Operand::new(usage, base, offset, region, Some(Type::DWORD))),
            }
        };
        let (link, labels) = match (inst.kind, words) {
            (Kind::Goto, [_, _]) | (Kind::Jump, [_]) => (None, words),
            (Kind::Join, [] | [_]) if !inst.predicated => (None, words),
            (Kind::Call, [_] | [_, _]) => {
                let (destination, label) = words.split_at(words.len() - 1);
                (Some(link(Use::Destination, Region::Stride(1), destination.first())?), label)
            }
            (Kind::Return, [] | [_, _]) if !inst.predicated => {
                (Some(link(Use::Source, Region::Rows(0, 2, 1), words.last())?), &[][..])
            }
            _ => return Err(format!("this form of `{}` is not supported", inst.mnemonic)),
        };
        // After allocation IGC writes the size of the return address in place of the lanes.
        if link.is_some() && inst.lanes == 2 {
            inst.lanes = self.kernel.simd.max(1);
        }
        let mut operands: Operands = link.into_iter().collect();
        for label in labels {
            operands.push(Operand::new(Use::Target, Base::Block(self.jumps.len() as u32), 0, Region::Absent, None));
            self.jumps.push((label, inst.line));
        }
        Ok(operands)
    }

    /// Holds `operand` to its variable, which messages and flags may overrun as far as the register goes.
    fn measure(&mut self, inst: &Instruction, operand: &mut Operand) -> Result<(), String> {
        let (Base::Variable(index), Some(footprint)) = (operand.base, operand.footprint(inst)) else { return Ok(()) };
        let variable = &mut self.kernel.variables[index as usize];
        let end = footprint.end().div_ceil(8);
        let most = match operand.usage {
            _ if index == Kernel::THREAD_HEADER => variable.bytes,
            Use::Result { .. } | Use::Payload { .. } if operand.offset < variable.bytes => end,
            _ if variable.file == FileId::FLAG => 4,
            _ if variable.bytes > GRF_BYTES => variable.bytes.next_multiple_of(GRF_BYTES),
            _ => variable.bytes.next_multiple_of(variable.align),
        };
        if end > most {
            return Err(format!("an operand reaches byte {end} of `{}`, which has {}", variable.name, variable.bytes));
        }
        self.declared_bytes += end.saturating_sub(variable.extent);
        variable.extent = variable.extent.max(end);
        operand.reach = footprint.reach(variable.file);
        self.limit_size()
    }
}
