//! Private arrays, constant data, and the order of memory accesses.

use std::sync::atomic::Ordering;

use gpu_isa::{Flags, Opcode, Operand, Role, Unit, op};

use super::error::{BuildError, Result};
use super::instructions::result_count;
use super::state::Kernel;
use super::value::{Arg, Args, Type, Value};
use crate::memory_model::{AddressSpaces, Fence, MemoryModel, Semantics, Step};
use crate::routine::Interface;
use crate::scratch::{Direction, Scratch};

/// Memory of which each lane has its own, and which it can index.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct PrivateArray {
    offset: u32,
    owner: u32,
}

impl Kernel {
    /// Sets aside `bytes` of scratch memory for each lane.
    pub fn private_array(&mut self, bytes: u32) -> Result<PrivateArray> {
        let (offset, most) = (self.routine.private_bytes, self.routine.target.registers.scratch_bytes);
        let end =
            bytes.checked_next_multiple_of(4).and_then(|bytes| bytes.checked_add(offset)).filter(|&end| end <= most);
        self.routine.private_bytes =
            end.ok_or(BuildError::Misuse("the private arrays exceed a lane's scratch memory"))?;
        Ok(PrivateArray { offset, owner: self.id })
    }

    /// Loads `count` registers, from 1 to 4, from `offset` bytes into `array`. The offset is a value or a number, and a
    /// multiple of 4.
    pub fn load_private(&mut self, array: PrivateArray, offset: impl Into<Arg>, count: u8) -> Result<Value> {
        let (address, scratch) = self.private_address(array, offset.into(), count)?;
        let step = scratch.widest_access();
        let mut parts = Vec::new();
        for first in (0..count).step_by(step.into()) {
            let part = self.fresh(Type::Vector(step.min(count)));
            let (opcode, operands) =
                scratch.indexed(Direction::Load, part.write(), step.min(count), address.read(), 4 * first);
            self.emit(opcode, &operands);
            parts.push(part);
        }
        if let [whole] = parts[..] { Ok(whole) } else { self.tuple(&parts) }
    }

    /// Stores `value`, of 1 to 4 registers, at `offset` bytes into `array`.
    pub fn store_private(&mut self, array: PrivateArray, offset: impl Into<Arg>, value: Value) -> Result<()> {
        let count = self.registers(value.ty);
        let mut value = self.convert(value, Type::Vector(count), "the value of `store_private`")?;
        let (address, scratch) = self.private_address(array, offset.into(), count)?;
        if count > 1 && value.starts_at_odd_register() {
            value = self.copy(value, value.ty);
        }
        let step = scratch.widest_access().min(count);
        for first in (0..count).step_by(step.into()) {
            let part = value.part(first, step).expect("an access carries all of the value or one register");
            let (opcode, operands) = scratch.indexed(Direction::Store, part.read(), step, address.read(), 4 * first);
            self.emit(opcode, &operands);
        }
        Ok(())
    }

    fn private_address(&mut self, array: PrivateArray, offset: Arg, count: u8) -> Result<(Value, Scratch)> {
        if array.owner != self.id || !(1..=4).contains(&count) {
            return Err(BuildError::Misuse(
                "a private array belongs to one kernel, and is accessed 1 to 4 registers at a time",
            ));
        }
        let scratch = Scratch::new(&self.routine.target, matches!(self.routine.interface, Interface::Function(_)));
        let mut address = match offset {
            Arg::Integer(bytes) => self.vector(&[array.offset.wrapping_add(bytes as u32)]),
            Arg::Value { value, .. } if array.offset == 0 => self.convert(value, Type::Vector(1), "an offset")?,
            _ => self.op(op::V_ADD_U32_e64, (array.offset, offset))?,
        };
        if let Some(base) = scratch.base_for_index() {
            let sources = [Operand::read(base), address.read(), Operand::immediate(0)];
            address = self.define(Type::Vector(1), op::V_ADD_U32_e64, &sources);
        }
        Ok((address, scratch))
    }

    /// The address of `symbol`, a scalar value of 64 bits. It is the name of [`Data`](crate::object::Data) or of a
    /// function in the same code object.
    pub fn address_of(&mut self, symbol: &str) -> Value {
        let symbol = self.symbol(symbol);
        self.define(Type::Scalar(2), op::SI_PC_ADD_REL_OFFSET, &[symbol, symbol])
    }

    /// Orders the accesses to global memory and LDS before it and after it.
    pub fn fence(&mut self, fence: Fence) {
        if let Some(model) = MemoryModel::of(&self.routine.target) {
            self.emit_steps(model.fence(fence));
        }
    }

    /// Waits until every wave of the workgroup is here. Before that comes the release of `fence`, and after it the
    /// acquire. Every wave must reach it, so it must not stand where all lanes of one may skip it.
    pub fn barrier(&mut self, fence: Fence) {
        if fence.releases() {
            self.fence(Fence { order: Ordering::Release, ..fence });
        }
        const WORKGROUP: Operand = Operand::immediate(-1);
        if self.has(op::S_BARRIER_SIGNAL_IMM) {
            self.emit(op::S_BARRIER_SIGNAL_IMM, &[WORKGROUP]);
            self.emit(op::S_BARRIER_WAIT, &[WORKGROUP]);
        } else {
            self.emit(op::S_BARRIER, &[]);
        }
        if fence.acquires() {
            self.fence(Fence { order: Ordering::Acquire, ..fence });
        }
    }

    /// Adds a load, a store or a read-modify-write as an atomic access with the order and scope of `fence`. `args` are
    /// as for [`op`](Self::op). Returns its result, if it has one.
    pub fn atomic(&mut self, opcode: Opcode, args: impl Args, fence: Fence) -> Result<Option<Value>> {
        let description = self.selectable(opcode)?;
        let is_access = matches!(description.unit(), Unit::VectorMemory | Unit::Lds)
            && description.has(Flags::MAY_LOAD | Flags::MAY_STORE)
            && !description.has(Flags::SCRATCH | Flags::TENSOR_CNT);
        let model = MemoryModel::of(&self.routine.target).filter(|_| is_access);
        let reason = "only an access to global memory or LDS can be atomic";
        let model = model.ok_or(BuildError::NotAllowed { opcode, reason })?;
        let mut args = args.list();
        let own =
            args.iter().rev().find_map(|arg| if let Arg::Field(Role::Cpol, bits) = arg { Some(*bits) } else { None });
        let semantics =
            Semantics { spaces: AddressSpaces::of(description), atomic: Some(fence), ..Semantics::default() };
        let sequence = model.access(description, semantics, own.unwrap_or(0) as i32);
        if sequence.cache_policy != 0 {
            args.push(Arg::Field(Role::Cpol, sequence.cache_policy.into()));
        }
        self.emit_steps(sequence.before);
        let results = self.add(description, &args, result_count(description))?;
        self.emit_steps(sequence.after);
        Ok(results.first().copied())
    }

    fn emit_steps(&mut self, steps: Vec<Step>) {
        // Where the hardware needs nothing, the scheduler must still keep the accesses in order. This emits no code.
        if steps.is_empty() {
            self.emit(op::WAVE_BARRIER, &[]);
        }
        for (description, operands) in steps {
            self.push(description, &operands);
        }
    }
}
