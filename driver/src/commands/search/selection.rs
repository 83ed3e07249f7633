//! Which code `--target` selects.

use gpu_targets::Target;
use gpu_targets::amd::generic_processor_of;

use crate::files::search::processor_of;
use crate::files::{Error, Options, Search, TargetChoice};

/// The target ids that the user has named, in lower case.
pub(super) struct Selection(Vec<String>);

impl Selection {
    pub fn new(search: &Search, options: &Options) -> Result<Self, Error> {
        let named = if search.targets.is_empty() { options.target.id.as_slice() } else { &search.targets };
        let mut ids = Vec::new();
        for id in named.iter().map(|id| id.trim().to_ascii_lowercase()) {
            TargetChoice::named(&id).resolve(None, None).map_err(Error::Usage)?;
            ids.extend((!ids.contains(&id)).then_some(id));
        }
        Ok(Self(ids))
    }

    /// The target of a text that names none.
    pub fn only(&self) -> Option<&str> {
        if let [only] = &self.0[..] { Some(only) } else { None }
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Decides on code that was made for the target id `code`. The error is why it is left out.
    ///
    /// Code that leaves a setting open runs either way, and the user may say which. Then the result is the id to check
    /// it for, in place of its own.
    pub fn admit(&self, code: &str) -> Result<Option<String>, &'static str> {
        if Target::find(processor_of(code), None).is_err() {
            return Err("the processor is not supported");
        }
        let mut matching = self.0.iter().filter(|asked| runs_on(code, asked));
        match (matching.next(), matching.next()) {
            (None, _) if !self.is_empty() => Err("--target selects other code"),
            (Some(asked), None) => {
                let added: String = settings(asked)
                    .filter(|it| !settings(code).any(|own| own == *it))
                    .flat_map(|it| [":", it])
                    .collect();
                Ok((!added.is_empty()).then(|| format!("{code}{added}")))
            }
            _ => Ok(None),
        }
    }
}

/// The settings of a target id, such as `xnack-`.
fn settings(id: &str) -> impl Iterator<Item = &str> {
    id.split(':').skip(1)
}

/// Whether a runtime on the device `asked` could load code for the target id `code`.
fn runs_on(code: &str, asked: &str) -> bool {
    let (made_for, device) = (processor_of(code), processor_of(asked));
    let is_opposite = |a: &str, b: &str| a != b && a.trim_end_matches(['+', '-']) == b.trim_end_matches(['+', '-']);
    (made_for == device || generic_processor_of(device) == Some(made_for))
        && !settings(code).any(|own| settings(asked).any(|wanted| is_opposite(own, wanted)))
}
