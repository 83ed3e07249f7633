//! What a function's header and attributes add to the facts about its instructions.

use std::ops::{Deref, DerefMut};

use gpu_amdgpu::Code;
use gpu_amdgpu::allocation::{self, Unsupported};
use gpu_flow::{ControlFlow, EntityRef, Inst};
use gpu_regalloc::function::Shape;
use gpu_targets::Target;

use super::abi;
use crate::mir::{Function, OperandKind, VirtReg};

/// A function as the allocator reads it. Its instructions keep their numbers.
pub type View<'a, 'text> = allocation::View<'a, Function<'text>>;

/// What one function means to the allocator. It has all the methods of [`allocation::Facts`].
#[derive(Clone, Debug)]
pub struct Facts<'t>(allocation::Facts<'t>);

impl<'t> Facts<'t> {
    /// Reads `function`'s attributes, register classes and instructions.
    pub fn read(function: &Function, target: &'t Target) -> Result<Self, Unsupported> {
        let is_set = |key: &str| function.info(key).is_some_and(|value| !matches!(value, "false" | "0"));
        let keys = ["isChainFunction", "isWholeWaveFunction", "hasInitWholeWave", "dynamicVGPRBlockSize"];
        if let Some(key) = keys.into_iter().find(|key| is_set(key)) {
            return Err(Unsupported { inst: None, cause: format!("functions with `{key}` are not supported") });
        }
        let facts = allocation::Facts::read(function, abi::frame(function, target));
        if facts.is_err() || function.virtual_registers().iter().any(|register| register.whole_wave) {
            let last =
                facts.as_ref().err().and_then(|error| error.inst).map_or(function.num_insts(), |inst| inst.index() + 1);
            (0..last).try_for_each(|index| check_names(function, Inst::new(index), target))?;
        }
        facts.map(Self)
    }

    /// Shows `function`, which these facts were read from, to the allocator. [`read`](Self::read) has found all that
    /// is not supported, so this succeeds.
    pub fn view<'a, 'text>(&'a self, function: &'a Function<'text>) -> Result<View<'a, 'text>, Unsupported> {
        Ok(self.0.view(function))
    }

    /// Whether the allocator sees `operand`, of an instruction that is not a debug value.
    #[inline]
    pub fn is_shown(operand: &crate::mir::Operand) -> bool {
        allocation::is_shown(operand)
    }

    /// The size of `register`, if it has a class that is understood.
    #[inline]
    pub fn shape(&self, function: &Function, register: VirtReg) -> Option<Shape> {
        Some(Code::virtual_register(function, register)?.shape)
    }
}

impl<'t> From<Facts<'t>> for allocation::Facts<'t> {
    fn from(facts: Facts<'t>) -> Self {
        facts.0
    }
}

impl<'t> Deref for Facts<'t> {
    type Target = allocation::Facts<'t>;

    fn deref(&self) -> &Self::Target {
        &self.0
    }
}

impl DerefMut for Facts<'_> {
    fn deref_mut(&mut self) -> &mut Self::Target {
        &mut self.0
    }
}

/// Refuses, in MIR's own words, an opcode or a virtual register of `inst` that is not understood.
fn check_names(function: &Function, inst: Inst, target: &Target) -> Result<(), Unsupported> {
    let name = function.opcode_name(function.opcode(inst));
    let Some(description) = gpu_isa::Isa::of(target).and_then(|isa| isa.find(name)) else {
        return Err(Unsupported::at(
            inst,
            format!("`{name}` is not an opcode of {} in wave{}", target.name, target.wave_size),
        ));
    };
    for operand in function.operands(inst).iter().filter(|_| description.kind() != gpu_isa::Kind::Debug) {
        let OperandKind::Virtual(register, _) = operand.kind else { continue };
        let (declared, name) = (function.virtual_register(register), || function.virtual_register_name(register));
        let cause = match declared.class {
            None => format!("{} has no register class", name()),
            Some(_) if declared.whole_wave => {
                format!("{} has the flag WWM_REG, which belongs to a later stage of LLVM's own allocation", name())
            }
            Some(class) if Code::virtual_register(function, register).is_none() => {
                format!("the register class `{}` of {} is not understood", function.class_name(class), name())
            }
            Some(_) => continue,
        };
        return Err(Unsupported::at(inst, cause));
    }
    Ok(())
}
