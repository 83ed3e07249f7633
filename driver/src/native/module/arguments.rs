//! A kernel's arguments as the runtime must know them. LLVM's AMDGPU guide has the keys, under "Code Object Metadata".

use std::borrow::Cow;

use gpu_amdgpu::object::{Argument, Arguments, Descriptor, Hidden, Map, Version};
use gpu_formats::mir::declarations::{self, LOCAL_ADDRESS_SPACE, Parameter, Shape};
use gpu_formats::mir::{Function, IrFunction, ir_string};

use super::program::{Program, Refusal};

/// What OpenCL's compiler says of each argument.
const SOURCE_FACTS: [&str; 5] =
    ["kernel_arg_name", "kernel_arg_type", "kernel_arg_base_type", "kernel_arg_access_qual", "kernel_arg_type_qual"];

const IMAGES: [&str; 12] = [
    "image1d_t",
    "image1d_array_t",
    "image1d_buffer_t",
    "image2d_t",
    "image2d_array_t",
    "image2d_array_depth_t",
    "image2d_array_msaa_t",
    "image2d_array_msaa_depth_t",
    "image2d_depth_t",
    "image2d_msaa_t",
    "image2d_msaa_depth_t",
    "image3d_t",
];

const ADDRESS_SPACES: [&str; 6] = ["generic", "global", "region", "local", "constant", "private"];

/// The hidden arguments that are listed whenever any is.
const GRID: [Hidden; 13] = {
    use Hidden::*;
    [
        BlockCountX,
        BlockCountY,
        BlockCountZ,
        GroupSizeX,
        GroupSizeY,
        GroupSizeZ,
        RemainderX,
        RemainderY,
        RemainderZ,
        GlobalOffsetX,
        GlobalOffsetY,
        GlobalOffsetZ,
        GridDims,
    ]
};

/// The hidden arguments that are listed unless the kernel has an attribute.
const UNLESS_RULED_OUT: [(Hidden, &str); 5] = [
    (Hidden::HostcallBuffer, "amdgpu-no-hostcall-ptr"),
    (Hidden::MultigridSyncArg, "amdgpu-no-multigrid-sync-arg"),
    (Hidden::HeapV1, "amdgpu-no-heap-ptr"),
    (Hidden::DefaultQueue, "amdgpu-no-default-queue"),
    (Hidden::CompletionAction, "amdgpu-no-completion-action"),
];

/// Version 4 has eight bytes for each of these. The first of a slot that the kernel wants takes it.
const SLOTS_OF_VERSION_4: [&[Hidden]; 7] = [
    &[Hidden::GlobalOffsetX],
    &[Hidden::GlobalOffsetY],
    &[Hidden::GlobalOffsetZ],
    &[Hidden::PrintfBuffer, Hidden::HostcallBuffer],
    &[Hidden::DefaultQueue],
    &[Hidden::CompletionAction],
    &[Hidden::MultigridSyncArg],
];

impl Program<'_> {
    pub(super) fn arguments(
        &self,
        function: &Function<'_>,
        ir: IrFunction<'_>,
        descriptor: &Descriptor,
    ) -> Result<Arguments, Refusal> {
        let signature = self.signature(function)?;
        let parameters = self.declarations.parameters(signature)?;
        let facts = SOURCE_FACTS.map(|kind| self.members(signature.symbol.attachment(kind)));
        let mut arguments = Arguments::default();
        // To preload hidden arguments, `llc` appends them to the parameters.
        for (index, parameter) in parameters.iter().enumerate().filter(|(_, it)| !it.has("amdgpu-hidden-argument")) {
            let (ty, align) = match &parameter.by_reference {
                Some(ty) => (ty, parameter.align.unwrap_or(ty.align)),
                None => (&parameter.ty, parameter.ty.align),
            };
            if !arguments.has_room_for(ty.size, align) {
                return Err(Refusal("its arguments take more than 1 GiB".into()));
            }
            let facts = facts.each_ref().map(|members| declarations::string(members.get(index)?));
            arguments.push(describe(parameter, &ty.shape, ty.size as u32, facts), align as u32);
        }
        let has_dynamic_lds = self.local_memory.is_dynamic_in(function)
            || parameters.iter().any(|parameter| parameter.ty.shape == Shape::Pointer(LOCAL_ADDRESS_SPACE));
        let mut wanted = Vec::from(GRID);
        wanted.extend(UNLESS_RULED_OUT.iter().filter(|row| ir.attribute(row.1).is_none()).map(|row| row.0));
        wanted.extend(self.declarations.named_metadata("llvm.printf.fmts").map(|_| Hidden::PrintfBuffer));
        wanted.extend(has_dynamic_lds.then_some(Hidden::DynamicLdsSize));
        wanted.extend(descriptor.user_sgpr_queue_ptr.then_some(Hidden::QueuePtr));
        self.add_hidden(&mut arguments, ir, &wanted)?;
        Ok(arguments)
    }

    fn add_hidden(&self, arguments: &mut Arguments, ir: IrFunction<'_>, wanted: &[Hidden]) -> Result<(), Refusal> {
        const SIZE: &str = "amdgpu-implicitarg-num-bytes";
        let usual = if self.version == Version::V4 { 8 * SLOTS_OF_VERSION_4.len() as u32 } else { Hidden::BYTES };
        match (ir.attribute(SIZE).map_or(Ok(usual), str::parse), self.version) {
            _ if ir.attribute("amdgpu-no-implicitarg-ptr").is_some() => {}
            (Ok(0), _) => {}
            (Ok(bytes), Version::V4) if bytes <= usual && bytes.is_multiple_of(8) => {
                for slot in &SLOTS_OF_VERSION_4[..bytes as usize / 8] {
                    let kind = slot.iter().find(|it| wanted.contains(it)).map_or("hidden_none", |it| it.name());
                    arguments.push(Argument { value_kind: kind.into(), ..Argument::by_value(8) }, 8);
                }
            }
            (Ok(bytes), _) if bytes == usual => wanted.iter().for_each(|&hidden| arguments.add_hidden(hidden)),
            _ => return Err(Refusal(format!("its `{SIZE}` does not fit code object version {}", self.version as u8))),
        }
        Ok(())
    }
}

/// The entry of `parameter`, whose bytes among the arguments have `shape` and `size`. `facts` are its [`SOURCE_FACTS`].
fn describe(parameter: &Parameter<'_>, shape: &Shape, size: u32, facts: [Option<Cow<'_, str>>; 5]) -> Argument {
    let [name, rest @ ..] = facts;
    let [type_name, base_type, access, qualifiers] = rest.map(Option::unwrap_or_default);
    let space = if let Shape::Pointer(space) = *shape { Some(space) } else { None };
    let (value_kind, shown_space) = match (&*base_type, space) {
        _ if qualifiers.contains("pipe") => ("pipe", None),
        (name, _) if IMAGES.contains(&name) => ("image", None),
        ("sampler_t", _) => ("sampler", None),
        ("queue_t", _) => ("queue", None),
        (_, Some(LOCAL_ADDRESS_SPACE)) => ("dynamic_shared_pointer", space),
        (_, Some(_)) => ("global_buffer", space),
        (_, None) => ("by_value", None),
    };
    let mut other = Map::new();
    if !type_name.is_empty() {
        other.insert(".type_name".into(), type_name.into_owned().into());
    }
    if space == Some(LOCAL_ADDRESS_SPACE) {
        other.insert(".pointee_align".into(), (parameter.align.unwrap_or(1) as u32).into());
    }
    if matches!(&*access, "read_only" | "write_only" | "read_write") {
        other.insert(".access".into(), access.into_owned().into());
    }
    let promises = [("readonly", "read_only"), ("readnone", "read_only"), ("writeonly", "write_only")];
    if let Some((_, actual)) = promises.into_iter().find(|row| parameter.has("noalias") && parameter.has(row.0)) {
        other.insert(".actual_access".into(), actual.to_owned().into());
    }
    for qualifier in qualifiers.split(' ').filter(|it| matches!(*it, "const" | "restrict" | "volatile" | "pipe")) {
        other.insert(format!(".is_{qualifier}").into(), true.into());
    }
    Argument {
        name: name.or(parameter.name.map(ir_string)).filter(|name| !name.is_empty()).map(Cow::into_owned),
        value_kind: value_kind.into(),
        address_space: shown_space.and_then(|space| ADDRESS_SPACES.get(space as usize)).map(|&name| name.into()),
        other,
        ..Argument::by_value(size)
    }
}
