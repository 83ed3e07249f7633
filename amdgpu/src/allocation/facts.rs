//! One pass over a function that finds all that the allocator will ask about its instructions.

use std::collections::BTreeMap;

use gpu_flow::{Block, EntityRef, Inst};
use gpu_isa::{Description, Flags, Isa, Kind, OperandKind, Span, Unit, VirtReg};
use gpu_regalloc::files::Run;
use gpu_regalloc::function::{Freedom, InstInfo, MaskEffect, Role};
use gpu_regalloc::{Files, Reg, RegSet};
use gpu_targets::FileId;
use gpu_targets::amd::Features;

use super::inline_assembly;
use super::masks::Masks;
use super::operands::{Operands, Particulars, Shown};
use super::roles::{EITHER_HALF, FileChoice, role};
use crate::code::Code;
use crate::convention;

/// Something in a function that the allocator does not take.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{cause}")]
pub struct Unsupported {
    /// The instruction, unless it is about the whole function.
    pub inst: Option<Inst>,
    /// What it is.
    pub cause: String,
}

impl Unsupported {
    /// Something about `inst`.
    pub fn at(inst: Inst, cause: impl Into<String>) -> Self {
        Self { inst: Some(inst), cause: cause.into() }
    }
}

/// The registers that a function may use, and those that the inserted code needs for itself.
#[derive(Clone, Debug)]
pub struct Frame<'t> {
    /// The registers that values may take.
    pub files: Files<'t>,
    /// Where spill instructions find the stack.
    pub stack_pointer: Reg,
    /// The first of the SGPRs that can always hold EXEC while edits run with all lanes on. [`Facts::read`] reserves
    /// them. By default they are the highest of the budget.
    pub spare_mask: Option<Reg>,
    /// How many SGPRs, from s0 on, may hold something on entry that no operand names.
    pub argument_sgprs: u16,
}

impl<'t> Frame<'t> {
    /// A frame with the calling convention's stack pointer, which `files` must reserve if spills need one.
    pub fn new(files: Files<'t>) -> Self {
        Self { files, stack_pointer: convention::STACK_POINTER, spare_mask: None, argument_sgprs: 0 }
    }
}

/// What is known of one instruction.
#[derive(Clone, Copy, Debug)]
pub(super) struct InstFacts {
    pub description: Description,
    pub kind: Kind,
    pub info: InstInfo,
    pub unit: Unit,
    pub writes_inactive_lanes: bool,
    /// Whether it could be half of a VOPD instruction.
    pub may_pair: bool,
    /// Where it starts and ends in [`Facts::operands`].
    operands: [u32; 2],
}

impl InstFacts {
    /// The facts of an instruction that is not [special](Facts::read_special), with its range of `operands`.
    #[inline(always)]
    fn ordinary(description: Description, replays: bool, operands: [usize; 2]) -> Self {
        let (unit, flags) = (description.unit(), description.flags());
        let reads_late = unit == Unit::VectorMemory || (unit == Unit::ScalarMemory && flags.contains(Flags::MAY_LOAD));
        let (holds_sources, writes_late) = (reads_late && replays, reads_late || unit == Unit::Lds);
        Self {
            description,
            kind: description.kind(),
            info: InstInfo { holds_sources, writes_late, ..InstInfo::default() },
            unit,
            writes_inactive_lanes: false,
            may_pair: flags.intersects(EITHER_HALF),
            operands: operands.map(|index| index as u32),
        }
    }
}

/// What [`Facts::read`] keeps from one instruction to the next.
struct Walk {
    has_agprs: bool,
    /// Whether a memory instruction holds its sources until it can no longer be replayed.
    replays: bool,
    /// Whether XNACK may be on, so that a scalar load may run twice.
    may_xnack: bool,
    masks: Masks,
    /// Whether the current block has switched lanes off, and not on again.
    is_narrowed: bool,
}

/// What the instructions of one function mean to the allocator.
#[derive(Clone, Debug)]
pub struct Facts<'t> {
    pub(super) frame: Frame<'t>,
    pub(crate) isa: Isa,
    features: &'t Features,
    insts: Vec<InstFacts>,
    operands: Operands,
    pub(super) parks: Vec<Option<Block>>,
    freedoms: BTreeMap<VirtReg, Freedom>,
    spare_mask: Run,
    /// For each call, by rising instruction, its entry in `clobber_sets`.
    calls: Vec<(Inst, usize)>,
    /// Each register mask that a call has, and what it clobbers.
    clobber_sets: Vec<(Span, RegSet)>,
    has_debug_values: bool,
}

impl<'t> Facts<'t> {
    /// Reads `code`, whose values are to get the registers of `frame`.
    pub fn read(code: &impl Code, mut frame: Frame<'t>) -> Result<Self, Unsupported> {
        let target = frame.files.target;
        let (isa, amd) = Isa::of(target).zip(target.amd()).ok_or_else(|| Unsupported {
            inst: None,
            cause: format!("{} has none of AMD's instructions", target.name),
        })?;
        let len = target.wave_size as u16 / 32;
        let highest = Reg::new(FileId::SGPR, frame.files.budget[FileId::SGPR.index()].saturating_sub(len) / len * len);
        let spare_mask = Run { first: frame.spare_mask.unwrap_or(highest), len };
        frame.files.reserved.extend(spare_mask.iter());
        let mut facts = Self {
            frame,
            isa,
            features: &amd.features,
            insts: gpu_flow::with_room(code.num_insts()),
            operands: Operands::with_room_for(code.num_insts()),
            parks: Vec::with_capacity(code.num_blocks()),
            freedoms: BTreeMap::new(),
            spare_mask,
            calls: Vec::new(),
            clobber_sets: Vec::new(),
            has_debug_values: false,
        };
        let mut walk = Walk {
            has_agprs: target.registers.counts()[FileId::AGPR.index()] > 0,
            replays: target.dependencies.counters().is_some_and(|model| model.replay_mode_register.is_some()),
            may_xnack: amd.features.xnack && amd.settings.xnack != Some(false),
            masks: Masks::default(),
            is_narrowed: false,
        };
        code.blocks().try_for_each(|block| facts.read_block(code, block, &mut walk))?;
        Ok(facts)
    }

    /// The registers that the function may use.
    pub fn files(&self) -> &Files<'t> {
        &self.frame.files
    }

    /// The same, to change, say, the budget.
    pub fn files_mut(&mut self) -> &mut Files<'t> {
        &mut self.frame.files
    }

    /// The SGPRs that are reserved to hold EXEC while edits run with all lanes on.
    pub fn spare_mask(&self) -> Run {
        self.spare_mask
    }

    /// What the table says about `inst`.
    #[inline]
    pub fn description(&self, inst: Inst) -> Description {
        self.insts[inst.index()].description
    }

    /// The registers that `inst` clobbers, if it is a call.
    #[inline]
    pub fn clobbers(&self, inst: Inst) -> Option<&RegSet> {
        let calls = Some(&self.calls).filter(|_| self.inst(inst).kind == Kind::Call)?;
        let call = calls.binary_search_by_key(&inst, |call| call.0).ok()?;
        Some(&self.clobber_sets[self.calls[call].1].1)
    }

    /// Whether debug values name virtual registers. To follow those, an allocation must be made with
    /// [`track_values`](gpu_regalloc::Options::track_values).
    pub fn has_debug_values(&self) -> bool {
        self.has_debug_values
    }

    /// Pins `register`, or forbids its spilling.
    pub fn restrict(&mut self, register: VirtReg, freedom: Freedom) {
        let known = self.freedoms.entry(register).or_default();
        if *known == Freedom::Free
            || matches!(freedom, Freedom::Pinned(_))
            || (*known, freedom) == (Freedom::NoSpill, Freedom::Stationary)
        {
            *known = freedom;
        }
    }

    /// What [`restrict`](Self::restrict) has asked of `register`.
    #[inline]
    pub(super) fn restriction(&self, register: VirtReg) -> Option<Freedom> {
        if self.freedoms.is_empty() { None } else { self.freedoms.get(&register).copied() }
    }

    pub(super) fn has_restrictions(&self) -> bool {
        !self.freedoms.is_empty()
    }

    pub(super) fn num_insts(&self) -> usize {
        self.insts.len()
    }

    #[inline]
    pub(super) fn features(&self) -> &Features {
        self.features
    }

    #[inline]
    pub(super) fn inst(&self, inst: Inst) -> &InstFacts {
        &self.insts[inst.index()]
    }

    /// The operands of `inst` that the allocator sees.
    #[inline]
    pub(super) fn operands(&self, inst: Inst) -> &[Shown] {
        let [start, end] = self.inst(inst).operands;
        self.operands.get(start as usize..end as usize)
    }

    #[inline(never)]
    fn read_block(&mut self, code: &impl Code, block: Block, walk: &mut Walk) -> Result<(), Unsupported> {
        walk.is_narrowed = false;
        self.parks.push(None);
        for inst in code.block_insts(block).iter() {
            let Some(description) = code.opcode(inst).and_then(|opcode| self.isa.describe(opcode)) else {
                return Err(Unsupported::at(inst, format!("{} has no such opcode", self.frame.files.target.name)));
            };
            let (operands, first) = (code.operands(inst), self.operands.len());
            let is_special = code.is_glued(inst)
                || !Masks::is_bystander(description, operands)
                || description.has(Particulars::FLAGS)
                || (walk.may_xnack && description.unit() == Unit::ScalarMemory)
                || (walk.has_agprs && FileChoice::may_have(description));
            let unknown = if description.kind() == Kind::Debug {
                Ok(())
            } else {
                self.operands.read(code, description, operands)
            };
            self.insts.push(InstFacts::ordinary(description, walk.replays, [first, self.operands.len()]));
            if is_special {
                self.read_special(code, (block, inst), walk)?;
            }
            if let Err(index) = unknown {
                return Err(Unsupported::at(
                    inst,
                    format!("operand {index} is a virtual register whose class is not known"),
                ));
            }
        }
        Ok(())
    }

    /// Amends the facts of the latest instruction. It may have a role, an effect on EXEC or on other lanes, or a choice
    /// of files.
    #[inline(never)]
    fn read_special(
        &mut self,
        code: &impl Code,
        (block, inst): (Block, Inst),
        walk: &mut Walk,
    ) -> Result<(), Unsupported> {
        let InstFacts { description, kind, operands: [first, _], .. } = *self.inst(inst);
        let (operands, glued, mut flags) = (code.operands(inst), code.is_glued(inst), description.flags());
        let is_bundled = (kind != Kind::Plain || glued) && is_in_bundle(code, inst);
        if is_bundled || !matches!(kind, Kind::Plain | Kind::Copy | Kind::Move | Kind::Terminator) {
            flags |= self.read_unusual(code, inst, description)?;
        }
        let mask = walk.masks.effect(description, operands);
        walk.is_narrowed = mask.narrows() || (walk.is_narrowed && !mask.restores());
        if matches!(kind, Kind::BranchIfNoLane | Kind::BranchIfAnyLane) && walk.is_narrowed {
            self.parks[block.index()] = self.read_divergent_branch(code, block, inst, kind)?;
        }
        let role = match kind {
            Kind::Terminator | Kind::BranchIfNoLane | Kind::BranchIfAnyLane => Role::Terminator,
            _ if kind == Kind::Plain || is_bundled => Role::Plain,
            _ => role(code, kind, operands),
        };
        let choice = if walk.has_agprs { FileChoice::of(description, role, operands) } else { FileChoice::default() };
        let reads_inactive_lanes = flags.contains(Flags::READS_INACTIVE_LANES);
        let is_replayed_load = walk.may_xnack
            && description.unit() == Unit::ScalarMemory
            && flags.contains(Flags::MAY_LOAD)
            && !flags.contains(Flags::MAY_STORE);
        self.operands.refine(
            first as usize,
            description,
            Particulars { role, choice, reads_inactive_lanes, is_replayed_load },
        );
        let own = &mut self.insts[inst.index()];
        own.info = InstInfo { role, mask, glued, ..own.info };
        own.writes_inactive_lanes = flags.contains(Flags::WRITES_INACTIVE_LANES);
        Ok(())
    }

    /// Reads an instruction that is not plain or is in a bundle. Returns the flags that its opcode does not give it.
    #[inline(never)]
    fn read_unusual(&mut self, code: &impl Code, inst: Inst, description: Description) -> Result<Flags, Unsupported> {
        let operands = code.operands(inst);
        let virtual_registers = operands.iter().filter_map(|operand| match operand.kind {
            OperandKind::Virtual(register, _) => Some(register),
            _ => None,
        });
        match description.kind() {
            Kind::NotLowered => {
                let advice = "must be lowered before allocation; make the MIR with `llc -stop-before=greedy`";
                return Err(Unsupported::at(inst, format!("`{}` {advice}", description.name())));
            }
            Kind::Foreign => return Err(Unsupported::at(inst, format!("`{}` is not supported", description.name()))),
            Kind::Debug => {
                self.has_debug_values |= virtual_registers.count() > 0;
                return Ok(Flags::empty());
            }
            Kind::Call => self.read_call(code, inst)?,
            _ => {}
        }
        // A bundle's header names the same registers as its members.
        if is_in_bundle(code, inst) {
            virtual_registers.for_each(|register| self.restrict(register, Freedom::Stationary));
        }
        Ok(match (description.kind(), operands.first().map(|operand| operand.kind)) {
            (Kind::InlineAssembly, Some(OperandKind::Text(text))) => {
                inline_assembly::lane_flags(code.text(text), self.isa)
            }
            _ => Flags::empty(),
        })
    }

    fn read_call(&mut self, code: &impl Code, inst: Inst) -> Result<(), Unsupported> {
        let span = code.operands(inst).iter().find_map(|operand| match operand.kind {
            OperandKind::RegisterMask(span) => Some(span),
            _ => None,
        });
        let span = span
            .ok_or_else(|| Unsupported::at(inst, "the call has no register mask, so what it clobbers is not known"))?;
        let mask = code.text(span);
        let known = self.clobber_sets.iter().position(|&(other, _)| code.text(other) == mask);
        if known.is_none() {
            let set = convention::clobbered(mask, self.frame.files.target)
                .ok_or_else(|| Unsupported::at(inst, format!("the register mask `{mask}` is not known")))?;
            self.clobber_sets.push((span, set));
        }
        self.calls.push((inst, known.unwrap_or(self.clobber_sets.len() - 1)));
        Ok(())
    }

    /// The block at which the lanes wait that were switched off before the branch `inst` on EXEC.
    fn read_divergent_branch(
        &mut self,
        code: &impl Code,
        block: Block,
        inst: Inst,
        kind: Kind,
    ) -> Result<Option<Block>, Unsupported> {
        let Some(OperandKind::Block(target)) = code.operands(inst).first().map(|operand| operand.kind) else {
            return Err(Unsupported::at(inst, "the branch has no block as its target"));
        };
        if kind == Kind::BranchIfNoLane {
            return Ok(Some(target));
        }
        // The lanes that a waterfall loop inverts the mask for have not left it: they come round again.
        if let Some(mask @ MaskEffect::Inverts) = self.insts.iter_mut().nth_back(1).map(|before| &mut before.info.mask)
        {
            *mask = MaskEffect::Narrows;
        }
        Ok(code.successors(block).iter().copied().find(|&next| next != target))
    }
}

/// Whether `inst` is a bundle's header or one of its members.
fn is_in_bundle(code: &impl Code, inst: Inst) -> bool {
    let next = Inst::new(inst.index() + 1);
    code.is_glued(inst) || (next.index() < code.num_insts() && code.is_glued(next))
}
