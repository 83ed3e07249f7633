//! The registers that a function may use: its attributes, its reserved registers and its calling convention.

use super::registers::reg;
use crate::mir::{Function, PhysReg};
use gpu_regalloc::files::Run;
use gpu_regalloc::{Files, Reg, RegSet};
use gpu_targets::{FileId, Launch, Target, Workgroups};

/// Where spill instructions find the stack, if the function does not say.
pub const STACK_POINTER: Reg = Reg::new(FileId::SGPR, 32);
const FRAME_POINTER: Reg = Reg::new(FileId::SGPR, 33);
const BASE_POINTER: Reg = Reg::new(FileId::SGPR, 34);

/// The least and the most that the attribute `key` gives, as in `"1,256"`.
fn pair(function: &Function, key: &str) -> Option<(u32, Option<u32>)> {
    let mut numbers = function.ir_function()?.attribute(key)?.split(',').map(|number| number.trim().parse().ok());
    Some((numbers.next()??, numbers.next().flatten()))
}

/// What `function`'s attributes ask of its launch.
pub fn launch(function: &Function) -> Launch {
    let narrow = |count: u32| count.try_into().unwrap_or(u16::MAX);
    let count = |key: &str| pair(function, key).map(|(count, _)| narrow(count)).filter(|&count| count > 0);
    let waves = pair(function, "amdgpu-waves-per-eu");
    let default = Launch::default();
    // A graphics shader's workgroup is one wave unless it says otherwise. One work-item makes one wave of any size.
    let convention = function.ir_function().and_then(|ir| ir.calling_convention());
    let is_graphics_stage =
        matches!(convention, Some("amdgpu_vs" | "amdgpu_ls" | "amdgpu_hs" | "amdgpu_es" | "amdgpu_gs" | "amdgpu_ps"));
    let size = pair(function, "amdgpu-flat-work-group-size")
        .and_then(|(least, most)| most.filter(|&most| 1 <= least && least <= most && most <= default.workgroup_size));
    Launch {
        workgroup_size: size.unwrap_or(if is_graphics_stage { 1 } else { default.workgroup_size }),
        lds_bytes: function.info("ldsSize").and_then(|bytes| bytes.parse().ok()).unwrap_or(0),
        min_waves: waves.map(|(least, _)| least),
        max_waves: waves.and_then(|(_, most)| most),
        vgprs: count("amdgpu-num-vgpr"),
        sgprs: count("amdgpu-num-sgpr"),
        agprs: pair(function, "amdgpu-agpr-alloc").map(|(least, most)| (narrow(least), most.map_or(u16::MAX, narrow))),
    }
}

pub fn files<'t>(function: &Function, target: &'t Target) -> Files<'t> {
    let target = function.ir_function().map_or(target, |ir| ir.subtarget(target));
    let mut launch = launch(function);
    // The occupancy that counts is that of the best workgroup size which the function allows.
    let smallest =
        pair(function, "amdgpu-flat-work-group-size").map_or(1, |(least, _)| least.min(launch.workgroup_size));
    let best_waves = |target: &Target, launch: Launch| {
        let sizes = (smallest..launch.workgroup_size).step_by(target.wave_size as usize).chain([launch.workgroup_size]);
        sizes.map(|workgroup_size| target.launch_waves(&Launch { workgroup_size, ..launch })).max().unwrap_or(1)
    };
    // LLVM ignores a request for more waves than the LDS that the IR declares leaves room for. It does not
    // count in granules, and the budget must be the one by which it reserves registers.
    let workgroups = target.workgroups.map(|workgroups| Workgroups { lds_granule: 1, ..workgroups });
    let declared = Launch { lds_bytes: pair(function, "amdgpu-lds-size").map_or(0, |(bytes, _)| bytes), ..launch };
    if launch.min_waves.is_some_and(|asked| asked > best_waves(&Target { workgroups, ..*target }, declared)) {
        (launch.min_waves, launch.max_waves) = (None, None);
    }
    let mut files = Files::new(target, &launch);
    files.max_waves = best_waves(target, launch).min(target.granted_waves(&launch).1);

    let fields = [
        "stackPtrOffsetReg",
        "frameOffsetReg",
        "scratchRSrcReg",
        "sgprForEXECCopy",
        "longBranchReservedReg",
        "vgprForAGPRCopy",
    ];
    let whole_wave =
        function.header().items(&["machineFunctionInfo", "wwmReservedRegs"]).iter().filter_map(|item| item.scalar());
    for name in fields.into_iter().filter_map(|field| function.info(field)).chain(whole_wave) {
        files.reserved.extend(PhysReg::parse(name).and_then(run).into_iter().flat_map(Run::iter));
    }
    files.reserved.insert(stack_pointer(function));
    files.callable = !function.is_entry();
    if files.callable {
        let is_graphics = function.ir_function().and_then(|ir| ir.calling_convention()) == Some("amdgpu_gfx");
        files.callee_saved = preserved(is_graphics, true);
        files.reserved.insert(FRAME_POINTER);
        let alignment =
            function.header().get(&["frameInfo", "maxAlignment"]).and_then(|bytes| bytes.parse::<u32>().ok());
        if alignment > Some(4) || function.ir_function().is_some_and(|ir| ir.attribute("stackrealign").is_some()) {
            files.reserved.insert(BASE_POINTER);
        }
    }
    let objects =
        function.header().items(&["stack"]).iter().filter_map(|object| object.get("size")?.parse::<u32>().ok());
    files.scratch_bytes = objects.fold(files.scratch_bytes, u32::saturating_sub);
    files
}

/// Reserves SGPRs that can always hold a copy of EXEC: those that LLVM has set aside for that, or else the highest.
pub fn reserve_spare_mask(function: &Function, files: &mut Files) -> Run {
    let len = files.target.wave_size as u16 / 32;
    let named = function.info("sgprForEXECCopy").and_then(PhysReg::parse).and_then(run);
    let highest = Reg::new(FileId::SGPR, files.budget[FileId::SGPR.index()].saturating_sub(len) / len * len);
    let spare =
        named.filter(|run| run.first.file == FileId::SGPR && run.len == len).unwrap_or(Run { first: highest, len });
    files.reserved.extend(spare.iter());
    spare
}

pub fn stack_pointer(function: &Function) -> Reg {
    function.info("stackPtrOffsetReg").and_then(PhysReg::parse).and_then(reg).unwrap_or(STACK_POINTER)
}

fn run(register: PhysReg) -> Option<Run> {
    Some(Run { first: reg(register)?, len: register.count.into() })
}

/// The registers that a call with the register mask `mask` clobbers. Nothing if the mask is not known.
pub fn clobbered(mask: &str, target: &Target) -> Option<RegSet> {
    let kept = match mask.strip_suffix("_gfx90ainsts").map_or((mask, false), |mask| (mask, true)) {
        ("csr_amdgpu", agprs) => preserved(false, agprs),
        ("csr_amdgpu_si_gfx", agprs) => preserved(true, agprs),
        ("csr_amdgpu_noregs", false) => RegSet::default(),
        _ => {
            // The list names each tuple beside its members, so halves and tuples add nothing.
            let names = mask.strip_prefix("CustomRegMask(")?.strip_suffix(')')?.split(',');
            names
                .filter_map(|name| PhysReg::parse(name.trim()))
                .filter(|register| register.half.is_none())
                .filter_map(run)
                .flat_map(Run::iter)
                .collect()
        }
    };
    let all = target
        .registers
        .counts()
        .into_iter()
        .zip(0..)
        .flat_map(|(len, file)| Run { first: Reg::new(FileId(file), 0), len }.iter());
    Some(all.filter(|&reg| !kept.contains(reg)).collect())
}

/// The callee-saved registers of the default convention, or of `amdgpu_gfx`.
fn preserved(is_graphics: bool, agprs: bool) -> RegSet {
    let sgprs: &[_] = if is_graphics { &[4..32, 64..106] } else { &[30..40, 48..56, 64..72, 80..88, 96..106] };
    let mut set: RegSet = sgprs.iter().cloned().flatten().map(|index| Reg::new(FileId::SGPR, index)).collect();
    set.extend((40..256).filter(|index| index % 16 >= 8).map(|index| Reg::new(FileId::VGPR, index)));
    set.extend((32..256).filter(|_| agprs).map(|index| Reg::new(FileId::AGPR, index)));
    set
}
