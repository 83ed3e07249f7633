//! The registers that a function may use: its attributes, and the registers that its header reserves.

use crate::mir::{Bank, Function, IrFunction, PhysReg};
use gpu_amdgpu::allocation::Frame;
use gpu_amdgpu::convention::{BASE_POINTER, Convention, FRAME_POINTER, STACK_POINTER};
use gpu_amdgpu::registers::{reg, run};
use gpu_flow::{Block, ControlFlow};
use gpu_regalloc::files::Run;
use gpu_regalloc::{Files, Reg};
use gpu_targets::{Launch, Target, Workgroups};

/// The least and the most that an attribute gives, as in `"1,256"`.
type Pair = Option<(u32, Option<u32>)>;

/// The attributes of a function that bear on its registers.
#[derive(Default)]
struct Attributes<'a> {
    convention: Option<&'a str>,
    workgroup_size: Pair,
    waves: Pair,
    vgprs: Pair,
    sgprs: Pair,
    agprs: Pair,
    lds_bytes: Pair,
}

impl<'a> Attributes<'a> {
    fn of(ir: Option<IrFunction<'a>>) -> Self {
        let mut all = Self { convention: ir.and_then(|ir| ir.calling_convention()), ..Self::default() };
        for (key, value) in ir.iter().flat_map(IrFunction::valued_attributes) {
            let field = match key {
                "amdgpu-flat-work-group-size" => &mut all.workgroup_size,
                "amdgpu-waves-per-eu" => &mut all.waves,
                "amdgpu-num-vgpr" => &mut all.vgprs,
                "amdgpu-num-sgpr" => &mut all.sgprs,
                "amdgpu-agpr-alloc" => &mut all.agprs,
                "amdgpu-lds-size" => &mut all.lds_bytes,
                _ => continue,
            };
            let mut numbers = value.split(',').map(|number| number.trim().parse().ok());
            *field = field.or_else(|| Some((numbers.next()??, numbers.next().flatten())));
        }
        all
    }

    fn launch(&self, function: &Function) -> Launch {
        let narrow = |count: u32| count.try_into().unwrap_or(u16::MAX);
        let count = |pair: Pair| pair.map(|(count, _)| narrow(count)).filter(|&count| count > 0);
        let default = Launch::default();
        // A graphics shader's workgroup is one wave unless it says otherwise. One work-item makes one wave of any size.
        let is_graphics_stage = matches!(
            self.convention,
            Some("amdgpu_vs" | "amdgpu_ls" | "amdgpu_hs" | "amdgpu_es" | "amdgpu_gs" | "amdgpu_ps")
        );
        let size = self.workgroup_size.and_then(|(least, most)| {
            most.filter(|&most| 1 <= least && least <= most && most <= default.workgroup_size)
        });
        Launch {
            workgroup_size: size.unwrap_or(if is_graphics_stage { 1 } else { default.workgroup_size }),
            lds_bytes: function.info("ldsSize").and_then(|bytes| bytes.parse().ok()).unwrap_or(0),
            min_waves: self.waves.map(|(least, _)| least),
            max_waves: self.waves.and_then(|(_, most)| most),
            vgprs: count(self.vgprs),
            sgprs: count(self.sgprs),
            agprs: self.agprs.map(|(least, most)| (narrow(least), most.map_or(u16::MAX, narrow))),
        }
    }

    /// The occupancy of the best workgroup size which the function allows. That is the one that counts.
    fn best_waves(&self, target: &Target, launch: Launch) -> u32 {
        let smallest = self.workgroup_size.map_or(1, |(least, _)| least.min(launch.workgroup_size));
        let sizes = (smallest..launch.workgroup_size).step_by(target.wave_size as usize).chain([launch.workgroup_size]);
        sizes.map(|workgroup_size| target.launch_waves(&Launch { workgroup_size, ..launch })).max().unwrap_or(1)
    }

    fn honoured_launch(&self, function: &Function, target: &Target) -> Launch {
        let launch = self.launch(function);
        // LLVM does not count LDS in granules, and the budget must be the one by which it reserves registers.
        let workgroups = target.workgroups.map(|workgroups| Workgroups { lds_granule: 1, ..workgroups });
        let declared = Launch { lds_bytes: self.lds_bytes.map_or(0, |(bytes, _)| bytes), ..launch };
        match launch.min_waves.is_some_and(|asked| asked > self.best_waves(&Target { workgroups, ..*target }, declared))
        {
            true => Launch { min_waves: None, max_waves: None, ..launch },
            false => launch,
        }
    }
}

/// The same as [`launch`], without a request for more waves than the LDS that the IR declares leaves room for. LLVM
/// ignores such a request.
pub fn honoured_launch(function: &Function, target: &Target) -> Launch {
    Attributes::of(function.ir_function()).honoured_launch(function, target)
}

/// What `function`'s attributes ask of its launch.
pub fn launch(function: &Function) -> Launch {
    Attributes::of(function.ir_function()).launch(function)
}

pub fn frame<'t>(function: &Function, target: &'t Target) -> Frame<'t> {
    let files = files(function, target);
    let is_mask = |named: &PhysReg| named.bank == Bank::Sgpr && u32::from(named.count) == target.wave_size / 32;
    let spare_mask = function.info("sgprForEXECCopy").and_then(PhysReg::parse).filter(is_mask).and_then(reg);
    let arguments =
        function.blocks().take(1).flat_map(|_| function.live_ins(Block::ENTRY)).map(|listed| listed.register);
    let ends = arguments.filter(|named| named.bank == Bank::Sgpr).map(|named| named.first + u16::from(named.count));
    Frame { files, stack_pointer: stack_pointer(function), spare_mask, argument_sgprs: ends.max().unwrap_or(0) }
}

fn files<'t>(function: &Function, target: &'t Target) -> Files<'t> {
    let ir = function.ir_function();
    let (target, attributes) = (ir.map_or(target, |ir| ir.subtarget(target)), Attributes::of(ir));
    let launch = attributes.honoured_launch(function, target);
    let mut files = Files::new(target, &launch);
    files.max_waves = attributes.best_waves(target, launch).min(target.granted_waves(&launch).1);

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
        let is_graphics = attributes.convention == Some("amdgpu_gfx");
        files.callee_saved = if is_graphics { Convention::Graphics } else { Convention::Compute }.preserved(true);
        files.reserved.insert(FRAME_POINTER);
        let alignment =
            function.header().get(&["frameInfo", "maxAlignment"]).and_then(|bytes| bytes.parse::<u32>().ok());
        if alignment > Some(4) || ir.is_some_and(|ir| ir.attribute("stackrealign").is_some()) {
            files.reserved.insert(BASE_POINTER);
        }
    }
    let objects =
        function.header().items(&["stack"]).iter().filter_map(|object| object.get("size")?.parse::<u32>().ok());
    files.scratch_bytes = objects.fold(files.scratch_bytes, u32::saturating_sub);
    files
}

pub fn stack_pointer(function: &Function) -> Reg {
    function.info("stackPtrOffsetReg").and_then(PhysReg::parse).and_then(reg).unwrap_or(STACK_POINTER)
}
