//! What each format of `check` does.

use gpu_passes::files::{CheckSummary, CheckedCode, Entry, Error};

use crate::words::printable;
use crate::{Verdict, console};

/// Prints a check while it runs. Errors have been printed on standard error already.
pub trait Printer: Send {
    fn add(&mut self, entry: Entry<CheckedCode>) -> Result<(), Error>;

    /// Tells the user of something that was done besides checking.
    fn remark(&mut self, remark: String) {
        console::note(format_args!("{}\n", printable(&remark)));
    }

    fn finish(&mut self, summary: &CheckSummary, verdict: Verdict) -> Result<(), Error>;
}
