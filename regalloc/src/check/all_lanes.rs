//! What follows from code that ignores the execution mask outside whole-wave mode: hosts that are paged through
//! scratch memory, and the lanes of a caller that were off at the call.

use super::error::{Checked, Site, require};
use super::lowering::Lowering;
use super::names::{Meaning, Name};
use super::placement::byte_mask;
use super::steps::{Read, Side, Sight, Source, Step, Write};
use crate::files::{Reg, RegSet, Run};
use crate::function::Function;
use crate::output::{Edit, Slot};
use gpu_targets::{Lanes, RegisterGroup, SpillHome};

/// A host and a slot that a whole-wave edit moves it to or from.
struct Paging<'t> {
    host: Reg,
    slot: u32,
    /// The group of the host, and that of the registers which are spilled in it.
    groups: [&'t RegisterGroup; 2],
    positions: u16,
}

impl<'f, F: Function> Lowering<'f, F> {
    /// Checks the list of whole-wave edits, and names the pages.
    pub(super) fn prepare_all_lanes(&mut self) -> Checked {
        let (edits, listed) = (&self.allocation.edits, &self.allocation.whole_wave_edits);
        let is_in_order = listed.is_sorted_by(|a, b| a < b) && listed.last().is_none_or(|&last| last < edits.len());
        require!(is_in_order, Malformed, Site::Function, "the whole-wave edits are out of order or range");
        for &index in listed {
            let (point, edit) = edits[index];
            let (site, text) = (Site::Edit(index as u32, point.before), edit.text(self.placement.files.target));
            let is_allowed = self.function.allows_whole_wave_edits();
            require!(is_allowed, Edit, site, "`{text}` runs with all lanes on, which the function does not allow");
            if let Some(Paging { slot, groups: [_, guests], positions, .. }) = self.paging(edit) {
                let meanings = (0..positions).map(|_| Meaning::Slot(Slot::Scratch(slot)));
                let names = &mut self.placement.names;
                self.pages.entry(slot).or_insert_with(|| (names.add(guests.lanes, meanings), positions));
            }
        }
        for &(_, edit) in edits.iter().filter(|_| !self.pages.is_empty()) {
            if let (Edit::Store { to: Slot::Scratch(first), from }, None) = (edit, self.paging(edit)) {
                let slots = self.pages.range(first..first.saturating_add(from.len.into()));
                self.shared_pages.extend(slots.map(|page| *page.0));
            }
        }
        Ok(())
    }

    pub(super) fn note_whole_wave_edit(&mut self, edit: Edit) {
        match edit {
            Edit::Move { to, from } => self.written_unmasked.extend(Run { first: to, ..from }.iter()),
            Edit::Swap(a, b) => self.written_unmasked.extend([a, b]),
            Edit::Load { to, .. } | Edit::Recompute { to, .. } => self.written_unmasked.extend(to.iter()),
            Edit::Store { .. } | Edit::Undefined(_) => {}
        }
    }

    fn paging(&self, edit: Edit) -> Option<Paging<'f>> {
        let (Edit::Store { to: Slot::Scratch(slot), from: run } | Edit::Load { to: run, from: Slot::Scratch(slot) }) =
            edit
        else {
            return None;
        };
        let (host, registers) = (run.first, &self.placement.files.target.registers);
        let group = registers.group_of(host.file).filter(|group| group.lanes == Lanes::Private)?;
        let (guests, positions) = registers.groups.iter().find_map(|guests| match guests.spill_home {
            SpillHome::Hosted { file, positions } if file == host.file => Some((guests, positions)),
            _ => None,
        })?;
        (run.len == 1 && self.placement.hosts.contains(host)).then_some(Paging {
            host,
            slot,
            groups: [group, guests],
            positions,
        })
    }

    /// Writes the steps of a whole-wave `edit` that stores a host or loads it again, if it is one.
    pub(super) fn page(&mut self, edit: Edit, site: Site) -> Checked<bool> {
        let Some(Paging { host, slot, groups: [group, guests], positions }) = self.paging(edit) else {
            return Ok(false);
        };
        let whole_slot = self.slot(Slot::Scratch(slot), 1, group, site)?;
        let hosted = self.slot(Slot::Hosted { host, position: 0 }, positions, guests, site)?;
        let (page, _) = self.pages[&slot];
        if matches!(edit, Edit::Store { .. }) {
            // A write that ignores the mask makes claims follow every wait, so it is left out if it can harm nothing.
            if self.shared_pages.contains(&slot) {
                self.write_unmasked(whole_slot, Source::Fresh, 1, site);
            }
            self.write_unmasked(page, Source::From(hosted), positions, site);
        } else {
            self.write_unmasked(hosted, Source::From(page), positions, site);
        }
        Ok(true)
    }

    /// A store of a value to `slot` destroys the host that was paged out there, if there is one.
    pub(super) fn spoil_page(&mut self, slot: u32, site: Site) {
        if let Some(&(page, positions)) = self.pages.get(&slot) {
            self.write_unmasked(page, Source::Fresh, positions, site);
        }
    }

    fn write_unmasked(&mut self, first: Name, source: Source, len: u16, site: Site) {
        let location = Some(Side { first, source });
        self.steps.push(Step::Write(Write {
            location,
            unit: None,
            len,
            bytes: u32::MAX,
            byte: 0,
            source_byte: 0,
            unmasked: true,
            partial: false,
            site,
        }));
    }

    /// A caller expects the lanes that were off at the call to be kept. So each return of a callable function counts
    /// as a read of those lanes, in the registers that are written whatever the mask and are not `saved_by_frame`.
    /// A function that allows no whole-wave edit leaves all of that to its frame code.
    pub(super) fn read_callers_lanes(&mut self, saved_by_frame: &RegSet) {
        let (files, names) = (self.placement.files, &mut self.placement.names);
        if !files.callable || !self.function.allows_whole_wave_edits() || self.written_unmasked == RegSet::default() {
            return;
        }
        let owed =
            self.written_unmasked.iter().filter(|&reg| !saved_by_frame.contains(reg) && files.is_allocatable(reg));
        let owed: Vec<_> = owed
            .filter_map(|reg| {
                let bytes = byte_mask(names.group(reg, 1)?.register_bytes);
                Some((names.register(reg), names.add(Lanes::Private, [Meaning::Callers(reg)]), bytes))
            })
            .collect();
        let (old_steps, mut returns) = (std::mem::take(&mut self.steps), self.returns.iter().peekable());
        for (index, segment) in self.segments.iter_mut().enumerate() {
            let start = self.steps.len();
            self.steps.extend(&old_steps[segment.steps.clone()]);
            if let Some(&(_, site)) = returns.next_if(|last| last.0 == index) {
                self.steps.extend(owed.iter().map(|&(location, unit, bytes)| {
                    Step::Read(Read { location, unit, len: 1, bytes, byte: 0, sight: Sight::Callers, site })
                }));
            }
            segment.steps = start..self.steps.len();
        }
    }

    /// For each name of which each lane has its own copy, whether some step writes it whatever the mask is.
    pub(super) fn names_that_ignore_the_mask(&self) -> Vec<bool> {
        let names = &self.placement.names;
        let mut ignores_mask = vec![false; names.len()];
        for step in &self.steps {
            match step {
                Step::Write(write) if write.unmasked => {
                    let sides = write.location.iter().chain(&write.unit);
                    for side in sides
                        .filter(|side| side.source != Source::Undefined && names.lanes(side.first) == Lanes::Private)
                    {
                        ignores_mask[side.first.index()..][..write.len.into()].fill(true);
                    }
                }
                Step::Clobber { registers, whole_wave: true, .. } => {
                    let private = registers
                        .iter()
                        .filter(|&reg| names.group(reg, 1).is_some_and(|group| group.lanes == Lanes::Private));
                    private.for_each(|reg| ignores_mask[names.register(reg).index()] = true);
                }
                _ => {}
            }
        }
        ignores_mask
    }
}
