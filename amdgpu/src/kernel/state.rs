//! The builder's state, and the small steps from which its methods are made.

use std::sync::atomic::{AtomicU32, Ordering};

use gpu_flow::{Block, ControlFlow, EntityRef, Inst};
use gpu_isa::{Bank, Description, Isa, Opcode, Operand, OperandKind, PhysReg, VirtReg};
use gpu_regalloc::Reg;
use gpu_regalloc::function::{Class, Freedom, Shape, ValueInfo};
use gpu_targets::{FileId, GFX942, Launch, Target};

use super::error::{BuildError, Result};
use super::value::{Type, Value};
use crate::function::{Function, Origin};
use crate::object::{Hidden, Input as HardwareInput};
use crate::routine::Routine;

/// How many instructions and values a new builder has room for before its tables grow.
const INITIAL_CAPACITY: usize = 128;

/// A kernel, or a function that kernels call, while it is being built. See the [module](super) for an example.
///
/// Methods that cannot fail at once keep their error for [`finish`](Self::finish).
#[derive(Debug)]
pub struct Kernel {
    pub(super) routine: Routine,
    pub(super) isa: Isa,
    /// How many VGPRs the target has.
    pub(super) vgprs: u16,
    pub(super) id: u32,
    /// For each virtual register, its type and the block that defines it.
    pub(super) definitions: Vec<(Type, Block)>,
    /// The instructions that the builder added in case they are needed, each with its result, in the order of the code.
    /// `finish` deletes those whose result is unused.
    pub(super) optional: Vec<(Inst, VirtReg)>,
    /// The condition that SCC holds at the end of the code so far.
    pub(super) scc: Option<VirtReg>,
    /// The hardware's inputs that are in use. They are read at the start of the entry block.
    pub(super) inputs: Vec<(HardwareInput, Value)>,
    /// The loads of hidden arguments. These follow all others, so their offsets are known only at the end.
    pub(super) hidden_loads: Vec<(Inst, Hidden)>,
    /// The matrix instructions.
    pub(super) matrix_insts: Vec<Inst>,
    pub(super) labels: Vec<LabelData>,
    pub(super) edges: Vec<Edge>,
    /// Whether the last block still takes instructions.
    pub(super) is_open: bool,
    /// The arm, loop body or guarded stretch that is being built. A uniform jump stays within one.
    pub(super) region: Region,
    pub(super) regions: u32,
    /// The guards that `break_if` and `continue_if` have opened in the current arm or loop body, outermost first.
    pub(super) guards: Vec<Guard>,
    /// The loops that are being built, outermost first.
    pub(super) loops: Vec<OpenLoop>,
    /// Each divergent loop's header and exit. The blocks between are its body. An inner loop comes first.
    pub(super) divergent_loops: Vec<(Block, Block)>,
    pub(super) else_arms: Vec<ElseArm>,
    pub(super) error: Option<BuildError>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Region(pub u32);

impl Region {
    pub const OUTERMOST: Region = Region(0);
}

#[derive(Debug)]
pub(super) struct LabelData {
    pub block: Option<Block>,
    pub parameters: Vec<Value>,
    pub region: Region,
}

/// An edge of the control-flow graph. An argument that is `None` is undefined.
#[derive(Debug)]
pub(super) struct Edge {
    pub from: Block,
    pub to: usize,
    pub arguments: Vec<Option<Value>>,
}

/// Code that runs only in some lanes, which the others skip.
#[derive(Clone, Copy, Debug)]
pub(super) struct Skip {
    /// The lanes to switch on again at the join.
    pub saved: Value,
    /// The index of the edge that the other lanes take.
    pub edge: usize,
}

/// The rest of an arm or of a loop's body, which the lanes of `exit` skip.
#[derive(Debug)]
pub(super) struct Guard {
    pub skip: Skip,
    pub exit: Exit,
}

/// Which lanes have left the current iteration of the innermost loop by `break_if` or `continue_if`, and with what.
#[derive(Clone, Debug)]
pub(super) struct Exit {
    /// 0 in a lane that is still in the iteration, and otherwise whether it continues or breaks.
    pub status: Value,
    /// The values with which it left, in vector registers.
    pub values: Vec<Value>,
}

#[derive(Debug)]
pub(super) struct OpenLoop {
    pub types: Vec<Type>,
    /// The status of a lane that is still in the iteration.
    pub running: Value,
}

/// The blocks of a divergent if/else that matter for sharing registers between its arms.
#[derive(Clone, Copy, Debug)]
pub(super) struct ElseArm {
    pub head: Block,
    pub last_of_then: Block,
    pub first_of_else: Block,
    pub join: Block,
}

impl Kernel {
    pub(super) fn start(routine: Routine) -> Self {
        static KERNELS: AtomicU32 = AtomicU32::new(0);
        let isa = Isa::of(&routine.target);
        let mut kernel = Self {
            isa: isa.or(Isa::of(&GFX942)).expect("gfx942 is one of AMD's targets"),
            error: isa.is_none().then_some(BuildError::Target(routine.target.name)),
            vgprs: routine.target.registers.counts()[FileId::VGPR.index()],
            routine,
            id: KERNELS.fetch_add(1, Ordering::Relaxed),
            definitions: Vec::with_capacity(INITIAL_CAPACITY),
            optional: Vec::new(),
            scc: None,
            inputs: Vec::new(),
            hidden_loads: Vec::new(),
            matrix_insts: Vec::new(),
            labels: Vec::new(),
            edges: Vec::new(),
            is_open: true,
            region: Region::OUTERMOST,
            regions: 1,
            guards: Vec::new(),
            loops: Vec::new(),
            divergent_loops: Vec::new(),
            else_arms: Vec::new(),
        };
        kernel.routine.function = Function::with_capacity(INITIAL_CAPACITY);
        kernel.routine.function.start_block();
        kernel
    }

    /// Starts a kernel called `name`, for `target`, that will be launched as `launch` says.
    pub fn new(name: impl Into<String>, target: &Target, launch: Launch) -> Self {
        Self::start(Routine::kernel(name, target, launch))
    }

    /// The GPU that it is for.
    pub fn target(&self) -> &Target {
        &self.routine.target
    }

    /// The function so far, to set what the builder has no method for, such as a mode of its descriptor. Its
    /// instructions and its virtual registers are the builder's own until [`finish`](Self::finish).
    pub fn routine_mut(&mut self) -> &mut Routine {
        &mut self.routine
    }

    /// Says where the instructions that are added from now on come from, such as a line of your source. An
    /// [error](crate::backend::Error::origin) of the back end about one of them gives this back.
    pub fn set_origin(&mut self, origin: Origin) {
        self.routine.function.set_origin(origin);
    }

    /// Whether the target has `opcode`, for a compiler that selects among several.
    pub fn has(&self, opcode: Opcode) -> bool {
        self.isa.describe(opcode).is_some()
    }

    /// Keeps the first error of a method that returns none.
    pub(super) fn fail(&mut self, error: BuildError) {
        self.error.get_or_insert(error);
    }

    pub(super) fn describe(&self, opcode: Opcode) -> Result<Description> {
        let Target { name, wave_size, .. } = self.routine.target;
        self.isa.describe(opcode).ok_or(BuildError::NoSuchOpcode { opcode, target: name, wave_size })
    }

    /// `value`, if this kernel made it.
    pub(super) fn own(&self, value: Value) -> Result<Value> {
        (value.owner == self.id)
            .then_some(value)
            .ok_or(BuildError::Misuse("a value of one kernel was given to another"))
    }

    pub(super) fn current_block(&self) -> Block {
        Block::new(self.routine.function.num_blocks() - 1)
    }

    /// How many registers a value of `ty` takes.
    pub(super) fn registers(&self, ty: Type) -> u8 {
        ty.registers(self.isa.wave_size())
    }

    /// EXEC at the target's wavefront size.
    pub(super) fn exec(&self) -> PhysReg {
        PhysReg { count: (self.isa.wave_size() / 32) as u8, ..PhysReg::EXEC }
    }

    /// The first opcode in wave32, and the second in wave64.
    pub(super) fn by_wave(&self, [wave32, wave64]: [Opcode; 2]) -> Opcode {
        if self.isa.wave_size() == 32 { wave32 } else { wave64 }
    }

    /// A value that the current block is about to define.
    pub(super) fn fresh(&mut self, ty: Type) -> Value {
        let (file, count) = (if ty.is_per_lane() { FileId::VGPR } else { FileId::SGPR }, self.registers(ty));
        let mut info = ValueInfo::new(file, count, self.routine.target.tuple_alignment(file, count) as u8);
        match ty {
            Type::Half => info.shape = Shape::Piece { bytes: 2, align: 2 },
            // Comparisons and selections have a short encoding only with VCC.
            Type::Mask => (info.class, info.hint) = (Class::Group(file), Some(Reg::new(FileId::VCC, 0))),
            _ => {}
        }
        self.definitions.push((ty, self.current_block()));
        Value { register: self.routine.function.add_virtual_register(info), part: None, ty, owner: self.id }
    }

    /// Appends an instruction that the builder has chosen itself. The caller must know that the target has `opcode`.
    pub(super) fn emit(&mut self, opcode: Opcode, operands: &[Operand]) -> Inst {
        self.push(self.isa.describe(opcode).expect("the builder chooses opcodes that the target has"), operands)
    }

    pub(super) fn push(&mut self, description: Description, operands: &[Operand]) -> Inst {
        if !self.is_open {
            self.fail(BuildError::Misuse("the block has ended; `switch_to` a label before adding to the code"));
        }
        if description.hidden_writes().contains(Bank::Scc) {
            self.scc = None;
        }
        self.routine.function.push(description, operands)
    }

    /// Appends an instruction of the builder's own choice that has one result.
    pub(super) fn define(&mut self, ty: Type, opcode: Opcode, sources: &[Operand]) -> Value {
        let result = self.fresh(ty);
        let mut operands = smallvec::SmallVec::<[Operand; 8]>::new();
        operands.push(result.write());
        operands.extend_from_slice(sources);
        self.emit(opcode, &operands);
        result
    }

    /// The same, for an instruction that is dropped if nothing uses its result.
    pub(super) fn define_optional(&mut self, ty: Type, opcode: Opcode, sources: &[Operand]) -> Value {
        let result = self.define(ty, opcode, sources);
        self.optional.push((Inst::new(self.routine.function.num_insts() - 1), result.register));
        result
    }

    /// Keeps the whole of `value` in the registers from `first` on, for the whole function.
    pub fn pin(&mut self, value: Value, first: PhysReg) -> Result<()> {
        let suits = |reg: &Reg| matches!(reg.file, FileId::VGPR | FileId::AGPR) == value.ty.is_per_lane();
        let reg = crate::registers::reg(first).filter(suits).filter(|_| value.part.is_none());
        let reg =
            reg.ok_or(BuildError::Misuse("only a whole value can be pinned, and only to a register of its own kind"))?;
        let info = self.routine.function.virtual_register_mut(self.own(value)?.register);
        info.freedom = Freedom::Pinned(reg);
        Ok(())
    }

    /// An operand that names the symbol `name`.
    pub(super) fn symbol(&mut self, name: &str) -> Operand {
        Operand::new(OperandKind::Text(self.routine.function.add_text(name)))
    }
}
