//! Puts the members of an object in canonical order, in the text that has just been written.

use std::ops::Range;

/// A member in the output: `"name":value`, and where the name's closing quote is.
pub(super) struct Member {
    pub text: Range<usize>,
    pub name_end: usize,
}

impl Member {
    #[inline]
    pub fn name<'a>(&self, out: &'a [u8]) -> &'a [u8] {
        &out[self.text.start + 1..self.name_end]
    }
}

/// Sorts `members[base..]`, which end `out`, by name. Of a repeated name the last stays.
#[inline]
pub(super) fn sort(members: &mut Vec<Member>, base: usize, out: &mut Vec<u8>) {
    // Names are short and mostly differ early, so a loop beats a call of `memcmp`.
    if !members[base..].is_sorted_by(|a, b| a.name(out).iter().lt(b.name(out))) {
        rewrite(members, base, out);
    }
}

/// Writes the members again, in order, behind their first copy, and then drops that copy.
fn rewrite(members: &mut Vec<Member>, base: usize, out: &mut Vec<u8>) {
    let unsorted = members[base].text.start..out.len();
    members[base..].sort_by(|a, b| a.name(out).iter().cmp(b.name(out)));
    let mut kept = base;
    for index in base..members.len() {
        let member = &members[index];
        if members.get(index + 1).is_some_and(|next| next.name(out) == member.name(out)) {
            continue;
        }
        let start = out.len() - unsorted.len();
        out.extend_from_within(member.text.clone());
        out.push(b',');
        let name_end = start + member.name_end - member.text.start;
        members[kept] = Member { text: start..start + member.text.len(), name_end };
        kept += 1;
    }
    members.truncate(kept);
    out.pop();
    out.drain(unsorted);
}
