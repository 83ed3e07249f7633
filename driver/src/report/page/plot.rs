//! The picture of one group's demand.
//!
//! The curves are SVG whose units are rows and registers, stretched to the page's width. All text lies outside it, so
//! that it keeps its size on a narrow screen, and so that zooming changes only the `viewBox`.

use std::fmt::Write;

use maud::{Markup, html};

use super::anchors::Anchors;
use super::listing::class;
use super::words::waves;
use crate::report::code::LoopRows;
use crate::report::{Pressure, Section};

/// The numbers on the axis of rows. The script writes them again when it zooms.
const ROW_TICKS: usize = 5;

/// The strips under the main plot: the class of the rows that each marks, and its label.
const STRIPS: [(&str, &str); 4] = [("spill", "spills"), ("reload", "reloads"), ("lane", "lanes"), ("wait", "waits")];

/// The plot of `pressure`. The one that `is_main` is taller, and has the strips.
pub(super) fn plot(
    section: &Section,
    pressure: &Pressure,
    loops: &[LoopRows],
    anchors: Anchors,
    is_main: bool,
) -> Markup {
    let (rows, top) = (section.code.rows.len().max(1), pressure.highest().max(pressure.limit()) * 11 / 10 + 1);
    let canvas = |height: u32, content: Markup| {
        html! {
            svg viewBox={"0 0 " (rows) " " (height)} preserveAspectRatio="none" aria-hidden="true" { (content) }
        }
    };
    let curves = html! {
        @for stretch in loops.iter().flat_map(|found| &found.stretches) {
            rect.loop x=(stretch.start) width=(stretch.len()) height=(top) {}
        }
        path.demand d=(outline(&pressure.demand, 0, top)) {}
        @if pressure.highest() > pressure.limit() { path.excess d=(outline(&pressure.demand, pressure.limit(), top)) {} }
    };
    let nests = html! {
        @for (index, found) in loops.iter().enumerate() {
            @for stretch in &found.stretches {
                rect.nest data-loop=(anchors.loop_id(index)) x=(stretch.start) y=(found.depth - 1) width=(stretch.len()) height="1" {
                    title { "loop of depth " (found.depth) ", instructions " (stretch.start) " to " (stretch.end - 1) }
                }
            }
        }
    };
    let strips =
        STRIPS.iter().map(|&(name, label)| (name, label, marks(section, name))).filter(|strip| !strip.2.is_empty());
    html! {
        figure.plot.main[is_main] style={"--from:0;--count:" (rows)} aria-label={(pressure.title) " demand along the code"} {
            div.scale { @for tick in ticks(top, if is_main { 6 } else { 3 }) { span style=(at_height(tick, top)) { (tick) } } }
            div.area {
                (canvas(top, curves))
                (steps(section, pressure, top, if is_main { 16 } else { 7 }))
                @if let Some(peak) = &pressure.peak {
                    a.peak href=(anchors.link(peak.at.position.row)) style={(at_height(peak.registers, top)) ";--row:" (peak.at.position.row)} {
                        "peak " (peak.registers)
                    }
                }
            }
            @if is_main {
                @if let Some(deepest) = loops.iter().map(|found| found.depth).max() {
                    div.label { "loops" } div.strip { (canvas(deepest, nests)) }
                }
                @for (name, label, path) in strips {
                    div.label { (label) } div.strip data-marks=(name) { (canvas(1, html! { path d=(path) {} })) }
                }
            }
            div.label { "no." }
            div.ticks { @for tick in 0..ROW_TICKS { span { ((rows - 1) * tick / (ROW_TICKS - 1)) } } }
        }
        @if is_main { p.readout { "Point at the plot to see an instruction. Click to go to it, or click a loop's bar to zoom." } }
    }
}

fn at_height(registers: u32, top: u32) -> String {
    format!("bottom:{:.1}%", 100.0 * f64::from(registers) / f64::from(top))
}

/// The area between `floor` and the demand above it.
fn outline(demand: &[u32], floor: u32, top: u32) -> String {
    let (mut path, mut level) = (format!("M0 {}", top - floor), floor);
    for (row, &registers) in demand.iter().enumerate() {
        if std::mem::replace(&mut level, registers.max(floor)) != level {
            _ = write!(path, "H{row}V{}", top.saturating_sub(level));
        }
    }
    _ = write!(path, "H{}V{}Z", demand.len(), top - floor);
    path
}

/// A line for each occupancy step. The present step is labelled first, and then those that have room, on a plot that is
/// `lines` of text high.
fn steps(section: &Section, pressure: &Pressure, top: u32, lines: u32) -> Markup {
    let mut steps: Vec<_> = pressure.group.steps.iter().filter(|step| top >= step.registers.into()).collect();
    steps.sort_by_key(|step| step.waves.abs_diff(pressure.waves));
    let mut labelled: Vec<u16> = Vec::new();
    let mut has_room = |registers: u16| {
        let has_room = labelled.iter().all(|other| u32::from(other.abs_diff(registers)) * lines >= top);
        labelled.extend(has_room.then_some(registers));
        has_room
    };
    html! {
        @for step in steps {
            div.step.present[step.waves == pressure.waves] style=(at_height(step.registers.into(), top)) {
                @if has_room(step.registers) { span { (step.registers) ": " (waves(section.target, step.waves)) } }
            }
        }
    }
}

/// A stroke through each row of the class `name`.
fn marks(section: &Section, name: &str) -> String {
    let rows = section.code.rows.iter().enumerate().filter(|(_, row)| class(row) == Some(name));
    rows.map(|(index, _)| format!("M{index}.5 0v1")).collect()
}

/// At most about `count` round numbers from 0 to below `end`.
fn ticks(end: u32, count: u32) -> impl Iterator<Item = u32> {
    let strides = (0..8).flat_map(|power| [1, 2, 5].map(|digit| digit * 10_u32.pow(power)));
    (0..end).step_by(strides.into_iter().find(|stride| stride * count >= end).unwrap_or(end) as usize)
}
