//! The problem cache that tuning fills and `compile` reads.

use std::path::Path;

use gpu_problem_cache::backend::url_scheme;
use gpu_problem_cache::{Cache, Device};
use gpu_targets::{Target, Vendor};

use crate::files::{Error, TargetChoice};

/// Another release allocates differently, so its entries are stale.
const VERSION: &str = concat!("gpu-passes ", env!("CARGO_PKG_VERSION"));

/// A problem cache, and the device whose entries count.
pub struct Tuning {
    /// The cache. Its reports are the caller's to take.
    pub cache: Cache,
    /// The device.
    pub device: Device,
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
}
