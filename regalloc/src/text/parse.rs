//! Reads the text form, a line at a time.

use super::program::{BasicBlock, Instruction, Program};
use super::words::{ACCESSES, APART, MARK_ROLES, MASK_EFFECTS, OVERLAPS, ROLES};
use crate::files::{Reg, RegSet, Run};
use crate::function::{Class, Constraint, Freedom, Marking, Operand, Preference, Shape, Subject, Unit, Value};
use crate::output::{Edit, Place, Point, Slot};
use gpu_flow::{Block, EntityRef, Inst};
use gpu_targets::{FileId, Target};
use std::str::FromStr;

/// Numbers of values, blocks and instructions stay below this.
const MAX_NUMBER: usize = 1 << 24;
/// The table of values is dense, so a text may number as many as it has bytes, and this many more.
const SPARE_VALUES: usize = 1 << 20;

/// A line that is not in the text form.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("line {line}: {message}")]
pub struct ParseError {
    /// The line, counted from 1.
    pub line: usize,
    /// What is wrong with it.
    pub message: String,
}

type Parsed<T = ()> = Result<T, String>;

impl FromStr for Program<'static> {
    type Err = ParseError;

    fn from_str(text: &str) -> Result<Self, ParseError> {
        read(text, |name, wave_size| Target::find(name, wave_size).map_err(|error| error.to_string()))
    }
}

impl<'t> Program<'t> {
    /// Reads a program for `target`, which need not be one that is shipped. The text must name it.
    pub fn parse_for(text: &str, target: &'t Target) -> Result<Self, ParseError> {
        read(text, |name, wave_size| {
            let is_it = name.eq_ignore_ascii_case(target.name) && wave_size.is_none_or(|size| size == target.wave_size);
            is_it
                .then_some(target)
                .ok_or_else(|| format!("expected `target {} wave={}`", target.name, target.wave_size))
        })
    }
}

fn read<'t>(text: &str, find: impl Fn(&str, Option<u32>) -> Parsed<&'t Target>) -> Result<Program<'t>, ParseError> {
    let mut reader: Option<Reader> = None;
    let start =
        |target| Reader { program: Program::new(target), declared: Vec::new(), value_limit: text.len() + SPARE_VALUES };
    for (index, line) in text.trim_start_matches('\u{feff}').lines().enumerate() {
        let line = line.split('#').next().unwrap_or_default().to_ascii_lowercase();
        let words: Vec<_> = line.split_whitespace().collect();
        match &mut reader {
            _ if words.is_empty() => Ok(()),
            Some(reader) => reader.line(&words),
            None => {
                target_line(&words).and_then(|(name, size)| find(name, size)).map(|target| reader = Some(start(target)))
            }
        }
        .map_err(|message| ParseError { line: index + 1, message })?;
    }
    let empty = || ParseError { line: 1, message: "the text is empty; it starts with `target NAME`".into() };
    reader.map(|reader| reader.program).ok_or_else(empty)
}

fn target_line<'w>(words: &[&'w str]) -> Parsed<(&'w str, Option<u32>)> {
    match *words {
        ["target", name] => Ok((name, None)),
        ["target", name, wave] => Ok((name, Some(number(wave.trim_start_matches("wave="))?))),
        _ => Err("the text starts with `target NAME`".into()),
    }
}

struct Reader<'t> {
    program: Program<'t>,
    declared: Vec<bool>,
    value_limit: usize,
}

impl Reader<'_> {
    fn line(&mut self, words: &[&str]) -> Parsed {
        match *words {
            ["budget", ref counts @ ..] => {
                for (file, count) in counts.iter().map(|word| setting(word)) {
                    self.program.files.budget[self.file(file)?.index()] = number(count)?;
                }
            }
            ["reserved", list] => self.program.files.reserved = self.registers(list)?,
            ["callee-saved", list] => self.program.files.callee_saved = self.registers(list)?,
            ["max-waves", count] => self.program.files.max_waves = number(count)?,
            ["callable"] => self.program.files.callable = true,
            ["allows-whole-wave-edits"] => self.program.allows_whole_wave_edits = true,
            ["coalesces-copies"] => self.program.coalesces_copies = true,
            ["marking", file, ref pairs @ ..] if matches!(pairs, [] | ["pairs"]) => {
                self.program.marking = Some(Marking { file: self.file(file)?, marks_pairs: !pairs.is_empty() });
            }
            ["scratch-bytes", count] => self.program.files.scratch_bytes = number(count)?,
            ["hosts", list] => self.program.hosts = self.runs(list)?.into_iter().flat_map(Run::iter).collect(),
            ["whole-wave", list] => self.program.whole_wave = self.runs(list)?,
            ["scratch-slots", count] => self.program.scratch_slots = number(count)?,
            ["value", name, ref settings @ ..] => self.value(name, settings)?,
            ["prefer", inst, apart, a, b] => {
                let apart = APART.meaning(apart).ok_or_else(|| expected("`bank`, `parity` or `disjoint`", apart))?;
                let unit = |word| self.part(word).map(|(value, offset, _)| Unit { value, offset });
                let preference = Preference { inst: id(inst)?, units: [unit(a)?, unit(b)?], apart };
                self.program.preferences.push(preference);
            }
            [name, ref settings @ ..] if name.starts_with("block") => self.block(name, settings)?,
            ["+", "whole-wave", ref edit @ ..] => {
                let edit = (self.point()?, self.edit(edit)?);
                self.program.whole_wave_edits.push(self.program.edits.len());
                self.program.edits.push(edit);
            }
            ["+", ref edit @ ..] => {
                let edit = (self.point()?, self.edit(edit)?);
                self.program.edits.push(edit);
            }
            ["-", role, ref rest @ ..] => self.instruction(true, role, rest)?,
            [role, ref rest @ ..] => self.instruction(false, role, rest)?,
            [] => {}
        }
        Ok(())
    }

    fn value(&mut self, name: &str, settings: &[&str]) -> Parsed {
        let unnamed = Program::unnamed_value(self.program.files.target);
        let (mut info, mut count, mut piece, mut align) = (unnamed, 1, None, 1);
        for word in settings {
            match setting(word) {
                ("class", class) => info.class = self.class(class)?,
                ("size", size) => count = number(size)?,
                ("piece", bytes) => piece = Some(number(bytes)?),
                ("align", multiple) => align = number(multiple)?,
                ("hint", reg) => info.hint = Some(self.reg(reg)?),
                ("nospill", "") => info.freedom = Freedom::NoSpill,
                ("stationary", "") => info.freedom = Freedom::Stationary,
                ("pin", reg) => info.freedom = Freedom::Pinned(self.reg(reg)?),
                _ => return Err(expected("a fact about a value", word)),
            }
        }
        info.shape = piece.map_or(Shape::Registers { count, align }, |bytes| Shape::Piece { bytes, align });
        let index = value(name)?.index();
        if index >= self.value_limit {
            return Err(expected(&format!("a value below %{}", self.value_limit), name));
        }
        if self.declared.len() <= index {
            self.declared.resize(index + 1, false);
            self.program.values.resize(index + 1, unnamed);
        }
        if std::mem::replace(&mut self.declared[index], true) {
            return Err(format!("{name} is declared twice"));
        }
        self.program.values[index] = info;
        Ok(())
    }

    fn block(&mut self, name: &str, settings: &[&str]) -> Parsed {
        let next = Block::new(self.program.blocks.len()).to_string();
        if name != next {
            return Err(expected(&format!("`{next}`"), name));
        }
        let mut block = BasicBlock { start: self.program.insts.len(), ..BasicBlock::default() };
        for word in settings {
            match setting(word) {
                ("to", blocks) => block.successors = list(blocks, id)?,
                ("params", values) => block.params = list(values, |word| Ok(self.part(word)?.0))?,
                (key, args) if key.starts_with("args") => {
                    let successor: usize = number(&key["args".len()..])?;
                    if successor >= block.successors.len() {
                        return Err(expected("the number of a successor in the `to=` before it", word));
                    }
                    block.args.resize(block.successors.len(), Vec::new());
                    block.args[successor] = list(args, |word| self.argument(word))?;
                }
                ("parks", at) => block.parks_at = Some(id(at)?),
                ("lanes", blocks) => block.lane_successors = Some(list(blocks, id)?),
                ("live", runs) => block.live_in = self.runs(runs)?,
                _ => return Err(expected("`params=`, `to=`, `args0=`, `parks=`, `lanes=` or `live=`", word)),
            }
        }
        self.program.blocks.push(block);
        Ok(())
    }

    fn argument(&self, word: &str) -> Parsed<Option<Unit>> {
        (word != "undef").then(|| self.part(word).map(|(value, offset, _)| Unit { value, offset })).transpose()
    }

    fn point(&self) -> Parsed<Point> {
        let block = self.program.blocks.len().checked_sub(1).ok_or("code must follow a line `block0`")?;
        Ok(Point { block: Block::new(block), before: Inst::new(self.program.insts.len()) })
    }

    fn edit(&self, words: &[&str]) -> Parsed<Edit> {
        Ok(match *words {
            ["move", to, from] => Edit::Move { to: self.reg(to)?, from: self.run(from)? },
            ["swap", a, b] => Edit::Swap(self.reg(a)?, self.reg(b)?),
            ["store", to, from] => Edit::Store { to: self.slot(to)?, from: self.run(from)? },
            ["load", to, from] => Edit::Load { to: self.run(to)?, from: self.slot(from)? },
            ["recompute", to, inst] => Edit::Recompute { to: self.run(to)?, inst: id(inst)? },
            ["undefined", run] => Edit::Undefined(self.run(run)?),
            _ => return Err(expected("an edit", &words.join(" "))),
        })
    }

    fn instruction(&mut self, removed: bool, role: &str, words: &[&str]) -> Parsed {
        let mut instruction = Instruction { removed, ..Instruction::default() };
        instruction.info.role = ROLES.meaning(role).ok_or_else(|| expected("a declaration or an instruction", role))?;
        self.point()?;
        for word in words {
            match setting(word) {
                ("glued", "") => instruction.info.glued = true,
                ("holds", "") => instruction.info.holds_sources = true,
                ("late", "") => instruction.info.writes_late = true,
                ("all-lanes", "") => instruction.writes_inactive_lanes = true,
                ("clobbers", runs) => instruction.clobbers = Some(Box::new(self.registers(runs)?)),
                ("equals", inst) => instruction.equals = Some(id(inst)?),
                ("form", file) => instruction.form = Some(self.file(file)?),
                _ if let Some(role) = MARK_ROLES.meaning(word) => instruction.mark_role = role,
                _ => match MASK_EFFECTS.meaning(word) {
                    Some(mask) => instruction.info.mask = mask,
                    None => self.operand(word, &mut instruction)?,
                },
            }
        }
        let count = instruction.operands.len();
        if removed {
            instruction.places = vec![Place { reg: Reg::new(FileId(0), 0), byte: 0 }; count];
        } else if instruction.places.len() != count {
            if instruction.places.len() + instruction.values().count() != count {
                return Err("some values have a place and some have none".into());
            }
            instruction.places.clear();
        }
        self.program.insts.push(instruction);
        Ok(())
    }

    fn operand(&self, word: &str, instruction: &mut Instruction) -> Parsed {
        let (access, rest) = word.split_once(':').unwrap_or_default();
        let access =
            ACCESSES.meaning(access).ok_or_else(|| expected("a flag or an operand such as `read:%0`", word))?;
        let mut marks = rest.split('/');
        let head = marks.next().unwrap_or_default();
        let (subject, place) = head.split_once('@').map_or((head, None), |(subject, place)| (subject, Some(place)));
        let mut operand = if subject.starts_with('%') {
            let (value, first, len) = self.part(subject)?;
            Operand::value(access, value, first, len)
        } else {
            let Run { first, len } = self.run(subject)?;
            Operand::fixed(access, first, len.try_into().map_err(|_| expected("at most 255 registers", subject))?)
        };
        match (place, operand.subject) {
            (Some(place), _) => {
                let (reg, byte) = place.split_once('.').unwrap_or((place, "0"));
                instruction.places.push(Place { reg: self.reg(reg)?, byte: number(byte)? });
            }
            (None, Subject::Fixed(reg)) => instruction.places.push(Place { reg, byte: 0 }),
            (None, Subject::Value { .. }) => {}
        }
        for mark in marks {
            match setting(mark) {
                ("form", "") => operand.constraint = Constraint::Form,
                ("class", class) => operand.constraint = Constraint::Class(self.class(class)?),
                ("unaligned", "") => operand.unaligned = true,
                ("cross", "") => operand.cross_lane = true,
                _ => operand.overlap = OVERLAPS.meaning(mark).ok_or_else(|| expected("an operand's mark", mark))?,
            }
        }
        instruction.operands.push(operand);
        Ok(())
    }

    /// A value, and the first and the number of its registers that are meant.
    fn part(&self, word: &str) -> Parsed<(Value, u8, u8)> {
        let (name, range) = word.strip_suffix(']').and_then(|word| word.split_once('[')).unwrap_or((word, ""));
        let value = value(name)?;
        if self.declared.get(value.index()) != Some(&true) {
            return Err(format!("{name} has no `value` line above"));
        }
        if range.is_empty() {
            return Ok((value, 0, self.program.values[value.index()].shape.registers()));
        }
        let (first, len) = span(range)?;
        first.try_into().and_then(|first| Ok((value, first, len.try_into()?))).map_err(|_| expected("a part", word))
    }

    fn file(&self, prefix: &str) -> Parsed<FileId> {
        let target = self.program.files.target;
        let index = target.registers.files.iter().position(|file| file.prefix == prefix);
        index.map(|index| FileId(index as u8)).ok_or_else(|| format!("{} has no register file `{prefix}`", target.name))
    }

    fn any_run(&self, word: &str) -> Parsed<Run> {
        let digit = word.find(|c: char| c.is_ascii_digit()).ok_or_else(|| expected("a register", word))?;
        let (index, len) = span(&word[digit..])?;
        Ok(Run { first: Reg::new(self.file(&word[..digit])?, index), len })
    }

    fn run(&self, word: &str) -> Parsed<Run> {
        let run = self.any_run(word)?;
        let fits = usize::from(run.first.index + run.len) <= RegSet::FILE_SIZE;
        if fits { Ok(run) } else { Err(expected(&format!("registers below {}", RegSet::FILE_SIZE), word)) }
    }

    fn reg(&self, word: &str) -> Parsed<Reg> {
        self.run(word).and_then(|run| if run.len == 1 { Ok(run.first) } else { Err(expected("one register", word)) })
    }

    fn runs(&self, words: &str) -> Parsed<Vec<Run>> {
        list(words, |word| self.run(word))
    }

    fn registers(&self, words: &str) -> Parsed<RegSet> {
        Ok(self.runs(words)?.into_iter().flat_map(Run::iter).collect())
    }

    fn class(&self, word: &str) -> Parsed<Class> {
        if let Some(prefix) = word.strip_suffix('*') {
            self.file(prefix).map(Class::Group)
        } else if word.contains("..") {
            let Run { first, len } = self.any_run(word)?;
            Ok(Class::Range { file: first.file, start: first.index, end: first.index + len })
        } else {
            self.file(word).map(Class::File)
        }
    }

    fn slot(&self, word: &str) -> Parsed<Slot> {
        Ok(match word.split_once('.') {
            Some((host, position)) => Slot::Hosted { host: self.reg(host)?, position: number(position)? },
            None => Slot::Scratch(number(word)?),
        })
    }
}

fn expected(what: &str, found: &str) -> String {
    format!("expected {what}, found `{found}`")
}

fn setting(word: &str) -> (&str, &str) {
    word.split_once('=').unwrap_or((word, ""))
}

fn list<T>(words: &str, item: impl Fn(&str) -> Parsed<T>) -> Parsed<Vec<T>> {
    words.split_terminator(',').map(item).collect()
}

fn number<T: FromStr>(word: &str) -> Parsed<T> {
    word.parse().map_err(|_| expected("a number in range", word))
}

fn id<T: EntityRef>(word: &str) -> Parsed<T> {
    let index = number(word)?;
    if index < MAX_NUMBER { Ok(T::new(index)) } else { Err(expected(&format!("a number below {MAX_NUMBER}"), word)) }
}

fn value(word: &str) -> Parsed<Value> {
    id(word.strip_prefix('%').ok_or_else(|| expected("a value such as `%0`", word))?)
}

/// The start and the length of `4` or `4..6`.
fn span(word: &str) -> Parsed<(u16, u16)> {
    let (start, end) = word.split_once("..").map_or((word, None), |(start, end)| (start, Some(end)));
    let start: u16 = number(start)?;
    let end = end.map_or(Ok(start.saturating_add(1)), number)?;
    end.checked_sub(start).map(|len| (start, len)).ok_or_else(|| expected("a rising range", word))
}
