//! Where a function stands among the occupancy steps of one register group, and what would change that.

use gpu_targets::Step;
use maud::{Markup, html};

use super::totals::Totals;
use super::words::{cited, counted, waves};
use crate::report::{Pressure, Section};

/// What fewer registers of one group would bring.
pub(super) enum Outlook<'a> {
    /// The group has no higher step.
    Highest,
    /// With `gap` fewer it reaches `step`, and the function runs with `waves`.
    Gain { gap: u32, step: Step, waves: u32 },
    /// Nothing, since this other group holds the function where it is, or lower.
    HeldBy(&'a Pressure),
    /// Nothing, since local memory or the workgroup size does.
    HeldByLaunch,
}

impl<'a> Outlook<'a> {
    pub fn of(section: &'a Section, pressure: &Pressure) -> Self {
        let Some(step) = pressure.step_up() else { return Self::Highest };
        let others = section.pressures.iter().filter(|other| !std::ptr::eq(*other, pressure));
        let tightest = others.min_by_key(|other| other.waves);
        match tightest {
            _ if section.max_waves() <= section.waves().unwrap_or(0) => Self::HeldByLaunch,
            Some(other) if other.waves <= pressure.waves => Self::HeldBy(other),
            _ => {
                // The allocator spreads out within its step, so demand is what counts unless that fits already.
                let limit = u32::from(step.registers);
                let start = if pressure.highest() > limit { pressure.highest() } else { pressure.used };
                let waves = tightest.map_or(step.waves, |other| other.waves.min(step.waves)).min(section.max_waves());
                Self::Gain { gap: start.saturating_sub(limit), step, waves }
            }
        }
    }

    pub fn gap(&self) -> Option<u32> {
        if let Self::Gain { gap, .. } = self { Some(*gap) } else { None }
    }
}

pub(super) fn verdict(section: &Section, pressure: &Pressure) -> Markup {
    let (peak, limit) = (pressure.highest(), pressure.limit());
    let (waves, registers) = (|count| waves(section.target, count), |count| counted(count, "register"));
    let line = pressure.peak.as_ref().and_then(|peak| peak.at.line.as_ref());
    let is_main = section.main_pressure().is_some_and(|main| std::ptr::eq(main, pressure));
    let present = section.waves().unwrap_or(pressure.waves);
    // The most registers that leave the occupancy as it is, and the step beyond those.
    let room = u32::from(pressure.group.limit(present));
    let step_down = pressure.group.steps.iter().find(|step| step.waves < present).filter(|_| peak <= limit);
    html! {
        p.verdict {
            "Demand peaks at " (registers(peak)) @if line.is_some() { ", at " (cited(line)) }
            ". The code takes " (pressure.used)
            @if pressure.group.steps.len() == 1 { " of " (limit) ". " }
            @else { ", which allows " (waves(pressure.waves)) ". " }
            @if peak > limit {
                strong { (registers(peak - limit)) " too many" } " to fit in " (limit) " without spilling or recomputing. "
            }
            @if is_main { (workgroup_advice(section, pressure)) }
            @match Outlook::of(section, pressure) {
                Outlook::Gain { gap, step, waves: gained } => {
                    strong { (registers(gap)) " to the next step" } ": " (waves(gained)) " at " (step.registers) ". "
                    @if peak <= step.registers.into() {
                        "Demand alone would fit; alignment, fixed registers or an option account for the rest. "
                    }
                }
                Outlook::HeldBy(other) => {
                    "Fewer of these alone gain nothing: the " (other.title) " demand holds it to " (waves(other.waves)) ". "
                }
                Outlook::HeldByLaunch => {
                    "Fewer registers gain nothing: local memory, workgroup size or an attribute holds it to "
                    (waves(section.max_waves())) ". "
                }
                Outlook::Highest => { @if pressure.group.steps.len() > 1 { "That is the highest step. " } }
            }
            @if let Some(step) = step_down.filter(|_| !is_main || Totals::of_function(section).spills == 0) {
                "Demand can grow by " (room - peak) " before it drops to " (waves(step.waves)) "."
            }
        }
    }
}

/// All waves of a workgroup must run at once, so a large bound on its size caps the registers of each.
fn workgroup_advice(section: &Section, pressure: &Pressure) -> Markup {
    let spills = Totals::of_function(section).spills;
    // Of code that is allocated already, the demand lacks what was spilled.
    let wanted = if section.was_allocated { pressure.used + spills } else { pressure.highest().max(pressure.used + 1) };
    let advice = section.launch.filter(|_| spills > 0).and_then(|launch| {
        let allowed = section.target.vector_budget(&launch);
        let (size, more) = section.target.smaller_workgroup(&launch, wanted)?;
        (pressure.group.limit(pressure.waves) >= allowed).then_some((launch.workgroup_size, allowed, size, more))
    });
    html! {
        @if let Some((present, allowed, size, more)) = advice {
            "Workgroups of up to " (present) " work-items cap it at " (allowed) " registers. "
            strong { "A workgroup bound of " (size) " would allow " (more) }
            @if u32::from(more) >= wanted { ", which should end the spills" } @else { ", and so fewer spills" }
            " (" code { "__launch_bounds__" } ", " code { "amdgpu-flat-work-group-size" } "). "
        }
    }
}
