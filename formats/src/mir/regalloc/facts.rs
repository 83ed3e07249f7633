//! The tables that stand for a function's names and attributes.

use super::opcodes::{self, Kind, OpcodeFacts};
use super::{abi, classes};
use crate::mir::{Function, Opcode, OperandKind, Span, VirtReg, VirtualRegister};
use gpu_flow::{EntityRef, Inst};
use gpu_regalloc::files::Run;
use gpu_regalloc::function::{Class, Freedom, Shape};
use gpu_regalloc::{Files, RegSet};
use gpu_targets::Target;
use std::collections::BTreeMap;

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
    pub(super) fn at(inst: Inst, cause: String) -> Self {
        Self { inst: Some(inst), cause }
    }
}

/// What the names and attributes of one function mean to the allocator.
#[derive(Clone, Debug)]
pub struct Facts<'t> {
    files: Files<'t>,
    /// The SGPRs that are reserved to hold EXEC while edits run with all lanes on.
    pub(in crate::mir) spare_mask: Run,
    pub(super) opcodes: Vec<OpcodeFacts>,
    pub(super) classes: Vec<Option<(Class, Shape)>>,
    /// For each call, by rising instruction, its entry in `clobber_sets`.
    pub(super) calls: Vec<(Inst, usize)>,
    pub(super) clobber_sets: Vec<RegSet>,
    /// The inline assembly that may read lanes which are off, rising.
    pub(super) cross_lane_asm: Vec<Inst>,
    pub(super) freedoms: BTreeMap<VirtReg, Freedom>,
    has_debug_values: bool,
}

impl<'t> Facts<'t> {
    /// Reads `function`'s opcode names, class names, register masks and attributes.
    pub fn read(function: &Function, target: &'t Target) -> Result<Self, Unsupported> {
        let is_set = |key: &str| function.info(key).is_some_and(|value| !matches!(value, "false" | "0"));
        if let Some(key) = ["isChainFunction", "isWholeWaveFunction", "hasInitWholeWave", "dynamicVGPRBlockSize"]
            .into_iter()
            .find(|key| is_set(key))
        {
            return Err(Unsupported { inst: None, cause: format!("functions with `{key}` are not supported") });
        }
        let mut files = abi::files(function, target);
        let mut facts = Self {
            spare_mask: abi::reserve_spare_mask(function, &mut files),
            files,
            opcodes: function.opcode_names().map(|name| opcodes::classify(name, target)).collect(),
            classes: function.class_names().map(classes::parse).collect(),
            calls: Vec::new(),
            clobber_sets: Vec::new(),
            cross_lane_asm: Vec::new(),
            freedoms: BTreeMap::new(),
            has_debug_values: false,
        };
        let mut masks = Vec::new();
        for (index, instruction) in function.instructions().iter().enumerate() {
            facts.read_instruction(function, Inst::new(index), instruction.opcode(), &mut masks)?;
        }
        Ok(facts)
    }

    /// The registers that the function may use.
    pub fn files(&self) -> &Files<'t> {
        &self.files
    }

    /// The same, to change, say, the budget.
    pub fn files_mut(&mut self) -> &mut Files<'t> {
        &mut self.files
    }

    /// Whether debug values name virtual registers. To follow those, [`apply`](Self::apply) needs an
    /// allocation made with [`track_values`](gpu_regalloc::Options::track_values).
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

    /// The size of `register`, if it has a class that is understood.
    #[inline]
    pub fn shape(&self, function: &Function, register: VirtReg) -> Option<Shape> {
        Some(self.class(function, register)?.1)
    }

    #[inline]
    pub(super) fn class(&self, function: &Function, register: VirtReg) -> Option<(Class, Shape)> {
        self.class_of(function.virtual_register(register))
    }

    #[inline]
    pub(super) fn class_of(&self, register: &VirtualRegister) -> Option<(Class, Shape)> {
        self.classes[register.class?.index()]
    }

    fn read_instruction<'a>(
        &mut self,
        function: &Function<'a>,
        inst: Inst,
        opcode: Opcode,
        masks: &mut Vec<&'a str>,
    ) -> Result<(), Unsupported> {
        let (kind, name) = (self.opcodes[opcode.index()].kind, function.opcode_name(opcode));
        match kind {
            Kind::TooEarly => {
                return Err(Unsupported::at(
                    inst,
                    format!("`{name}` must be lowered before allocation; make the MIR with `llc -stop-before=greedy`"),
                ));
            }
            Kind::Foreign => return Err(Unsupported::at(inst, format!("`{name}` is not supported"))),
            _ => {}
        }
        for operand in function.operands(inst) {
            match operand.kind {
                OperandKind::Virtual(..) if kind == Kind::Debug => self.has_debug_values = true,
                OperandKind::Virtual(register, _) => self.read_virtual(function, inst, register)?,
                OperandKind::RegisterMask(span) if kind != Kind::Terminator => {
                    self.read_mask(function, inst, span, masks)?
                }
                OperandKind::Text(span)
                    if kind == Kind::InlineAsm && opcodes::mentions_other_lanes(function.text(span)) =>
                {
                    self.cross_lane_asm.push(inst)
                }
                _ => {}
            }
        }
        if kind == Kind::Call && self.calls.last().is_none_or(|call| call.0 != inst) {
            return Err(Unsupported::at(
                inst,
                "the call has no register mask, so what it clobbers is not known".to_owned(),
            ));
        }
        Ok(())
    }

    #[inline]
    fn read_virtual(&mut self, function: &Function, inst: Inst, register: VirtReg) -> Result<(), Unsupported> {
        let (data, instruction) = (function.virtual_register(register), function.instruction(inst));
        if self.class(function, register).is_none() || data.whole_wave {
            let name = function.virtual_register_name(register);
            return Err(Unsupported::at(
                inst,
                match data.class {
                    None => format!("{name} has no register class"),
                    Some(_) if data.whole_wave => {
                        format!("{name} has the flag WWM_REG, which belongs to a later stage of LLVM's own allocation")
                    }
                    Some(class) => {
                        format!("the register class `{}` of {name} is not understood", function.class_name(class))
                    }
                },
            ));
        }
        // A bundle's header names the same registers as its members.
        if instruction.opens_bundle() || instruction.in_bundle() {
            self.restrict(register, Freedom::Stationary);
        }
        Ok(())
    }

    fn read_mask<'a>(
        &mut self,
        function: &Function<'a>,
        inst: Inst,
        span: Span,
        masks: &mut Vec<&'a str>,
    ) -> Result<(), Unsupported> {
        let mask = function.text(span);
        let index = masks.iter().position(|known| *known == mask).unwrap_or(masks.len());
        if index == masks.len() {
            let set = abi::clobbered(mask, self.files.target)
                .ok_or_else(|| Unsupported::at(inst, format!("the register mask `{mask}` is not known")))?;
            self.clobber_sets.push(set);
            masks.push(mask);
        }
        self.calls.push((inst, index));
        Ok(())
    }
}
