//! Checks that each block leads where it does in the source, in whatever order the blocks lie.

use gpu_flow::{Block, ControlFlow, EntityRef};
use gpu_isa::{Description, Opcode, op};

use super::claim::Claim;
use super::decode::{Decoded, between};
use super::fault::{Fault, Mismatch};
use super::source::{Remainder, Source};
use super::spelling::Operands;

/// The offset at which each block ends. The blocks must cover the bytes, each once, from the entry on.
pub(super) fn block_ends(claim: Claim<'_>) -> Result<Vec<u32>, Mismatch> {
    let (count, mut end) = (claim.source.num_blocks(), claim.bytes.len() as u32);
    let mut ends = vec![None; count];
    for block in claim.order.iter().rev() {
        let start = claim.blocks.get(block.index()).filter(|&&start| start <= end);
        let (&start, slot) = start.zip(ends.get_mut(block.index())).ok_or(Fault::Layout.at(end))?;
        *slot = Some(std::mem::replace(&mut end, start));
    }
    let is_whole = end == 0 && claim.order.len() == count && claim.order.first() == Some(&Block::ENTRY);
    ends.into_iter().collect::<Option<_>>().filter(|_| is_whole).ok_or(Fault::Layout.at(0))
}

/// What a branch tests.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Test {
    Scc,
    Vcc,
    Exec,
}

/// What a conditional branch tests, and whether it is taken if that is zero.
fn condition(opcode: Opcode) -> Option<(Test, bool)> {
    Some(match opcode {
        op::S_CBRANCH_SCC0 => (Test::Scc, true),
        op::S_CBRANCH_SCC1 => (Test::Scc, false),
        op::S_CBRANCH_VCCZ => (Test::Vcc, true),
        op::S_CBRANCH_VCCNZ => (Test::Vcc, false),
        op::S_CBRANCH_EXECZ => (Test::Exec, true),
        op::S_CBRANCH_EXECNZ => (Test::Exec, false),
        _ => return None,
    })
}

/// The offsets to which the end of a block leads. All registers agree by then, so the same test has the same outcome.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Branches {
    /// The block ends the program, or returns.
    Nowhere,
    To(u32),
    Either {
        test: Test,
        if_zero: u32,
        otherwise: u32,
    },
}

impl Branches {
    fn conditional((test, is_taken_if_zero): (Test, bool), taken: u32, not_taken: u32) -> Self {
        let (if_zero, otherwise) = if is_taken_if_zero { (taken, not_taken) } else { (not_taken, taken) };
        if taken == not_taken { Self::To(taken) } else { Self::Either { test, if_zero, otherwise } }
    }

    /// Where the block of `source` leads, if `control` and what is left of it only branch. The block that follows it in
    /// the source lies at `next`.
    pub fn of_source(
        source: &Source<'_>,
        control: Option<&(Description, Operands)>,
        next: Option<u32>,
    ) -> Option<Self> {
        let Some((description, operands)) = control else {
            return if source.falls_through() { next.map(Self::To) } else { Some(Self::Nowhere) };
        };
        let target = operands.first()?.as_constant()? as u32;
        match (condition(description.opcode()), source.remainder()) {
            (None, Remainder::Nothing) if description.opcode() == op::S_BRANCH => Some(Self::To(target)),
            (Some(condition), Remainder::Nothing) => Some(Self::conditional(condition, target, next?)),
            (Some(condition), Remainder::Jump(to)) => Some(Self::conditional(condition, target, to)),
            _ => None,
        }
    }

    /// Where `tail`, which ends at the offset `end`, leads if it only branches.
    fn of_bytes(tail: &[Decoded], end: u32) -> Option<Self> {
        let (rest, next) = match tail {
            [rest @ .., jump] if jump.description.opcode() == op::S_BRANCH => (rest, jump.target()?),
            _ => (tail, end),
        };
        match rest {
            [] => Some(Self::To(next)),
            [branch] => Some(Self::conditional(condition(branch.description.opcode())?, branch.target()?, next)),
            _ => None,
        }
    }

    /// Checks that the `tail` of a block of `code`, which ends at the offset `end`, leads to the same places.
    pub fn compare(self, tail: &[Decoded], end: u32, code: &[Decoded]) -> Result<(), Mismatch> {
        match (self, Self::of_bytes(tail, end)) {
            (Self::Nowhere, _) if tail.is_empty() => Ok(()),
            (_, actual) if actual == Some(self) => Ok(()),
            // Without its branch, a wavefront that has no lane on runs all the way to where that would have led.
            (Self::Either { test: Test::Exec, if_zero, otherwise }, Some(Self::To(next)))
                if next == otherwise && otherwise < if_zero =>
            {
                let harmful = between(code, otherwise, if_zero).iter().find(|inst| !inst.is_harmless_without_lanes());
                harmful.map_or(Ok(()), |inst| Err(Fault::RunsWithoutLanes.at(inst.offset)))
            }
            _ => Err(Fault::Effect.at(tail.first().map_or(end, |inst| inst.offset))),
        }
    }
}
