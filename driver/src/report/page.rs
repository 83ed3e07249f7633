//! The page's text and tables. `maud` escapes everything that comes from the input.

use gpu_flow::{ControlFlow, EntityRef};
use maud::{DOCTYPE, Markup, PreEscaped, html};

use super::anchors::Anchors;
use super::code::DEEPEST_LOOP;
use super::plot::plot;
use super::pressure::Peak;
use super::words::{counted, waves};
use super::{Awaited, Kind, MOST_LINKS, Pressure, Row, Section};

/// The browser lays out the code in runs of this many rows, as they come into sight.
const RUN: usize = 100;

pub(super) fn page(name: &str, sections: &[Section], warnings: &[String]) -> Markup {
    html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                title { (name) ": registers and waits" }
                style { (PreEscaped(include_str!("page.css"))) }
            }
            body {
                h1 { (name) }
                @for warning in warnings { p.note { (warning) } }
                (overview(sections))
                @for (index, function) in sections.iter().enumerate() { (section(function, Anchors(index))) }
                footer {
                    "Made by gpu-passes " (env!("CARGO_PKG_VERSION")) ". Demand is what is live before anything is "
                    "spilled. All counts are static; nothing here was timed."
                }
                script { (PreEscaped(include_str!("page.js"))) }
            }
        }
    }
}

fn overview(sections: &[Section]) -> Markup {
    let headings =
        ["Instructions", "Peak demand", "Registers", "Occupancy", "To the next step", "Spills", "Reloads", "Waits"];
    let figures = |section: &Section| {
        let (code, main) = (&section.code, section.pressures.last());
        let number = |count: usize| Some(count.to_string());
        [
            number(code.rows.len()),
            main.map(|main| main.highest().to_string()),
            main.map(|main| main.used.to_string()),
            section.waves().map(|count| waves(section.target, count)),
            main.and_then(|main| gap(section, main)).map(|gap| gap.to_string()),
            number(code.count(|row| row.kind == Kind::Spill)),
            number(code.count(|row| row.kind == Kind::Reload)),
            number(code.count(|row| !row.awaited.is_empty())).filter(|_| section.has_waits),
        ]
    };
    html! {
        table.overview {
            tr { th { "Function" } @for heading in headings { th.number { (heading) } } }
            @for (index, section) in sections.iter().enumerate() {
                tr {
                    td { a href={"#" (Anchors(index).section())} { (section.name) } }
                    @for figure in figures(section) { td.number { (figure.as_deref().unwrap_or("–")) } }
                }
            }
        }
    }
}

/// How many registers must go for the next step, if that would raise occupancy. The allocator spreads out
/// within its step, so demand is what counts unless that fits already.
fn gap(section: &Section, pressure: &Pressure) -> Option<u32> {
    let step = u32::from(pressure.step_up().filter(|_| pressure.waves < section.max_waves)?.registers);
    Some(if pressure.highest() > step { pressure.highest() } else { pressure.used }.saturating_sub(step))
}

fn section(section: &Section, anchors: Anchors) -> Markup {
    let mut pressures = section.pressures.iter().rev();
    html! {
        section id=(anchors.section()) data-rows=(section.code.rows.len()) {
            h2 { (section.name) " " small { (section.target.name) ", " (section.width) } }
            @for note in &section.notes { p.note { (note) } }
            @let main = pressures.next();
            @if let Some(main) = main {
                h3 { (main.title) " demand" }
                (verdict(section, main))
                (plot(section, main, anchors, true))
                p.readout { "Point at the plot to see an instruction, and click to go to it." }
            }
            (listing(section, anchors))
            @if let Some(main) = main { (live_values(main, anchors, true)) }
            @for other in pressures.filter(|other| other.peak.is_some()) {
                h3 { (other.title) " demand" }
                (verdict(section, other))
                (plot(section, other, anchors, false))
                (live_values(other, anchors, false))
            }
        }
    }
}

/// Where the function stands among the steps of one group.
fn verdict(section: &Section, pressure: &Pressure) -> Markup {
    let (peak, limit) = (pressure.highest(), pressure.limit());
    let (waves, registers) = (|count| waves(section.target, count), |count| counted(count, "register"));
    html! {
        p.verdict {
            "Demand peaks at " (registers(peak)) ". The code takes " (pressure.used)
            @if pressure.group.steps.len() == 1 { " of " (limit) ". " }
            @else { ", which allows " (waves(pressure.waves)) ". " }
            @if peak > limit {
                strong { (registers(peak - limit)) " too many" } " to fit in " (limit) " without spilling or recomputing. "
            }
            @match (pressure.step_up(), gap(section, pressure)) {
                (Some(step), Some(gap)) => {
                    strong { (registers(gap)) " to the next step" } ": " (waves(step.waves)) " at " (step.registers) ". "
                    @if peak <= step.registers.into() {
                        "Demand alone would fit; alignment, fixed registers or an option account for the rest. "
                    }
                }
                (Some(_), None) => {
                    "Fewer registers gain nothing: local memory, workgroup size or an attribute holds it to "
                    (waves(section.max_waves)) ". "
                }
                (None, _) if pressure.group.steps.len() > 1 => { "That is the highest step. " }
                (None, _) => {}
            }
            @if let Some(step) = pressure.step_down().filter(|step| peak <= limit && step.waves < section.max_waves) {
                "Demand can grow by " (limit - peak) " before it drops to " (waves(step.waves)) "."
            }
        }
    }
}

fn live_values(pressure: &Pressure, anchors: Anchors, is_open: bool) -> Markup {
    let Some(Peak { at, live, .. }) = &pressure.peak else { return html! {} };
    let size = |bytes: u32| match u32::from(pressure.group.register_bytes) {
        whole if bytes.is_multiple_of(whole) => (bytes / whole).to_string(),
        _ => counted(bytes, "byte"),
    };
    html! {
        details open[is_open] {
            summary { (counted(live.len() as u32, "value")) " live at the " (pressure.title) " peak" }
            p { "At " a href=(anchors.link(at.row)) { (at.row) } ": " code { (at.text) } }
            div.values {
                table {
                    tr { th { "Value" } th.number { "Registers" } th.number { "Next read" } th { "Last written" } }
                    @for value in live {
                        tr {
                            td { code { (value.name) } }
                            td.number { (size(value.bytes)) }
                            td.number { @if let Some(row) = value.read { a href=(anchors.link(row)) { (row) } } }
                            td {
                                @if let Some(place) = &value.written {
                                    a href=(anchors.link(place.row)) { (place.row) } " " code { (place.text) }
                                }
                            }
                        }
                    }
                }
            }
        }
    }
}

fn listing(section: &Section, anchors: Anchors) -> Markup {
    let (code, main) = (&section.code, section.pressures.last());
    let (depths, peak) = (code.depths(), main.and_then(|main| Some(main.peak.as_ref()?.at.row)));
    let places = code.blocks.blocks().flat_map(|block| {
        let rows = code.blocks.block_insts(block).indices();
        rows.clone().map(move |index| (index, block.index(), index == rows.start))
    });
    let class = |row: &Row| match row.kind {
        Kind::Spill => Some("spill"),
        Kind::Reload => Some("reload"),
        Kind::Plain => (!row.awaited.is_empty()).then_some("wait"),
    };
    html! {
        div.listing {
            header { i { "no." } b { "live" } code { "finished code; a bar for each loop around it" } }
            @for run in places.collect::<Vec<_>>().chunks(RUN) {
                div.run style={"contain-intrinsic-height:auto " (run.len() * 18) "px"} {
                    @for &(index, block, is_first) in run {
                        @let (row, bars) = (&code.rows[index], "│".repeat(depths[block].min(DEEPEST_LOOP) as usize));
                        @if is_first && !code.labels[block].is_empty() { h4 { (code.labels[block]) ":" } }
                        p id=(anchors.id(index)) class=[class(row)] {
                            i { (index) }
                            b { @if let Some(main) = main { (main.demand[index]) } }
                            @if !bars.is_empty() { u { (bars) } }
                            code { (row.text) }
                            @if peak == Some(index) { mark { "peak" } }
                            @for awaited in &row.awaited { (links(section, awaited, anchors)) }
                        }
                    }
                }
            }
        }
    }
}

fn links(section: &Section, Awaited { why, rows, is_partial }: &Awaited, anchors: Anchors) -> Markup {
    html! {
        span {
            (why)
            @if !rows.is_empty() { " ←" } @else if !is_partial { "; nothing of this function is in flight" }
            @for &row in rows.iter().take(MOST_LINKS) {
                " " a href=(anchors.link(row)) { (row) }
            }
            @if rows.len() > MOST_LINKS { " and more" }
            @if let [row] = rows[..] { " " (section.code.rows[row].text) }
            @if *is_partial { "; the search for earlier instructions was given up" }
        }
    }
}
