//! Intel's software scoreboard.
//!
//! Intel publishes no manual with these rules. They are what its compiler (IGC), its assembler (IGA) and Mesa do.

/// Dependencies that each instruction carries, in place of waits on counters.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Scoreboard {
    /// How many tokens there are, at most 32. An out-of-order instruction takes one, and a later instruction waits
    /// on `$n.dst` for its result or `$n.src` for its sources.
    pub tokens: u8,
    /// The instructions that complete out of order.
    pub out_of_order: &'static [&'static str],
    /// The in-order pipes, in which a dependency is a distance. A [`PipeId`] is an index into them.
    pub pipes: &'static [Pipe],
    /// The largest distance that can be written.
    pub max_distance: u8,
    /// An instruction that is further back than this in its pipe has finished, and needs no mark. This is IGC's figure.
    pub alu_latency: u8,
    /// The same as IGA and Mesa have it. Between the two figures the vendor's tools disagree.
    pub least_alu_latency: u8,
    /// The hardware faults that code must work around.
    pub errata: Errata,
}

/// An in-order pipe.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Pipe {
    /// What runs in it.
    pub name: &'static str,
    /// Its letter in assembly, as in `F@2`.
    pub letter: char,
}

/// One of a [`Scoreboard`]'s pipes. The type of an instruction's destination picks it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum PipeId {
    /// Floating-point results.
    Float,
    /// Integer results, and branches.
    Integer,
    /// Any instruction with a 64-bit operand.
    Long,
}

impl PipeId {
    /// Every pipe, in the order of [`Scoreboard::pipes`].
    pub const ALL: [Self; 3] = [Self::Float, Self::Integer, Self::Long];
}

/// Hardware faults around the scoreboard, with Intel's numbers for their workarounds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Errata {
    /// The message that ends the thread must wait for all pipes (Wa_14013672992).
    pub drain_before_end: bool,
    /// An instruction must follow the message that ends the thread (Wa_16013338947).
    pub instruction_after_end: bool,
    /// In a thread of at least this many registers, each pipe must read r1 just before the end (Wa_14016880151).
    pub dummy_selects_from: Option<u16>,
    /// The instruction after an indirect read must wait for all pipes (Wa_16012061344).
    pub drain_after_indirect_read: bool,
    /// A `dpas` may reuse a stale src1 after a divergent branch or a predicated message, unless that register has
    /// been written since.
    pub stale_factor_after_divergence: bool,
    /// An 8x8 `dpas` may reuse a stale src1 unless a dummy product precedes it in its chain (Wa_18023229625).
    pub dummy_product: bool,
    /// A `dpas` holds at least this many registers from its src1 on, whatever its depth (Wa_14013341720).
    pub least_factor_registers: u8,
}

/// dg2 in its production steppings. Both register file sizes have the same tokens.
pub static DG2_SCOREBOARD: Scoreboard = Scoreboard {
    tokens: 16,
    out_of_order: &["send", "math", "dpas"],
    pipes: &[
        Pipe { name: "float", letter: 'F' },
        Pipe { name: "integer", letter: 'I' },
        Pipe { name: "long", letter: 'L' },
    ],
    max_distance: 7,
    alu_latency: 11,
    least_alu_latency: 10,
    errata: Errata {
        drain_before_end: true,
        instruction_after_end: true,
        dummy_selects_from: Some(256),
        drain_after_indirect_read: true,
        stale_factor_after_divergence: true,
        dummy_product: true,
        least_factor_registers: 8,
    },
};
