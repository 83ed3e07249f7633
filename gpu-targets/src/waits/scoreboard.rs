//! Intel's software scoreboard.

/// Dependencies that each instruction carries, in place of waits on counters.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Scoreboard {
    /// How many tokens there are. An out-of-order instruction takes one, and a later instruction waits on
    /// `$n.dst` for its result or `$n.src` for its sources.
    pub tokens: u8,
    /// The instructions that complete out of order.
    pub out_of_order: &'static [&'static str],
    /// The in-order pipes, in which a dependency is a distance.
    pub pipes: &'static [Pipe],
    /// The largest distance that can be written.
    pub max_distance: u8,
    /// An ALU result more than this many instructions back needs no mark.
    pub alu_latency: u8,
}

/// An in-order pipe.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Pipe {
    /// What runs in it.
    pub name: &'static str,
    /// Its letter in assembly, as in `F@2`.
    pub letter: char,
}

/// dg2, as IGC's output uses it. Both register file sizes have the same tokens.
pub static DG2_SCOREBOARD: Scoreboard = Scoreboard {
    tokens: 16,
    out_of_order: &["send", "math"],
    pipes: &[
        Pipe { name: "float", letter: 'F' },
        Pipe { name: "integer", letter: 'I' },
        Pipe { name: "all", letter: 'A' },
    ],
    max_distance: 7,
    alu_latency: 11,
};
