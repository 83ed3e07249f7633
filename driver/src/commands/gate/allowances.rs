//! Matches findings with those of a baseline, each of which accepts one.
//!
//! A code object that the baseline has may use only its own entries. One that it does not have may have been renamed,
//! as a wheel is with each version and a Triton kernel with each edit. It may use the entries of files that are not
//! being checked, and takes those whose name ends most like its own. So a copy beside the original is new.

use std::collections::{HashMap, HashSet};
use std::path::Path;

use super::baseline::{Baseline, Home, plain};
use super::identity::Identity;
use crate::files::{CheckedCode, FindingVerdict, Search};

pub(super) struct Allowances<'a> {
    /// For each finding, how many more of it each code object accepts.
    left: HashMap<&'a Identity, HashMap<usize, u32>>,
    /// The baseline's code objects, sorted.
    homes: Vec<&'a Home>,
    /// For each finding, the code objects that have it and are not being checked.
    absent: HashMap<&'a Identity, Vec<usize>>,
}

impl<'a> Allowances<'a> {
    pub fn new(baseline: &'a Baseline, search: &Search) -> Self {
        let roots: HashSet<_> = search.paths.iter().map(|path| plain(path)).collect();
        let (mut left, mut absent) = (HashMap::<_, HashMap<_, _>>::new(), HashMap::<_, Vec<_>>::new());
        for (index, (home, counts)) in baseline.counts.iter().enumerate() {
            let file = Path::new(&home.file);
            let is_checked = file.ancestors().any(|folder| roots.contains(folder)) && file.exists();
            for (identity, &count) in counts.iter().filter(|(_, count)| **count > 0) {
                left.entry(identity).or_default().insert(index, count);
                if !is_checked {
                    absent.entry(identity).or_default().push(index);
                }
            }
        }
        Self { left, homes: baseline.counts.keys().collect(), absent }
    }

    /// How many findings of the baseline have not occurred.
    pub fn unused(&self) -> usize {
        self.left.values().flat_map(HashMap::values).map(|&count| count as usize).sum()
    }

    /// Gives the findings of `code` that are in the baseline their verdict. An allowed finding uses up its entry too,
    /// so that it does not count as gone.
    pub fn apply(&mut self, code: &mut CheckedCode) {
        let home = Home::of(&code.place);
        let own = self.homes.binary_search(&&home).ok();
        let mut accepted = HashMap::<Identity, usize>::new();
        for judged in &mut code.findings {
            let identity = Identity::of(&judged.finding, code.target);
            let is_known =
                own.or_else(|| self.nearest_absent(&identity, &home)).is_some_and(|at| self.take(at, &identity));
            if judged.verdict == FindingVerdict::Allowed {
                continue;
            }
            if is_known {
                judged.verdict = FindingVerdict::Known;
                *accepted.entry(identity).or_default() += 1;
            } else if let Some(count) = accepted.get(&identity) {
                judged.finding.help.push(format!(
                    "The baseline has only {count} like this in the function, and cannot tell which of them is new."
                ));
            }
        }
    }

    fn nearest_absent(&self, identity: &Identity, home: &Home) -> Option<usize> {
        fn backwards(home: &Home) -> impl Iterator<Item = u8> {
            home.place.iter().rev().chain([&home.file]).flat_map(|name| name.bytes().rev())
        }
        let likeness =
            |&index: &usize| backwards(self.homes[index]).zip(backwards(home)).take_while(|(a, b)| a == b).count();
        self.absent.get(identity)?.iter().copied().rev().max_by_key(likeness)
    }

    /// Uses up one entry for `identity` in the code object `index`, if there is one.
    fn take(&mut self, index: usize, identity: &Identity) -> bool {
        let Some(left) = self.left.get_mut(identity).and_then(|homes| homes.get_mut(&index)) else { return false };
        let Some(fewer) = left.checked_sub(1) else { return false };
        *left = fewer;
        if let Some(homes) = self.absent.get_mut(identity).filter(|_| fewer == 0) {
            homes.retain(|&other| other != index);
        }
        true
    }
}
