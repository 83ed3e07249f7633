//! Walks the two functions side by side, and builds the allocation that leads from one to the other.

use super::constants::WithConstants;
use super::finding::Finding;
use super::frame::{Frame, run};
use super::inserted::Inserted;
use super::sameness::Sameness;
use crate::mir::regalloc::reg;
use crate::mir::{Function, OperandFlags, OperandKind, PhysReg};
use gpu_flow::{Block, ControlFlow, EntityRef, Inst};
use gpu_isa::Kind;
use gpu_regalloc::check::Site;
use gpu_regalloc::files::Run;
use gpu_regalloc::function::{Function as _, MaskEffect, Role, Subject};
use gpu_regalloc::output::{Edit, Place, Point};
use gpu_regalloc::{Allocation, CheckError, Files, Reg};
use gpu_targets::{FileId, Lanes};

/// An allocation, and where its parts stand in the text.
pub(super) struct Recovered<'r, 'old, 'new> {
    pub allocation: Allocation,
    before: &'r Function<'old>,
    after: &'r Function<'new>,
    /// For each earlier instruction, the later one that it has become.
    partners: Vec<Option<Inst>>,
    /// For each edit, the later instruction that does it.
    editors: Vec<Inst>,
}

struct Pairing<'r, 'old, 'new> {
    recovered: Recovered<'r, 'old, 'new>,
    sameness: Sameness<'r, 'old, 'new>,
    inserted: Inserted<'r, 'old, 'new>,
    edits: Vec<Edit>,
    in_whole_wave: bool,
}

pub(super) fn recover<'r, 'old, 'new>(
    function: &'r WithConstants<'r, 'old>,
    files: &'r Files<'r>,
    before: &'r Function<'old>,
    after: &'r Function<'new>,
    frame: &'r Frame,
) -> Result<Recovered<'r, 'old, 'new>, Finding> {
    let allocation = Allocation {
        place_starts: vec![0],
        hosts: frame.hosts.clone(),
        whole_wave: frame.whole_wave.clone(),
        scratch_slots: frame.scratch_slots,
        ..Allocation::default()
    };
    let mut pairing = Pairing {
        recovered: Recovered { allocation, before, after, partners: Vec::new(), editors: Vec::new() },
        sameness: Sameness { function, files, before, after },
        inserted: Inserted { after, function, files, frame },
        edits: Vec::new(),
        in_whole_wave: false,
    };
    let (old, new) = (before.num_blocks(), after.num_blocks());
    if old != new {
        return Err(Finding {
            line: after.first_line(),
            message: format!("it has {new} blocks, but had {old} before allocation"),
        });
    }
    for block in before.blocks() {
        pairing.heading(block)?;
        pairing.block(block)?;
    }
    Ok(pairing.recovered)
}

impl Pairing<'_, '_, '_> {
    fn is_debug(&self, function: &Function, inst: Inst) -> bool {
        function.describe(inst, self.sameness.files.target).is_some_and(|description| description.kind() == Kind::Debug)
    }

    /// Compares the labels and the edges of `block`, and reads its live-in registers.
    fn heading(&mut self, block: Block) -> Result<(), Finding> {
        let Recovered { before, after, .. } = self.recovered;
        let label = |function: &Function| function.text(function.blocks[block.index()].label).trim_ascii().to_owned();
        if label(before) != label(after) || before.successors(block) != after.successors(block) {
            return Err(self.recovered.at(Site::Block(block), "the block's label or successors have changed".into()));
        }
        let names = |function: &'_ Function<'_>| -> Vec<String> {
            let special = function.live_ins(block).iter().filter(|listed| reg(listed.register).is_none());
            special.map(|listed| function.register_name(listed.register).into_owned()).collect()
        };
        let kept = names(after);
        if let Some(name) = names(before).into_iter().find(|name| !kept.contains(name)) {
            return Err(self.recovered.at(Site::Block(block), format!("{name} is missing from the live-in registers")));
        }
        for listed in after.live_ins(block) {
            let Some(whole) = run(PhysReg { half: None, ..listed.register }) else { continue };
            let live_in = &mut self.recovered.allocation.live_in;
            if listed.lanes == u64::MAX {
                live_in.push((block, whole));
            } else {
                let live = (0..).zip(whole.iter()).filter(|(offset, _)| listed.lanes >> (2 * offset) & 3 != 0);
                live_in.extend(live.map(|(_, first)| (block, Run { first, len: 1 })));
            }
        }
        Ok(())
    }

    fn block(&mut self, block: Block) -> Result<(), Finding> {
        let Recovered { before, after, .. } = self.recovered;
        let insts = before.block_insts(block);
        // Edits go to the start of their gap, ahead of the copies that they stand for.
        let mut gap = Point { block, before: insts.start };
        let mut next = self.skip_loose(insts.start, insts.end);
        let (new_insts, mut resume) = (after.block_insts(block), Inst::new(0));
        for new in new_insts.iter() {
            if let Some(operand) = after.operands(new).iter().find_map(|operand| match operand.kind {
                OperandKind::Virtual(register, _) => Some(register),
                _ => None,
            }) {
                let message = format!("{} has no register", after.virtual_register_name(operand));
                return Err(self.recovered.at_new(new, message));
            }
            if self.is_debug(after, new) || new < resume {
                continue;
            }
            if let Some(stretch) = self.inserted.whole_wave_stretch(new, new_insts.end)
                && !self.was_there_before(new, next, insts.end)
            {
                resume = self.whole_wave_edits(new, stretch, gap);
                continue;
            }
            self.edits.extend(self.inserted.lane_transfer(new));
            while self.edits.is_empty() {
                if let Some(old) = next.filter(|&old| self.pair(old, new)) {
                    gap.before = Inst::new(old.index() + 1);
                    next = self.skip_loose(gap.before, insts.end);
                    break;
                }
                // No edit writes a reserved register, so such a copy is the partner of a later instruction.
                let is_partner_of_later = self.writes_reserved(new) && next.is_some_and(|old| self.may_be_removed(old));
                if !is_partner_of_later && self.inserted.edits(new, &mut self.edits).is_some() {
                    break;
                }
                let Some(old) = next.filter(|&old| self.may_be_removed(old)) else {
                    return Err(self.unexpected(new, next));
                };
                self.remove(old);
                next = self.skip_loose(Inst::new(old.index() + 1), insts.end);
            }
            self.end_lives(new, gap);
            self.record_edits(new, gap);
        }
        while let Some(old) = next {
            if !self.may_be_removed(old) {
                let message = format!("the block lacks {}", self.recovered.quote(old));
                return Err(self.recovered.at(Site::Block(block), message));
            }
            self.remove(old);
            next = self.skip_loose(Inst::new(old.index() + 1), insts.end);
        }
        Ok(())
    }

    fn record_edits(&mut self, editor: Inst, gap: Point) {
        self.recovered.editors.extend(self.edits.iter().map(|_| editor));
        self.recovered.allocation.edits.extend(self.edits.drain(..).map(|edit| (gap, edit)));
    }

    /// Whether the two instructions from `new` on, which switch all lanes on, are the function's own from `old` on.
    fn was_there_before(&self, new: Inst, old: Option<Inst>, end: Inst) -> bool {
        let is_same = |old: Inst, offset: usize| {
            let [old, new] = [old, new].map(|inst| Inst::new(inst.index() + offset));
            old < end && self.sameness.places(old, new, &mut Vec::new()).is_some()
        };
        old.is_some_and(|old| is_same(old, 0) && is_same(old, 1))
    }

    /// Records the stretch that runs with all lanes on from `first` to `last`. Returns the instruction after it.
    fn whole_wave_edits(&mut self, first: Inst, (saved, last): (Run, Inst), gap: Point) -> Inst {
        self.edits.extend(self.sameness.files.is_allocatable(saved.first).then_some(Edit::Undefined(saved)));
        self.record_edits(first, gap);
        for new in (first.index() + 2..last.index()).map(Inst::new) {
            self.inserted.edits(new, &mut self.edits);
            let allocation = &mut self.recovered.allocation;
            allocation.whole_wave_edits.extend(allocation.edits.len()..allocation.edits.len() + self.edits.len());
            self.end_lives(new, gap);
            self.record_edits(new, gap);
        }
        Inst::new(last.index() + 1)
    }

    /// Passes over the instructions from `start` on that have no partner, and returns the first that has.
    fn skip_loose(&mut self, start: Inst, end: Inst) -> Option<Inst> {
        for old in (start.index()..end.index()).map(Inst::new) {
            if self.is_debug(self.recovered.before, old) {
                self.close(None);
            } else if self.is_loose(old) {
                self.remove(old);
            } else {
                return Some(old);
            }
        }
        None
    }

    fn writes_reserved(&self, new: Inst) -> bool {
        let result = self.recovered.after.operands(new).first().filter(|operand| operand.is_def());
        let Some(OperandKind::Physical(register)) = result.map(|operand| operand.kind) else { return false };
        run(register).is_some_and(|run| run.iter().any(|reg| self.sameness.files.reserved.contains(reg)))
    }

    fn may_be_removed(&self, old: Inst) -> bool {
        !matches!(self.sameness.function.info(old).role, Role::Plain | Role::Terminator)
    }

    /// Whether edits can stand for `old`.
    fn is_loose(&self, old: Inst) -> bool {
        let Sameness { function, files, .. } = self.sameness;
        let role = function.info(old).role;
        if matches!(role, Role::Plain | Role::Terminator) || (role == Role::Constant && !function.is_constant(old)) {
            return false;
        }
        let mut lanes = function.operands(old).map(|operand| {
            let file = match operand.subject {
                Subject::Value { value, .. } => function.value(value).class.file(),
                Subject::Fixed(first) => Run { first, len: operand.len.into() }
                    .iter()
                    .all(|reg| files.is_allocatable(reg))
                    .then_some(first.file)?,
            };
            Some(files.target.registers.group_of(file)?.lanes)
        });
        match (role, lanes.next().flatten()) {
            (Role::KeepAlive, _) => true,
            (_, None) => false,
            (Role::Copy | Role::Constant, Some(Lanes::Private)) if self.in_whole_wave => false,
            (Role::Undefined, _) => !function.operands(old).any(|operand| self.is_piece(operand.subject)),
            (_, first) => lanes.all(|other| other == first),
        }
    }

    fn is_piece(&self, subject: Subject) -> bool {
        let shape = |value| self.sameness.function.value(value).shape;
        matches!(subject, Subject::Value { value, .. } if matches!(shape(value), gpu_regalloc::function::Shape::Piece { .. }))
    }

    /// Pairs the two if `new` is `old` allocated.
    fn pair(&mut self, old: Inst, new: Inst) -> bool {
        let allocation = &mut self.recovered.allocation;
        let start = allocation.places.len();
        let Some(form) = self.sameness.places(old, new, &mut allocation.places) else {
            allocation.places.truncate(start);
            return false;
        };
        allocation.forms.extend(form.map(|file| (old, file)));
        match self.sameness.function.info(old).mask {
            MaskEffect::EntersWholeWave => self.in_whole_wave = true,
            MaskEffect::ExitsWholeWave => self.in_whole_wave = false,
            _ => {}
        }
        self.close(Some(new));
        true
    }

    fn remove(&mut self, old: Inst) {
        let nowhere = Place { reg: Reg::new(FileId::SGPR, 0), byte: 0 };
        self.recovered.allocation.places.extend(self.sameness.function.operands(old).map(|_| nowhere));
        self.recovered.allocation.removed.push(old);
        self.close(None);
    }

    /// Ends the record of an earlier instruction.
    fn close(&mut self, partner: Option<Inst>) {
        let allocation = &mut self.recovered.allocation;
        allocation.place_starts.push(allocation.places.len() as u32);
        self.recovered.partners.push(partner);
    }

    /// Later passes take `killed` and `dead` at their word, so such a register holds nothing afterwards.
    fn end_lives(&mut self, new: Inst, gap: Point) {
        let Sameness { function, files, after, .. } = self.sameness;
        let registers = |is_meant: fn(OperandFlags) -> bool| {
            let runs = after.operands(new).iter().filter_map(move |operand| match operand.kind {
                // In wave32 an implicit `$vcc` stands for its low half.
                OperandKind::Physical(PhysReg::VCC) if is_meant(operand.flags) && operand.is_implicit() => {
                    run(PhysReg { count: (files.target.wave_size / 32) as u8, ..PhysReg::VCC })
                }
                OperandKind::Physical(register) if is_meant(operand.flags) => run(register),
                _ => None,
            });
            runs.flat_map(Run::iter)
        };
        let lives_on = |reg| {
            registers(|flags| flags & (OperandFlags::DEF | OperandFlags::DEAD) == OperandFlags::DEF)
                .any(|kept| kept == reg)
        };
        let is_open = || {
            let follows_terminator = gap.before > function.block_insts(gap.block).start
                && function.info(Inst::new(gap.before.index() - 1)).role == Role::Terminator;
            !follows_terminator && !after.instruction(new).in_bundle() && !after.instruction(new).opens_bundle()
        };
        let ended = registers(|flags| flags.intersects(OperandFlags::KILLED | OperandFlags::DEAD));
        let ended = ended.filter(|&reg| files.is_allocatable(reg) && !self.inserted.frame.hosts.contains(&reg));
        self.edits.extend(
            ended.filter(|&reg| !lives_on(reg) && is_open()).map(|first| Edit::Undefined(Run { first, len: 1 })),
        );
    }

    fn unexpected(&self, new: Inst, expected: Option<Inst>) -> Finding {
        let expected = expected.map_or("the end of the block".into(), |old| self.recovered.quote(old));
        self.recovered.at_new(
            new,
            format!("this is no move, spill or constant that allocation may add, and it is not {expected}"),
        )
    }
}

impl Recovered<'_, '_, '_> {
    /// `error` in terms of the text.
    pub fn explain(&self, error: &CheckError) -> Finding {
        let mut finding = self.at(error.site, error.message.clone());
        for (site, part) in &error.causes {
            let place = match *site {
                Site::Inst(old) | Site::Operand(old, _) if self.partners[old.index()].is_none() => {
                    format!("line {} before allocation", self.before.line(old).unwrap_or_default())
                }
                site => format!("line {}", self.at(site, String::new()).line),
            };
            finding.message += &format!("; {place}: {part}");
        }
        finding
    }

    fn at(&self, site: Site, message: String) -> Finding {
        let line = match site {
            Site::Function => self.after.first_line(),
            Site::Block(block) => {
                let skipped = self.after.span.range().start..self.after.blocks[block.index()].label.range().start;
                self.after.first_line() + self.after.text[skipped].matches('\n').count()
            }
            Site::Edit(edit, _) => return self.at_new(self.editors[edit as usize], message),
            Site::Inst(old) | Site::Operand(old, _) => match self.partners[old.index()] {
                Some(new) => return self.at_new(new, message),
                None => {
                    let message = format!("of {}: {message}", self.quote(old));
                    return self.at(Site::Block(self.before.block_of(old)), message);
                }
            },
        };
        Finding { line, message }
    }

    fn at_new(&self, new: Inst, message: String) -> Finding {
        Finding { line: self.after.line(new).unwrap_or(self.after.first_line()), message }
    }

    fn quote(&self, old: Inst) -> String {
        format!("`{}` (line {} before allocation)", self.before.display(old), self.before.line(old).unwrap_or_default())
    }
}
