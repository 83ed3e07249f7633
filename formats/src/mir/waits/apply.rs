//! The wait pass's edits, carried out on a machine function.

use gpu_amdgpu::wait_states::Explanation;
use gpu_amdgpu::waits::{apply, apply_with};
use gpu_waitcnt::{ApplyWaits, Change, Waits};

use crate::mir::Function;

impl ApplyWaits for Function<'_> {
    fn apply_waits(&mut self, waits: &Waits) {
        apply(self, waits);
    }
}

impl Function<'_> {
    /// Writes the reason for an edit of the wait-state pass as a comment on its instruction.
    pub fn add_explanation(&mut self, Explanation { changed, reason }: Explanation<'_>) {
        match changed {
            Some(inst) => self.set_comment(inst, reason.to_string()),
            None => self.comment_on_last_insertion(reason.to_string()),
        }
    }
}

/// A function that gets, with each new wait, a comment saying what it protects.
#[derive(Debug)]
pub struct Explained<'f, 'a>(pub &'f mut Function<'a>);

impl ApplyWaits for Explained<'_, '_> {
    fn apply_waits(&mut self, waits: &Waits) {
        apply_with(self.0, waits, |function, edit| {
            let reasons: Vec<_> = waits.reasons(edit).iter().map(ToString::to_string).collect();
            match edit.change {
                _ if reasons.is_empty() => {}
                Change::Insert(_) => function.comment_on_last_insertion(reasons.join("; ")),
                _ => function.set_comment(edit.inst, reasons.join("; ")),
            }
        });
    }
}
