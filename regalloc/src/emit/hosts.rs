//! Gives hosted spills their registers, and pages those for which there is no register through scratch memory.
//!
//! While a group is allocated, the later group that hosts its spills has no registers yet. So its edits name a *page*:
//! the number of a host, counted from 0. Most often each page gets a register. If there are fewer registers than
//! pages, the last register becomes a window, into which the other pages are loaded with all lanes on.

use super::whole_wave_edits::{self, Marked};
use crate::files::{Reg, Run};
use crate::output::{Allocation, Edit, Point, Slot};
use gpu_targets::FileId;

fn host_of(edit: &mut Edit, file: FileId) -> Option<&mut Reg> {
    match edit {
        Edit::Store { to: Slot::Hosted { host, .. }, .. } | Edit::Load { from: Slot::Hosted { host, .. }, .. } => {
            Some(host).filter(|host| host.file == file)
        }
        _ => None,
    }
}

/// Gives page `n` of `file` the register `hosts[n]`.
pub fn assign(edits: &mut [(Point, Edit)], file: FileId, hosts: &[Reg]) {
    edits
        .iter_mut()
        .filter_map(|(_, edit)| host_of(edit, file))
        .for_each(|host| *host = hosts[usize::from(host.index)]);
}

/// The register through which pages go to and from scratch memory.
pub struct Window {
    pub reg: Reg,
    /// Whether it keeps its contents across calls.
    pub outlasts_calls: bool,
    /// The scratch slot of the first page that has no register of its own.
    pub first_slot: u32,
}

/// Gives the first pages the `resident` registers, and sends the others through `window`.
///
/// Edits of one page that follow each other in a block make a *visit*. The page is loaded before the visit, and stored
/// after it if one of them wrote it. So scratch memory holds every page between blocks, and across calls if need be.
pub fn page(allocation: &mut Allocation, resident: &[Reg], window: &Window) {
    let mut edits = whole_wave_edits::take(allocation);
    edits.sort_by_key(|&(point, ..)| point);
    let paged = |&(point, mut edit, _): &Marked| {
        let page = usize::from(host_of(&mut edit, window.reg.file)?.index);
        Some((page.checked_sub(resident.len())? as u32, point))
    };
    let is_one_visit = |(page, at): (u32, Point), (next_page, next_at): (u32, Point)| {
        page == next_page && if window.outlasts_calls { at.block == next_at.block } else { at == next_at }
    };
    let mut later = edits.iter().filter_map(paged).skip(1);
    let (mut result, mut is_loaded, mut is_dirty) = (Vec::with_capacity(edits.len()), false, false);
    for old @ &(point, mut edit, is_whole_wave) in &edits {
        let Some((page, _)) = paged(old) else {
            host_of(&mut edit, window.reg.file).into_iter().for_each(|host| *host = resident[usize::from(host.index)]);
            result.push((point, edit, is_whole_wave));
            continue;
        };
        let (run, slot) = (Run { first: window.reg, len: 1 }, Slot::Scratch(window.first_slot + page));
        if !is_loaded {
            result.push((point, Edit::Load { to: run, from: slot }, true));
        }
        host_of(&mut edit, window.reg.file).into_iter().for_each(|host| *host = window.reg);
        result.push((point, edit, is_whole_wave));
        is_dirty |= matches!(edit, Edit::Store { .. });
        is_loaded = later.next().is_some_and(|next| is_one_visit((page, point), next));
        if !is_loaded && std::mem::take(&mut is_dirty) {
            result.push((point, Edit::Store { to: slot, from: run }, true));
        }
    }
    whole_wave_edits::put(allocation, result);
}
