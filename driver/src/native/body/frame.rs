//! The objects on a function's stack, and the operands that name them.
//!
//! They become the private arrays at the start of the back end's frame, so their places are known before allocation. The
//! arguments that a called function gets in memory come first. A kernel's frame starts at 0, and a called function's at
//! the stack pointer.

use std::collections::HashMap;

use gpu_amdgpu::allocation::Unsupported;
use gpu_amdgpu::backend::Routine;
use gpu_amdgpu::convention::{STACK_ALIGNMENT, STACK_POINTER};
use gpu_amdgpu::registers::physical;
use gpu_amdgpu::scratch::{DESCRIPTOR, Scratch};
use gpu_amdgpu::{Code, explicit_operands};
use gpu_flow::{ControlFlow, EntityRef, Inst, InstRange};
use gpu_formats::mir::{self, Node};
use gpu_isa::{Bank, Constants, Description, Flags, Opcode, Operand, OperandFlags, OperandKind, PhysReg, Role, op};
use gpu_targets::FileId;

use super::output::{Operands, Output};

/// What the place of an object counts from.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Base {
    Frame,
    /// The first multiple of [`Frame::alignment`] after the arguments. It is used where the stack pointer is not aligned
    /// enough.
    Aligned,
}

#[derive(Clone, Copy)]
struct Place {
    base: Base,
    offset: u32,
}

pub(super) struct Frame {
    scratch: Scratch,
    /// The objects of `stack:` and of `fixedStack:`, by their ids.
    objects: [HashMap<u32, Place>; 2],
    /// The size of the arguments that arrive in memory.
    pub argument_bytes: u32,
    alignment: u32,
    /// Where LLVM would have the buffer descriptor of scratch memory.
    descriptor: Option<PhysReg>,
    makes_calls: bool,
    /// Whether SCC is live, from the instruction that this was last asked of up to the one that is given.
    scc: (Inst, bool),
}

impl Frame {
    /// Lays out the objects of `mir`, and gives `routine`, whose callees are known, room for them.
    pub fn lay_out(mir: &mir::Function<'_>, routine: &mut Routine) -> Result<Self, Unsupported> {
        let refuse = |cause: &str| Unsupported { inst: None, cause: cause.to_owned() };
        let number = |object: &Node<'_>, key| object.get(key).and_then(|text| text.parse::<u64>().ok());
        let (stack, fixed) = (mir.header().items(&["stack"]), mir.header().items(&["fixedStack"]));
        let field =
            |object: &Node<'_>, key| number(object, key).ok_or_else(|| refuse("a stack object is not understood"));
        let mut objects = [HashMap::new(), HashMap::new()];
        let mut argument_bytes = mir.info("bytesInStackArgArea").and_then(|text| text.parse().ok()).unwrap_or(0);
        for object in fixed {
            let offset = field(object, "offset")?;
            argument_bytes = offset.saturating_add(field(object, "size")?).max(argument_bytes);
            objects[1].insert(field(object, "id")? as u32, Place { base: Base::Frame, offset: offset as u32 });
        }

        let alignment = stack.iter().filter_map(|object| number(object, "alignment")).fold(4, u64::max);
        let (base, start, padding) = if routine.is_callable() && alignment > STACK_ALIGNMENT.into() {
            (Base::Aligned, 0, argument_bytes + alignment)
        } else {
            (Base::Frame, argument_bytes.next_multiple_of(alignment), 0)
        };
        // Code may reach one object of LLVM's local block from the address of another, so they keep their distances.
        let (mut local, others): (Vec<_>, Vec<_>) = stack.iter().partition(|it| it.field("local-offset").is_some());
        local.extend(others);
        let mut end = start;
        for object in local {
            let offset = match number(object, "local-offset") {
                Some(offset) => start + offset,
                None => end.next_multiple_of(field(object, "alignment")?.max(1)),
            };
            end = end.max(offset + field(object, "size")?.min(u32::MAX.into()));
            objects[0].insert(field(object, "id")? as u32, Place { base, offset: offset as u32 });
        }
        let (bytes, most) = ((end + padding).next_multiple_of(4), routine.target.registers.scratch_bytes);
        routine.private_bytes = u32::try_from(bytes).ok().filter(|&bytes| bytes <= most).ok_or_else(|| {
            refuse(&format!("its stack takes {bytes} bytes of scratch memory, but a lane can have only {most}"))
        })?;

        let scratch = Scratch::new(&routine.target, routine.is_callable());
        Ok(Self {
            scratch,
            objects,
            argument_bytes: argument_bytes as u32,
            alignment: alignment as u32,
            descriptor: mir.info("scratchRSrcReg").and_then(PhysReg::parse).filter(|_| scratch.has_descriptor()),
            makes_calls: routine.callees.is_some(),
            scc: (Inst::new(0), false),
        })
    }

    /// Replaces the objects among the translated `operands` of `inst` by their addresses, after the instructions that
    /// compute those. Returns the opcode that takes them.
    #[inline]
    pub fn resolve(
        &mut self,
        output: &mut Output<'_, '_>,
        inst: Inst,
        mut description: Description,
        operands: &mut Operands,
    ) -> Result<Description, Unsupported> {
        if !self.makes_calls && self.objects.iter().all(HashMap::is_empty) && !description.has(Flags::MUBUF) {
            return Ok(description);
        }
        let is_access = description.has(Flags::MUBUF);
        for operand in operands.iter_mut().filter(|operand| !operand.is_implicit()) {
            match operand.as_physical() {
                Some(register) if is_access && Some(register) == self.descriptor => {
                    operand.kind = OperandKind::Physical(DESCRIPTOR)
                }
                Some(register) if self.makes_calls && register == physical(STACK_POINTER, 1) && !operand.is_def() => {
                    *operand = self.end(output, inst);
                }
                _ => {}
            }
        }
        while let Some(index) = operands.iter().position(|operand| object_named(&output.function, operand).is_some()) {
            let place =
                object_named(&output.function, &operands[index]).and_then(|(list, id)| self.objects[list].get(&id));
            let place = *place.ok_or_else(|| Unsupported::at(inst, "the stack object is not declared"))?;
            if let Some(folded) = self.fold_into_offset(output, description, operands, index, place) {
                (description, *operands) = folded;
            } else {
                let address = self.address(output, inst, place);
                description = substitute(output, description, operands, index, address).ok_or_else(|| {
                    Unsupported::at(inst, format!("`{}` cannot take a stack object", description.name()))
                })?;
            }
        }
        Ok(description)
    }

    /// The end of the frame, which is what LLVM's code expects in the stack pointer.
    pub fn end(&mut self, output: &mut Output<'_, '_>, inst: Inst) -> Operand {
        let pointer = Operand::read(physical(STACK_POINTER, 1));
        if self.scratch.base.is_none() {
            return pointer;
        }
        self.compute(output, inst, pointer, &[(op::S_ADD_U32, gpu_amdgpu::calls::frame_size())])
    }

    /// Appends a copy of the arguments that arrived in memory to `to`, a scalar offset.
    pub fn copy_arguments(&self, output: &mut Output<'_, '_>, to: Operand) {
        for offset in (0..self.argument_bytes).step_by(4) {
            let word = output.new_vector();
            for (data, base) in [(word.with(OperandFlags::DEF), self.scratch.base.map(Operand::read)), (word, Some(to))]
            {
                let (opcode, operands) = self.scratch.word(data, base, offset);
                output.add(opcode, &operands);
            }
        }
    }

    /// The access that reaches `place`, which is its address at `index`, through its immediate offset alone.
    fn fold_into_offset(
        &self,
        output: &Output<'_, '_>,
        access: Description,
        operands: &[Operand],
        index: usize,
        place: Place,
    ) -> Option<(Description, Operands)> {
        let operand = |role| operands.get(access.position(role)?).copied();
        let offset = u32::try_from(operand(Role::Offset)?.as_constant()? + i64::from(place.offset)).ok()?;
        // The offset of a copy into LDS also moves its destination.
        if place.base != Base::Frame || access.has(Flags::VALU) || !self.scratch.reaches(output.isa, offset) {
            return None;
        }
        let (name, base) = (access.name(), self.scratch.base.map(Operand::read));
        let name = match access.operands().get(index)?.role {
            Role::Saddr if base.is_some() => name.to_owned(),
            Role::Saddr => name.replace("_SADDR", "_ST").replace("_SVS", ""),
            Role::Vaddr if name.contains("_OFFEN") && operand(Role::Soffset)?.as_constant() == Some(0) => {
                name.replace("_OFFEN", "_OFFSET")
            }
            _ => return None,
        };
        let folded = output.isa.find(&name)?;
        let explicit = folded.operands().iter().map(|row| match row.role {
            Role::Offset => Some(Operand::constant(offset.into())),
            Role::Saddr => base,
            Role::Soffset => base.or(operand(Role::Soffset)),
            role => operand(role),
        });
        let implicit = operands[explicit_operands(operands).len()..].iter().copied().map(Some);
        Some((folded, explicit.chain(implicit).collect::<Option<_>>()?))
    }

    /// The address of `place` as a pointer has it: a number or a scalar register.
    fn address(&mut self, output: &mut Output<'_, '_>, inst: Inst, place: Place) -> Operand {
        let number = |value: u32| Operand::immediate(value.cast_signed());
        let Some(pointer) = self.scratch.base else { return number(place.offset) };
        let is_aligned = place.base == Base::Aligned;
        let steps = [
            (self.scratch.scale > 1).then_some((op::S_LSHR_B32, number(self.scratch.scale.ilog2()))),
            is_aligned.then_some((op::S_ADD_U32, number(self.argument_bytes + self.alignment - 1))),
            is_aligned.then_some((op::S_AND_B32, number(self.alignment.wrapping_neg()))),
            (place.offset > 0).then_some((op::S_ADD_U32, number(place.offset))),
        ];
        self.compute(output, inst, Operand::read(pointer), &steps.into_iter().flatten().collect::<Vec<_>>())
    }

    /// Appends scalar arithmetic on `value`, which leaves SCC as `inst` and those after it need it. Returns the result.
    fn compute(
        &mut self,
        output: &mut Output<'_, '_>,
        inst: Inst,
        mut value: Operand,
        steps: &[(Opcode, Operand)],
    ) -> Operand {
        let (one, zero) = (Operand::immediate(1), Operand::immediate(0));
        let saved = (!steps.is_empty() && self.is_scc_live(output.mir, inst)).then(|| output.new_scalar(1));
        saved.into_iter().for_each(|saved| output.add(op::S_CSELECT_B32, &[saved.with(OperandFlags::DEF), one, zero]));
        for &(opcode, source) in steps {
            let result = output.new_scalar(1);
            output.add(opcode, &[result.with(OperandFlags::DEF), value, source]);
            value = result;
        }
        saved.into_iter().for_each(|saved| output.add(op::S_CMP_LG_U32, &[saved, zero]));
        value
    }

    /// Whether SCC is live before `inst`. It must be asked in the order of the instructions.
    fn is_scc_live(&mut self, mir: &mir::Function<'_>, inst: Inst) -> bool {
        if inst >= self.scc.0 {
            let block = mir.block_of(inst);
            let rest = InstRange { start: inst, end: mir.block_insts(block).end };
            let mentions = |inst| mir.operands(inst).iter().filter(|it| it.as_physical() == Some(PhysReg::SCC));
            let enters = |&next| mir.live_ins(next).iter().any(|live| live.register == PhysReg::SCC);
            self.scc = match rest.iter().find(|&inst| mentions(inst).next().is_some()) {
                Some(next) => (Inst::new(next.index() + 1), mentions(next).any(|operand| !operand.is_def())),
                None => (rest.end, mir.successors(block).iter().any(enters)),
            };
        }
        self.scc.1
    }
}

/// The list, as an index into [`Frame::objects`], and the id of the object that `operand` of `function` names.
fn object_named(function: &impl Code, operand: &Operand) -> Option<(usize, u32)> {
    match operand.kind {
        OperandKind::Stack(slot) if *operand != gpu_amdgpu::calls::frame_size() => Some((0, slot.as_u32())),
        OperandKind::Text(span) => Some((1, function.text(span).strip_prefix("%fixed-stack.")?.parse().ok()?)),
        _ => None,
    }
}

/// Makes `address`, a number or a scalar register, the operand at `index`, through a register if it cannot stand there.
/// Returns the opcode that takes it.
fn substitute(
    output: &mut Output<'_, '_>,
    description: Description,
    operands: &mut [Operand],
    index: usize,
    address: Operand,
) -> Option<Description> {
    let row = description.operands().get(index)?;
    let is_inline = |operand: &Operand| operand.as_constant().is_some_and(|value| (-16..=64).contains(&value));
    let is_vector = |operand: &Operand| match operand.kind {
        OperandKind::Virtual(register, _) => {
            output.function.virtual_register(register).is_some_and(|info| info.class.file() == FileId::VGPR)
        }
        _ => false,
    };
    // A vector instruction may have room for only one scalar or literal, and a scalar one has room for one literal.
    let mut others = description.operands().iter().zip(&*operands).enumerate().filter(|&(at, (row, _))| {
        at != index && !row.is_def && !matches!(row.constants, Constants::Field | Constants::Modifiers)
    });
    let has_room = !description.hidden_reads().contains(Bank::Vcc)
        && others.all(|(_, (row, other))| {
            let is_register = matches!(other.kind, OperandKind::Virtual(..) | OperandKind::Physical(_));
            (is_inline(other) && !matches!(row.constants, Constants::Mandatory(_)))
                || is_vector(other)
                || (is_register && description.has(Flags::SALU))
        });
    let takes_scalar = row.class.banks.contains(Bank::Sgpr);
    let takes_vector = row.class.banks.contains(Bank::Vgpr);
    let fits = match (address.as_constant(), row.constants) {
        (Some(_), Constants::Inline(_) | Constants::InlineOrLiteral(_)) if is_inline(&address) => true,
        (Some(_), Constants::InlineOrLiteral(_)) => has_room && description.takes_literal(),
        (Some(_), _) => false,
        (None, _) => takes_scalar && (has_room || !takes_vector),
    };
    operands[index] = address;
    if !fits {
        let (register, opcode) = match () {
            () if takes_vector => (output.new_vector(), op::V_MOV_B32_e32),
            () if takes_scalar => (output.new_scalar(1), op::S_MOV_B32),
            () => return None,
        };
        output.add(opcode, &[register.with(OperandFlags::DEF), address]);
        operands[index] = register;
    }
    // The allocator can remove a copy, but not a move.
    let is_copy = description.opcode() == op::S_MOV_B32 && operands[index].as_constant().is_none();
    if is_copy { output.isa.describe(op::COPY) } else { Some(description) }
}
