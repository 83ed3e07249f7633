//! The picture of one group's demand: an SVG with a column for each row of code, or for several.

use std::fmt::Write;

use maud::{Markup, html};

use super::anchors::Anchors;
use super::words::waves;
use super::{Kind, Pressure, Row, Section};

/// The columns lie between these.
const LEFT: f32 = 64.0;
const RIGHT: f32 = 1040.0;
const WIDTH: f32 = 1160.0;
const TOP: f32 = 18.0;
/// The height of a strip of marks, and of a line of text.
const LINE: f32 = 15.0;

type IsMarked = fn(&Row) -> bool;

struct Scale {
    rows: usize,
    registers: u32,
    bottom: f32,
}

impl Scale {
    fn x(&self, row: usize) -> f32 {
        tenths(LEFT + (RIGHT - LEFT) * row as f32 / self.rows.max(1) as f32)
    }

    fn y(&self, registers: u32) -> f32 {
        tenths(self.bottom - (self.bottom - TOP) * registers as f32 / self.registers as f32)
    }

    /// How many rows share a column.
    fn rows_in_column(&self) -> usize {
        self.rows.div_ceil((RIGHT - LEFT) as usize).max(1)
    }

    fn width(&self, rows: std::ops::Range<usize>) -> f32 {
        tenths(self.x(rows.end) - self.x(rows.start)).max(1.0)
    }
}

fn tenths(number: f32) -> f32 {
    (number * 10.0).round() / 10.0
}

/// The plot of `pressure`. The one that `is_main` is taller, and has the marks.
pub(super) fn plot(section: &Section, pressure: &Pressure, anchors: Anchors, is_main: bool) -> Markup {
    let registers = pressure.highest().max(pressure.limit()) * 21 / 20 + 1;
    let scale = Scale { rows: section.code.rows.len(), registers, bottom: if is_main { 250.0 } else { 110.0 } };
    let loops = section.code.loops();
    let strips: [(_, IsMarked); 3] = [
        ("spill", |row| row.kind == Kind::Spill),
        ("reload", |row| row.kind == Kind::Reload),
        ("wait", |row| !row.awaited.is_empty()),
    ];
    let strip = |index: usize| scale.bottom + 4.0 + LINE * index as f32;
    let axis = strip(if is_main { 1 + strips.len() } else { 0 }) + LINE - 4.0;
    let deepest = loops.iter().map(|&(_, depth)| depth).max().unwrap_or(1) as f32;
    html! {
        svg viewBox={"0 0 " (WIDTH) " " (axis + 6.0)} role="img" aria-label={(pressure.title) " demand along the code"} {
            @for (rows, _) in &loops {
                rect.loop x=(scale.x(rows.start)) y=(TOP) width=(scale.width(rows.clone())) height=(scale.bottom - TOP) {}
            }
            path.demand d=(outline(&scale, &pressure.demand, 0)) {}
            @if pressure.highest() > pressure.limit() {
                path.excess d=(outline(&scale, &pressure.demand, pressure.limit())) {}
            }
            (steps(section, pressure, &scale))
            @for tick in ticks(registers as usize, if is_main { 6 } else { 3 }) {
                text.end x=(LEFT - 6.0) y=(scale.y(tick as u32) + 4.0) { (tick) }
            }
            @for tick in ticks(scale.rows, 10) {
                text.middle x=(scale.x(tick)) y=(axis) { (tick) }
            }
            text x=(RIGHT + 30.0) y=(axis) { "instruction" }
            rect.area x=(LEFT) y=(TOP) width=(RIGHT - LEFT) height=(scale.bottom - TOP) {}
            @if let Some(peak) = &pressure.peak {
                @let (x, y) = (scale.x(peak.at.row).midpoint(scale.x(peak.at.row + 1)), scale.y(peak.registers));
                a href=(anchors.link(peak.at.row)) {
                    circle.peak cx=(x) cy=(y) r="4" {}
                    text.middle.peak x=(x) y=(y - 8.0) { "peak " (peak.registers) }
                }
            }
            @if is_main {
                text.end x=(LEFT - 6.0) y=(strip(0) + 10.0) { "loops" }
                @for (rows, depth) in &loops {
                    @let height = tenths((LINE - 3.0) / deepest);
                    a href=(anchors.link(rows.start)) {
                        rect.nest x=(scale.x(rows.start)) y=(tenths(strip(0) + height * (depth - 1) as f32))
                            width=(scale.width(rows.clone())) height=(height) {
                            title { "loop of depth " (depth) ", instructions " (rows.start) " to " (rows.end - 1) }
                        }
                    }
                }
                @for (index, (name, is_marked)) in strips.into_iter().enumerate() {
                    text.end x=(LEFT - 6.0) y=(strip(index + 1) + 10.0) { (name) "s" }
                    g class=(name) { (marks(section, &scale, anchors, strip(index + 1), is_marked)) }
                }
            }
        }
    }
}

/// The area between `floor` and the demand above it. A column is as high as the highest of its rows.
fn outline(scale: &Scale, demand: &[u32], floor: u32) -> String {
    let mut path = format!("M{LEFT} {}", scale.y(floor));
    let mut level = floor;
    for (column, rows) in demand.chunks(scale.rows_in_column()).enumerate() {
        let highest = rows.iter().copied().fold(floor, u32::max);
        if std::mem::replace(&mut level, highest) != highest {
            _ = write!(path, "H{}V{}", scale.x(column * scale.rows_in_column()), scale.y(highest));
        }
    }
    _ = write!(path, "H{RIGHT}V{}Z", scale.y(floor));
    path
}

/// A line for each occupancy step. The present step is labelled first, and then those that have room.
fn steps(section: &Section, pressure: &Pressure, scale: &Scale) -> Markup {
    let mut steps: Vec<_> =
        pressure.group.steps.iter().filter(|step| scale.registers >= step.registers.into()).collect();
    steps.sort_by_key(|step| step.waves.abs_diff(pressure.waves));
    let mut labelled: Vec<f32> = Vec::new();
    let mut has_room = |y: f32| {
        let has_room = labelled.iter().all(|other| (other - y).abs() >= LINE - 3.0);
        labelled.extend(has_room.then_some(y));
        has_room
    };
    html! {
        @for step in steps {
            @let y = scale.y(step.registers.into());
            g.step.present[step.waves == pressure.waves] {
                line x1=(LEFT) x2=(RIGHT + 4.0) y1=(y) y2=(y) {}
                @if has_room(y) {
                    text x=(RIGHT + 8.0) y=(y + 4.0) { (step.registers) ": " (waves(section.target, step.waves)) }
                }
            }
        }
    }
}

/// A mark for each column that has such a row, which links to the first of them.
fn marks(section: &Section, scale: &Scale, anchors: Anchors, y: f32, is_marked: IsMarked) -> Markup {
    let size = scale.rows_in_column();
    let columns = section.code.rows.chunks(size).enumerate();
    let marked = columns.filter_map(|(column, rows)| Some(column * size + rows.iter().position(is_marked)?));
    html! {
        @for row in marked {
            @let width = tenths(scale.width(row..row + 1) * 0.8).max(1.2);
            a href=(anchors.link(row)) { rect x=(scale.x(row)) y=(y) width=(width) height=(LINE - 3.0) {} }
        }
    }
}

/// At most about `count` round numbers from 0 to below `end`.
fn ticks(end: usize, count: usize) -> impl Iterator<Item = usize> {
    let strides = (0..10).flat_map(|power| [1, 2, 5].map(|digit| digit * 10_usize.pow(power)));
    (0..end).step_by(strides.into_iter().find(|stride| stride * count >= end).unwrap_or(end))
}
