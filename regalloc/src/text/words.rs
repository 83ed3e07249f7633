//! The keywords of the text form, shared by its reader and its printer.

use crate::function::{Access, Apart, MarkRole, MaskEffect, Overlap, Role};

/// Keywords and what they stand for. A default that is never written has no row.
pub(super) struct Words<T: 'static>(&'static [(&'static str, T)]);

impl<T: Copy + PartialEq> Words<T> {
    pub(super) fn meaning(&self, word: &str) -> Option<T> {
        self.0.iter().find(|row| row.0 == word).map(|row| row.1)
    }

    pub(super) fn word(&self, meaning: T) -> Option<&'static str> {
        self.0.iter().find(|row| row.1 == meaning).map(|row| row.0)
    }
}

pub(super) const ROLES: Words<Role> = Words(&[
    ("op", Role::Plain),
    ("copy", Role::Copy),
    ("const", Role::Constant),
    ("undef", Role::Undefined),
    ("keep", Role::KeepAlive),
    ("branch", Role::Terminator),
]);

pub(super) const MASK_EFFECTS: Words<MaskEffect> = Words(&[
    ("narrows", MaskEffect::Narrows),
    ("restores", MaskEffect::Restores),
    ("inverts", MaskEffect::Inverts),
    ("whole-wave", MaskEffect::EntersWholeWave),
    ("end-whole-wave", MaskEffect::ExitsWholeWave),
]);

pub(super) const MARK_ROLES: Words<MarkRole> = Words(&[("marks", MarkRole::Marks), ("waits", MarkRole::Waits)]);

pub(super) const ACCESSES: Words<Access> = Words(&[
    ("read", Access::Read),
    ("write", Access::Write),
    ("begin", Access::Begin),
    ("modify", Access::Modify),
    ("mention", Access::Mention),
]);

pub(super) const OVERLAPS: Words<Overlap> = Words(&[("early", Overlap::Never), ("exact", Overlap::Exact)]);

pub(super) const APART: Words<Apart> =
    Words(&[("bank", Apart::Bank), ("parity", Apart::Parity), ("disjoint", Apart::Disjoint)]);
