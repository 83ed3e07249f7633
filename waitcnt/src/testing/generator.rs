//! Random programs: any graph, every operation of a target, and so few registers that they collide.

use arbitrary::{Result, Unstructured};
use gpu_targets::waits::{Assumptions, Counter, Operation, Operation::*, Stages, Wait as Counts, WaitModel, WaitRules};

use crate::text::{Instruction, Program};
use crate::{Entry, Marks, Properties, Registers};

/// Operations by subject. A program draws on a few subjects, so that those it has meet often.
const SUBJECTS: &[&[Operation]] = &[
    &[GlobalLoad, GlobalLoad, BufferLoad, GlobalStore],
    &[GlobalLoad, GlobalAtomic, GlobalAtomicReturn, BufferStore, BufferAtomic, BufferAtomicReturn, Prefetch],
    &[Lds, Lds, LaneShuffle, ScalarLoad],
    &[FlatLoad, FlatStore, FlatAtomic, FlatAtomicReturn, GlobalLoad, Lds],
    &[ScalarLoad, ScalarStore, ScalarWriteBack, ScalarCache, ScalarPrefetch, ScalarQuery, GlobalStore],
    &[LdsCopy, LdsCopy, Lds, LdsCopyFence],
    &[AsyncLdsCopy, AsyncLoad, Mark, WaitForMarks],
    &[AsyncLdsCopy, AsyncLoad, ClusterAsyncLoad, AsyncStore, Tensor, Mark, Mark, WaitForMarks, GlobalLoad],
    &[SoftWait, SoftWait, GlobalStore, Lds, Invalidate, WriteBack, InvalidateAfterLoads],
    &[Sample, Bvh, ParameterLoad, Interpolation, ColorExport, PositionExport, PrimitiveExport, DualSourceExport],
    &[BarrierSignal, BarrierSignalFirst, BarrierLeave, BarrierWait, Message, ModeAccess, SleepForever, WaveSync],
    &[Gds, Gds, WaveSync, Lds, ColorExport, DepthExport, ParameterExport],
    &[Sample, Sample, Bvh, BufferLoad, GlobalStore],
    &[GlobalLoad, GlobalStore, ScalarLoad, ModeAccess, Invalidate],
    &[Call, ScratchStore, GlobalStore],
    &[Transcendental, Matrix, OtherValu, InlineAssembly, Meta],
    &[Transcendental, Matrix, Matrix, Lds],
];

/// A small program for a target with this `model`, which keeps every promise of the traits and is
/// otherwise anything: its waits are random, and its loops may be irreducible.
pub fn generate(model: &'static WaitModel, random: &mut Unstructured<'_>) -> Result<Program> {
    let finished = random.ratio(1, 5)?;
    let entry = *random.choose(&[Entry::Kernel, Entry::Kernel, Entry::Kernel, Entry::Callee])?;
    let properties = Properties {
        entry,
        finished,
        expert_scheduling: model.scheduling_mode_register.is_some() && random.ratio(1, 4)?,
        unoptimized: random.ratio(1, 12)?,
        hides_memory_accesses: random.ratio(1, 16)?,
        precise_memory: random.ratio(1, 16)?,
        expand_for_profiling: random.ratio(1, 16)?,
        dynamic_vgprs: model.early_release.is_some() && random.ratio(1, 16)?,
        needs_replay_mode: entry == Entry::Kernel && !finished && random.ratio(1, 4)?,
        needs_entry_prefetch: entry == Entry::Kernel && !finished && random.ratio(1, 4)?,
        samples_keep_no_order: finished && random.ratio(1, 4)?,
    };
    let rules = WaitRules::new(model, properties.mode(Assumptions::default()));
    let mut operations = vec![Valu, Valu, Salu, Wait];
    for _ in 0..random.int_in_range(1..=3)? {
        operations.extend(*random.choose(SUBJECTS)?);
    }
    operations.retain(|&each| rules.effect(each).is_some() && !(finished && matches!(each, SoftWait | LdsCopyFence)));
    let counters = model.counters.iter().map(|info| info.counter).filter(|&each| rules.counter(each).is_some());
    let mut generator = Generator { counters: counters.collect(), rules, properties, random };

    let mut program = Program::default();
    program.properties = properties;
    let num_blocks = generator.random.int_in_range(1..=6)?;
    for block in 0..num_blocks {
        let mut instructions = Vec::new();
        for _ in 0..generator.random.int_in_range(0..=if num_blocks < 3 { 12 } else { 5 })? {
            let operation = *generator.random.choose(&operations)?;
            instructions.push(generator.instruction(operation)?);
        }
        let successors = generator.terminate(block, num_blocks, &mut instructions)?;
        program.properties.needs_entry_prefetch &= !successors.contains(&0);
        program = program.block(instructions, &successors);
    }
    Ok(program)
}

struct Generator<'a, 'data> {
    rules: WaitRules,
    properties: Properties,
    counters: Vec<Counter>,
    random: &'a mut Unstructured<'data>,
}

impl Generator<'_, '_> {
    fn vector(&mut self) -> Result<Registers> {
        // The high one makes a kernel large enough for an early release.
        let first = *self.random.choose(&[0, 1, 2, 3, 4, 200])?;
        Registers::vgprs(first, 1 + u32::from(self.random.ratio(1, 4)?)).ok_or(arbitrary::Error::IncorrectFormat)
    }

    fn scalar(&mut self) -> Result<Registers> {
        if self.random.ratio(1, 4)? {
            return self.random.choose(&[Registers::VCC, Registers::VCC_LO, Registers::VCC_HI]).copied();
        }
        let (first, count) = (self.random.int_in_range(0..=3)?, self.random.int_in_range(1..=2)?);
        Registers::sgprs(first, count).ok_or(arbitrary::Error::IncorrectFormat)
    }

    fn wait(&mut self, soft: bool) -> Result<Counts> {
        let mut wait = Counts::NONE;
        for _ in 0..self.random.int_in_range(1..=2)? {
            let counter = *self.random.choose(&self.counters)?;
            if !(soft && self.rules.counter(counter).is_some_and(|info| info.expert_only)) {
                wait = wait.and(counter, *self.random.choose(&[0, 0, 1, 2])?);
            }
        }
        Ok(wait)
    }

    fn instruction(&mut self, operation: Operation) -> Result<Instruction> {
        let mut new = Instruction::new(operation);
        new.object = *self.random.choose(&[None, Some(0), Some(1)])?;
        let masked = new.clone().reading(Registers::EXEC);
        Ok(match operation {
            Wait | SoftWait => Instruction { wait: self.wait(operation == SoftWait)?, ..Instruction::new(operation) },
            Mark | WaitForMarks => {
                let stages = Stages::from_mask(*self.random.choose(&[0, 0, 0, 0b10_0010, 0b1001, 0b0110])?);
                let marks = Marks { keep: self.random.int_in_range(0..=2)?, stages: stages.unwrap_or(Stages::ALL) };
                Instruction { marks, ..Instruction::new(operation) }
            }
            Salu => match self.random.int_in_range(0..=5)? {
                0 => new.writing(Registers::EXEC).reading(self.scalar()?),
                1 => new.writing(Registers::SCC).reading(self.scalar()?),
                2 => new,
                _ => new.writing(self.scalar()?).reading(self.scalar()?),
            },
            Valu if self.random.ratio(1, 4)? => masked.writing(self.scalar()?).reading(self.vector()?),
            Matrix if self.random.ratio(1, 2)? => {
                let result = Registers::vgprs(3, 8).ok_or(arbitrary::Error::IncorrectFormat)?;
                masked.writing(result).reading(self.vector()?)
            }
            Interpolation => {
                let wait = self.random.choose(&[Counts::NONE, Counts::on(Counter::Exp, 1)]).copied()?;
                Instruction { wait, ..masked.writing(self.vector()?).reading(self.vector()?) }
            }
            Valu | Transcendental | Matrix | OtherValu | InlineAssembly | Meta | LaneShuffle | GlobalLoad
            | GlobalAtomicReturn | FlatLoad | FlatAtomicReturn => {
                masked.writing(self.vector()?).reading(self.vector()?)
            }
            BufferLoad | BufferAtomicReturn | Sample | Bvh => {
                masked.writing(self.vector()?).reading(self.vector()?).reading(self.scalar()?)
            }
            Lds | Gds if self.random.ratio(2, 3)? => masked.writing(self.vector()?).reading(self.vector()?),
            ParameterLoad => masked.writing(self.vector()?),
            Lds | Gds | ParameterExport | GlobalStore | GlobalAtomic | ScratchStore | BufferStore | BufferAtomic
            | FlatStore | FlatAtomic | Prefetch | LdsCopy | AsyncLdsCopy | AsyncLoad | ClusterAsyncLoad
            | AsyncStore | WaveSync | ColorExport | DepthExport | PositionExport | PrimitiveExport
            | DualSourceExport => masked.reading(self.vector()?),
            ScalarLoad | Call => new.writing(self.scalar()?).reading(self.scalar()?),
            ScalarQuery | ModeAccess => new.writing(self.scalar()?),
            ScalarStore | ScalarPrefetch | Tensor => new.reading(self.scalar()?),
            BarrierSignalFirst | BarrierLeave => new.writing(Registers::SCC),
            _ => new,
        })
    }

    /// Ends `block`, and returns its successors.
    fn terminate(&mut self, block: usize, num_blocks: usize, code: &mut Vec<Instruction>) -> Result<Vec<usize>> {
        let (next, anywhere) = (block + 1, self.random.choose_index(num_blocks)?);
        let choice = if next == num_blocks { 0 } else { self.random.int_in_range(0..=9)? };
        let conditional = match self.random.ratio(1, 3)? {
            true => Instruction::new(BranchOnVccz).reading(Registers::VCC),
            false => Instruction::new(Branch).reading(Registers::SCC),
        };
        Ok(match choice {
            0 if self.properties.entry == Entry::Kernel => {
                if self.properties.finished && self.random.ratio(1, 2)? {
                    code.push(Instruction::new(ReleaseRegisters));
                }
                code.push(Instruction::new(End));
                vec![]
            }
            0 => {
                code.push(Instruction::new(*self.random.choose(&[Return, Return, TailCall])?).reading(self.scalar()?));
                vec![]
            }
            1 | 2 => vec![next],
            3 => {
                code.push(Instruction::new(Branch));
                vec![anywhere]
            }
            4 | 5 => {
                code.extend([conditional, Instruction::new(Branch)]);
                vec![anywhere, self.random.choose_index(num_blocks)?]
            }
            _ => {
                code.push(conditional);
                vec![anywhere, next]
            }
        })
    }
}
