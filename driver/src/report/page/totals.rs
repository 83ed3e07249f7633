//! What some rows of a function add up to.

use crate::report::{Kind, Section};

/// Spills and reloads are counted in registers.
#[derive(Clone, Copy, Default)]
pub(super) struct Totals {
    pub instructions: u32,
    /// The highest demand for the main register group, and the first row that has it.
    pub peak: Option<(u32, usize)>,
    pub spills: u32,
    pub reloads: u32,
    pub lane_spills: u32,
    pub lane_reloads: u32,
    pub waits: u32,
}

impl Totals {
    pub fn of(section: &Section, rows: impl IntoIterator<Item = usize>) -> Self {
        let mut totals = Self::default();
        for index in rows {
            let row = &section.code.rows[index];
            totals.instructions += 1;
            totals.waits += u32::from(!row.awaited.is_empty());
            match row.kind {
                Kind::Plain => {}
                Kind::Spill => totals.spills += row.registers,
                Kind::Reload => totals.reloads += row.registers,
                Kind::LaneSpill => totals.lane_spills += row.registers,
                Kind::LaneReload => totals.lane_reloads += row.registers,
            }
            let demand = section.main_pressure().map(|main| (main.demand[index], index));
            totals.peak = totals.peak.filter(|&(peak, _)| demand.is_none_or(|(demand, _)| demand <= peak)).or(demand);
        }
        totals
    }

    /// Those of the whole function. Its spills are the ones that `--summary` prints, where those are known.
    pub fn of_function(section: &Section) -> Self {
        let totals = Self::of(section, 0..section.code.rows.len());
        section.stated_spills.map_or(totals, |(spills, lane_spills)| Self { spills, lane_spills, ..totals })
    }
}
