//! Calls between the functions of one code object.
//!
//! The registers that outlast a call are those of LLVM's convention. Vector parameters and results go in the VGPRs from
//! v0 on, and scalar ones in the SGPRs from s4 on.

use gpu_isa::{Bank, Operand, OperandFlags, OperandKind, PhysReg, op};
use gpu_targets::{Launch, Target};

use super::error::{BuildError, Result};
use super::state::{Kernel, Region};
use super::value::{Type, Value};
use crate::convention::{COMPUTE_MASK, RETURN_ADDRESS, SCALAR_PARAMETERS, VECTOR_PARAMETERS};
use crate::registers::physical;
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
    pub fn call(&mut self, callee: &Compiled, arguments: &[Value]) -> Result<Vec<Value>> {
        let signature = callee.signature.as_ref().ok_or(BuildError::Misuse("a kernel cannot be called"))?;
        if callee.isa != self.isa {
            return Err(BuildError::Misuse("the callee was compiled for another target"));
        }
        self.routine.add_callee(&callee.usage);
        let address = self.address_of(&callee.name);
        let name = self.symbol(&callee.name);
        let mask = Operand::new(OperandKind::RegisterMask(self.routine.function.add_text(COMPUTE_MASK)));
        let mut operands = vec![Operand::write(physical(RETURN_ADDRESS, 2)), address.read(), name, mask];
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
        let (mut vector, mut scalar) = (VECTOR_PARAMETERS, SCALAR_PARAMETERS);
        let register = |&ty: &Type| {
            let (bank, free) = if ty.is_per_lane() { (Bank::Vgpr, &mut vector) } else { (Bank::Sgpr, &mut scalar) };
            let count = self.registers(ty);
            let first = free.start.next_multiple_of(u16::from(count).next_power_of_two().min(4));
            free.start = first + u16::from(count);
            (ty != Type::Half && count > 0 && free.start <= free.end).then_some(PhysReg::new(bank, first, count))
        };
        types.iter().map(register).collect::<Option<_>>().ok_or(BuildError::Misuse(
            "the parameters of a function, and its results, must be whole registers that fit in 32 VGPRs and 22 SGPRs",
        ))
    }
}
