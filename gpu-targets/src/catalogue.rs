//! The shipped targets, and how to find one by name.

use core::fmt;

use crate::amd::{PROCESSORS, Processor};
use crate::intel::DG2;
use crate::subtarget::{Features, Settings};
use crate::target::Target;

/// The `index`th combination of the settings that a processor with `features` has. The first is the default.
const fn nth_settings(features: &Features, mut index: usize) -> Option<Settings> {
    const CHOICES: [Option<bool>; 3] = [None, Some(false), Some(true)];
    let mut settings = Settings::DEFAULT;
    if features.xnack {
        (settings.xnack, index) = (CHOICES[index % 3], index / 3);
    }
    if features.sramecc {
        (settings.sramecc, index) = (CHOICES[index % 3], index / 3);
    }
    if features.workgroup_processors {
        (settings.cumode, index) = (index % 2 == 1, index / 2);
    }
    if features.variable_unnumbered_sgprs {
        (settings.flat_scratch, index) = (index.is_multiple_of(2), index / 2);
    }
    if index == 0 { Some(settings) } else { None }
}

/// Writes each AMD processor at each of its wavefront sizes to `targets`, as far as there is room, and returns their
/// number. With `defaults` they have default settings, and otherwise every other combination of settings.
const fn expand(targets: &mut [Target], defaults: bool) -> usize {
    let (mut count, mut row) = (0, 0);
    while row < PROCESSORS.len() {
        let processor: &Processor = &PROCESSORS[row];
        let mut mode = 0;
        while mode < processor.family.modes.len() {
            let mut index = if defaults { 0 } else { 1 };
            while let Some(settings) = nth_settings(&processor.family.features, index) {
                if count < targets.len() {
                    targets[count] = processor.target_in(&processor.family.modes[mode], settings);
                }
                (count, index) = (count + 1, index + 1);
                if defaults {
                    break;
                }
            }
            mode += 1;
        }
        row += 1;
    }
    count
}

const fn expanded<const N: usize>(defaults: bool) -> [Target; N] {
    let mut targets = [DG2; N];
    expand(&mut targets, defaults);
    targets
}

const AMD_COUNT: usize = expand(&mut [], true);
static WITH_DEFAULTS: [Target; AMD_COUNT] = expanded(true);
static WITH_OTHER_SETTINGS: [Target; expand(&mut [], false)] = expanded(false);

static ALL: [&Target; AMD_COUNT + 1] = {
    let mut all = [&DG2; AMD_COUNT + 1];
    let mut index = 0;
    while index < AMD_COUNT {
        all[index] = &WITH_DEFAULTS[index];
        index += 1;
    }
    all
};

impl Target {
    /// Every shipped target, with default settings. A processor's default wavefront size comes first.
    pub fn all() -> &'static [&'static Target] {
        &ALL
    }

    /// One AMD target for each instruction set at each wavefront size: the least that a test should cover.
    pub fn amd_representatives() -> impl Iterator<Item = &'static Target> + Clone {
        const NAMES: [&str; 8] = ["gfx90a", "gfx942", "gfx950", "gfx1030", "gfx1100", "gfx1151", "gfx1201", "gfx1250"];
        WITH_DEFAULTS.iter().filter(|target| NAMES.contains(&target.name))
    }

    /// The shipped target for `id`: a processor's name in any letter case, and after colons any of AMD's
    /// [settings](Settings), as in `gfx950:xnack-` or `gfx1201:cumode+`. A setting that the processor does not have is
    /// ignored, as LLVM ignores it. Without `wave_size` the target has the processor's default.
    pub fn find(id: &str, wave_size: Option<u32>) -> Result<&'static Target, TargetError> {
        let mut parts = id.split(':');
        let name = parts.next().unwrap_or(id);
        let mut named = ALL.into_iter().filter(|target| target.name.eq_ignore_ascii_case(name));
        let default = named.clone().next().ok_or(TargetError::Unknown)?;
        let wave_size = wave_size.unwrap_or(default.wave_size);
        let target = named.find(|target| target.wave_size == wave_size);
        let mut settings = Settings::DEFAULT;
        for part in parts {
            if let Some((name, sign @ ("+" | "-"))) = part.split_at_checked(part.len().saturating_sub(1)) {
                settings.set(name, sign == "+");
            }
        }
        Ok(target.ok_or(TargetError::WaveSize { name: default.name, wave_size })?.with_settings(settings))
    }

    /// The same shipped processor and wavefront size under `settings`. Any other target is returned as it is: make
    /// your own with the settings that you want, through [`Processor::target`].
    pub fn with_settings(&self, settings: Settings) -> &Target {
        let Some(amd) = self.amd() else { return self };
        let settings = settings.limited_to(&amd.features);
        if settings == amd.settings {
            return self;
        }
        let is_wanted = |other: &&Target| {
            other.wave_size == self.wave_size
                && other.amd().is_some_and(|other| (other.elf_number, other.settings) == (amd.elf_number, settings))
                && other.name == self.name
        };
        WITH_DEFAULTS.iter().chain(&WITH_OTHER_SETTINGS).find(is_wanted).unwrap_or(self)
    }

    /// Whether code for this target and code for `other` can lie in one code object: the processor is the same, and
    /// neither turns on a feature of the target id that the other turns off.
    pub fn links_with(&self, other: &Target) -> bool {
        let agree =
            |ours: Option<bool>, theirs: Option<bool>| ours.zip(theirs).is_none_or(|(ours, theirs)| ours == theirs);
        let (ours, theirs) = (self.settings(), other.settings());
        self.name == other.name && agree(ours.xnack, theirs.xnack) && agree(ours.sramecc, theirs.sramecc)
    }

    /// The target of a code object that holds code for this target and for `other`, which [links with](Self::links_with) it.
    pub fn linked_with(&self, other: &Target) -> &Target {
        let (ours, theirs) = (self.settings(), other.settings());
        self.with_settings(Settings {
            xnack: ours.xnack.or(theirs.xnack),
            sramecc: ours.sramecc.or(theirs.sramecc),
            ..ours
        })
    }

    fn settings(&self) -> Settings {
        self.amd().map_or(Settings::DEFAULT, |amd| amd.settings)
    }

    /// Its name with the settings that are not at their default, as [`find`](Self::find) reads it.
    pub fn id(&self) -> impl fmt::Display {
        let settings = self.settings();
        let values = [settings.sramecc, settings.xnack, settings.cumode.then_some(true)];
        fmt::from_fn(move |f| {
            f.write_str(self.name)?;
            let mut chosen = Settings::NAMES.iter().zip(values).filter_map(|(name, value)| Some((name, value?)));
            chosen.try_for_each(|(name, is_on)| write!(f, ":{name}{}", if is_on { '+' } else { '-' }))
        })
    }
}

/// Why [`Target::find`] found nothing.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TargetError {
    /// No shipped processor has that name.
    Unknown,
    /// The processor does not run wavefronts of that size.
    WaveSize {
        /// The processor.
        name: &'static str,
        /// The size that was asked for.
        wave_size: u32,
    },
}

impl fmt::Display for TargetError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Unknown => {
                f.write_str("unknown target; choose ")?;
                PROCESSORS.iter().try_for_each(|processor| write!(f, "{}, ", processor.name))?;
                write!(f, "or {}", DG2.name)
            }
            Self::WaveSize { name, wave_size } => write!(f, "{name} does not run wavefronts of {wave_size} lanes"),
        }
    }
}

impl core::error::Error for TargetError {}
