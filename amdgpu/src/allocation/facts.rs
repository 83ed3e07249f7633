//! One pass over a function that finds all that the allocator will ask about its instructions.

use std::collections::BTreeMap;

use gpu_flow::{Block, EntityRef, Inst};
use gpu_isa::{Description, Flags, Isa, Kind, Operand, OperandKind, Span, Unit, VirtReg};
use gpu_regalloc::files::Run;
use gpu_regalloc::function::{Freedom, InstInfo, MaskEffect, Role};
use gpu_regalloc::{Files, Reg, RegSet};
use gpu_targets::FileId;

use super::inline_assembly;
use super::masks::Masks;
use super::roles::{FileChoice, role};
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
    pub choice: FileChoice,
    pub reads_inactive_lanes: bool,
    pub writes_inactive_lanes: bool,
    /// Its operands need no more than their values' classes and their own flags say.
    pub is_ordinary: bool,
}

/// What the instructions of one function mean to the allocator.
#[derive(Clone, Debug)]
pub struct Facts<'t> {
    pub(super) frame: Frame<'t>,
    pub(super) isa: Isa,
    pub(super) insts: Vec<InstFacts>,
    pub(super) parks: Vec<Option<Block>>,
    pub(super) freedoms: BTreeMap<VirtReg, Freedom>,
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
        let isa = Isa::of(target).ok_or_else(|| Unsupported {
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
            insts: Vec::with_capacity(code.num_insts()),
            parks: Vec::with_capacity(code.num_blocks()),
            freedoms: BTreeMap::new(),
            spare_mask,
            calls: Vec::new(),
            clobber_sets: Vec::new(),
            has_debug_values: false,
        };
        let mut masks = Masks::default();
        code.blocks().try_for_each(|block| facts.read_block(code, block, &mut masks))?;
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
        let call = self.calls.binary_search_by_key(&inst, |call| call.0).ok()?;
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

    fn read_block(&mut self, code: &impl Code, block: Block, masks: &mut Masks) -> Result<(), Unsupported> {
        let target = self.frame.files.target;
        let has_agprs = target.registers.counts()[FileId::AGPR.index()] > 0;
        let replays = target.dependencies.counters().is_some_and(|model| model.replay_mode_register.is_some());
        let (mut narrowed, mut parks) = (false, None);
        for inst in code.block_insts(block).iter() {
            let description = code.opcode(inst).and_then(|opcode| self.isa.describe(opcode));
            let description =
                description.ok_or_else(|| Unsupported::at(inst, format!("{} has no such opcode", target.name)))?;
            let (kind, operands, glued) = (description.kind(), code.operands(inst), code.is_glued(inst));
            let mut flags = description.flags();
            if kind != Kind::Plain || glued {
                flags |= self.read_unusual(code, inst, description)?;
            }
            if kind != Kind::Debug {
                check_virtual_registers(code, inst, operands)?;
            }
            let mask = masks.effect(description, operands);
            narrowed = mask.narrows() || (narrowed && !mask.restores());
            if matches!(kind, Kind::BranchIfNoLane | Kind::BranchIfAnyLane) && narrowed {
                parks = self.read_divergent_branch(code, block, inst, kind)?;
            }
            let role = match kind {
                Kind::Plain => Role::Plain,
                Kind::Terminator | Kind::BranchIfNoLane | Kind::BranchIfAnyLane => Role::Terminator,
                _ if is_in_bundle(code, inst) => Role::Plain,
                _ => role(code, kind, operands),
            };
            let unit = description.unit();
            let reads_late =
                unit == Unit::VectorMemory || (unit == Unit::ScalarMemory && flags.contains(Flags::MAY_LOAD));
            let (holds_sources, writes_late) = (reads_late && replays, reads_late || unit == Unit::Lds);
            let choice = if has_agprs { FileChoice::of(description, role, operands) } else { FileChoice::default() };
            let reads_inactive_lanes = flags.contains(Flags::READS_INACTIVE_LANES);
            self.insts.push(InstFacts {
                description,
                kind,
                info: InstInfo { role, mask, glued, holds_sources, writes_late },
                choice,
                reads_inactive_lanes,
                writes_inactive_lanes: flags.contains(Flags::WRITES_INACTIVE_LANES),
                is_ordinary: kind == Kind::Plain && !reads_inactive_lanes && choice.either | choice.selects_form == 0,
            });
        }
        self.parks.push(parks);
        Ok(())
    }

    /// Reads an instruction that is not plain or is in a bundle. Returns the flags that its opcode does not give it.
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
        if let Some(mask @ MaskEffect::Inverts) = self.insts.last_mut().map(|last| &mut last.info.mask) {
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

#[inline]
fn check_virtual_registers(code: &impl Code, inst: Inst, operands: &[Operand]) -> Result<(), Unsupported> {
    let is_unknown = |operand: &Operand| matches!(operand.kind, OperandKind::Virtual(register, _) if code.virtual_register(register).is_none());
    match operands.iter().position(is_unknown) {
        Some(index) => {
            Err(Unsupported::at(inst, format!("operand {index} is a virtual register whose class is not known")))
        }
        None => Ok(()),
    }
}
