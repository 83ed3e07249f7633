//! The distances that matter to a scheduler.

use gpu_isa::Isa;
use gpu_targets::Target;

use crate::rules::{has_delays, tables};

/// The wait states that the commonest dependences between ALU instructions need on a target. An order that has other
/// instructions there needs no padding for them. The padding itself follows all rules, whatever the order.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Spacing {
    /// After a vector instruction that writes a lane mask or an SGPR, before one that reads it.
    pub scalar_result: u8,
    /// After a transcendental instruction, before a vector instruction that reads its result.
    pub transcendental_result: u8,
    /// After a vector instruction, before one that reads its result in other lanes.
    pub across_lanes: u8,
    /// Whether an ALU instruction whose source is not ready, by the latencies of the table, gets an `s_delay_alu`.
    pub has_delays: bool,
}

impl Spacing {
    /// The distances of `target`. They are 0 for one that is not AMD's.
    pub fn of(target: &Target) -> Self {
        let Some(set) = Isa::of(target).map(Isa::set) else { return Self::default() };
        let tables = tables(set);
        let distance =
            |name| tables.iter().copied().flatten().find(|rule| rule.name == name).map_or(0, |it| it.longest());
        if has_delays(set) {
            return Self { has_delays: true, ..Self::default() };
        }
        Self {
            scalar_result: distance("valu-mask"),
            transcendental_result: distance("trans-result"),
            across_lanes: distance("valu-dpp"),
            has_delays: false,
        }
    }
}
