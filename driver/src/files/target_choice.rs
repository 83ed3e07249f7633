//! The target, from what the user asked for and what the file says.

use gpu_targets::Target;

/// What the user said of the target. Whatever is missing must come from the file.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct TargetChoice {
    /// A processor or a target id, such as `gfx950:xnack-`.
    pub id: Option<String>,
    /// The wavefront size.
    pub wave_size: Option<u32>,
}

impl TargetChoice {
    /// The target `id` at its default wavefront size, or at the one that the file names.
    pub fn named(id: impl Into<String>) -> Self {
        Self { id: Some(id.into()), wave_size: None }
    }

    /// The target for code that names `processor` and `wave_size`. The error is a message for the user.
    pub fn resolve(&self, processor: Option<&str>, wave_size: Option<u32>) -> Result<&'static Target, String> {
        let id = self.id.as_deref().or(processor).ok_or("the file does not name its target; give --target")?;
        if let Some((asked, written)) = self.wave_size.zip(wave_size).filter(|(asked, written)| asked != written) {
            return Err(format!("the code was made for wave{written}, but --wave is {asked}"));
        }
        let target = Target::find(id, self.wave_size.or(wave_size)).map_err(|error| format!("`{id}`: {error}"))?;
        let written = processor.and_then(|id| id.split(':').next());
        if let Some(written) = written.filter(|written| !written.eq_ignore_ascii_case(target.name)) {
            return Err(format!("the code was made for {written}, but --target is {}", target.name));
        }
        self.features()?;
        Ok(target)
    }

    /// The features of the target id as LLVM spells them: `-xnack` for `gfx950:xnack-`.
    pub fn features(&self) -> Result<Vec<String>, String> {
        let settings = self.id.iter().flat_map(|id| id.split(':').skip(1));
        let feature = |setting: &str| match setting.to_ascii_lowercase().split_at_checked(setting.len().max(1) - 1) {
            Some((name @ ("xnack" | "sramecc" | "cumode"), sign @ ("+" | "-"))) => Ok(format!("{sign}{name}")),
            _ => Err(format!(
                "`{setting}` is no feature of a target id; use xnack, sramecc or cumode, followed by + or -"
            )),
        };
        settings.map(feature).collect()
    }
}
