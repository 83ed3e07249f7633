//! Adds wait states and workarounds to assembly.
//!
//! Unlike a wait, padding cannot move in front of its neighbours, since one of them may be its producer. So a clause
//! ends early where it must, and an address that counts from an `s_getpc` gets the new bytes added.

use std::collections::BTreeMap;
use std::fmt::Write;

use gpu_amdgpu::Code;
use gpu_amdgpu::wait_states::View;
use gpu_flow::{EntityRef, Inst};
use gpu_isa::{Isa, Operand, op};
use gpu_wait_states::{Change, Edit, NewInst, Place, Workaround};
use gpu_waitcnt::{Entry, WaitFunction};

use super::edit::{Copies, LONGEST_ADDRESS, address_start, block_start, clause_around};
use super::{Function, Patch};

/// The bytes of any padding that may stand before a scalar instruction.
const PADDING_BYTES: i64 = 4;

impl Function<'_> {
    /// The function as the passes of [`gpu_wait_states`] see it. It passes over instructions that have an
    /// [obstacle](Self::obstacle).
    pub fn for_wait_states(&self) -> View<'_, impl Code> {
        let vgprs = self.register_grants().map(|descriptor| descriptor.next_free_vgpr);
        View::new(&self.as_written, self.properties().entry == Entry::Kernel)
            .passing_over_unknown()
            .with_allocated_vgprs(vgprs)
    }
}

impl Patch {
    /// Adds the padding that [`Inserter::wait_states`](gpu_wait_states::Inserter::wait_states) found missing in
    /// `function`. With `explain`, each piece says what it protects.
    pub fn add_padding(&mut self, function: &Function<'_>, isa: Isa, edits: &[Edit], explain: bool) {
        if !edits.is_empty() && self.split_words(function) {
            return;
        }
        let mut copies = Copies::default();
        let (mut shortened, mut moved) = (None, BTreeMap::<usize, i64>::new());
        let edits: Vec<_> =
            edits.iter().filter(|edit| copies.admits_inst(function, edit.inst.index())).copied().collect();
        for edit in &edits {
            let (at, Some(new)) = (edit.inst.index(), edit.inserted()) else { continue };
            let mut line = new.instruction(isa).display("").to_string();
            if let Some(reason) = edit.reason.filter(|_| explain) {
                let _ = write!(line, " ; {reason}");
            }
            // An `s_nop` may be a member of a clause, and nothing else may.
            if let Some((clause, members, length)) = clause_around(function, at)
                && !matches!(new, NewInst::Nop(_))
                && shortened.replace(clause) != Some(clause)
            {
                let heading =
                    if members > 1 { format!("s_clause {:#x}", length & !63 | (members - 1)) } else { String::new() };
                self.changes.push((function.location(Inst::new(clause)).span, heading));
            }
            if let Some(start) = address_start(function, at) {
                let later = at..function.body.statements.len().min(start + LONGEST_ADDRESS + 1);
                for each in later.filter(|&each| address_start(function, each) == Some(start)) {
                    *moved.entry(each).or_default() += PADDING_BYTES;
                }
            }
            let is_hint =
                |&each: &usize| matches!(function.body.statements[each].opcode(), Some(op::S_DELAY_ALU | op::S_CLAUSE));
            let hints = (block_start(function, at)..at).rev().take_while(is_hint).count();
            self.insert_before(function, at - hints, &line);
        }
        moved.into_iter().for_each(|(at, bytes)| self.add_to_relative_symbol(function, at, bytes));
        edits
            .chunk_by(|first, second| first.inst == second.inst)
            .for_each(|edits| self.set_operands(function, isa, edits, explain));
    }

    /// Puts in the `workarounds` that [`Inserter::workarounds`](gpu_wait_states::Inserter::workarounds) found in
    /// `function`. With `explain`, each says which fault it avoids.
    pub fn add_workarounds(&mut self, function: &Function<'_>, workarounds: &[Workaround], explain: bool) {
        if !workarounds.is_empty() && self.split_words(function) {
            return;
        }
        let mut copies = Copies::default();
        let first_copies = workarounds.iter().filter(|each| copies.admits_inst(function, each.inst.index()));
        for Workaround { rule, inst, place, instructions, .. } in first_copies {
            let mut lines: Vec<_> = instructions.iter().map(|new| new.display("").to_string()).collect();
            if let Some(last) = lines.last_mut().filter(|_| explain) {
                let _ = write!(last, " ; {}", rule.text);
            }
            let (lines, span) = (lines.join("\n\t"), function.location(*inst).span);
            match place {
                Place::Before => self.insert_before(function, inst.index(), &lines),
                Place::Instead => self.changes.push((span, lines)),
                Place::After => self.changes.push((span.end..span.end, format!("\n\t{lines}"))),
            }
        }
    }

    /// Writes an instruction afresh if any of `edits`, which are all for that one, changes an operand.
    fn set_operands(&mut self, function: &Function<'_>, isa: Isa, edits: &[Edit], explain: bool) {
        let Some(last) = edits.iter().rfind(|edit| edit.inserted().is_none()) else { return };
        let Some(description) = function.code().opcode(last.inst).and_then(|opcode| isa.describe(opcode)) else {
            return;
        };
        let mut operands = function.code().operands(last.inst).to_vec();
        for edit in edits {
            if let Change::Set(role, value) = edit.change
                && let Some(position) = description.position(role)
            {
                operands[position] = Operand::immediate(value.into());
            }
        }
        let mut line = description.display(&operands, "").to_string();
        if let Some(reason) = last.reason.filter(|_| explain) {
            let _ = write!(line, " ; {reason}");
        }
        self.changes.push((function.location(last.inst).span, line));
    }

    /// Adds `bytes` to the last operand of statement `at`, if that is a symbol's distance from the operand itself.
    fn add_to_relative_symbol(&mut self, function: &Function<'_>, at: usize, bytes: i64) {
        let span = function.location(Inst::new(at)).span;
        let text = function.body.listing.text[span.clone()].trim_end();
        if !["@rel", "@gotpcrel"].iter().any(|kind| text.to_ascii_lowercase().contains(kind)) {
            return;
        }
        let addend =
            text.rsplit_once('+').and_then(|(front, last)| Some((front.len(), last.trim().parse::<i64>().ok()?)));
        let (kept, addend) = addend.unwrap_or((text.len(), 0));
        self.changes.push((span.start + kept..span.start + text.len(), format!("+{}", addend.saturating_add(bytes))));
    }
}
