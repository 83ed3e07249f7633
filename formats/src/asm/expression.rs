//! The expressions that lead to an address: sums and differences of numbers and symbols.

use smallvec::SmallVec;

use super::lines::{integer, split_word};

/// A symbol in a sum.
#[derive(Clone, Copy, Debug)]
pub(super) struct Term<'t> {
    /// 1 or -1.
    pub sign: i64,
    pub name: &'t str,
    /// What follows the first `@`, such as `rel32@lo`.
    pub modifier: &'t str,
}

#[derive(Debug, Default)]
pub(super) struct Sum<'t> {
    pub number: i64,
    pub terms: SmallVec<[Term<'t>; 2]>,
}

/// Reads `text` as a sum. A mask for the low 32 bits, and `lit(...)` around it, make no difference.
pub(super) fn sum(text: &str) -> Option<Sum<'_>> {
    let text = text.trim_ascii();
    let is_low_half = |mask: &str| integer(mask.trim_ascii_end().trim_end_matches(')')) == Some(u32::MAX.into());
    let mut rest = match text.rsplit_once('&') {
        Some((front, mask)) => is_low_half(mask).then_some(front)?,
        None => text,
    };
    // The sign of each open parenthesis, and of the next term.
    let (mut sum, mut open, mut sign) = (Sum::default(), SmallVec::<[i64; 4]>::new(), 1);
    while let Some(first) = rest.bytes().next() {
        let (word, after) = split_word(rest);
        rest = if word.is_empty() { rest.get(1..)? } else { after };
        match (first, word) {
            (b' ' | b'\t' | b'+', _) => continue,
            (_, "lit" | "lit64") if rest.starts_with('(') => continue,
            (b'-', _) => {
                sign = -sign;
                continue;
            }
            (b'(', _) => open.push(sign),
            (b')', _) => _ = open.pop()?,
            (_, "") => return None,
            _ if let Some(number) = integer(word) => sum.number = sum.number.wrapping_add(number.wrapping_mul(sign)),
            (b'"', _) => {
                let (modifier, after) = split_word(rest);
                sum.terms.push(Term { sign, name: word.trim_matches('"'), modifier: modifier.trim_start_matches('@') });
                rest = after;
            }
            _ => {
                let (name, modifier) = word.split_once('@').unwrap_or((word, ""));
                sum.terms.push(Term { sign, name, modifier });
            }
        }
        sign = open.last().copied().unwrap_or(1);
    }
    Some(sum)
}
