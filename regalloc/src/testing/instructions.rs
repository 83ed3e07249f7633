//! Random values and straight-line code.

use super::choices::Choices;
use crate::consistency::is_aligned;
use crate::files::{Reg, RegSet};
use crate::function::{
    Access, Apart, Class, Freedom, InstInfo, MarkRole, Marking, MaskEffect, Operand, Overlap, Preference, Role, Shape,
    Subject, Unit, Value, ValueInfo,
};
use crate::text::{Instruction, Program};
use gpu_flow::{EntityRef, Inst};
use gpu_targets::{Lanes, RegisterGroup, SpillHome, Target};

/// Fixed operands name registers below this number.
pub(super) const FIXED_REGISTERS: u16 = 3;

pub(super) struct Builder<'b, 't> {
    pub choices: Choices<'b>,
    pub program: Program<'t>,
    /// How many divergent regions are open.
    pub divergence: usize,
    has_fixed: bool,
    /// With calls, a fixed register is read only straight after it is written, since they clobber it.
    has_calls: bool,
    /// One in how many of the rarer features is used: plain programs put more strain on spilling.
    rarity: usize,
    widest: u8,
}

impl<'b, 't> Builder<'b, 't> {
    pub fn new(mut choices: Choices<'b>, target: &'t Target) -> Self {
        let (has_fixed, rarity, widest) =
            (choices.one_in(2), choices.pick(&[200, 40, 12]), choices.pick(&[1, 2, 4, 4, 8, 16]));
        let has_calls = has_fixed && choices.one_in(2);
        let mut program = Program::new(target);
        let is_masked = |group: &RegisterGroup| group.lanes == Lanes::Private;
        program.allows_whole_wave_edits = target.registers.groups.iter().any(is_masked) && choices.one_in(2);
        let marks_pairs = target.amd().is_some_and(|amd| amd.features.marks_sgpr_pairs);
        program.marking = marks_pairs.then_some(Marking { file: target.registers.groups[0].main, marks_pairs });
        Self { choices, program, divergence: 0, has_fixed, has_calls, rarity, widest }
    }

    fn rarely(&mut self) -> bool {
        self.choices.one_in(self.rarity)
    }

    pub fn groups(&self) -> &'t [RegisterGroup] {
        self.program.files.target.registers.groups
    }

    /// The last group half of the time, since most values are vectors.
    fn any_group(&mut self) -> &'t RegisterGroup {
        let groups = self.groups();
        &groups[groups.len() - 1 - self.choices.below(2 * groups.len()).saturating_sub(groups.len())]
    }

    pub fn push(&mut self, role: Role, mask: MaskEffect, mut operands: Vec<Operand>) -> &mut Instruction {
        for operand in &mut operands {
            operand.unaligned = !is_aligned(&self.program, self.program.files.target, operand);
        }
        let info = InstInfo { role, mask, ..InstInfo::default() };
        self.program.insts.push_mut(Instruction { info, operands, ..Instruction::default() })
    }

    /// A new value of exactly `count` registers.
    pub fn value_of(&mut self, group: &RegisterGroup, count: u8) -> Value {
        let align = self.choices.pick(&[1, 2, 4]).min(count.next_power_of_two());
        let mut info = ValueInfo::new(group.main, count, align);
        if let Some(extra) =
            group.extra.filter(|&file| self.program.files.target.registers.file(file).count >= count.into())
        {
            match self.choices.below(8) {
                5 | 6 => info.class = Class::Group(group.main),
                7 if group.lanes == Lanes::Private => info.class = Class::File(extra),
                7 => (info.class, info.hint) = (Class::Group(group.main), Some(Reg::new(extra, 0))),
                _ => {}
            }
        }
        if self.rarely() {
            info.hint = Some(Reg::new(info.class.file(), self.choices.below(4) as u16));
        }
        if !is_scarce(group) && self.rarely() {
            info.freedom = self.choices.pick(&[Freedom::NoSpill, Freedom::Stationary]);
        }
        self.program.values.push(info);
        Value::new(self.program.values.len() - 1)
    }

    fn new_value(&mut self, group: &RegisterGroup) -> Value {
        let widest = if is_scarce(group) { self.widest.min(group.steps[0].registers as u8 / 2) } else { self.widest };
        let count = self.choices.pick(&[1, 1, 1, 2, 2, 3, 4, 8, 16]).min(widest);
        let value = self.value_of(group, if is_scarce(group) { count.next_power_of_two() } else { count });
        let has_pieces = group.piece_bytes < group.register_bytes;
        if has_pieces && (self.rarely() || (group.lanes == Lanes::Packed && self.choices.one_in(4))) {
            let bytes = (group.piece_bytes * self.choices.pick(&[1, 2, 2, 4, 6, 8])).min(group.register_bytes / 2);
            let align = group.piece_bytes * self.choices.pick(&[1, 2, 4]);
            let info = &mut self.program.values[value.index()];
            (info.class, info.hint) = (Class::File(group.main), None);
            info.shape = Shape::Piece { bytes, align: align.min(bytes.next_power_of_two()) };
        }
        value
    }

    /// An earlier value of `group` that `suits`, more often a recent one. It may be undefined on some paths.
    fn old_value(&mut self, group: &RegisterGroup, suits: impl Fn(Shape) -> bool) -> Option<Value> {
        let is_candidate = |info: &ValueInfo| group.files().any(|file| file == info.class.file()) && suits(info.shape);
        let values = self.program.values.iter().enumerate().rev().filter(|(_, info)| is_candidate(info));
        let values: Vec<_> = values.take(self.choices.pick(&[2, 6, 200])).collect();
        values.get(self.choices.below(values.len())).map(|&(index, _)| Value::new(index))
    }

    pub fn whole(&self, access: Access, value: Value) -> Operand {
        Operand::value(access, value, 0, self.program.values[value.index()].shape.registers())
    }

    fn part(&mut self, access: Access, value: Value) -> Operand {
        let count = usize::from(self.program.values[value.index()].shape.registers());
        let first = if self.choices.one_in(2) { self.choices.below(count) } else { 0 };
        let len = count - first - if self.choices.one_in(2) { self.choices.below(count - first) } else { 0 };
        Operand::value(access, value, first as u8, len as u8)
    }

    pub fn source(&mut self, group: &RegisterGroup) -> Option<Operand> {
        let value = self.old_value(group, |_| true)?;
        let access = if self.rarely() { Access::Mention } else { Access::Read };
        let cross_lane = group.lanes == Lanes::Private && access == Access::Read && self.rarely();
        Some(Operand { cross_lane, ..self.part(access, value) })
    }

    fn result(&mut self, group: &RegisterGroup, accesses: &[Access]) -> Operand {
        match self.choices.one_in(3).then(|| self.old_value(group, |_| true)).flatten() {
            Some(value) => {
                let access = self.choices.pick(accesses);
                self.part(access, value)
            }
            None => {
                let value = self.new_value(group);
                if self.choices.one_in(4) { self.part(Access::Begin, value) } else { self.whole(Access::Write, value) }
            }
        }
    }

    /// An ordinary instruction. `only` confines its operands to one group.
    pub fn computation(&mut self, only: Option<&'t RegisterGroup>) -> &mut Instruction {
        let mut operands: Vec<Operand> = Vec::new();
        let mut scarce = Vec::new();
        let results = self.choices.pick(&[1, 1, 1, 1, 0, 2]);
        for index in 0..results + self.choices.below(4) {
            let group = only.unwrap_or_else(|| self.any_group());
            if is_scarce(group) && scarce.iter().filter(|&&main| main == group.main).count() == 2 {
                continue;
            }
            scarce.push(group.main);
            if index >= results {
                let tied = operands.first().filter(|_| self.choices.one_in(10));
                let tied = tied.map(|&result| Operand { access: Access::Read, overlap: Overlap::Any, ..result });
                operands.extend(tied.or_else(|| self.source(group)));
                continue;
            }
            let mut result = self.result(group, &[Access::Write, Access::Write, Access::Modify, Access::Begin]);
            result.overlap =
                self.choices.pick(&[Overlap::Any, Overlap::Any, Overlap::Any, Overlap::Exact, Overlap::Never]);
            if operands.iter().all(|other| named(other) != named(&result)) {
                operands.push(result);
            }
        }
        if self.has_fixed && !self.has_calls && only.is_none() && self.rarely() {
            let access = self.choices.pick(&[Access::Read, Access::Write]);
            operands.push(self.fixed(access, 1));
        }
        // The two payloads of a send must not overlap.
        if let Some(last) = operands.last_mut().filter(|last| last.access == Access::Read && self.choices.one_in(24)) {
            last.overlap = Overlap::Never;
        }
        if let ([a, .., b], true) = (&operands[..], self.choices.one_in(8))
            && let (Some(a), Some(b)) = (named(a), named(b))
        {
            let (inst, apart) = (
                Inst::new(self.program.insts.len()),
                self.choices.pick(&[Apart::Bank, Apart::Parity, Apart::Disjoint]),
            );
            let units = [a, b].map(|value| Unit { value, offset: 0 });
            self.program.preferences.push(Preference { inst, units, apart });
        }
        let timing = self.choices.below(8);
        // Without whole-wave edits, such a write can leave a program no allocation that the allocator looks for.
        let writes_inactive_lanes = self.program.allows_whole_wave_edits && self.rarely();
        let instruction = self.push(Role::Plain, MaskEffect::Keeps, operands);
        instruction.writes_inactive_lanes = writes_inactive_lanes;
        instruction.mark_role = [MarkRole::Marks, MarkRole::Waits, MarkRole::Exempt][timing / 3];
        (instruction.info.holds_sources, instruction.info.writes_late) = (timing >= 6, timing == 7);
        instruction
    }

    fn fixed(&mut self, access: Access, len: u8) -> Operand {
        let group = Some(self.any_group()).filter(|group| !is_scarce(group));
        let group = group.unwrap_or(&self.groups()[self.groups().len() - 1]);
        let index = self.choices.below(usize::from(FIXED_REGISTERS + 1 - u16::from(len)));
        match group.extra {
            Some(file) if group.lanes == Lanes::Uniform && self.choices.one_in(4) => {
                Operand::fixed(access, Reg::new(file, 0), len)
            }
            _ => Operand::fixed(access, Reg::new(group.main, index as u16), len),
        }
    }

    /// An operand that a copy can pair with `other`.
    fn counterpart(&mut self, access: Access, other: Operand) -> Operand {
        let (file, shape) = match other.subject {
            Subject::Fixed(reg) => (reg.file, None),
            Subject::Value { value, .. } => {
                let info = self.program.values[value.index()];
                (info.class.file(), Some(info.shape))
            }
        };
        let piece = shape.filter(|shape| matches!(shape, Shape::Piece { .. }));
        let own = self.groups().iter().find(|group| group.files().any(|member| member == file));
        let mut group = own.unwrap_or(&self.groups()[0]);
        if group.lanes == Lanes::Uniform && access.writes() && self.choices.one_in(6) {
            group = &self.groups()[self.groups().len() - 1];
        }
        let suits = |shape| match shape {
            Shape::Registers { count, .. } => piece.is_none() && count >= other.len,
            Shape::Piece { .. } => piece == Some(shape),
        };
        let old = (access.reads() || self.choices.one_in(2)).then(|| self.old_value(group, suits)).flatten();
        let value = old.filter(|&old| Some(old) != named(&other)).unwrap_or_else(|| {
            let value = self.value_of(group, other.len);
            if let Some(shape) = piece {
                self.program.values[value.index()] = ValueInfo { shape, ..ValueInfo::new(group.main, 1, 1) };
            }
            value
        });
        let spare = self.program.values[value.index()].shape.registers() - other.len;
        Operand::value(access, value, self.choices.below(usize::from(spare) + 1) as u8, other.len)
    }

    fn copy_from(&mut self, source: Operand) {
        let access = if self.choices.one_in(6) { Access::Begin } else { Access::Write };
        let result = self.counterpart(access, source);
        self.push(Role::Copy, MaskEffect::Keeps, vec![result, Operand { cross_lane: false, ..source }]);
    }

    /// Copies a fixed register, such as an argument, to a value.
    pub fn argument(&mut self) {
        if self.has_fixed {
            let len = self.choices.pick(&[1, 1, 2]);
            let source = self.fixed(Access::Read, len);
            self.copy_from(source);
        }
    }

    fn call(&mut self) {
        let mut operands = Vec::new();
        for _ in 0..self.choices.below(3) {
            let len = self.choices.pick(&[1, 1, 2]);
            let argument = self.fixed(Access::Write, len);
            let source = self.counterpart(Access::Read, argument);
            self.push(Role::Copy, MaskEffect::Keeps, vec![argument, source]);
            operands.push(Operand { access: Access::Read, ..argument });
        }
        let group = self.any_group();
        operands.extend(self.source(group));
        let result = self.choices.one_in(2).then(|| self.fixed(Access::Write, 1));
        operands.extend(result);
        // The planted allocation decides what else it clobbers.
        self.push(Role::Plain, MaskEffect::Keeps, operands).clobbers = Some(Box::new(RegSet::default()));
        if let Some(result) = result {
            self.copy_from(Operand { access: Access::Read, ..result });
        }
    }

    fn whole_wave(&mut self) {
        let (scalars, vectors) = (&self.groups()[0], &self.groups()[self.groups().len() - 1]);
        let mask = self.value_of(scalars, 1);
        self.push(Role::Plain, MaskEffect::EntersWholeWave, vec![self.whole(Access::Write, mask)]);
        for _ in 0..=self.choices.below(2) {
            let count = self.choices.pick(&[1, 1, 2]);
            let source = self.source(vectors);
            let value = self.value_of(vectors, count);
            self.program.values[value.index()] = ValueInfo::new(vectors.main, count, count);
            let operands = [self.whole(Access::Write, value)].into_iter().chain(source).collect();
            self.push(Role::Plain, MaskEffect::Keeps, operands);
        }
        self.push(Role::Plain, MaskEffect::ExitsWholeWave, vec![self.whole(Access::Read, mask)]);
    }

    /// One instruction, or a few that belong together.
    pub fn statement(&mut self) {
        let (group, has_masks) = (self.any_group(), self.groups().iter().any(|group| group.lanes == Lanes::Private));
        match self.choices.below(16) {
            10 | 11 => {
                if let Some(source) = self.source(group) {
                    self.copy_from(source);
                }
            }
            12 | 13 => {
                let role = if self.choices.one_in(5) { Role::Undefined } else { Role::Constant };
                let result = self.result(group, &[Access::Write]);
                self.push(role, MaskEffect::Keeps, vec![result]);
            }
            14 if self.has_calls && self.choices.one_in(2) => self.call(),
            15 => match self.choices.below(self.rarity / 3) {
                0 if has_masks => self.whole_wave(),
                1 => {
                    let operands = self.source(group).into_iter().map(|source| Operand { cross_lane: false, ..source });
                    self.push(Role::KeepAlive, MaskEffect::Keeps, operands.collect());
                }
                2 if !is_scarce(group) => {
                    self.computation(Some(group));
                    self.computation(Some(group)).info.glued = true;
                }
                _ if self.has_calls => {}
                _ => self.argument(),
            },
            _ => _ = self.computation(None),
        }
    }
}

/// Whether the group has so few registers that no value can be given some for good.
pub(super) fn is_scarce(group: &RegisterGroup) -> bool {
    group.lanes == Lanes::Packed && group.spill_home != SpillHome::Scratch
}

pub(super) fn named(operand: &Operand) -> Option<Value> {
    match operand.subject {
        Subject::Value { value, .. } => Some(value),
        Subject::Fixed(_) => None,
    }
}
