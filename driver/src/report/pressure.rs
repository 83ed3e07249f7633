//! One register group's demand along the finished code, and what it means for occupancy.

use gpu_flow::Graph;
use gpu_regalloc::Function;
use gpu_regalloc::demand::{self, Demand};
use gpu_targets::{RegisterGroup, Step};

use super::peak::{Live, Peak, Source};
use super::{Code, Position};

/// The demand on one register group.
pub(crate) struct Pressure {
    pub group: &'static RegisterGroup,
    /// The name of its files.
    pub title: String,
    /// For each row of the code.
    pub demand: Vec<u32>,
    pub peak: Option<Peak>,
    /// The registers that the finished code takes, as occupancy counts them.
    pub used: u32,
    /// The occupancy that those allow.
    pub waves: u32,
}

impl Pressure {
    /// The demand of `source` along `code`, for each group. `used` gives a group's registers in the code.
    pub fn of<F: Function>(
        source: &Source<F>,
        code: &Code,
        used: impl Fn(&RegisterGroup) -> u16,
    ) -> Result<Vec<Self>, gpu_regalloc::Error> {
        let (registers, positions) = (&source.files.target.registers, code.positions_of(source.function));
        let graph = Graph::of(source.function)?;
        let pressure = |(group, demand): (&'static RegisterGroup, Demand)| {
            let names = group.files().map(|file| registers.file(file).name).collect::<Vec<_>>();
            Self {
                group,
                title: names.join(" and "),
                demand: along(code, &positions, &demand),
                peak: demand.peak.map(|inst| Peak::at(source, &graph, &positions, &demand, inst)),
                used: used(group).into(),
                waves: group.waves(used(group)),
            }
        };
        Ok(registers.groups.iter().zip(demand::of(source.function, source.files)?).map(pressure).collect())
    }

    /// Counts `registers` more all along the code.
    pub fn set_aside(&mut self, name: &str, registers: u32) {
        self.demand.iter_mut().for_each(|demand| *demand += registers);
        if let Some(peak) = &mut self.peak {
            let bytes = registers * u32::from(self.group.register_bytes);
            peak.registers += registers;
            peak.live.push(Live { name: name.to_owned(), variable: None, bytes, written: None, read: None });
        }
    }

    pub fn highest(&self) -> u32 {
        self.peak.as_ref().map_or(0, |peak| peak.registers)
    }

    /// The most registers that the present occupancy allows.
    pub(super) fn limit(&self) -> u32 {
        self.group.limit(self.waves).into()
    }

    /// The step with the next more waves.
    pub(super) fn step_up(&self) -> Option<Step> {
        self.group.steps.iter().copied().rfind(|step| step.waves > self.waves)
    }
}

/// Each row has the highest demand of the instructions that are placed there, or else that of the row before.
fn along(code: &Code, positions: &[Position], demand: &Demand) -> Vec<u32> {
    let mut placed = vec![None; code.rows.len()];
    for (position, &registers) in positions.iter().zip(&demand.registers) {
        if let Some(highest) = placed.get_mut(position.row) {
            *highest = Some(registers).max(*highest);
        }
    }
    let mut latest = demand.registers.first().copied().unwrap_or(0);
    let carry = |own: Option<u32>| {
        latest = own.unwrap_or(latest);
        latest
    };
    placed.into_iter().map(carry).collect()
}
