//! Instruction lines: `[(W&~f0.0)] opcode (lanes|Mfirst) [(condition)flag] operands [{options}]`.

use std::ops::Range;

use gpu_scoreboard::{
    Access, Execution, InstInfo, Lanes, MAX_REGISTERS, Marks, Operand, Product, Tokens, Traits, Until,
};
use gpu_targets::waits::{DG2_SCOREBOARD, PipeId};
use smallvec::SmallVec;

use super::message::Message;
use super::operand::{Argument, Place, number, numbered};
use super::options::Options;
use super::site::Site;
use super::words::{self, Class};

/// An instruction, as far as the scoreboard cares.
#[derive(Clone, Debug)]
pub(super) struct Instruction<'t> {
    pub site: Site<'t>,
    pub comment: &'t str,
    pub class: Class,
    pub info: InstInfo,
    pub marks: Marks,
    pub awaited: Option<(Tokens, Until)>,
    /// In the kernel's list.
    pub operands: Range<usize>,
    pub labels: Vec<&'t str>,
    pub message: Option<Message<'t>>,
    /// The destination and the sources, if the instruction uses `a0`.
    pub arguments: Vec<Argument>,
    pub is_move: bool,
    pub is_add: bool,
    /// Why it could not be read. It then counts as a `nop`.
    pub problem: Option<String>,
}

/// Splits at white space that is outside all brackets.
fn words(mut code: &str) -> SmallVec<[&str; 10]> {
    let mut words = SmallVec::new();
    while !code.is_empty() {
        let mut depth = 0;
        let end = code.bytes().position(|byte| {
            depth += i32::from(b"([<".contains(&byte)) - i32::from(b")]>".contains(&byte));
            byte.is_ascii_whitespace() && depth <= 0
        });
        let (word, rest) = code.split_at(end.unwrap_or(code.len()));
        words.push(word);
        code = rest.trim_ascii_start();
    }
    words
}

fn parenthesised(word: &str) -> Option<&str> {
    Some(word.strip_prefix('(')?.strip_suffix(')')?.trim_ascii())
}

/// Reads `16|M16` as the number of lanes and the first.
fn execution_size(text: &str) -> Option<(u8, u8)> {
    let (count, first) = text.split_once('|').unwrap_or((text, "M0"));
    let (count, first): (u8, u8) =
        (count.trim_ascii().parse().ok()?, first.trim_ascii().strip_prefix('M')?.parse().ok()?);
    (count.is_power_of_two() && count <= 32 && first <= 32 - count).then_some((count, first))
}

/// The first bit of the flag `f1.0`.
fn flag_bit(text: &str) -> Option<u32> {
    if let ("f", register @ ..2, half @ ..2) = numbered(text)? { Some(32 * register + 16 * half) } else { None }
}

/// Reads `r12` or `r12:4`. `null` is `Some(None)`.
fn payload(word: &str) -> Option<Option<(u16, Option<u16>)>> {
    let (name, len) = word.split_once(':').unwrap_or((word, ""));
    match numbered(name) {
        _ if name == "null" => Some(None),
        Some(("r", register, 0)) => Some(Some((register as u16, len.parse::<u8>().ok().map(u16::from)))),
        _ => None,
    }
}

/// The number that follows `name` in `comment`.
fn stated(comment: &str, name: &str) -> Option<u16> {
    let (_, rest) = comment.split_once(name)?;
    rest[..rest.bytes().take_while(u8::is_ascii_digit).count()].parse::<u8>().ok().map(u16::from)
}

fn unreadable(word: &str) -> String {
    format!("cannot read `{word}`")
}

impl<'t> Instruction<'t> {
    /// Reads the instruction at `site`, and appends its direct operands to `operands`.
    pub fn read(site: Site<'t>, comment: &'t str, operands: &mut Vec<Operand>) -> Self {
        let start = operands.len();
        let blank = || Self {
            site,
            comment,
            class: Class::Nop,
            info: InstInfo::new(Execution::Uncounted),
            marks: Marks::default(),
            awaited: None,
            operands: start..start,
            labels: Vec::new(),
            message: None,
            arguments: Vec::new(),
            is_move: false,
            is_add: false,
            problem: None,
        };
        let mut inst = blank();
        let problem = inst.parse(operands).err().or_else(|| {
            let is_outside = operands[start..].iter().any(|operand| operand.first + operand.len > MAX_REGISTERS);
            is_outside.then(|| "an operand reaches past r255".to_owned())
        });
        if problem.is_some() {
            operands.truncate(start);
            return Self { problem, ..blank() };
        }
        Self { operands: start..operands.len(), ..inst }
    }

    fn parse(&mut self, operands: &mut Vec<Operand>) -> Result<(), String> {
        let (code, options) = match self.site.text.strip_suffix('}') {
            Some(code) => code.rsplit_once('{').ok_or("a `}` has no `{`")?,
            None => (self.site.text, ""),
        };
        let words = words(code.trim_ascii());
        let mut words = &words[..];
        let prefix = words.first().and_then(|word| parenthesised(word));
        words = &words[usize::from(prefix.is_some())..];
        let mnemonic = *words.split_off_first().ok_or("expected an instruction")?;
        let (name, suffix) = mnemonic.split_once('.').unwrap_or((mnemonic, ""));
        self.class = Class::of(name).ok_or_else(|| format!("unknown instruction `{mnemonic}`"))?;
        (self.is_move, self.is_add) = (name == "mov", name == "add");

        let size = words.first().and_then(|word| execution_size(parenthesised(word)?));
        if size.is_none() && !matches!(self.class, Class::Sync | Class::Nop | Class::Jump) {
            return Err(format!("`{mnemonic}` needs an execution size such as `(16|M0)`"));
        }
        words = &words[usize::from(size.is_some())..];
        let (count, first) = size.unwrap_or((1, 0));
        self.info.lanes = Lanes { first, count, no_mask: false, predicate: None };
        prefix.map_or(Some(()), |prefix| self.prefix(prefix, operands)).ok_or("cannot read the predicate")?;
        if let Some(bit) = words.first().and_then(|word| flag_bit(word.strip_prefix('(')?.split_once(')')?.1)) {
            let start = bit + u32::from(first);
            operands.extend(
                (self.class != Class::Select).then(|| Operand::flag(Access::Write, start..start + u32::from(count))),
            );
            words = &words[1..];
        }
        let Options { marks, ends_thread, writes_accumulator } = Options::read(options)?;
        if ends_thread && !matches!(self.class, Class::Send | Class::LoadStore) {
            return Err("only a message can end the thread".into());
        }
        self.marks = marks;
        self.info.traits.set(Traits::ENDS_THREAD, ends_thread);

        match self.class {
            Class::Nop if words.is_empty() => Ok(()),
            Class::Nop => Err(unreadable(words[0])),
            Class::Sync => self.sync(suffix, words),
            Class::Send => self.send(suffix, words, operands),
            Class::LoadStore => self.load_or_store(name, suffix, words, operands),
            Class::Product => self.product(suffix, name == "dpasw", words, operands),
            Class::Goto | Class::Join | Class::Jump | Class::Structured | Class::Call | Class::Return => {
                self.branch(words, operands)
            }
            _ => self.arithmetic(words, writes_accumulator, operands),
        }
    }

    /// Reads `W&~f0.1.any16h`.
    fn prefix(&mut self, text: &str, operands: &mut Vec<Operand>) -> Option<()> {
        let lanes = &mut self.info.lanes;
        lanes.no_mask = text.starts_with('W');
        let predicate = text.trim_start_matches(['W', '&', ' ']);
        if predicate.is_empty() {
            return Some(());
        }
        let flag = predicate.trim_start_matches('~');
        let (name, control) = flag.split_once(".a").unwrap_or((flag, ""));
        let group = match control.trim_start_matches(['n', 'y', 'l']) {
            "" if control.is_empty() => 1,
            "" | "v" => 32,
            group => execution_size(group.strip_suffix('h')?)?.0,
        };
        let start = flag_bit(name)? + u32::from(lanes.first / group * group);
        operands.push(Operand::flag(Access::Read, start..start + u32::from(lanes.count.max(group))));
        let form = u8::from(flag.len() < predicate.len()) | u8::from(control.starts_with('n')) << 1;
        lanes.predicate = Some((flag_bit(name)? / 16) as u8 | form << 2 | (group.ilog2() as u8) << 4);
        Some(())
    }

    fn sync(&mut self, function: &str, words: &[&str]) -> Result<(), String> {
        self.info.traits |= Traits::SYNC;
        let until = match function {
            "allwr" => Until::Finished,
            "allrd" => Until::SourcesRead,
            "nop" | "bar" | "host" | "fence" | "flush" => return Ok(()),
            _ => return Err(format!("unknown instruction `sync.{function}`")),
        };
        let bit = |token: &str| 1_u32.checked_shl(token.trim_ascii().strip_prefix('$')?.parse().ok()?);
        let tokens = match words {
            [] | ["null"] => Some(u32::MAX >> (32 - DG2_SCOREBOARD.tokens)),
            [list] if let Some(list) = parenthesised(list) => {
                list.split(',').try_fold(0, |all, it| Some(all | bit(it)?))
            }
            [mask] => number(mask.split(':').next().unwrap_or(mask)).and_then(|mask| mask.try_into().ok()),
            _ => None,
        };
        self.awaited = Some((Tokens(tokens.ok_or("expected `null` or tokens such as `($1,$3)`")?), until));
        Ok(())
    }

    fn set_message(&mut self, unit: &'t str, descriptor: Option<u32>) -> Result<(), String> {
        self.info.execution = Execution::Message(words::unit(unit).ok_or_else(|| format!("unknown unit `{unit}`"))?);
        self.info.traits.set(Traits::FENCE, descriptor.is_some_and(|descriptor| words::is_fence(unit, descriptor)));
        self.message = descriptor.map(|descriptor| Message { unit, descriptor });
        Ok(())
    }

    fn send(&mut self, unit: &'t str, words: &[&str], operands: &mut Vec<Operand>) -> Result<(), String> {
        let &[result, first, second, extended, descriptor] = words else {
            return Err("a send takes `dst src0 src1 exdesc desc`".into());
        };
        let [extended, descriptor] =
            [extended, descriptor].map(|word| match number(word.split(':').next().unwrap_or(word)) {
                None if !word.starts_with("a0") => Err(unreadable(word)),
                bits => Ok(bits.map(|bits| bits as u32)),
            });
        let (extended, descriptor) = (extended?, descriptor?);
        self.set_message(unit, descriptor)?;
        let field = |bits: Option<u32>, low: u32, mask: u32| bits.map(|bits| (bits >> low & mask) as u16);
        let payloads = [
            (result, Access::Write, field(descriptor, 20, 31).or_else(|| stated(self.comment, "rd:"))),
            (first, Access::Read, field(descriptor, 25, 15).or_else(|| stated(self.comment, "wr:"))),
            (second, Access::Read, field(extended, 6, 31)),
        ];
        for (word, access, encoded) in payloads {
            let Some((first, written)) = payload(word).ok_or_else(|| unreadable(word))? else { continue };
            let len = written.into_iter().chain(encoded).max();
            let len =
                len.ok_or("the descriptor is in a register; give the lengths in a comment, as in `// wr:2+0, rd:4`")?;
            operands.extend((len > 0).then(|| Operand::registers(access, first..first + len)));
        }
        Ok(())
    }

    fn load_or_store(
        &mut self,
        name: &str,
        suffix: &'t str,
        words: &[&str],
        operands: &mut Vec<Operand>,
    ) -> Result<(), String> {
        self.set_message(suffix.split('.').next().unwrap_or(suffix), None)?;
        for (index, &word) in words.iter().enumerate() {
            let registers = word.rsplit_once('[').map_or(word, |(_, address)| address.trim_end_matches(']'));
            let access = if index == 0 && !name.starts_with("store") { Access::Write } else { Access::Read };
            match payload(registers) {
                Some(None) => {}
                Some(Some((first, Some(len)))) => {
                    operands.extend((len > 0).then(|| Operand::registers(access, first..first + len)))
                }
                _ => return Err(unreadable(word)),
            }
        }
        Ok(())
    }

    /// `dpas.DxR` adds to `R` rows the product of a matrix of `D` registers and one of `R`.
    fn product(
        &mut self,
        shape: &str,
        is_shared: bool,
        words: &[&str],
        operands: &mut Vec<Operand>,
    ) -> Result<(), String> {
        let size = |text: &str| text.parse::<u8>().ok().filter(|size| (1..=8).contains(size));
        let shape = shape.split_once('x').and_then(|(depth, rows)| size(depth).zip(size(rows)));
        let lanes = u32::from(self.info.lanes.count);
        let arguments: Option<Vec<_>> = words.iter().map(|word| Argument::read(word, lanes)).collect();
        let (
            Some((depth, rows)),
            Some(&[result, sums, first @ Argument { place: Place::General(factor), .. }, second]),
        ) = (shape, arguments.as_deref())
        else {
            return Err("expected `dpas.DEPTHxROWS (8|M0) dst src0 src1 src2`".into());
        };
        let rows_of = |sum: Argument| u32::from(rows) * lanes * sum.size;
        // A pair of threads shares the second factor of `dpasw`.
        let second_registers = if is_shared { rows.div_ceil(2) } else { rows };
        let parts = [
            (result, Access::Write, rows_of(result)),
            (sums, Access::Read, rows_of(sums)),
            (first, Access::Read, 32 * u32::from(depth)),
            (second, Access::Read, 32 * u32::from(second_registers)),
        ];
        for (argument, access, bytes) in parts {
            match argument.place {
                Place::General(start) => {
                    operands.push(Operand::registers(access, (start / 32) as u16..(start + bytes).div_ceil(32) as u16));
                }
                Place::Nowhere => {}
                _ => return Err("the operands of `dpas` must be general registers".into()),
            }
        }
        let is_dummy = self.marks.atomic && sums.place == Place::Nowhere && first.place == second.place;
        self.info.traits.set(Traits::DUMMY, is_dummy && result.place == first.place);
        self.info.source_pipe = source_pipe(&[sums, first, second]);
        self.info.execution = Execution::Product(Product { depth, rows, factor: (factor / 32) as u8, types: 0 });
        Ok(())
    }

    fn branch(&mut self, mut words: &[&'t str], operands: &mut Vec<Operand>) -> Result<(), String> {
        self.info.execution = Execution::InOrder(PipeId::Integer);
        self.info.source_pipe = Some(PipeId::Integer);
        self.info.traits.set(Traits::CALL, self.class == Class::Call);
        if matches!(self.class, Class::Call | Class::Return) {
            // The address to return to, and the lanes that called.
            let link = words.split_off_first().and_then(|word| numbered(word.split(['<', ':']).next()?));
            let Some(("r", register, element)) = link else {
                return Err("expected a register for the return address".into());
            };
            let access = if self.class == Class::Call { Access::Write } else { Access::Read };
            operands.push(Operand::region(access, 32 * register + 4 * element, 4, 2, [0, 2, 1]));
        }
        let expected = match self.class {
            Class::Return => 0..=0,
            Class::Goto => 2..=2,
            Class::Structured => 1..=2,
            _ => 1..=1,
        };
        if !expected.contains(&words.len()) || !words.iter().all(|word| words::is_label(word)) {
            return Err("the targets of this branch are not labels".into());
        }
        self.labels = words.into();
        Ok(())
    }

    fn arithmetic(
        &mut self,
        words: &[&str],
        writes_accumulator: bool,
        operands: &mut Vec<Operand>,
    ) -> Result<(), String> {
        let lanes = u32::from(self.info.lanes.count);
        let arguments = words.iter().map(|word| Argument::read(word, lanes).ok_or_else(|| unreadable(word)));
        let arguments: SmallVec<[Argument; 4]> = arguments.collect::<Result<_, _>>()?;
        let ([result, sources @ ..], 2..=4) = (&arguments[..], arguments.len()) else {
            return Err("expected a destination and one to three sources".into());
        };
        let is_long = arguments.iter().any(|argument| argument.pipe == Some(PipeId::Long));
        self.info.execution = match self.class {
            Class::Math => Execution::Math,
            _ if is_long => Execution::InOrder(PipeId::Long),
            _ => Execution::InOrder(result.pipe.ok_or("the destination has no type")?),
        };
        self.info.source_pipe = source_pipe(sources);

        operands.extend(result.tracked(Access::Write, lanes));
        operands.extend(sources.iter().filter_map(|source| source.tracked(Access::Read, lanes)));
        let implied = |access| Operand::accumulators(access, 0..(lanes * result.size).div_ceil(32));
        operands.extend((self.class == Class::Accumulating).then(|| implied(Access::Read)));
        let is_carried = matches!(self.class, Class::Accumulating | Class::Carrying);
        operands.extend((writes_accumulator || is_carried).then(|| implied(Access::Write)));

        let is_indirect = |argument: &Argument| matches!(argument.place, Place::Indirect { .. });
        let traits = &mut self.info.traits;
        traits.set(Traits::CONTROL_REGISTER, arguments.iter().any(|argument| argument.place == Place::Control));
        traits.set(Traits::WRITES_ADDRESS, matches!(result.place, Place::Address(_)));
        traits.set(Traits::READS_INDIRECTLY, sources.iter().any(is_indirect));
        traits.set(Traits::GATHERS, sources.iter().any(|source| source.gathers));
        if traits.contains(Traits::WRITES_ADDRESS) || arguments.iter().any(is_indirect) {
            self.arguments = arguments.into_vec();
        }
        Ok(())
    }
}

/// With mixed sources IGA takes `@n` to count in both pipes and Mesa in the integer pipe, so only the latter is sure.
fn source_pipe(sources: &[Argument]) -> Option<PipeId> {
    sources.iter().filter(|source| source.place != Place::Nowhere).filter_map(|source| source.pipe).max()
}
