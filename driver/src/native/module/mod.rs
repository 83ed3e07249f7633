//! All of a module that is not an instruction. So far that is each kernel's inputs, and the code as a listing.

use gpu_amdgpu::backend::Compiled;
use gpu_amdgpu::backend::{Interface, Routine};
use gpu_amdgpu::object::Input;
use gpu_formats::assembler::{Assembled, text_form};
use gpu_formats::mir::{Function, Module, regalloc::launch};
use gpu_targets::Target;

pub(super) struct Program<'a>(std::marker::PhantomData<&'a ()>);

impl<'a> Program<'a> {
    pub fn read(_: &'a Module<'a>) -> Result<Self, String> {
        Ok(Self(std::marker::PhantomData))
    }

    pub fn routine(&self, function: &Function<'_>, target: &Target) -> Result<Routine, String> {
        let mut routine = Routine::kernel(function.name(), target, launch(function));
        let (true, Interface::Kernel { descriptor, .. }) = (function.is_entry(), &mut routine.interface) else {
            return Err("it is no kernel".to_owned());
        };
        for (name, input) in [
            ("dispatchPtr", Input::DispatchPtr),
            ("queuePtr", Input::QueuePtr),
            ("kernargSegmentPtr", Input::KernargSegmentPtr),
            ("dispatchID", Input::DispatchId),
            ("flatScratchInit", Input::FlatScratchInit),
            ("workGroupIDX", Input::WorkgroupIdX),
            ("workGroupIDY", Input::WorkgroupIdY),
            ("workGroupIDZ", Input::WorkgroupIdZ),
            ("workItemIDY", Input::WorkitemIdY),
            ("workItemIDZ", Input::WorkitemIdZ),
        ] {
            if function.header().get(&["machineFunctionInfo", "argumentInfo", name, "reg"]).is_some() {
                descriptor.enable(target, input);
            }
        }
        let preloaded = function.info("numKernargPreloadSGPRs").and_then(|count| count.parse().ok());
        descriptor.user_sgpr_kernarg_preload_length = preloaded.unwrap_or(0);
        Ok(routine)
    }

    pub fn assembly(&self, _: &Module<'_>, compiled: &[Compiled], target: &Target) -> Result<String, String> {
        Ok(text_form::listing("", compiled, &Default::default(), target).to_string())
    }

    pub fn assemble(&self, _: &Module<'_>, _: &[Compiled], _: &Target) -> Result<Assembled, String> {
        Err("it writes no code object".to_owned())
    }
}
