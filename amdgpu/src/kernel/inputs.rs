//! A kernel's arguments, and what the hardware tells each wave.

use gpu_flow::{Block, ControlFlow, EntityRef, Inst};
use gpu_isa::{Bank, Opcode, Operand, PhysReg, Role, op};

use super::error::{BuildError, Result};
use super::state::Kernel;
use super::value::{Arg, Type, Value};
use crate::code::EditCode;
use crate::object::{self, Hidden, Input as HardwareInput, InputLocation};
use crate::routine::Interface;

/// An argument of a kernel. Its place in the argument segment, and its entry in the metadata, follow from the order in
/// which the arguments are declared.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Argument {
    /// A pointer to global memory: a scalar value of 64 bits.
    Global,
    /// A number of 4 or 8 bytes, or a vector of 16, 32 or 64, aligned to its size: a scalar value as wide.
    Value(u32),
}

/// Something that a kernel is told when it starts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum Input {
    /// The work-item's position in its workgroup: a vector value.
    LocalIdX,
    LocalIdY,
    LocalIdZ,
    /// The workgroup's position in the grid: a scalar value. The kernel must not be launched in clusters.
    GroupIdX,
    GroupIdY,
    GroupIdZ,
    /// The size of a workgroup: a scalar value.
    GroupSizeX,
    GroupSizeY,
    GroupSizeZ,
    /// The number of whole workgroups in the grid: a scalar value.
    GroupCountX,
    GroupCountY,
    GroupCountZ,
    /// The lane's position in its wavefront: a vector value. A function that kernels call has this input too.
    LaneId,
    /// The address of the dispatch packet: a scalar value of 64 bits.
    DispatchPointer,
}

const SCALAR_LOADS: [(u32, Opcode); 5] = [
    (4, op::S_LOAD_DWORD_IMM),
    (8, op::S_LOAD_DWORDX2_IMM),
    (16, op::S_LOAD_DWORDX4_IMM),
    (32, op::S_LOAD_DWORDX8_IMM),
    (64, op::S_LOAD_DWORDX16_IMM),
];

const ONLY_KERNELS: BuildError =
    BuildError::Misuse("only a kernel has arguments, inputs and LDS; pass them to a function as parameters");

impl Kernel {
    /// Declares the kernel's next argument, and loads it here.
    pub fn argument(&mut self, argument: Argument) -> Value {
        let (described, bytes) = match argument {
            Argument::Global => (object::Argument::global_buffer(), 8),
            Argument::Value(bytes) => (object::Argument::by_value(bytes), bytes),
        };
        let loaded = self.declare(described, bytes);
        self.or_placeholder(loaded)
    }

    fn declare(&mut self, argument: object::Argument, bytes: u32) -> Result<Value> {
        let load = SCALAR_LOADS.iter().find(|(size, _)| *size == bytes);
        let &(_, load) = load.ok_or(BuildError::Misuse("an argument has 4, 8, 16, 32 or 64 bytes"))?;
        let Interface::Kernel { arguments, .. } = &mut self.routine.interface else { return Err(ONLY_KERNELS) };
        let offset = arguments.push(argument, bytes);
        self.load_argument(load, offset)
    }

    fn load_argument(&mut self, load: Opcode, offset: u32) -> Result<Value> {
        let segment = self.hardware_input(HardwareInput::KernargSegmentPtr, Type::Scalar(2))?;
        self.op(load, (segment, Arg::offset(offset.into())))
    }

    /// The value of `input`.
    pub fn input(&mut self, input: Input) -> Value {
        let (vector, scalar) = (Type::Vector(1), Type::Scalar(1));
        let value = match input {
            Input::LocalIdX => self.hardware_input(HardwareInput::WorkitemIdX, vector),
            Input::LocalIdY => self.hardware_input(HardwareInput::WorkitemIdY, vector),
            Input::LocalIdZ => self.hardware_input(HardwareInput::WorkitemIdZ, vector),
            Input::GroupIdX => self.hardware_input(HardwareInput::WorkgroupIdX, scalar),
            Input::GroupIdY => self.hardware_input(HardwareInput::WorkgroupIdY, scalar),
            Input::GroupIdZ => self.hardware_input(HardwareInput::WorkgroupIdZ, scalar),
            Input::DispatchPointer => self.hardware_input(HardwareInput::DispatchPtr, Type::Scalar(2)),
            Input::GroupSizeX => self.hidden_argument(Hidden::GroupSizeX),
            Input::GroupSizeY => self.hidden_argument(Hidden::GroupSizeY),
            Input::GroupSizeZ => self.hidden_argument(Hidden::GroupSizeZ),
            Input::GroupCountX => self.hidden_argument(Hidden::BlockCountX),
            Input::GroupCountY => self.hidden_argument(Hidden::BlockCountY),
            Input::GroupCountZ => self.hidden_argument(Hidden::BlockCountZ),
            Input::LaneId => self.lane_id(),
        };
        self.or_placeholder(value)
    }

    /// The value, or else one that stands for it until `finish` reports the error.
    pub(super) fn or_placeholder(&mut self, value: Result<Value>) -> Value {
        value.unwrap_or_else(|error| {
            self.fail(error);
            self.fresh(Type::Scalar(1))
        })
    }

    fn lane_id(&mut self) -> Result<Value> {
        let low = self.op(op::V_MBCNT_LO_U32_B32_e64, (-1, 0))?;
        if self.isa.wave_size() == 32 { Ok(low) } else { self.op(op::V_MBCNT_HI_U32_B32_e64, (-1, low)) }
    }

    /// Loads one of the arguments that the runtime puts after the kernel's own.
    fn hidden_argument(&mut self, hidden: Hidden) -> Result<Value> {
        let Interface::Kernel { arguments, .. } = &mut self.routine.interface else { return Err(ONLY_KERNELS) };
        arguments.add_hidden(hidden);
        let word = self.load_argument(op::S_LOAD_DWORD_IMM, 0)?;
        self.hidden_loads.push((Inst::new(self.routine.function.num_insts() - 1), hidden));
        if hidden.size() == 4 {
            Ok(word)
        } else {
            self.op(op::S_BFE_U32, (word, scalar_field(8 * (hidden.offset() & 3), 16)))
        }
    }

    fn hardware_input(&mut self, input: HardwareInput, ty: Type) -> Result<Value> {
        if let Some(&(_, value)) = self.inputs.iter().find(|(known, _)| *known == input) {
            return Ok(value);
        }
        let Interface::Kernel { descriptor, .. } = &mut self.routine.interface else { return Err(ONLY_KERNELS) };
        descriptor.enable(&self.routine.target, input);
        let value = self.fresh(ty);
        self.definitions[value.register.index()].1 = Block::ENTRY;
        self.inputs.push((input, value));
        Ok(value)
    }

    /// Queues the reads of the hardware's inputs. Where each arrives is known only once all have been asked for.
    pub(super) fn read_inputs(&mut self) {
        let Interface::Kernel { descriptor, arguments } = &self.routine.interface else { return };
        for &(load, hidden) in &self.hidden_loads {
            let offset = self.routine.function.description(load).position(Role::Offset).expect("a load has an offset");
            self.routine.function.operands_mut(load)[offset] =
                Operand::constant((arguments.hidden_offset(hidden) & !3).into());
        }
        // The ids may share one VGPR. The caller can enable Y or Z in the descriptor without reading either.
        let has_several_ids = descriptor.system_vgpr_workitem_id > 0;
        for &(input, value) in &self.inputs {
            let read = |bank, number: u8, count| Operand::read(PhysReg::new(bank, number.into(), count));
            let number = |number: u8| Operand::immediate(number.into());
            let (opcode, sources) =
                match descriptor.location(&self.routine.target, input).expect("the input is enabled") {
                    InputLocation::Sgprs { first, count } => (op::COPY, vec![read(Bank::Sgpr, first, count)]),
                    InputLocation::Ttmp { number, width: 32, .. } => (op::COPY, vec![read(Bank::Ttmp, number, 1)]),
                    InputLocation::Ttmp { number, shift, width } => (
                        op::S_BFE_U32,
                        vec![read(Bank::Ttmp, number, 1), Operand::immediate(scalar_field(shift.into(), width.into()))],
                    ),
                    InputLocation::Vgpr { number: register, shift, width } if width < 32 && has_several_ids => {
                        (op::V_BFE_U32_e64, vec![read(Bank::Vgpr, register, 1), number(shift), number(width)])
                    }
                    InputLocation::Vgpr { number, .. } => (op::COPY, vec![read(Bank::Vgpr, number, 1)]),
                };
            let description = self.isa.describe(opcode).expect("every target has these");
            self.routine.function.insert(
                Block::ENTRY,
                Inst::new(0),
                description,
                &[&[value.write()], &sources[..]].concat(),
            );
        }
    }

    /// Sets aside `bytes` of LDS for each workgroup, at a multiple of `align`, and returns their address.
    pub fn lds(&mut self, bytes: u32, align: u32) -> Result<u32> {
        if !matches!(self.routine.interface, Interface::Kernel { .. }) {
            return Err(ONLY_KERNELS);
        }
        let most = self.routine.target.lds_for_a_workgroup();
        let launch = &mut self.routine.launch;
        let start = launch.lds_bytes.checked_next_multiple_of(align.max(1));
        let end = start.and_then(|start| start.checked_add(bytes)).filter(|&end| end <= most);
        launch.lds_bytes = end.ok_or(BuildError::Misuse("the kernel asks for more LDS than a workgroup can have"))?;
        Ok(launch.lds_bytes - bytes)
    }
}

/// The operand of `s_bfe_u32` for `width` bits from bit `shift` on.
fn scalar_field(shift: u32, width: u32) -> i32 {
    (width << 16 | shift).cast_signed()
}
