//! A whole search.

use std::collections::{BTreeMap, BTreeSet};

use super::in_order::map_in_order;
use super::load::{Piece, load};
use super::selection::Selection;
use super::walk::walk;
use crate::files::{Entry, Error, Event, Options, Search};

/// Runs `work` on each piece of code that `search` finds, on any thread, and gives `visit` the results and all else that
/// was met, in order. `participle` says what `work` does, as in "nothing was checked".
pub(crate) fn for_each_piece<T: Send>(
    search: &Search,
    options: &Options,
    participle: &str,
    work: impl Fn(Piece) -> Entry<T> + Sync,
    mut visit: impl FnMut(Entry<T>) -> Result<(), Error> + Send,
) -> Result<(), Error> {
    let selection = Selection::new(search, options)?;
    let jobs = walk(search, options).inspect(|_| options.tell(Event::Planned(1)));
    let load_and_work = |met: super::walk::Met| {
        let name = met.place.to_string();
        let entry = load(met, &selection, options).map(|entry| match entry {
            Entry::Done(piece) => work(piece),
            Entry::Skipped(skipped) => Entry::Skipped(skipped),
            Entry::Failed(error) => Entry::Failed(error),
        });
        options.tell(Event::Finished(&name));
        entry
    };
    // The processors that were left out for each reason, for as long as nothing else has been met.
    let mut only_skipped = Some(BTreeMap::<_, BTreeSet<String>>::new());
    map_in_order(jobs, load_and_work, |entry| {
        match (&entry, &mut only_skipped) {
            (Some(Entry::Skipped(it)), Some(reasons)) => {
                reasons.entry(it.reason).or_default().extend(it.target_id.clone())
            }
            (Some(Entry::Done(_) | Entry::Failed(_)), _) => only_skipped = None,
            _ => {}
        }
        entry.map_or(Ok(()), &mut visit)
    })?;
    let Some(reasons) = only_skipped else { return Ok(()) };
    let explain = |(reason, targets): (&str, BTreeSet<String>)| match targets.is_empty() {
        true => reason.to_owned(),
        false => format!("{reason} ({})", Vec::from_iter(targets).join(", ")),
    };
    let why = match reasons.is_empty() {
        true => "there is no GPU code".to_owned(),
        false => reasons.into_iter().map(explain).collect::<Vec<_>>().join("; "),
    };
    let message = format!("nothing was {participle}: {why}");
    visit(Entry::Failed(match &search.paths[..] {
        [only] => Error::Input { path: only.display().to_string(), line: None, message },
        _ => Error::Usage(message),
    }))
}
