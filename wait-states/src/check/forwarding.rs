//! Checks for [partial forwarding](PARTIAL_FORWARDING) by a search backwards from each VALU instruction, for the last
//! writers of its sources.

use std::collections::HashSet;

use gpu_flow::{Block, ControlFlow, EntityRef, Inst, InstRange};
use smallvec::SmallVec;

use super::finding::{Finding, Severity};
use crate::program::{Access, Program, Step, register_named};
use crate::rules::stateful::{FORWARDED_AGE, FORWARDED_GAP, PARTIAL_FORWARDING};
use crate::rules::{Class, Uses, WAITS_FOR_VALU};

/// A set of the halves of a consumer's sources, with this many bits for each source.
type Halves = u128;
const SOURCE_BITS: usize = 16;

/// What the search has met on its way back from the consumer.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
struct Met {
    /// The halves whose last writer has been passed.
    written: Halves,
    /// The VALU instructions since the consumer, or since the second write once that is chosen.
    slots: u8,
    has_second: bool,
    is_past_exec: bool,
    /// A source was written later than the second write, so that LLVM sees no hazard.
    is_doubtful: bool,
}

/// A piece of a path, which is searched from `end` back to the start of `block`.
#[derive(Clone, Copy)]
struct Leg {
    block: Block,
    end: Inst,
    met: Met,
    /// The leg that runs after it, and where that starts.
    next: Option<(usize, Inst)>,
}

pub(super) fn check(program: &Program, findings: &mut Vec<Finding>) {
    let mut legs = Vec::new();
    for block in program.blocks.blocks() {
        for consumer in program.blocks.block_insts(block).iter() {
            let step = program.step(consumer);
            if step.class.contains(Class::VALU) && step.uses.contains(Uses::VECTOR_READ) {
                legs.clear();
                legs.push(Leg { block, end: consumer, met: Met::default(), next: None });
                findings.extend(search(program, consumer, &mut legs));
            }
        }
    }
}

fn search(program: &Program, consumer: Inst, legs: &mut Vec<Leg>) -> Option<Finding> {
    let sources: SmallVec<[Access; 4]> =
        program.having(program.step(consumer), Uses::VECTOR_READ).take(Halves::BITS as usize / SOURCE_BITS).collect();
    let (mut entered, mut worst, mut index) = (HashSet::new(), None::<Finding>, 0);
    while let Some(&Leg { block, end, met, .. }) = legs.get(index) {
        let (start, mut going) = (program.blocks.block_insts(block).start, Some(met));
        for inst in (InstRange { start, end }).iter().rev() {
            let (Some(met), step) = (&mut going, program.step(inst)) else { break };
            met.is_past_exec |= met.has_second && step.class.contains(Class::SALU_WRITES_EXEC);
            if step.class.intersects(WAITS_FOR_VALU | Class::CALL) {
                going = None;
            } else if step.class.contains(Class::VALU) {
                let fresh = written_halves(program, step, &sources) & !met.written;
                if fresh != 0 && met.is_past_exec {
                    let finding = finding(legs, index, [inst, consumer], &sources, fresh, met);
                    worst = worst.filter(|other| other.severity >= finding.severity).or(Some(finding));
                }
                let is_doubtful = met.written != 0;
                met.written |= fresh;
                if fresh != 0 && !met.has_second {
                    let second = Met { slots: 0, has_second: true, is_doubtful, ..*met };
                    legs.push(Leg { block, end: inst, met: second, next: Some((index, inst)) });
                }
                met.slots += 1;
                going = going.filter(|met| met.slots <= if met.has_second { FORWARDED_GAP } else { FORWARDED_AGE });
            }
        }
        for (&block, met) in program.graph.predecessors(block).iter().zip(going.into_iter().cycle()) {
            if entered.insert((block, met)) {
                legs.push(Leg { block, end: program.blocks.block_insts(block).end, met, next: Some((index, start)) });
            }
        }
        index += 1;
    }
    worst
}

fn written_halves(program: &Program, step: &Step, sources: &[Access]) -> Halves {
    let mut written = 0;
    for write in program.changed_vectors(step) {
        for (nth, source) in sources.iter().enumerate().filter(|(_, source)| source.shared_with(write).is_some()) {
            let halves =
                source.halves().take(SOURCE_BITS).enumerate().filter(|(_, half)| write.halves().contains(half));
            written = halves.fold(written, |set, (bit, _)| set | 1 << (nth * SOURCE_BITS + bit));
        }
    }
    written
}

/// The finding for a first write of the halves `fresh`, which lies in the leg `index`.
fn finding(legs: &[Leg], index: usize, pair: [Inst; 2], sources: &[Access], fresh: Halves, met: &Met) -> Finding {
    let pieces = std::iter::successors(Some((index, Inst::new(pair[0].index() + 1))), |&(leg, _)| legs[leg].next);
    let path = pieces.map(|(leg, start)| InstRange { start, end: legs[leg].end }).collect();
    // LLVM looks only at the last writer of each whole source.
    let is_in = |nth: usize, halves: Halves| (halves >> (nth * SOURCE_BITS)) as u16 != 0;
    let is_known_to_llvm =
        !met.is_doubtful && (0..sources.len()).any(|nth| is_in(nth, fresh) && !is_in(nth, met.written));
    let bit = fresh.trailing_zeros() as usize;
    Finding {
        register: register_named((usize::from(sources[bit / SOURCE_BITS].halves().start) + bit % SOURCE_BITS) / 2),
        severity: if is_known_to_llvm { Severity::Error } else { Severity::Warning },
        ..Finding::new(&PARTIAL_FORWARDING, pair, path)
    }
}
