//! The hash of the table's names. The build script includes this file too.

/// Where the search for `name` starts, among `slots` slots. That is a power of two.
#[inline]
pub fn first_slot(name: &[u8], slots: usize) -> usize {
    let mix = |hash: u64, word: u64| (hash.rotate_left(23) ^ word).wrapping_mul(0x9E37_79B9_7F4A_7C15);
    let (words, rest) = name.as_chunks::<8>();
    let last = match name.last_chunk::<8>() {
        Some(&last) => u64::from_le_bytes(last),
        None => rest.iter().fold(0, |word, &byte| word << 8 | u64::from(byte)),
    };
    let hash = words.iter().fold(name.len() as u64, |hash, &word| mix(hash, u64::from_le_bytes(word)));
    (mix(hash, last) >> (64 - slots.trailing_zeros())) as usize
}
