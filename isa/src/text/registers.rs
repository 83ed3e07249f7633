//! Registers in an instruction's text, where their numbers may be expressions and a run may be written as a list.

use super::cursor::{Cursor, Parsed};
use crate::error::ParseErrorKind;
use crate::register::{Bank, Half, PhysReg};

impl Cursor<'_> {
    /// Takes a register that is written as compilers write most: `v7`, `s[4:7]` or `v7.h`.
    #[inline(always)]
    pub fn plain_register(&mut self) -> Option<PhysReg> {
        let (register, length) = PhysReg::parse_compact_start(self.rest()).filter(|(it, _)| it.first < NUMBERS)?;
        self.advance(length);
        Some(register)
    }

    /// Takes a register, if one comes next. Its numbers may be expressions, as in `v[base + 2 : base + 3]`.
    pub fn register(&mut self) -> Parsed<Option<PhysReg>> {
        let start = self.at;
        let register = if let Some((register, length)) = PhysReg::parse_assembly_start(self.rest()) {
            self.advance(length);
            register
        } else {
            let mut next = self.scanner;
            let Some((bank, rest)) = Bank::at_start_of(self.rest()) else { return Ok(None) };
            next.advance(self.rest().len() - rest.len());
            if !next.eat(b'[') {
                return Ok(None);
            }
            self.scanner = next;
            let first = self.integer_in(0..=255)?;
            let last = if self.eat(b':') { self.integer_in(first..=first + 31)? } else { first };
            self.expect(b']', "`]`")?;
            let half = self.one_of(&[".l", ".h"]).map(|index| [Half::Low, Half::High][index as usize]);
            PhysReg { bank, first: first as u16, count: (last - first + 1) as u8, half }
        };
        if register.first < NUMBERS {
            Ok(Some(register))
        } else {
            Err(self.error_since(start, ParseErrorKind::OutOfRange))
        }
    }

    /// Takes a register, which may be written as the list of its parts: `[s0, s1]`.
    pub fn register_or_list(&mut self) -> Parsed<PhysReg> {
        let is_list = self.eat(b'[');
        let mut run = self.register()?.ok_or_else(|| self.expected("a register"))?;
        while is_list && self.eat(b',') {
            let start = self.at;
            let joined = self.register()?.and_then(|next| extended(run, next));
            run = joined.ok_or_else(|| self.error_since(start, NOT_CONSECUTIVE))?;
        }
        if is_list { self.expect(b']', "`]`").map(|()| run) } else { Ok(run) }
    }
}

/// Text has only the low 8 bits of a register's number, even on gfx1250.
const NUMBERS: u16 = 256;
pub const NOT_CONSECUTIVE: ParseErrorKind = ParseErrorKind::Expected("the single register after the one before");

/// `run` together with `next`, if that is the one register that follows it.
pub fn extended(run: PhysReg, next: PhysReg) -> Option<PhysReg> {
    let follows = next == PhysReg::new(run.bank, run.first + u16::from(run.count), 1);
    (follows && run.half.is_none() && run.count < 32).then_some(PhysReg { count: run.count + 1, ..run })
}
