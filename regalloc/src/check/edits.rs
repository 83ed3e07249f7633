//! The rules on one edit, and the writes that it comes to.

use super::error::{CheckError, Checked, Fault, Site, require};
use super::lowering::Lowering;
use super::names::{Meaning, Name};
use super::placement::byte_mask;
use super::placement::overlap;
use super::steps::{Side, Source, Step, Write};
use crate::files::{Reg, Run};
use crate::function::{Function, Role, Subject};
use crate::output::{Edit, Place, Slot};
use gpu_flow::{EntityRef, Inst};
use gpu_targets::{Lanes, RegisterGroup, SpillHome, Widths};

impl<F: Function> Lowering<'_, F> {
    pub(super) fn edit(&mut self, edit: Edit, is_whole_wave: bool, site: Site) -> Checked {
        if is_whole_wave && self.page(edit, site)? {
            return Ok(());
        }
        let target = self.placement.files.target;
        let text = edit.text(target);
        let run = match edit {
            Edit::Move { from: run, .. } | Edit::Store { from: run, .. } => run,
            Edit::Load { to: run, .. } | Edit::Recompute { to: run, .. } | Edit::Undefined(run) => run,
            Edit::Swap(first, _) => Run { first, len: 1 },
        };
        let group = self.placement.usable(run, site)?;
        let is_masked = group.lanes == Lanes::Private && !is_whole_wave;
        let is_code = !matches!(edit, Edit::Undefined(_));
        require!(!(is_masked && is_code && self.in_whole_wave), WrongMask, site, "`{text}` stands in whole-wave mode");
        require!(
            is_code || !is_whole_wave,
            Edit,
            site,
            "`{text}` is no instruction, so it cannot run with all lanes on"
        );
        let register = self.placement.names.register(run.first);
        let mut bytes = byte_mask(group.register_bytes);
        let carries = |widths: Widths, run: Run| {
            let has_length = widths.lengths.iter().any(|&length| u16::from(length) == run.len);
            require!(has_length, Edit, site, "no instruction carries the {} registers of `{text}`", run.len);
            let is_aligned = run.len == 1 || run.first.index.is_multiple_of(widths.align);
            require!(is_aligned, Alignment, site, "`{text}` needs registers from a multiple of {}", widths.align);
            Ok(())
        };
        let writes: &[(Name, Source)] = match edit {
            Edit::Move { to, from } => {
                let to = Run { first: to, len: from.len };
                let same_group = self.placement.usable(to, site)?.main == group.main;
                require!(same_group, Edit, site, "`{text}` goes from one kind of register to another");
                require!(!overlap(to, from), Edit, site, "`{text}` overlaps itself");
                carries(group.moves, from).and(carries(group.moves, to))?;
                &[(self.placement.names.register(to.first), Source::From(register))]
            }
            Edit::Swap(a, b) => {
                self.placement.usable(Run { first: b, len: 1 }, site)?;
                let exists = group.swaps && a.file == group.main && b.file == group.main;
                require!(exists, Edit, site, "no instruction does `{text}`");
                let block = |reg: Reg| group.window.map(|size| reg.index / size);
                require!(
                    block(a) == block(b),
                    Edit,
                    site,
                    "`{text}` spans two of the blocks of registers that an operand selects"
                );
                let other = self.placement.names.register(b);
                &[
                    (Name::SWAP, Source::From(register)),
                    (register, Source::From(other)),
                    (other, Source::From(Name::SWAP)),
                ]
            }
            Edit::Store { to, from } => {
                carries(group.transfers, from)?;
                &[(self.slot(to, from.len, group, site)?, Source::From(register))]
            }
            Edit::Load { to, from } => {
                carries(group.transfers, to)?;
                &[(register, Source::From(self.slot(from, to.len, group, site)?))]
            }
            Edit::Recompute { to, inst } => {
                let constant;
                (constant, bytes) = self.repeated(inst, to, group, site)?;
                &[(register, Source::From(constant))]
            }
            Edit::Undefined(_) => &[(register, Source::Undefined)],
        };
        self.steps.extend(writes.iter().map(|&(first, source)| {
            Step::Write(Write {
                location: Some(Side { first, source }),
                unit: None,
                len: run.len,
                bytes,
                byte: 0,
                source_byte: 0,
                unmasked: !is_masked,
                partial: false,
                site,
            })
        }));
        if let Edit::Store { to: Slot::Scratch(offset), from } = edit {
            (offset..offset + u32::from(from.len)).for_each(|slot| self.spoil_page(slot, site));
        }
        if is_whole_wave && is_code && group.lanes == Lanes::Private {
            self.note_whole_wave_edit(edit);
        }
        Ok(())
    }

    /// The location of the `len` slots from `slot` on, if registers of `group` may be spilled there.
    pub(super) fn slot(&mut self, slot: Slot, len: u16, group: &RegisterGroup, site: Site) -> Checked<Name> {
        let (files, names) = (self.placement.files, &mut self.placement.names);
        match (slot, group.spill_home) {
            (Slot::Scratch(offset), SpillHome::Scratch) => {
                let slots = self.allocation.scratch_slots;
                let is_inside = offset.checked_add(len.into()).is_some_and(|end| end <= slots);
                require!(is_inside, Edit, site, "slot {offset} reaches beyond the spill area of {slots} registers");
                let (bytes, limit) = (u64::from(slots) * u64::from(group.register_bytes), files.scratch_bytes);
                require!(bytes <= limit.into(), OverBudget, site, "spills take {bytes} bytes; the limit is {limit}");
                let meanings = (0..slots).map(|offset| Meaning::Slot(Slot::Scratch(offset)));
                Ok(self.scratch.get_or_insert_with(|| names.add(group.lanes, meanings)).plus(offset))
            }
            (Slot::Hosted { host, position }, SpillHome::Hosted { file, positions }) if host.file == file => {
                let text = host.name(files.target);
                require!(self.placement.hosts.contains(host), Exclusive, site, "{text} is not listed as a host");
                let is_inside = position.checked_add(len).is_some_and(|end| end <= positions);
                require!(is_inside, Edit, site, "position {position} reaches beyond the {positions} that {text} has");
                let meanings = (0..positions).map(|position| Meaning::Slot(Slot::Hosted { host, position }));
                let first = self.hosted.entry(host).or_insert_with(|| names.add(group.lanes, meanings));
                Ok(first.plus(position))
            }
            _ => Err(CheckError::new(Fault::Edit, site, format_args!("{} registers do not spill there", group.name))),
        }
    }

    /// The constant that `inst` writes and its bytes, if it may be repeated into `to`.
    fn repeated(&mut self, inst: Inst, to: Run, group: &RegisterGroup, site: Site) -> Checked<(Name, u32)> {
        let function = self.function;
        let is_constant = inst.index() < function.num_insts() && function.info(inst).role == Role::Constant;
        let Some(operand) = is_constant.then(|| function.operands(inst).next()).flatten() else {
            return Err(CheckError::new(Fault::Edit, site, "it repeats an instruction that is no constant"));
        };
        let result = self.placement.resolve(function, operand, Place { reg: to.first, byte: 0 }, site)?;
        let same_file = match operand.subject {
            Subject::Fixed(reg) => {
                result.group.main == group.main && (reg.file == to.first.file || group.main == to.first.file)
            }
            Subject::Value { .. } => true,
        };
        require!(same_file && to.len == operand.len.into(), Edit, site, "the constant does not fit its destination");
        self.placement.fits(&result, Some(to.first.file))?;
        Ok((self.constant(inst, &result), result.bytes))
    }
}
