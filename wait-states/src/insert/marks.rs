//! The marked scalar registers, and their pending writes.

use crate::program::{ALL_SCALARS, Program, Scalars, Step, VCC_SCALARS};
use crate::rules::stateful::{MARKED_SALU_WRITE, MARKED_VALU_WRITE, MARKED_VCC_WRITE, Marking};
use crate::rules::{Class, Rule, Uses};

const EVEN: Scalars = Scalars::MAX / 3;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Marks {
    marked: Scalars,
    written_by_salu: Scalars,
    written_by_valu: Scalars,
}

impl Marks {
    pub fn at_entry(marking: Option<&Marking>, program: &Program) -> Self {
        let inherits = marking.is_some_and(|marking| marking.is_lasting) && !program.is_kernel;
        Self { marked: if inherits { ALL_SCALARS } else { 0 }, ..Self::default() }
    }

    pub fn join(&mut self, other: &Self) {
        self.marked |= other.marked;
        self.written_by_salu |= other.written_by_salu;
        self.written_by_valu |= other.written_by_valu;
    }

    /// Whether `step` can read or change the marks at all.
    #[inline]
    pub fn concern(marking: &Marking, step: &Step) -> bool {
        let waits = Class::WAITS_SA_SDST | Class::WAITS_VA_SDST | Class::WAITS_VA_VCC;
        step.uses.intersects(Uses::SCALAR_READ | Uses::SCALAR_WRITE)
            || step.class.intersects(waits | Class::LEAVES | Class::UNMARKS | marking.completed_by)
    }

    /// Calls `found` for each kind of pending write that `step` must wait for, with its registers and its writer.
    #[inline]
    pub fn hazards(
        &self,
        marking: &Marking,
        program: &Program,
        step: &Step,
        mut found: impl FnMut(&'static Rule, Scalars, Class),
    ) {
        if self.written_by_salu | self.written_by_valu == 0 {
            return;
        }
        let reads = program.scalars(step, Uses::SCALAR_READ);
        let [of_salu, of_valu] = marking.readers.map(|readers| match step.class {
            class if class.contains(Class::LEAVES) => ALL_SCALARS,
            class if class.intersects(readers) => reads,
            _ => 0,
        });
        let kinds = [
            (&MARKED_SALU_WRITE, of_salu & self.written_by_salu, Class::SALU),
            (&MARKED_VALU_WRITE, of_valu & self.written_by_valu & !VCC_SCALARS, Class::VALU),
            (&MARKED_VCC_WRITE, of_valu & self.written_by_valu & VCC_SCALARS, Class::VALU),
        ];
        kinds
            .into_iter()
            .filter(|kind| kind.1 != 0)
            .for_each(|(rule, registers, writer)| found(rule, registers, writer));
    }

    /// Lets an instruction of `class` pass, as far as it is a wait.
    #[inline]
    pub fn wait(&mut self, class: Class) {
        if class.contains(Class::WAITS_SA_SDST) {
            self.written_by_salu = 0;
        }
        if class.contains(Class::WAITS_VA_SDST) {
            self.written_by_valu &= VCC_SCALARS;
        }
        if class.contains(Class::WAITS_VA_VCC) {
            self.written_by_valu &= !VCC_SCALARS;
        }
    }

    #[inline]
    pub fn issue(&mut self, marking: &Marking, program: &Program, step: &Step) {
        self.wait(step.class);
        if step.class.intersects(marking.completed_by) {
            (self.written_by_salu, self.written_by_valu) = (0, 0);
        }
        if step.class.contains(Class::VALU) {
            let read = program.scalars(step, marking.marked_by);
            self.marked |= if marking.is_lasting { ((read | read >> 1) & EVEN) * 3 } else { read };
        } else if step.class.contains(Class::SALU) && marking.is_completed_by_scalar_read && self.written_by_valu != 0 {
            let read = program.scalars(step, Uses::SCALAR_READ) & self.marked;
            for kind in [VCC_SCALARS, !VCC_SCALARS] {
                self.written_by_valu &= if read & kind != 0 { !kind } else { ALL_SCALARS };
            }
        }
        if marking.is_lasting && step.class.intersects(Class::CALL | Class::UNMARKS) {
            self.marked = if step.class.contains(Class::CALL) { ALL_SCALARS } else { 0 };
        }
        let written = program.scalars(step, Uses::SCALAR_WRITE) & self.marked;
        // Only the last write of VCC counts.
        if step.class.contains(Class::VALU) {
            self.written_by_valu |= written;
            self.written_by_salu &= !(written & VCC_SCALARS);
        } else if step.class.contains(Class::SALU) {
            self.written_by_salu |= written;
            self.written_by_valu &= !(written & VCC_SCALARS);
        }
        if !marking.is_lasting {
            self.marked &= !written;
        }
    }
}
