//! Chooses the token for each out-of-order instruction.
//!
//! Setting a token waits until its last holder has finished. So any choice is safe, and a good one seldom stalls.

/// A holder that nobody has waited for, such as a store, is taken to have finished after this many instructions.
const STORE_LATENCY: u32 = 64;

/// What is known of each token's last holder, going through the code in layout order.
#[derive(Clone, Debug)]
pub(super) struct TokenChooser {
    /// For each token, the position from which setting it is expected not to stall.
    free_from: [u32; 32],
    count: u8,
}

impl TokenChooser {
    pub fn new(count: u8) -> Self {
        Self { free_from: [0; 32], count }
    }

    /// The token for the instruction at `position`.
    ///
    /// If the instruction must wait for the holders of `awaited` anyway, it takes one of their tokens, and that wait
    /// needs no mark. Otherwise it takes the token that has been idle for longest, which also keeps apart the tokens
    /// within a loop. The tokens of `writing`, whose results are still awaited, come last.
    pub fn choose(&mut self, position: u32, has_result: bool, awaited: u32, writing: u32) -> u8 {
        let token = match awaited {
            0 => {
                let mut best = (u32::MAX, 0);
                for (token, &free_from) in (0..self.count).zip(&self.free_from) {
                    let cost = (writing >> token) << 31 | free_from;
                    best = if cost < best.0 { (cost, token) } else { best };
                }
                best.1
            }
            _ => awaited.trailing_zeros() as u8,
        };
        self.free_from[usize::from(token)] = position + 1 + if has_result { 0 } else { STORE_LATENCY };
        token
    }
}
