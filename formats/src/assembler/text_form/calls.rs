//! Calls and returns, and the parameters and results of a function.

use gpu_amdgpu::backend::{Interface, Signature};
use gpu_amdgpu::calls::{TOO_MANY_REGISTERS, call_operands, registers_for};
use gpu_amdgpu::kernel::Type;
use gpu_isa::{Operand, OperandFlags, OperandKind, PhysReg, op};

use super::blocks::Body;
use super::registers::{Sort, bounded, register_name};
use crate::assembler::cursor::Cursor;
use crate::assembler::{Assembler, Problem};

/// Takes `vgpr[, COUNT]`, `sgpr[, COUNT]` or `mask`.
pub(super) fn passed_type(file: &mut Assembler<'_>, cursor: &mut Cursor<'_>) -> Result<Type, Problem> {
    let start = *cursor;
    let ty = match cursor.word() {
        "vgpr" => Type::Vector,
        "sgpr" => Type::Scalar,
        "mask" => return Ok(Type::Mask),
        _ => return Err(start.expected("`vgpr`, `sgpr` or `mask`")),
    };
    Ok(ty(if cursor.eat(",") { bounded(file, cursor, 1, 32)? as u8 } else { 1 }))
}

impl Body {
    /// `ret [%RESULT, ...]`.
    pub fn ret(&mut self, file: &mut Assembler<'_>, cursor: &mut Cursor<'_>) -> Result<(), Problem> {
        let Interface::Function(signature) = &self.routine.interface else {
            return Err("a kernel cannot return; end it with `s_endpgm`".into());
        };
        let types = signature.results.clone();
        let results = if cursor.is_empty() { Vec::new() } else { self.register_list(file, cursor)? };
        let operands = self.pass(&results, &types, "result")?;
        self.push(self.describe(op::SI_RETURN)?, &operands)
    }

    /// `call [%RESULT, ... =] NAME(%ARGUMENT, ...)`, or with `%ADDRESS(%ARGUMENT, ...), NAME, ...` after the sign.
    pub fn call(&mut self, file: &mut Assembler<'_>, cursor: &mut Cursor<'_>) -> Result<(), Problem> {
        let before_bracket = cursor.rest().split('(').next().unwrap_or_default();
        let mut results = Cursor::new(before_bracket.find('=').map_or("", |sign| &cursor.take(sign + 1)[..sign]));
        let address = (cursor.peek() == Some(b'%')).then(|| self.register(file, cursor)).transpose()?;
        let mut names: Vec<_> = address.is_none().then(|| cursor.name()).transpose()?.into_iter().collect();
        cursor.expect("(")?;
        let arguments = if cursor.peek() == Some(b')') { Vec::new() } else { self.register_list(file, cursor)? };
        cursor.expect(")")?;
        while address.is_some() && cursor.eat(",") {
            names.push(cursor.name()?);
        }
        let signatures = names.iter().map(|name| self.signature_of(file, name)).collect::<Result<Vec<_>, _>>()?;
        let signature = signatures.first().ok_or("after its arguments, list each function that this call may reach")?;
        if signatures.iter().any(|other| other != signature) {
            return Err("the functions that one call may reach must have the same parameters and results".into());
        }

        let pair = self.routine.function.add_virtual_register(Sort::Scalar(2).info(file.target));
        let pair = Operand::new(OperandKind::Virtual(pair, None));
        match address {
            Some(address) if self.extent(&address) != (false, 4) => return Err("an address is a pair of SGPRs".into()),
            Some(address) => self.copy(pair, address)?,
            None => {
                let symbol = Operand::new(OperandKind::Text(self.routine.function.add_text(&names[0])));
                self.push(self.describe(op::SI_PC_ADD_REL_OFFSET)?, &[pair.with(OperandFlags::DEF), symbol, symbol])?;
            }
        }
        let mut operands = call_operands(&mut self.routine.function, pair, names.iter().map(|name| &**name));
        operands.extend(self.pass(&arguments, &signature.parameters, "argument")?);
        let registers = self.registers_for(&signature.results)?;
        operands.extend(registers.iter().map(|&register| Operand::write(register).with(OperandFlags::IMPLICIT)));
        self.push(self.describe(op::SI_CALL)?, &operands)?;
        for (index, (&ty, register)) in signature.results.iter().zip(registers).enumerate() {
            if results.is_empty() {
                break;
            }
            if index > 0 {
                results.expect(",")?;
            }
            self.receive(file, &mut results, ty, register)?;
        }
        results.expect_end()
    }

    fn signature_of(&self, file: &Assembler<'_>, name: &str) -> Result<Signature, Problem> {
        match file.functions.iter().rfind(|it| it.routine.name == name).map(|it| &it.routine.interface) {
            Some(Interface::Function(signature)) => Ok(signature.clone()),
            Some(Interface::Kernel { .. }) => Err(format!("`{name}` is a kernel, which cannot be called").into()),
            None if name == self.routine.name => {
                Err(format!("`{name}` cannot call itself, since a descriptor must state the size of the stack").into())
            }
            None => Err(format!("no `.function {name}` comes before this; a function must precede its callers").into()),
        }
    }

    /// Takes a register, which is declared as a `ty` if it is new, and copies `from` to it.
    pub fn receive(
        &mut self,
        file: &mut Assembler<'_>,
        cursor: &mut Cursor<'_>,
        ty: Type,
        from: PhysReg,
    ) -> Result<(), Problem> {
        let name = register_name(&mut { *cursor })?;
        if self.registers.get(name).is_none() {
            self.add_register(name, Sort::of_type(ty).info(file.target))?;
        }
        let to = self.register(file, cursor)?;
        if self.extent(&to) != (ty.is_per_lane(), 2 * from.count) {
            return Err(format!("`%{name}` cannot take {ty}").into());
        }
        self.copy(to, Operand::read(from))
    }

    /// Copies `values` to the registers of `types`, and returns the implicit operands that read those.
    fn pass(&mut self, values: &[Operand], types: &[Type], noun: &str) -> Result<Vec<Operand>, Problem> {
        if values.len() != types.len() {
            return Err(format!("the number of {noun}s must be {}, but is {}", types.len(), values.len()).into());
        }
        let registers = self.registers_for(types)?;
        for (((value, ty), &register), number) in values.iter().zip(types).zip(&registers).zip(1..) {
            let (is_vector, halves) = self.extent(value);
            if halves != 2 * register.count || (is_vector && !ty.is_per_lane()) {
                return Err(format!("{noun} {number} must be {ty}").into());
            }
            self.copy(Operand::read(register), *value)?;
        }
        Ok(registers.into_iter().map(|register| Operand::read(register).with(OperandFlags::IMPLICIT)).collect())
    }

    pub fn registers_for(&self, types: &[Type]) -> Result<Vec<PhysReg>, Problem> {
        Ok(registers_for(types, self.isa.wave_size()).ok_or(TOO_MANY_REGISTERS)?)
    }

    fn copy(&mut self, to: Operand, from: Operand) -> Result<(), Problem> {
        self.push(self.describe(op::COPY)?, &[to.with(OperandFlags::DEF), from])
    }

    /// Takes virtual registers. A physical one could be overwritten while the others are put in their places.
    fn register_list(&mut self, file: &mut Assembler<'_>, cursor: &mut Cursor<'_>) -> Result<Vec<Operand>, Problem> {
        let mut list = Vec::new();
        file.list(cursor, |file, cursor| {
            let (register, part) = self.registers.operand(file, &self.routine.function, cursor)?;
            list.push(Operand::new(OperandKind::Virtual(register, part)));
            Ok(())
        })?;
        Ok(list)
    }
}
