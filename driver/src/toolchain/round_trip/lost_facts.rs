//! Puts back what `llc` 22 knows of a function and MIR does not say.
//!
//! These are the fields of `SIMachineFunctionInfo`, `AMDGPUMachineFunction` and `MachineFrameInfo` that are set
//! before a restart, read after it, and neither printed nor worked out again from the IR:
//!
//! | Field | Lost at | Cure |
//! |---|---|---|
//! | `UseLocalStackAllocationBlock`, `LocalFrameMaxAlign` | `lower` | [`keep_local_block`] |
//! | `IsStackRealigned` | `emit` | [`count_realignment`] |
//! | `ScavengeFI`, which is printed with the wrong number | `emit` | [`renumber_emergency_slot`] |
//! | `NumUserSGPRs`, where it counts padding | `emit` | [`count_padding_sgprs`] |
//! | `UsesDynamicLDS` | `emit` | [`lds::declare_dynamic`](super::lds::declare_dynamic) |
//! | `NumNamedBarriers` | `emit` | [`lds::count_named_barriers`](super::lds::count_named_barriers) |
//! | `NumSpilledSGPRs`, `NumSpilledVGPRs` | `emit` | [`metadata::restore`](super::metadata::restore) |
//! | `ScratchReservedForDynamicVGPRs`, which is printed but not read | `emit` | the same |
//!
//! The others that MIR leaves out are read only by selection (`LocalMemoryObjects`, `StaticLDSSize`,
//! `PreloadKernArgs`), or are both set and read between the two restarts (the tables of SGPR, whole-wave and AGPR
//! spills, and `NonWWMRegMask`).

use gpu_amdgpu::Code;
use gpu_flow::{ControlFlow, EntityRef, Inst};
use gpu_formats::mir::{Bank, Function, Node, PhysReg};
use gpu_isa::op;

/// Before frame lowering: keeps the distances between the stack objects that `llc` has laid out as one block.
///
/// Code may already reach one of those from the address of another. After a restart they are laid out again in the
/// same order, but from wherever the frame has got to. That gives the same padding only if the first of them is as
/// aligned as any.
pub(crate) fn keep_local_block(function: &mut Function<'_>) {
    let objects = function.header().items(&["stack"]).iter().enumerate();
    let local = objects.filter(|(_, object)| object.field("local-offset").is_some());
    let alignments: Vec<_> = local.filter_map(|(index, object)| Some((index, number(object, "alignment")?))).collect();
    let most = alignments.iter().map(|&(_, alignment)| alignment).max().unwrap_or(1);
    if let Some(&(first, _)) = alignments.first().filter(|&&(_, alignment)| alignment < most) {
        function.header_mut().set_in_item(&["stack"], first, "alignment", most.to_string());
    }
}

/// After frame lowering: makes the fields of `function` say what `llc`'s last passes must know.
pub(crate) fn restore_for_emission(function: &mut Function<'_>) {
    count_realignment(function);
    renumber_emergency_slot(function);
    count_padding_sgprs(function);
}

fn number(node: &Node<'_>, key: &str) -> Option<u64> {
    node.get(key)?.parse().ok()
}

/// A function that rounds its frame pointer up may skip as many bytes as its alignment, so it needs that many more.
fn count_realignment(function: &mut Function<'_>) -> Option<()> {
    // The prologue rounds with an `s_and_b32`, which may have been given a shorter form.
    let rounds = |inst: Inst| {
        function.modifiers(inst).contains("frame-setup")
            && matches!(Code::opcode(function, inst), Some(op::S_AND_B32 | op::S_ANDN2_B32 | op::S_BITSET0_B32))
    };
    let frame = function.header().node(&["frameInfo"])?;
    let bytes = number(frame, "stackSize")? + number(frame, "maxAlignment")?;
    let is_realigned = !function.is_entry() && (0..function.num_insts()).map(Inst::new).any(rounds);
    is_realigned.then(|| function.header_mut().set(&["frameInfo", "stackSize"], bytes.to_string()))
}

/// A long branch that finds no free SGPRs saves a VGPR in this slot. Its number counts the dead objects before it,
/// which are not printed, and the parser takes it for a position in the list.
fn renumber_emergency_slot(function: &mut Function<'_>) -> Option<()> {
    let id = function.info("scavengeFI")?.strip_prefix("%stack.")?;
    let position = function.header().items(&["stack"]).iter().position(|object| object.get("id") == Some(id))?;
    function.header_mut().set(&["machineFunctionInfo", "scavengeFI"], format!("'%stack.{position}'"));
    Some(())
}

/// Where the hardware needs 16 SGPRs to be initialised, `llc` pads a kernel's user SGPRs, and the workgroup's ids
/// come after the padding. The parser counts only the registers of arguments, so the ids would arrive in others.
/// It also counts preloaded arguments, which no such processor has, and those fields take the padding.
fn count_padding_sgprs(function: &mut Function<'_>) -> Option<()> {
    let arguments = function.header().node(&["machineFunctionInfo", "argumentInfo"])?;
    let sgprs =
        |argument: &Node<'_>| PhysReg::parse(argument.get("reg")?).filter(|register| register.bank == Bank::Sgpr);
    let first_system = sgprs(arguments.field("workGroupIDX")?)?.first;
    let user = arguments.items().iter().filter_map(sgprs).filter(|register| register.first < first_system);
    let padding = first_system.checked_sub(user.map(|register| u16::from(register.count)).sum())?;
    let is_kernel = matches!(function.ir_function()?.calling_convention()?, "amdgpu_kernel" | "spir_kernel");
    (is_kernel && padding > 0 && function.info("numKernargPreloadSGPRs") == Some("0")).then_some(())?;
    let (header, first) = (function.header_mut(), first_system - padding);
    header.set(&["machineFunctionInfo", "numKernargPreloadSGPRs"], padding.to_string());
    header
        .set(&["machineFunctionInfo", "argumentInfo", "firstKernArgPreloadReg"], format!("{{ reg: '$sgpr{first}' }}"));
    Some(())
}
