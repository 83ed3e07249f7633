//! The kernels of an input as the cache knows them, and the choices that are open to each.

use std::fmt;

use gpu_formats::g4;
use gpu_formats::mir::{Ir, IrFunction};
use gpu_problem_cache::{Digest, Entry, Key};
use gpu_targets::FileId;
use serde::{Deserialize, Serialize};

use super::content::Definitions;
use crate::files::{AllocationOptions, Error, Format, Input, Options};
use crate::pipeline::mir::module::{Origin, amd_target};

/// The operator's name in our keys.
const OPERATOR: &str = "gpu-passes::regalloc";

const GRF_MODES: [u16; 2] = [128, 256];

/// One way to allocate a kernel: the solution that is stored. With nothing set, the allocator chooses.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Choice {
    /// On AMD, the occupancy to aim at.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub waves: Option<u32>,
    /// On AMD, `false` to keep LLVM's order of the instructions.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub schedule: Option<bool>,
    /// On dg2, the variant's SIMD width.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub simd: Option<u32>,
    /// On dg2, the number of general registers.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub grf: Option<u16>,
}

impl Choice {
    pub(super) const UNSCHEDULED: Self = Self { waves: None, schedule: Some(false), simd: None, grf: None };

    /// Has `options` build the AMD kernel `name` this way.
    pub(super) fn impose(self, name: &str, options: &mut AllocationOptions) {
        if let Some(waves) = self.waves {
            options.kernel_waves.entry(name.to_owned()).or_insert(waves);
        }
        if self.schedule == Some(false) && options.schedule.is_none() {
            options.keeps_order.insert(name.to_owned());
        }
    }
}

impl fmt::Display for Choice {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.waves, self.simd.zip(self.grf)) {
            (_, Some((simd, grf))) => write!(f, "SIMD{simd} with {grf} GRFs"),
            (Some(1), None) => f.write_str("1 wave"),
            (Some(waves), None) => write!(f, "{waves} waves"),
            (None, None) if self.schedule == Some(false) => f.write_str("LLVM's order"),
            (None, None) => f.write_str("the default"),
        }
    }
}

/// A kernel as the cache knows it.
#[derive(Clone, Debug)]
pub(super) struct Kernel {
    pub name: String,
    pub input: String,
    pub key: Key,
    /// Every choice that is open to it.
    pub choices: Vec<Choice>,
}

impl Kernel {
    fn new(name: &str, input: &Input, content: Digest, choices: Vec<Choice>) -> Self {
        #[derive(Serialize)]
        struct Problem {
            content: String,
        }
        let key = Key::new(OPERATOR, &Problem { content: content.to_string() }).expect("a string is JSON");
        Self { name: name.to_owned(), input: input.name.clone(), key, choices }
    }

    /// The choice in `entry`, if that is one of this kernel's.
    pub fn choice_in(&self, entry: &Entry) -> Option<Choice> {
        entry.solution.to().ok().filter(|choice| self.choices.contains(choice))
    }
}

/// The kernels in `source`, which is the text of `input`.
pub(super) fn amd_kernels(input: &Input, source: &str, options: &Options) -> Result<Vec<Kernel>, Error> {
    let kernel = |name: &str, processor: Option<&str>, wave_size, digest| {
        let group = amd_target(input, options, processor, wave_size)?.registers.group_of(FileId::VGPR);
        let steps = group.into_iter().flat_map(|group| group.steps).map(|step| Some(step.waves));
        let choices = steps.chain([None]).map(|waves| Choice { waves, ..Choice::default() });
        Ok(Kernel::new(name, input, digest, choices.chain([Choice::UNSCHEDULED]).collect()))
    };
    if input.format() == Format::Mir {
        let module = Origin::file(input).parse(source)?;
        let definitions = Definitions::of(module.ir());
        let entries = module.functions().iter().filter(|function| function.is_entry());
        return entries
            .map(|it| {
                let wave_size = it.ir_function().and_then(|function| function.wave_size());
                kernel(it.name(), it.processor().as_deref(), wave_size, definitions.digest(it.name(), Some(it)))
            })
            .collect();
    }
    let ir = Ir::new(source);
    let definitions = Definitions::of(&ir);
    let entries = ir.functions().filter(IrFunction::is_entry);
    entries
        .map(|it| kernel(&it.symbol(), it.attribute("target-cpu"), it.wave_size(), definitions.digest(it.name(), None)))
        .collect()
}

/// A kernel that has these variants. Their order does not matter.
pub(super) fn intel_kernel(input: &Input, mut variants: Vec<&g4::Kernel<'_>>, options: &Options) -> Kernel {
    variants.sort_by_key(|variant| std::cmp::Reverse(variant.simd()));
    let required = options.allocation.sub_group_size.or(variants.iter().find_map(|variant| variant.required_simd()));
    let widths = variants.iter().map(|variant| variant.simd()).filter(|&simd| required.is_none_or(|it| it == simd));
    let choices =
        widths.flat_map(|simd| GRF_MODES.map(|grf| Choice { simd: Some(simd), grf: Some(grf), ..Choice::default() }));
    let text: String = variants.iter().map(|variant| variant.to_string()).collect();
    let unnamed: Vec<_> = text.lines().filter(|line| !line.starts_with(".kernel")).collect();
    Kernel::new(variants[0].name(), input, Digest::of(&unnamed), choices.collect())
}
