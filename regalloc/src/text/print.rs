//! Writes a program as text. The alternate form, `{:#}`, numbers the instructions in comments.

use super::program::{BasicBlock, Instruction, Program};
use super::words::{ACCESSES, APART, MARK_ROLES, MASK_EFFECTS, OVERLAPS, ROLES};
use crate::files::{Reg, Run};
use crate::function::{Class, Constraint, Freedom, Shape, Subject, Unit, Value};
use crate::output::{Edit, Point, Slot};
use gpu_flow::{Block, ControlFlow, EntityRef, Inst};
use gpu_targets::{FileId, Target};
use std::fmt::{self, Display, Formatter, from_fn};

impl Display for Program<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        self.print_files(f)?;
        let mut named = self.named_values();
        named.extend(self.preferences.iter().flat_map(|preference| preference.units.map(|unit| unit.value)));
        named.sort_unstable();
        named.dedup();
        named.into_iter().try_for_each(|value| self.print_value(f, value))?;
        let mut edits = self.edits.iter().enumerate().peekable();
        for (block, data) in self.blocks().zip(&self.blocks) {
            self.print_block(f, block, data)?;
            let insts = self.block_insts(block);
            for before in insts.iter().chain([insts.end]) {
                while let Some((index, (_, edit))) = edits.next_if(|(_, (point, _))| *point <= Point { block, before })
                {
                    let mode = if self.whole_wave_edits.binary_search(&index).is_ok() { "whole-wave " } else { "" };
                    writeln!(f, "  + {mode}{}", edit.text(self.files.target))?;
                }
                if before != insts.end {
                    self.print_instruction(f, before)?;
                }
            }
        }
        for preference in &self.preferences {
            write!(f, "prefer {} {}", preference.inst.index(), APART.word(preference.apart).unwrap_or_default())?;
            for Unit { value, offset } in preference.units {
                write!(f, " {value}[{offset}..{}]", u16::from(offset) + 1)?;
            }
            writeln!(f)?;
        }
        Ok(())
    }
}

impl Program<'_> {
    fn print_files(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let (files, target) = (&self.files, self.files.target);
        let default = Self::new(target).files;
        write!(f, "target {}", target.name)?;
        if Target::find(target.name, None).is_ok_and(|usual| usual.wave_size != target.wave_size) {
            write!(f, " wave={}", target.wave_size)?;
        }
        if files.budget != default.budget {
            f.write_str("\nbudget")?;
            for (file, count) in target.registers.files.iter().zip(files.budget).filter(|row| row.0.count != row.1) {
                write!(f, " {}={count}", file.prefix)?;
            }
        }
        writeln!(f)?;
        let lists = [
            ("reserved", runs(files.reserved.iter())),
            ("callee-saved", runs(files.callee_saved.iter())),
            ("hosts", runs(self.hosts.iter().copied())),
            ("whole-wave", self.whole_wave.clone()),
        ];
        for (word, list) in lists.iter().filter(|row| !row.1.is_empty()) {
            writeln!(f, "{word} {}", run_list(list, target))?;
        }
        let numbers = [
            ("max-waves", files.max_waves, default.max_waves),
            ("scratch-bytes", files.scratch_bytes, default.scratch_bytes),
            ("scratch-slots", self.scratch_slots, 0),
        ];
        for (word, number, _) in numbers.iter().filter(|row| row.1 != row.2) {
            writeln!(f, "{word} {number}")?;
        }
        if self.allows_whole_wave_edits {
            writeln!(f, "allows-whole-wave-edits")?;
        }
        if self.coalesces_copies {
            writeln!(f, "coalesces-copies")?;
        }
        if let Some(marking) = self.marking {
            writeln!(f, "marking {}{}", prefix(marking.file, target), if marking.marks_pairs { " pairs" } else { "" })?;
        }
        if files.callable { writeln!(f, "callable") } else { Ok(()) }
    }

    fn print_value(&self, f: &mut Formatter<'_>, value: Value) -> fmt::Result {
        let target = self.files.target;
        let Some(info) = self.values.get(value.index()) else { return Ok(()) };
        write!(f, "value {value} class={}", info.class.text(target))?;
        let (Shape::Registers { align, .. } | Shape::Piece { align, .. }) = info.shape;
        match info.shape {
            Shape::Registers { count: 1, .. } => {}
            Shape::Registers { count, .. } => write!(f, " size={count}")?,
            Shape::Piece { bytes, .. } => write!(f, " piece={bytes}")?,
        }
        if align != 1 {
            write!(f, " align={align}")?;
        }
        if let Some(hint) = info.hint {
            write!(f, " hint={}", hint.name(target))?;
        }
        match info.freedom {
            Freedom::Free => writeln!(f),
            Freedom::NoSpill => writeln!(f, " nospill"),
            Freedom::Stationary => writeln!(f, " stationary"),
            Freedom::Pinned(reg) => writeln!(f, " pin={}", reg.name(target)),
        }
    }

    fn print_block(&self, f: &mut Formatter<'_>, block: Block, data: &BasicBlock) -> fmt::Result {
        write!(f, "{block}")?;
        if !data.params.is_empty() {
            write!(f, " params={}", commas(data.params.iter()))?;
        }
        if !data.successors.is_empty() {
            write!(f, " to={}", commas(data.successors.iter().map(|block| block.index())))?;
        }
        for (successor, args) in data.args.iter().enumerate().filter(|(_, args)| !args.is_empty()) {
            write!(f, " args{successor}={}", commas(args.iter().map(|&arg| argument(arg))))?;
        }
        if let Some(parks_at) = data.parks_at {
            write!(f, " parks={}", parks_at.index())?;
        }
        if let Some(lanes) = &data.lane_successors {
            write!(f, " lanes={}", commas(lanes.iter().map(|block| block.index())))?;
        }
        if !data.live_in.is_empty() {
            write!(f, " live={}", run_list(&data.live_in, self.files.target))?;
        }
        writeln!(f)
    }

    fn print_instruction(&self, f: &mut Formatter<'_>, inst: Inst) -> fmt::Result {
        let (instruction, target) = (&self.insts[inst.index()], self.files.target);
        let info = instruction.info;
        write!(f, "  {}{}", if instruction.removed { "- " } else { "" }, ROLES.word(info.role).unwrap_or_default())?;
        let flags = [
            (info.glued, "glued"),
            (info.holds_sources, "holds"),
            (info.writes_late, "late"),
            (instruction.writes_inactive_lanes, "all-lanes"),
        ];
        let words = MASK_EFFECTS.word(info.mask).into_iter().chain(MARK_ROLES.word(instruction.mark_role));
        for word in words.chain(flags.iter().filter(|row| row.0).map(|row| row.1)) {
            write!(f, " {word}")?;
        }
        if let Some(clobbers) = &instruction.clobbers {
            write!(f, " clobbers={}", run_list(&runs(clobbers.iter()), target))?;
        }
        if let Some(equal) = instruction.equals {
            write!(f, " equals={}", equal.index())?;
        }
        if let Some(file) = instruction.form {
            write!(f, " form={}", prefix(file, target))?;
        }
        (0..instruction.operands.len()).try_for_each(|index| self.print_operand(f, instruction, index))?;
        if f.alternate() { writeln!(f, "  # {inst}") } else { writeln!(f) }
    }

    fn print_operand(&self, f: &mut Formatter<'_>, instruction: &Instruction, index: usize) -> fmt::Result {
        let (operand, target) = (instruction.operands[index], self.files.target);
        write!(f, " {}:", ACCESSES.word(operand.access).unwrap_or_default())?;
        match operand.subject {
            Subject::Fixed(first) => Run { first, len: operand.len.into() }.text(target).fmt(f)?,
            Subject::Value { value, first } => {
                write!(f, "{value}")?;
                let size = self.values.get(value.index()).map(|info| info.shape.registers());
                if first != 0 || size != Some(operand.len) {
                    write!(f, "[{first}..{}]", u16::from(first) + u16::from(operand.len))?;
                }
            }
        }
        let place = instruction.places.get(index).filter(|_| !instruction.removed);
        if let Some(place) = place.filter(|place| operand.subject != Subject::Fixed(place.reg)) {
            write!(f, "@{}", place.reg.name(target))?;
            if place.byte != 0 {
                write!(f, ".{}", place.byte)?;
            }
        }
        if let Some(word) = OVERLAPS.word(operand.overlap) {
            write!(f, "/{word}")?;
        }
        match operand.constraint {
            Constraint::OfValue => {}
            Constraint::Class(class) => write!(f, "/class={}", class.text(target))?,
            Constraint::Form => f.write_str("/form")?,
        }
        if operand.unaligned {
            f.write_str("/unaligned")?;
        }
        if operand.cross_lane {
            f.write_str("/cross")?;
        }
        Ok(())
    }
}

impl Run {
    /// Its name in the [text form](crate::text), such as `v4..6`.
    pub fn text(self, target: &Target) -> impl Display {
        from_fn(move |f| {
            self.first.name(target).fmt(f)?;
            if self.len == 1 { Ok(()) } else { write!(f, "..{}", u32::from(self.first.index) + u32::from(self.len)) }
        })
    }
}

impl Class {
    /// Its name in the [text form](crate::text), such as `v`, `v*` or `v0..128`.
    pub fn text(self, target: &Target) -> impl Display {
        from_fn(move |f| {
            f.write_str(prefix(self.file(), target))?;
            match self {
                Self::File(_) => Ok(()),
                Self::Group(_) => f.write_str("*"),
                Self::Range { start, end, .. } => write!(f, "{start}..{end}"),
            }
        })
    }
}

impl Edit {
    /// Its line in the [text form](crate::text), such as `move v2 v0..2`.
    pub fn text(self, target: &Target) -> impl Display {
        let slot = move |slot| {
            from_fn(move |f| match slot {
                Slot::Scratch(offset) => write!(f, "{offset}"),
                Slot::Hosted { host, position } => write!(f, "{}.{position}", host.name(target)),
            })
        };
        from_fn(move |f| match self {
            Self::Move { to, from } => write!(f, "move {} {}", to.name(target), from.text(target)),
            Self::Swap(a, b) => write!(f, "swap {} {}", a.name(target), b.name(target)),
            Self::Store { to, from } => write!(f, "store {} {}", slot(to), from.text(target)),
            Self::Load { to, from } => write!(f, "load {} {}", to.text(target), slot(from)),
            Self::Recompute { to, inst } => write!(f, "recompute {} {}", to.text(target), inst.index()),
            Self::Undefined(run) => write!(f, "undefined {}", run.text(target)),
        })
    }
}

fn argument(arg: Option<Unit>) -> impl Display {
    from_fn(move |f| match arg {
        None => f.write_str("undef"),
        Some(Unit { value, offset: 0 }) => value.fmt(f),
        Some(Unit { value, offset }) => write!(f, "{value}[{offset}]"),
    })
}

fn prefix(file: FileId, target: &Target) -> &'static str {
    target.registers.files.get(file.index()).map_or("?", |file| file.prefix)
}

fn runs(regs: impl Iterator<Item = Reg>) -> Vec<Run> {
    let mut runs: Vec<Run> = Vec::new();
    for reg in regs {
        match runs.last_mut() {
            Some(run) if run.first.plus(run.len) == reg => run.len += 1,
            _ => runs.push(Run { first: reg, len: 1 }),
        }
    }
    runs
}

fn run_list(runs: &[Run], target: &Target) -> impl Display {
    commas(runs.iter().map(|run| run.text(target)))
}

fn commas(items: impl Iterator<Item = impl Display> + Clone) -> impl Display {
    from_fn(move |f| {
        items.clone().enumerate().try_for_each(|(index, item)| write!(f, "{}{item}", if index == 0 { "" } else { "," }))
    })
}
