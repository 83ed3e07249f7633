//! The header of a function: its launch, arguments, inputs, LDS and modes. The [`Kernel`] builder makes their code.

use gpu_amdgpu::EditCode;
use gpu_amdgpu::backend::{Interface, Routine, Signature};
use gpu_amdgpu::calls::{TOO_MANY_REGISTERS, registers_for};
use gpu_amdgpu::kernel::{self, Input, Kernel};
use gpu_amdgpu::object::{Argument, Hidden};
use gpu_flow::{ControlFlow, EntityRef, Inst};
use gpu_targets::{Launch, Target};

use super::blocks::Body;
use super::calls::passed_type;
use super::registers::{Registers, bounded, register_name};
use crate::assembler::cursor::Cursor;
use crate::assembler::symbols::State;
use crate::assembler::terms::Value;
use crate::assembler::{Assembler, Problem};

const INPUTS: [(&str, Input); 14] = [
    ("local_id_x", Input::LocalIdX),
    ("local_id_y", Input::LocalIdY),
    ("local_id_z", Input::LocalIdZ),
    ("group_id_x", Input::GroupIdX),
    ("group_id_y", Input::GroupIdY),
    ("group_id_z", Input::GroupIdZ),
    ("group_size_x", Input::GroupSizeX),
    ("group_size_y", Input::GroupSizeY),
    ("group_size_z", Input::GroupSizeZ),
    ("group_count_x", Input::GroupCountX),
    ("group_count_y", Input::GroupCountY),
    ("group_count_z", Input::GroupCountZ),
    ("lane_id", Input::LaneId),
    ("dispatch_pointer", Input::DispatchPointer),
];

/// The directives of a descriptor whose values follow from the code.
pub(super) const COMPUTED: [&str; 8] = [
    ".amdhsa_next_free_vgpr",
    ".amdhsa_next_free_sgpr",
    ".amdhsa_accum_offset",
    ".amdhsa_reserve_vcc",
    ".amdhsa_reserve_flat_scratch",
    ".amdhsa_kernarg_size",
    ".amdhsa_user_sgpr_count",
    ".amdhsa_inst_pref_size",
];

pub(super) struct Header {
    /// For a function that kernels call, it only collects the launch and the frame.
    builder: Kernel,
    is_kernel: bool,
    registers: Registers,
    inputs: Vec<Input>,
    signature: Signature,
    /// For each parameter, its virtual register as it was written, if it has one.
    parameters: Vec<Option<String>>,
}

impl Header {
    pub fn new(name: &str, target: &Target, is_kernel: bool) -> Self {
        let builder = Kernel::new(name, target, Launch::default());
        let (registers, inputs, signature, parameters) = Default::default();
        Self { builder, is_kernel, registers, inputs, signature, parameters }
    }

    /// Takes a statement, and returns whether it is one of the header's.
    pub fn statement(&mut self, file: &mut Assembler<'_>, mut cursor: Cursor<'_>) -> Result<bool, Problem> {
        let (word, cursor) = (&*cursor.word().to_ascii_lowercase(), &mut cursor);
        let Routine { launch, private_bytes, target, .. } = self.builder.routine_mut();
        let waves = target.max_waves();
        match word {
            ".set" | ".equ" => file.directive(word, cursor)?,
            ".workgroup_size" => launch.workgroup_size = bounded(file, cursor, 1, 1024)?,
            ".waves" => {
                launch.min_waves = Some(bounded(file, cursor, 1, waves)?);
                launch.max_waves = cursor.eat(",").then(|| bounded(file, cursor, 1, waves)).transpose()?;
            }
            ".max_vgprs" => launch.vgprs = Some(bounded(file, cursor, 1, 1024)? as u16),
            ".max_sgprs" => launch.sgprs = Some(bounded(file, cursor, 1, 1024)? as u16),
            ".agprs" => {
                let least = bounded(file, cursor, 0, 256)?;
                cursor.expect(",")?;
                launch.agprs = Some((least as u16, bounded(file, cursor, least, u16::MAX.into())? as u16));
            }
            ".amdhsa_private_segment_fixed_size" => {
                *private_bytes = bounded(file, cursor, 0, target.registers.scratch_bytes - 4)?.next_multiple_of(4);
            }
            ".amdhsa_group_segment_fixed_size" => {
                launch.lds_bytes = launch.lds_bytes.max(bounded(file, cursor, 0, target.lds_for_a_workgroup())?);
            }
            ".parameter" | ".result" if self.is_kernel => return Err(format!("only a function has `{word}`").into()),
            ".parameter" | ".result" => self.passed(file, cursor, word == ".parameter")?,
            _ if !matches!(word, ".argument" | ".input" | ".lds") && !word.starts_with(".amdhsa_") => return Ok(false),
            _ if !self.is_kernel => return Err(format!("only a kernel has `{word}`").into()),
            ".argument" => self.argument(file, cursor)?,
            ".input" => self.input(cursor)?,
            ".lds" => {
                let name = cursor.name()?;
                cursor.expect(",")?;
                let size = bounded(file, cursor, 0, u32::MAX)?;
                let align = if cursor.eat(",") { file.alignment(cursor, false)? as u32 } else { 16 };
                let offset = self.builder.lds(size, align).map_err(|error| error.to_string())?;
                file.symbols.assign(&name, State::Value(Value::number(offset.into())))?;
            }
            _ if COMPUTED.contains(&word) => return Err(format!("`{word}` follows from the code; leave it out").into()),
            _ => {
                let (value, Routine { interface, target, .. }) = (file.number(cursor)?, self.builder.routine_mut());
                let Interface::Kernel { descriptor, .. } = interface else { return Ok(false) };
                if word == ".amdhsa_wavefront_size32" && (value == 1) != (target.wave_size == 32) {
                    return Err(format!("the file is compiled for wave{}", target.wave_size).into());
                }
                descriptor.set(target, word, value).map_err(|error| error.to_string())?;
            }
        }
        cursor.expect_end().map(|()| true)
    }

    /// `.argument %NAME, global` or `.argument %NAME, BYTES`. Without a register it is only laid out.
    fn argument(&mut self, file: &mut Assembler<'_>, cursor: &mut Cursor<'_>) -> Result<(), Problem> {
        let name = (cursor.peek() == Some(b'%')).then(|| register_name(cursor)).transpose()?;
        name.map_or(Ok(()), |_| cursor.expect(","))?;
        let mut after = *cursor;
        let (word, mut bytes) = (after.word(), None);
        let hidden = Hidden::named(word).filter(|_| name.is_none());
        if word == "global" || hidden.is_some() {
            *cursor = after;
        } else {
            bytes = Some(bounded(file, cursor, 1, 4096)?);
        }
        if let Some(name) = name {
            if bytes.is_some_and(|bytes| ![4, 8, 16, 32, 64].contains(&bytes)) {
                return Err("an argument in registers has 4, 8, 16, 32 or 64 bytes".into());
            }
            let value = self.builder.argument(bytes.map_or(kernel::Argument::Global, kernel::Argument::Value));
            return self.registers.name(name, value.register());
        }
        let align = if cursor.eat(",") { file.alignment(cursor, false)?.min(4096) as u32 } else { 8 };
        if let Interface::Kernel { arguments, .. } = &mut self.builder.routine_mut().interface {
            match hidden {
                Some(hidden) => arguments.add_hidden(hidden),
                None if !arguments.has_room_for(bytes.unwrap_or(8).into(), align.into()) => {
                    return Err("the arguments take more than 1 GiB".into());
                }
                None => _ = arguments.push(bytes.map_or(Argument::global_buffer(), Argument::by_value), align),
            }
        }
        Ok(())
    }

    /// `.parameter [%NAME, ]TYPE` or `.result TYPE`.
    fn passed(&mut self, file: &mut Assembler<'_>, cursor: &mut Cursor<'_>, is_parameter: bool) -> Result<(), Problem> {
        let types = if is_parameter { &mut self.signature.parameters } else { &mut self.signature.results };
        if is_parameter {
            let name =
                (cursor.peek() == Some(b'%')).then(|| register_name(cursor)).transpose()?.map(|it| format!("%{it}"));
            if let Some(name) = name.as_ref().filter(|_| self.parameters.contains(&name)) {
                return Err(format!("`{name}` is already declared").into());
            }
            name.as_ref().map_or(Ok(()), |_| cursor.expect(","))?;
            self.parameters.push(name);
        }
        types.push(passed_type(file, cursor)?);
        Ok(registers_for(types, file.target.wave_size).map(drop).ok_or(TOO_MANY_REGISTERS)?)
    }

    /// `.input %NAME, WHAT`.
    fn input(&mut self, cursor: &mut Cursor<'_>) -> Result<(), Problem> {
        let name = register_name(cursor)?;
        cursor.expect(",")?;
        let (start, word) = (*cursor, cursor.word());
        let known = INPUTS.iter().find(|(known, _)| *known == word);
        let &(_, input) =
            known.ok_or_else(|| start.expected(&format!("one of {}", INPUTS.map(|each| each.0).join(", "))))?;
        if self.inputs.contains(&input) {
            return Err(format!("`{word}` already has a register").into());
        }
        self.inputs.push(input);
        self.registers.name(name, self.builder.input(input).register())
    }

    /// The function so far: its entry block reads the arguments and the inputs, or the parameters.
    pub fn finish(self, file: &mut Assembler<'_>) -> Result<Body, Problem> {
        let mut routine = self.builder.finish().map_err(|error| error.to_string())?;
        // The builder has ended the kernel.
        routine.function.remove(Inst::new(routine.function.num_insts() - 1));
        routine.function.commit();
        if !self.is_kernel {
            routine.interface = Interface::Function(self.signature.clone());
        }
        let (mut body, types) = (Body::new(routine, self.registers, file.isa), self.signature.parameters);
        for ((name, register), ty) in self.parameters.iter().zip(body.registers_for(&types)?).zip(types) {
            name.as_ref().map_or(Ok(()), |name| body.receive(file, &mut Cursor::new(name), ty, register))?;
        }
        Ok(body)
    }
}
