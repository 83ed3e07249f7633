//! The totals of each loop and of each source line.

use std::collections::BTreeMap;

use maud::{Markup, html};

use super::anchors::Anchors;
use super::totals::Totals;
use super::words::{cited, counted};
use crate::report::code::LoopRows;
use crate::report::{Build, Line, Section};

/// The head of a column by which its table can be sorted.
pub(super) fn heading(name: &str, is_number: bool) -> Markup {
    html! { th.number[is_number] { button type="button" { (name) } } }
}

pub(super) fn totals_headings() -> Markup {
    const NAMES: [&str; 7] =
        ["Peak demand", "Scratch spills", "Scratch reloads", "Lane spills", "Lane reloads", "Waits", "Instructions"];
    html! { @for name in NAMES { (heading(name, true)) } }
}

pub(super) fn totals_cells(section: &Section, totals: Totals) -> Markup {
    let has_lanes = section.target.amd().is_some();
    let figures = [
        totals.peak.map(|(demand, _)| demand),
        Some(totals.spills),
        Some(totals.reloads),
        Some(totals.lane_spills).filter(|_| has_lanes),
        Some(totals.lane_reloads).filter(|_| has_lanes),
        Some(totals.waits).filter(|_| section.has_waits),
        Some(totals.instructions),
    ];
    html! { @for figure in figures { td.number { @if let Some(figure) = figure { (figure) } @else { "–" } } } }
}

/// Each loop's link zooms the plots into it. Its totals include the loops inside it.
pub(super) fn loops(section: &Section, loops: &[LoopRows], anchors: Anchors) -> Markup {
    let lines_of = |found: &LoopRows| {
        let lines = found.rows().filter_map(|row| section.code.rows[row].line.as_ref());
        let first = lines.clone().min()?;
        Some((first, lines.filter(|line| line.file == first.file).map(|line| line.number).max()?))
    };
    html! {
        @if !loops.is_empty() {
            details.loops {
                summary { (counted(loops.len() as u32, "loop")) }
                div.scrolls {
                    table {
                        thead { tr { (heading("Loop", false)) (heading("Depth", true)) th { "Source" } (totals_headings()) } }
                        tbody {
                            @for (index, found) in loops.iter().enumerate() {
                                @let (span, id) = (found.span(), anchors.loop_id(index));
                                tr id=(id) data-from=(span.start) data-to=(span.end) {
                                    td { a href={"#" (id)} { (span.start) " to " (span.end - 1) } }
                                    td.number { (found.depth) }
                                    td {
                                        @if let Some((first, last)) = lines_of(found) {
                                            (cited(Some(first))) @if last > first.number { " to " (last) }
                                        }
                                    }
                                    (totals_cells(section, Totals::of(section, found.rows())))
                                }
                            }
                        }
                    }
                }
            }
        }
    }
}

/// Each line links to its instruction with the highest demand.
pub(super) fn source_lines(build: &Build, section: &Section, anchors: Anchors) -> Markup {
    let mut by_line: BTreeMap<&Line, Vec<usize>> = BTreeMap::new();
    for (index, row) in section.code.rows.iter().enumerate() {
        row.line.iter().for_each(|line| by_line.entry(line).or_default().push(index));
    }
    html! {
        @if !by_line.is_empty() {
            details.lines {
                summary { "Demand by source line" }
                div.scrolls {
                    table {
                        thead { tr { (heading("Line", false)) (totals_headings()) th { "Text" } } }
                        tbody {
                            @for (line, rows) in by_line {
                                @let totals = Totals::of(section, rows.iter().copied());
                                tr {
                                    td { a href=(anchors.link(totals.peak.map_or(rows[0], |(_, row)| row))) { (cited(Some(line))) } }
                                    (totals_cells(section, totals))
                                    td { @if let Some(text) = build.quotations.get(line) { code { (text) } } }
                                }
                            }
                        }
                    }
                }
            }
        }
    }
}
