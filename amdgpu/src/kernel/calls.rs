//! Calls between the functions of one code object.

use gpu_isa::{Operand, OperandFlags, PhysReg, op};
use gpu_targets::{Launch, Target};

use super::error::{BuildError, Result};
use super::state::{Kernel, Region};
use super::value::{Type, Value};
use crate::calls::{TOO_MANY_REGISTERS, call_operands, registers_for};
use crate::object::Finished;
use crate::routine::{Compiled, Interface, Routine, Signature};

impl Kernel {
    /// Starts a function that kernels can [`call`](Self::call), and returns it with its parameters. `launch` is that of
    /// its callers, and sets its budget of registers. It must end with [`ret`](Self::ret).
    pub fn function(
        name: impl Into<String>,
        target: &Target,
        launch: Launch,
        signature: Signature,
    ) -> Result<(Self, Vec<Value>)> {
        let mut function = Self::start(Routine::function(name, target, launch, signature.clone()));
        function.registers_for(&signature.results)?;
        let registers = function.registers_for(&signature.parameters)?;
        let parameters = function.receive(&signature.parameters, &registers);
        Ok((function, parameters))
    }

    /// Calls `callee`, which has been compiled for the same target, and returns its results. Add both to the code object.
    ///
    /// A function is compiled before it is called, so none can call itself: the descriptor must state the size of the
    /// stack.
    pub fn call(&mut self, callee: &Compiled, arguments: &[Value]) -> Result<Vec<Value>> {
        let address = self.address_of(&callee.name);
        self.call_indirect(address, &[callee], arguments)
    }

    /// Calls the function at `address`, a scalar value of 64 bits that goes back to [`address_of`](Self::address_of) or
    /// to a pointer in data. It must be one of `callees`, which all have the same signature.
    pub fn call_indirect(&mut self, address: Value, callees: &[&Compiled], arguments: &[Value]) -> Result<Vec<Value>> {
        let first = callees.first().ok_or(BuildError::Misuse("a call must list each function that it may reach"))?;
        let signature = first.signature.as_ref().ok_or(BuildError::Misuse("a kernel cannot be called"))?;
        if callees.iter().any(|callee| callee.signature != first.signature) {
            return Err(BuildError::Misuse("the functions that one call may reach must have the same signature"));
        }
        if !callees.iter().all(|callee| callee.is_for(self.target())) {
            return Err(BuildError::Misuse("the callee was compiled for another target"));
        }
        callees.iter().for_each(|callee| self.routine.add_callee(&callee.usage));
        let mut address = self.convert(address, Type::Scalar(2), "the address of a callee")?;
        if address.starts_at_odd_register() {
            address = self.copy(address, address.ty);
        }
        let names = callees.iter().map(|callee| callee.name.as_str());
        let mut operands = call_operands(&mut self.routine.function, address.read(), names);
        operands.extend(self.pass(arguments, &signature.parameters, "a call")?);
        let results = self.registers_for(&signature.results)?;
        operands.extend(results.iter().map(|&register| Operand::write(register).with(OperandFlags::IMPLICIT)));
        self.emit(op::SI_CALL, &operands);
        self.scc = None;
        Ok(self.receive(&signature.results, &results))
    }

    /// Ends the current block by returning `results` from a function, or by ending a kernel, which has none. The last
    /// block of a kernel need not say so.
    pub fn ret(&mut self, results: &[Value]) -> Result<()> {
        if self.region != Region::OUTERMOST {
            return Err(BuildError::Misuse("`ret` cannot stand inside `if_then`, `if_else` or `repeat`"));
        }
        match &self.routine.interface {
            Interface::Kernel { .. } => {
                self.pass(results, &[], "the end of a kernel")?;
                self.emit(op::S_ENDPGM, &[Operand::immediate(0)]);
            }
            Interface::Function(signature) => {
                let operands = self.pass(results, &signature.results.clone(), "a return")?;
                self.emit(op::SI_RETURN, &operands);
            }
        }
        self.is_open = false;
        Ok(())
    }

    /// Copies `values` to their registers, and returns the implicit operands that read those.
    fn pass(&mut self, values: &[Value], types: &[Type], place: &'static str) -> Result<Vec<Operand>> {
        let (values, registers) = (self.convert_all(values, types, place)?, self.registers_for(types)?);
        for (value, &register) in values.iter().zip(&registers) {
            self.emit(op::COPY, &[Operand::write(register), value.read()]);
        }
        Ok(registers.into_iter().map(|register| Operand::read(register).with(OperandFlags::IMPLICIT)).collect())
    }

    fn receive(&mut self, types: &[Type], registers: &[PhysReg]) -> Vec<Value> {
        types
            .iter()
            .zip(registers)
            .map(|(&ty, &register)| self.define(ty, op::COPY, &[Operand::read(register)]))
            .collect()
    }

    fn registers_for(&self, types: &[Type]) -> Result<Vec<PhysReg>> {
        registers_for(types, self.isa.wave_size()).ok_or(BuildError::Misuse(TOO_MANY_REGISTERS))
    }
}
