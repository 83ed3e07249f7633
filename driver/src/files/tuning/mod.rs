//! Finding each kernel's best allocation options, and using them.
//!
//! A kernel is known by a digest of its content, so its entry follows it through renames and moves, and is
//! not found after an edit. [`tune`] stores a [`Choice`]; `compile` looks it up when [`Options::tuning`] is set.

mod amd;
mod bench;
mod content;
mod estimate;
mod intel;
mod search;

use std::fmt;
use std::path::Path;

use gpu_problem_cache::backend::url_scheme;
use gpu_problem_cache::{Cache, Device, Digest, Entry, Key};
use gpu_targets::{Target, Vendor};
use serde::{Deserialize, Serialize};

use super::{Error, Input, Options, Statistics, TargetChoice};
pub(super) use amd::tuned_options as amd_options;
pub use estimate::Work;
pub(super) use intel::tuned_options as intel_options;
pub use search::{Outcome, TunedKernel, tune};

/// The operator's name in our keys.
const OPERATOR: &str = "gpu-passes::regalloc";

/// Another release allocates differently, so its entries are stale.
const VERSION: &str = concat!("gpu-passes ", env!("CARGO_PKG_VERSION"));

/// A problem cache, and the device whose entries count.
pub struct Tuning {
    /// The cache. Its reports are the caller's to take.
    pub cache: Cache,
    /// The device.
    pub device: Device,
}

/// One way to allocate a kernel: the solution that is stored. With nothing set, the allocator chooses.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Choice {
    /// On AMD, the occupancy to aim at.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub waves: Option<u32>,
    /// On dg2, the variant's SIMD width.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub simd: Option<u32>,
    /// On dg2, the number of general registers.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub grf: Option<u16>,
}

impl fmt::Display for Choice {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.waves, self.simd.zip(self.grf)) {
            (_, Some((simd, grf))) => write!(f, "SIMD{simd} with {grf} GRFs"),
            (Some(1), None) => f.write_str("1 wave"),
            (Some(waves), None) => write!(f, "{waves} waves"),
            (None, None) => f.write_str("the default"),
        }
    }
}

/// A kernel as the cache knows it.
#[derive(Clone, Debug)]
struct Kernel {
    name: String,
    input: String,
    key: Key,
    /// Every choice that is open to it.
    choices: Vec<Choice>,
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
    fn choice_in(&self, entry: &Entry) -> Option<Choice> {
        entry.solution.to().ok().filter(|choice| self.choices.contains(choice))
    }
}

impl Tuning {
    /// Opens the caches at `locations` as layers. New results go to the first; no other is written.
    pub fn open(locations: &[impl AsRef<Path>], device: Device) -> Result<Self, Error> {
        let mut layers = Cache::builder().version(VERSION);
        for (index, location) in locations.iter().enumerate() {
            layers = if index == 0 { layers.writable(location) } else { layers.read_only(location) };
        }
        Ok(Self { cache: layers.open()?, device })
    }

    /// A warning for each of `locations` that names no file. Such a cache is empty, which is seldom what was meant.
    pub fn missing(locations: &[impl AsRef<Path>]) -> Vec<String> {
        let files = locations.iter().map(AsRef::as_ref).filter(|path| *path != "" && url_scheme(path).is_none());
        let missing = files.filter(|path| path.try_exists().is_ok_and(|exists| !exists));
        missing.map(|path| format!("{}: this cache does not exist, so it has no entries", path.display())).collect()
    }

    /// `asked`, completed from the device's name and wavefront size. It is an error if the two disagree.
    pub fn target(&self, asked: TargetChoice) -> Result<TargetChoice, Error> {
        let name = self.device.name();
        let is_intel = Target::find(name, None).is_ok_and(|target| target.vendor == Vendor::Intel);
        if !is_intel && !name.to_ascii_lowercase().starts_with("gfx") {
            return Ok(asked);
        }
        let wave_size = u32::try_from(self.device.wavefront_size()).ok().filter(|_| !is_intel);
        let own = TargetChoice { id: Some(name.to_owned()), wave_size };
        let target = own.resolve(None, None).map_err(|message| Error::Usage(format!("--device: {message}")))?;
        let completed = TargetChoice { id: asked.id.or(own.id), wave_size: asked.wave_size.or(wave_size) };
        match completed.resolve(Some(target.name), wave_size) {
            Ok(_) => Ok(completed),
            Err(_) => Err(Error::Usage(format!("--target and --wave must agree with --device {}", self.device))),
        }
    }

    /// The stored choice for `kernel`. A miss is a warning, as the user expected a hit.
    fn choice(&self, kernel: &Kernel, options: &Options, record: &mut Statistics) -> Choice {
        let entry = self.cache.find(&self.device, &kernel.key, |entry| kernel.choice_in(entry).is_some());
        entry.and_then(|entry| kernel.choice_in(&entry)).unwrap_or_else(|| {
            record.warn(options, format!("{}: {} is not tuned for {}", kernel.input, kernel.name, self.device));
            Choice::default()
        })
    }
}

/// The tuning that applies: none where the user has fixed what it would choose.
fn in_force(options: &Options) -> Option<&Tuning> {
    let fixed = &options.allocation;
    options.tuning.as_deref().filter(|_| fixed.waves.is_none() && fixed.grf.is_none())
}
