//! How a function is entered: its limits, and for a kernel its inputs and its modes.

use gpu_amdgpu::backend::{Interface, Routine, Signature};
use gpu_amdgpu::object::{Descriptor, Input, InputLocation};
use gpu_formats::mir::regalloc::honoured_launch;
use gpu_formats::mir::{Bank, Function, IrFunction, Node, PhysReg};
use gpu_targets::Target;

use super::program::{Program, Refusal};

/// The keys of MIR's `argumentInfo`.
const INPUTS: [(&str, Input); 16] = [
    ("privateSegmentBuffer", Input::PrivateSegmentBuffer),
    ("dispatchPtr", Input::DispatchPtr),
    ("queuePtr", Input::QueuePtr),
    ("kernargSegmentPtr", Input::KernargSegmentPtr),
    ("dispatchID", Input::DispatchId),
    ("flatScratchInit", Input::FlatScratchInit),
    ("privateSegmentSize", Input::PrivateSegmentSize),
    ("firstKernArgPreloadReg", Input::PreloadedArguments),
    ("workGroupIDX", Input::WorkgroupIdX),
    ("workGroupIDY", Input::WorkgroupIdY),
    ("workGroupIDZ", Input::WorkgroupIdZ),
    ("workGroupInfo", Input::WorkgroupInfo),
    ("privateSegmentWaveByteOffset", Input::PrivateSegmentWaveOffset),
    ("workItemIDX", Input::WorkitemIdX),
    ("workItemIDY", Input::WorkitemIdY),
    ("workItemIDZ", Input::WorkitemIdZ),
];

impl Program<'_> {
    /// The routine of `function`, without instructions. One that is called has an empty signature.
    pub fn routine(&self, function: &Function<'_>, target: &Target) -> Result<Routine, Refusal> {
        let (name, launch) = (function.name(), honoured_launch(function, target));
        let ir = function.ir_function().ok_or_else(|| Refusal("the IR lacks this function".into()))?;
        match ir.calling_convention() {
            None => Ok(Routine::function(name, target, launch, Signature::default())),
            Some("amdgpu_kernel" | "spir_kernel") => {
                let descriptor = self.descriptor(function, ir, target)?;
                let arguments = self.arguments(function, ir, &descriptor)?;
                let interface = Interface::Kernel { descriptor, arguments };
                Ok(Routine { interface, ..Routine::kernel(name, target, launch) })
            }
            Some(other) => Err(Refusal(format!("it has the calling convention `{other}`"))),
        }
    }

    fn descriptor(&self, function: &Function<'_>, ir: IrFunction<'_>, target: &Target) -> Result<Descriptor, Refusal> {
        if function.info("gdsSize").is_some_and(|bytes| bytes != "0") {
            return Err(Refusal("it has variables in GDS".into()));
        }
        let mode = |key| function.header().flag(&["machineFunctionInfo", "mode", key]);
        let denormals = |sources, results| u8::from(mode(sources)) | u8::from(mode(results)) << 1;
        let dispatch = target.amd().ok_or_else(|| Refusal(format!("{} is not AMD's", target.name)))?.dispatch();
        let mut descriptor = Descriptor {
            float_denorm_mode_32: denormals("fp32-input-denormals", "fp32-output-denormals"),
            float_denorm_mode_16_64: denormals("fp64-fp16-input-denormals", "fp64-fp16-output-denormals"),
            ieee_mode: dispatch.ieee_mode && mode("ieee"),
            dx10_clamp: dispatch.ieee_mode && mode("dx10-clamp"),
            tg_split: dispatch.accum_offset && ir.feature("tgsplit") == Some(true),
            named_barrier_count: self.local_memory.named_barriers(function).div_ceil(4) as u8,
            ..Descriptor::new(target)
        };
        // Ids that arrive in trap temporaries are not among the arguments.
        for (axis, input) in [('y', Input::WorkgroupIdY), ('z', Input::WorkgroupIdZ)] {
            let is_used = |of| ir.attribute(&format!("amdgpu-no-{of}-id-{axis}")).is_none();
            if dispatch.architected_workgroup_ids && (is_used("workgroup") || is_used("cluster")) {
                descriptor.enable(target, input);
            }
        }
        enable_inputs(&mut descriptor, function, target)?;
        Ok(descriptor)
    }
}

/// Enables the inputs that `function` lists, and makes sure that each arrives where the function expects it.
fn enable_inputs(descriptor: &mut Descriptor, function: &Function<'_>, target: &Target) -> Result<(), Refusal> {
    let listed = function.header().node(&["machineFunctionInfo", "argumentInfo"]);
    let find = |(key, input)| Some((key, input, listed?.field(key)?));
    let inputs: Vec<(_, _, &Node<'_>)> = INPUTS.into_iter().filter_map(find).collect();
    if inputs.len() < listed.map_or(0, |listed| listed.items().len()) {
        return Err(Refusal("its `argumentInfo` names an input that is not known".into()));
    }
    let preloaded = function.info("numKernargPreloadSGPRs").and_then(|count| count.parse().ok());
    descriptor.user_sgpr_kernarg_preload_length = preloaded.unwrap_or(0);
    inputs.iter().for_each(|&(_, input, _)| _ = descriptor.enable(target, input));
    for (key, input, node) in inputs {
        let expected = node.get("reg").and_then(PhysReg::parse).map(|register| (register.bank, register.first));
        let arrives = match descriptor.location(target, input) {
            Some(InputLocation::Sgprs { first, .. }) => Some((Bank::Sgpr, first.into())),
            Some(InputLocation::Vgpr { number, .. }) => Some((Bank::Vgpr, number.into())),
            _ => None,
        };
        // The preloaded arguments may start with padding, which MIR counts but does not name.
        let is_padded =
            input == Input::PreloadedArguments && arrives.zip(expected).is_some_and(|(it, to)| it.1 <= to.1);
        if arrives != expected && !is_padded {
            return Err(Refusal(format!("it expects its input `{key}` in other registers than the hardware sets")));
        }
    }
    // The wave's offset is the last input. The back end enables it again if the kernel turns out to need scratch memory.
    descriptor.enable_private_segment = false;
    Ok(())
}
