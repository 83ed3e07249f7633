//! One register group's demand along the finished code, and what it means for occupancy.

use std::collections::{HashMap, VecDeque};

use gpu_flow::{Block, EntityRef, Graph, Inst};
use gpu_regalloc::demand::{self, Demand};
use gpu_regalloc::function::{Access, Subject, Value};
use gpu_regalloc::{Files, Function};
use gpu_targets::{RegisterGroup, Step};

use super::Code;

/// A function from before allocation, and the words for its parts.
pub(crate) struct Source<'a, F> {
    pub function: &'a F,
    pub files: &'a Files<'a>,
    pub name: &'a dyn Fn(Value) -> String,
    pub text: &'a dyn Fn(Inst) -> String,
}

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

/// Where demand is highest.
pub(crate) struct Peak {
    pub registers: u32,
    pub at: Place,
    pub live: Vec<Live>,
}

/// An instruction from before allocation, and its row.
pub(crate) struct Place {
    pub row: usize,
    pub text: String,
}

/// Something that takes registers at the peak.
pub(crate) struct Live {
    pub name: String,
    pub bytes: u32,
    pub written: Option<Place>,
    /// The row that reads it next.
    pub read: Option<usize>,
}

impl Pressure {
    /// The demand of `source` along `code`, for each group. `used` gives a group's registers in the code.
    pub fn of<F: Function>(
        source: &Source<F>,
        code: &Code,
        used: impl Fn(&RegisterGroup) -> u16,
    ) -> Result<Vec<Self>, gpu_regalloc::Error> {
        let (registers, rows) = (&source.files.target.registers, code.rows_of(source.function));
        let graph = Graph::of(source.function)?;
        let pressure = |(group, demand): (&'static RegisterGroup, Demand)| {
            let names = group.files().map(|file| registers.file(file).name).collect::<Vec<_>>();
            Self {
                group,
                title: names.join(" and "),
                demand: along(code, &rows, &demand),
                peak: demand.peak.map(|inst| peak(source, &graph, &rows, &demand, inst)),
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
            peak.live.push(Live { name: name.to_owned(), bytes, written: None, read: None });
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

    /// The step with the next fewer waves.
    pub(super) fn step_down(&self) -> Option<Step> {
        self.group.steps.iter().copied().find(|step| step.waves < self.waves)
    }
}

/// Each row has the highest demand of the instructions that are placed there, or else that of the row before.
fn along(code: &Code, rows: &[usize], demand: &Demand) -> Vec<u32> {
    let mut placed = vec![None; code.rows.len()];
    for (&row, &registers) in rows.iter().zip(&demand.registers) {
        if let Some(highest) = placed.get_mut(row) {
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

/// The instructions by their distance from `at`, going forwards from after it or backwards from it.
fn outwards(function: &impl Function, graph: &Graph, at: Inst, forwards: bool) -> Vec<Inst> {
    let Some(home) = function.blocks().find(|&block| function.block_insts(block).contains(at)) else { return vec![] };
    let insts = |block: Block| {
        let mut insts: Vec<_> = function.block_insts(block).iter().collect();
        if !forwards {
            insts.reverse();
        }
        insts
    };
    let mut order: Vec<_> = insts(home).into_iter().filter(|&inst| (inst > at) == forwards).collect();
    let (mut queue, mut seen) = (VecDeque::from([home]), vec![false; function.num_blocks()]);
    while let Some(block) = queue.pop_front() {
        for &next in if forwards { graph.successors(block) } else { graph.predecessors(block) } {
            if !std::mem::replace(&mut seen[next.index()], true) {
                order.extend(insts(next));
                queue.push_back(next);
            }
        }
    }
    order
}

fn peak<F: Function>(source: &Source<F>, graph: &Graph, rows: &[usize], demand: &Demand, at: Inst) -> Peak {
    let nearest = |order: Vec<Inst>, is_meant: fn(Access) -> bool| {
        let mut found = HashMap::new();
        for inst in order {
            for operand in source.function.operands(inst).filter(|operand| is_meant(operand.access)) {
                if let Subject::Value { value, .. } = operand.subject {
                    found.entry(value).or_insert(inst);
                }
            }
        }
        found
    };
    let writes = nearest(outwards(source.function, graph, at, false), Access::writes);
    let reads = nearest([outwards(source.function, graph, at, true), vec![at]].concat(), Access::reads);
    let place = |inst: Inst| Place { row: rows[inst.index()], text: (source.text)(inst) };
    let describe = |live: &demand::Live| {
        let (name, (written, read)) = match live.subject {
            Subject::Value { value, .. } => {
                ((source.name)(value), (writes.get(&value).copied(), reads.get(&value).copied()))
            }
            Subject::Fixed(reg) => (reg.name(source.files.target).to_string(), (None, None)),
        };
        Live { name, bytes: live.bytes, written: written.map(place), read: read.map(|inst| rows[inst.index()]) }
    };
    Peak { registers: demand.registers[at.index()], at: place(at), live: demand.live.iter().map(describe).collect() }
}
