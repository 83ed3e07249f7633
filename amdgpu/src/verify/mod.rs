//! Checks a function's bytes against the code that the allocator was given, and its checked allocation.
//!
//! The bytes are decoded, and each block is run twice on symbolic values: once as the source and its allocation say,
//! and once as the bytes say. Both runs must have the same effects in the same order, and leave the same values in all
//! registers and spill slots at each branch, call and return. So it does not matter which moves make a copy, which
//! encoding an instruction has, how a spill reaches its slot, or in which order the blocks lie.
//! A called function's saves and restores are run on
//! concrete lanes. Nothing here calls the steps of the back end that it checks.
//!
//! Values are compared by 63-bit hashes. The decoded instructions also go to the checkers of waits and of wait states,
//! and a kernel's descriptor is read back from its bytes.

mod branches;
mod cells;
mod claim;
mod decode;
mod fault;
mod header;
mod machine;
mod saves;
mod source;
mod spelling;
mod timing;

use gpu_flow::{Block, ControlFlow, EntityRef};
use gpu_isa::{Bank, Flags, Operand, PhysReg};
use hashbrown::HashMap;

use self::branches::{Branches, block_ends};
use self::cells::Cell;
pub use self::claim::Claim;
use self::decode::between;
#[cfg(feature = "testing")]
pub(crate) use self::decode::distance_to;
pub(crate) use self::decode::{Decoded, decode, strip};
pub use self::fault::{Fault, Location, Mismatch};
use self::machine::{Frame, Machine};
use self::source::Source;
use crate::convention::Convention;
use crate::object::Usage;
use crate::registers::reg;
use crate::wait_states::Finisher;

/// Checks that the bytes of `claim` do what its source does, within the resources that it declares.
pub fn verify(claim: Claim<'_>) -> Result<(), Mismatch> {
    Verifier::default().verify(claim)
}

/// Does what [`verify`] does, and keeps its buffers from one function to the next.
#[derive(Debug, Default)]
pub struct Verifier {
    wait_reader: crate::waits::Reader,
    finisher: Finisher,
}

impl Verifier {
    /// See [`verify`].
    pub fn verify(&mut self, claim: Claim<'_>) -> Result<(), Mismatch> {
        let mut code = decode(claim.isa, claim.bytes, claim.relocations)?;
        check_registers(&code, claim.usage)?;
        timing::list_indexed_ranges(&claim.routine.function, &mut code);
        timing::check(claim, &code, &mut self.wait_reader, &mut self.finisher)?;
        let ends = block_ends(claim)?;
        let starts: Vec<u32> = claim.order.iter().map(|block| claim.blocks[block.index()]).collect();
        strip(&claim.routine.target, claim.isa, &mut code, &starts)?;
        compare_with_source(claim, &code, &ends)?;
        header::check(claim).map_err(|subject| Fault::Header(subject).at(0))
    }
}

fn compare_with_source(claim: Claim<'_>, code: &[Decoded], ends: &[u32]) -> Result<(), Mismatch> {
    let isa = claim.isa;
    let frame = Frame::new(claim.routine, claim.allocation.scratch_slots, claim.usage);
    if frame.spills.end > frame.bytes {
        return Err(Fault::Undeclared(Location::Frame(frame.spills.end - 4)).at(0));
    }
    let mut comparison = Comparison {
        claim,
        source: Source::new(claim, isa, Machine::new(isa, frame.clone())),
        actual: Machine::new(isa, frame.clone()),
        borrowed: HashMap::new(),
        prologue: &[],
        returns: Vec::new(),
        code,
    };
    for (block, (&start, &end)) in claim.source.blocks().zip(claim.blocks.iter().zip(ends)) {
        comparison.block(block, between(code, start, end), end)?;
    }
    comparison.check_borrowed()?;
    let Comparison { prologue, returns, source, .. } = comparison;
    returns.iter().try_for_each(|&(epilogue, at)| saves::check(isa, &frame, prologue, source.uses(), epilogue, at))
}

fn check_registers(code: &[Decoded], usage: &Usage) -> Result<(), Mismatch> {
    let is_declared = |register: &PhysReg| {
        let end = register.first + u16::from(register.count);
        match register.bank {
            Bank::Vgpr => end <= usage.vgprs,
            Bank::Agpr => end <= usage.agprs,
            Bank::Sgpr => end <= usage.sgprs,
            Bank::Vcc => usage.vcc,
            _ => true,
        }
    };
    code.iter().try_for_each(|inst| {
        let hides_vcc =
            [inst.description.hidden_reads(), inst.description.hidden_writes()].iter().any(|it| it.contains(Bank::Vcc));
        let undeclared = inst.operands.iter().filter_map(Operand::as_physical).find(|register| !is_declared(register));
        let undeclared = undeclared.or((hides_vcc && !usage.vcc).then_some(PhysReg::VCC));
        undeclared.map_or(Ok(()), |register| Err(Fault::Undeclared(Location::Register(register)).at(inst.offset)))
    })
}

struct Comparison<'a> {
    claim: Claim<'a>,
    source: Source<'a>,
    actual: Machine,
    /// The SGPRs that only the bytes have changed, and where that was first seen.
    borrowed: HashMap<Cell, u32>,
    prologue: &'a [Decoded],
    /// The restores before each return of a called function, and its offset.
    returns: Vec<(&'a [Decoded], u32)>,
    /// The whole function.
    code: &'a [Decoded],
}

impl<'a> Comparison<'a> {
    /// Compares `block` with `code`, which ends at the offset `end`.
    fn block(&mut self, block: Block, mut code: &'a [Decoded], end: u32) -> Result<(), Mismatch> {
        let is_callable = self.claim.routine.is_callable();
        if is_callable && block == Block::ENTRY {
            (self.prologue, code) = code.split_at(saves::leading(code));
        }
        self.source.start(block);
        self.actual.reset();
        loop {
            let (mut straight, rest) = code.split_at(code.iter().take_while(|inst| !inst.is_checkpoint()).count());
            let at = rest.first().map_or(end, |inst| inst.offset);
            let control = self.source.run_to_checkpoint();
            if is_callable && control.as_ref().is_some_and(|(description, _)| description.has(Flags::RETURN)) {
                let epilogue;
                (straight, epilogue) = straight.split_at(straight.len() - saves::trailing(straight));
                self.returns.push((epilogue, at));
            }
            straight.iter().for_each(|inst| self.actual.run_decoded(inst));
            self.compare(at)?;
            let next = self.claim.blocks.get(block.index() + 1).copied();
            if let Some(expected) = Branches::of_source(&self.source, control.as_ref(), next) {
                return expected.compare(rest, end, self.code);
            }
            let ((description, operands), inst) = control.zip(rest.first()).ok_or(Fault::Effect.at(at))?;
            self.source.run_checkpoint(description, &operands);
            self.actual.run_decoded(inst);
            self.compare(at)?;
            self.source.resume_after(description);
            code = &rest[1..];
        }
    }

    /// Compares what both runs have done since the last comparison. The bytes have got as far as the offset `at`.
    fn compare(&mut self, at: u32) -> Result<(), Mismatch> {
        let (expected, actual) = (&mut self.source.machine, &mut self.actual);
        let agreed = expected.effects.iter().zip(&actual.effects).take_while(|(a, b)| a.0 == b.0).count();
        if agreed < expected.effects.len().max(actual.effects.len()) {
            return Err(Fault::Effect.at(actual.effects.get(agreed).map_or(at, |effect| effect.1)));
        }
        for index in 0..expected.written.len() + actual.written.len() {
            let cell = *expected.written.get(index).unwrap_or_else(|| &actual.written[index - expected.written.len()]);
            if expected.get(cell) == actual.get(cell) {
                continue;
            }
            if !matches!(cell.location(), Location::Register(PhysReg { bank: Bank::Sgpr, .. })) {
                return Err(Fault::Value(cell.location()).at(at));
            }
            self.borrowed.entry(cell).or_insert(at);
            actual.forget(cell);
        }
        for machine in [expected, actual] {
            machine.effects.clear();
            machine.written.clear();
        }
        Ok(())
    }

    /// The back end may use for itself only SGPRs that mean nothing to the function or to its caller.
    fn check_borrowed(&self) -> Result<(), Mismatch> {
        let is_callable = self.claim.routine.is_callable();
        let is_taken = |cell: Cell| match cell.location() {
            Location::Register(register) => reg(register).is_some_and(|reg| {
                self.source.uses().named.contains(reg)
                    || (is_callable && Convention::Compute.preserved(true).contains(reg))
            }),
            Location::Frame(_) => true,
        };
        let first = self.borrowed.iter().filter(|(cell, _)| is_taken(**cell)).map(|(&cell, &at)| (at, cell)).min();
        first.map_or(Ok(()), |(at, cell)| Err(Fault::Value(cell.location()).at(at)))
    }
}
