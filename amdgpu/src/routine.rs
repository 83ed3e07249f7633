//! A function on its way through the back end: before it, as a [`Routine`], and after it, as [`Compiled`].

use std::ops::Deref;

use gpu_isa::Isa;
use gpu_regalloc::output::Statistics;
use gpu_targets::{Launch, Target};

use crate::function::{Function, Origin};
use crate::object::{Arguments, Descriptor, Finished, Input, MachineCode, Usage};
use crate::types::Type;

/// A whole function before allocation: its instructions, and all else that the back end must know of it.
///
/// [`Kernel::finish`](crate::kernel::Kernel::finish) makes one. A compiler that writes EXEC itself can also fill one in.
#[derive(Clone, Debug)]
pub struct Routine {
    /// Its symbol.
    pub name: String,
    /// The GPU.
    pub target: Target,
    /// How it, or the kernel that calls it, is launched. [`Launch::lds_bytes`] is the LDS that a kernel declares.
    pub launch: Launch,
    /// Its instructions, in the form of LLVM's MIR before allocation, with or without block parameters.
    pub function: Function,
    /// How it is entered.
    pub interface: Interface,
    /// The bytes of scratch memory that its private arrays take, at the start of its frame.
    pub private_bytes: u32,
    /// The most that any function which it calls uses of each resource, if it calls any.
    pub callees: Option<Usage>,
}

/// How a function is entered.
#[derive(Clone, Debug)]
pub enum Interface {
    /// By the hardware.
    Kernel {
        /// Its inputs and its modes. The back end fills in what the code uses.
        descriptor: Descriptor,
        /// Its arguments.
        arguments: Arguments,
    },
    /// By a call.
    Function(Signature),
}

/// What a function takes and returns.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Signature {
    /// The types of its parameters.
    pub parameters: Vec<Type>,
    /// The types of its results.
    pub results: Vec<Type>,
}

impl Routine {
    /// A kernel with no instruction and no argument.
    pub fn kernel(name: impl Into<String>, target: &Target, launch: Launch) -> Self {
        let mut descriptor = Descriptor::new(target);
        // It moves every other input, so it must be chosen before it is known whether the kernel spills.
        if target.amd().is_some_and(|amd| !amd.features.architected_scratch) {
            descriptor.enable(target, Input::PrivateSegmentBuffer);
        }
        Self::new(name.into(), target, launch, Interface::Kernel { descriptor, arguments: Arguments::default() })
    }

    /// A function that kernels call, with no instruction.
    pub fn function(name: impl Into<String>, target: &Target, launch: Launch, signature: Signature) -> Self {
        Self::new(name.into(), target, launch, Interface::Function(signature))
    }

    fn new(name: String, target: &Target, launch: Launch, interface: Interface) -> Self {
        Self {
            name,
            target: *target,
            launch,
            function: Function::default(),
            interface,
            private_bytes: 0,
            callees: None,
        }
    }

    /// Whether it is entered by a call.
    pub fn is_callable(&self) -> bool {
        matches!(self.interface, Interface::Function(_))
    }

    /// Records that it calls a function that uses `usage`.
    pub fn add_callee(&mut self, usage: &Usage) {
        let most = self.callees.get_or_insert_default();
        (most.vgprs, most.agprs) = (most.vgprs.max(usage.vgprs), most.agprs.max(usage.agprs));
        (most.sgprs, most.vcc) = (most.sgprs.max(usage.sgprs), most.vcc | usage.vcc);
        most.scratch_bytes = most.scratch_bytes.max(usage.scratch_bytes);
    }
}

/// A finished function. A [`CodeObject`](crate::object::CodeObject) for the same target takes it as it is.
#[derive(Clone, Debug)]
pub struct Compiled {
    /// Its bytes, and for a kernel its descriptor and metadata.
    pub code: MachineCode,
    /// What it uses, with the functions that it calls.
    pub usage: Usage,
    /// The waves that fit on a SIMD.
    pub waves: u32,
    /// What register allocation cost.
    pub allocation: Statistics,
    /// What it takes and returns, unless it is a kernel.
    pub signature: Option<Signature>,
    /// The GPU that it was compiled for.
    pub target: Target,
    /// The instruction set of its bytes.
    pub isa: Isa,
    /// Where its instructions came from: each offset among its bytes at which the origin changes, with the new origin.
    pub origins: Vec<(u32, Origin)>,
}

impl Deref for Compiled {
    type Target = MachineCode;

    fn deref(&self) -> &MachineCode {
        &self.code
    }
}

impl Finished for Compiled {
    fn code(&self) -> &MachineCode {
        &self.code
    }

    fn is_for(&self, target: &Target) -> bool {
        (self.target.name, self.target.wave_size, self.target.amd()) == (target.name, target.wave_size, target.amd())
    }
}
