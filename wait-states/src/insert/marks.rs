//! The marked scalar registers, and their pending writes.

use crate::program::{ALL_SCALARS, Program, Scalars, Step, VCC_SCALARS};
use crate::rules::stateful::{MARKED_SALU_WRITE, MARKED_VALU_WRITE, MARKED_VCC_WRITE, Marking};
use crate::rules::{Class, Rule, alu_field};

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

    #[inline]
    pub fn join(&mut self, other: &Self) {
        self.marked |= other.marked;
        self.written_by_salu |= other.written_by_salu;
        self.written_by_valu |= other.written_by_valu;
    }

    /// The classes of the instructions that bear on the marks although they name no scalar register.
    #[inline]
    pub fn watched(marking: &Marking) -> Class {
        let waits = Class::WAITS_SA_SDST | Class::WAITS_VA_SDST | Class::WAITS_VA_VCC;
        waits | Class::LEAVES | Class::UNMARKS | marking.completed_by
    }

    /// The pending writes, by the scalar unit and by the VALU, that an instruction of `class` must wait for if it has
    /// these `reads`.
    #[inline]
    pub fn awaited(&self, marking: &Marking, class: Class, reads: Scalars) -> [Scalars; 2] {
        if class.contains(Class::LEAVES) {
            return [self.written_by_salu, self.written_by_valu];
        }
        let read_by = |readers| if class.intersects(readers) { reads } else { 0 };
        [self.written_by_salu & read_by(marking.readers[0]), self.written_by_valu & read_by(marking.readers[1])]
    }

    /// The rule and the register of the first of those, and the fields of the wait for all.
    #[inline]
    pub fn hazard(&self, marking: &Marking, class: Class, reads: Scalars) -> Option<(&'static Rule, usize, u16)> {
        let [of_salu, of_valu] = self.awaited(marking, class, reads);
        let (of_sgprs, of_vcc) = (of_valu & !VCC_SCALARS, of_valu & VCC_SCALARS);
        let (rule, registers) = match (of_salu, of_sgprs, of_vcc) {
            (0, 0, 0) => return None,
            (0, 0, _) => (&MARKED_VCC_WRITE, of_vcc),
            (0, ..) => (&MARKED_VALU_WRITE, of_sgprs),
            _ => (&MARKED_SALU_WRITE, of_salu),
        };
        let field = |registers: Scalars, bits| if registers != 0 { bits } else { 0 };
        let fields =
            field(of_salu, alu_field::SA_SDST) | field(of_sgprs, alu_field::VA_SDST) | field(of_vcc, alu_field::VA_VCC);
        Some((rule, registers.trailing_zeros() as usize, fields))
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

    /// Lets `step` pass, which has these `reads` and `writes`.
    #[inline]
    pub fn issue(&mut self, marking: &Marking, program: &Program, step: &Step, (reads, writes): (Scalars, Scalars)) {
        if step.class.intersects(Self::watched(marking)) {
            self.wait(step.class);
            if step.class.intersects(marking.completed_by) {
                (self.written_by_salu, self.written_by_valu) = (0, 0);
            }
            if marking.is_lasting && step.class.intersects(Class::CALL | Class::UNMARKS) {
                self.marked = if step.class.contains(Class::CALL) { ALL_SCALARS } else { 0 };
            }
        }
        let replaced = if marking.is_lasting { VCC_SCALARS } else { 0 };
        if step.class.contains(Class::VALU) {
            self.marked |= match marking.is_lasting {
                true => (reads | reads >> 1) & EVEN | (reads | reads << 1) & !EVEN,
                false => program.scalars(step, marking.marked_by),
            };
            self.written_by_valu |= writes & self.marked;
            self.written_by_salu &= !(writes & self.marked & replaced);
        } else if step.class.contains(Class::SALU) {
            let completing = if marking.is_completed_by_scalar_read { reads & self.marked } else { 0 };
            for kind in [VCC_SCALARS, !VCC_SCALARS] {
                self.written_by_valu &= if completing & kind != 0 { !kind } else { ALL_SCALARS };
            }
            self.written_by_salu |= writes & self.marked;
            self.written_by_valu &= !(writes & self.marked & replaced);
        }
        if !marking.is_lasting {
            self.marked &= !writes;
        }
    }
}
