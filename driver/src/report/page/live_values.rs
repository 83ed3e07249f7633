//! The values that are live at the peak.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use maud::{Markup, html};

use super::anchors::Anchors;
use super::tables::heading;
use super::words::{cited, counted};
use crate::report::peak::{Live, Peak, Place};
use crate::report::{Build, Line, Pressure, Section};

/// The source lines that are named above the plot.
const MOST_LINES: usize = 5;

/// The source lines whose results take the most registers at the peak.
pub(super) fn by_source_line(build: &Build, pressure: &Pressure) -> Markup {
    let line_of = |place: &'_ Option<Place>| place.as_ref().and_then(|place| place.line.clone());
    let mut by_line: BTreeMap<Line, Vec<&Live>> = BTreeMap::new();
    for value in pressure.peak.iter().flat_map(|peak| &peak.live) {
        line_of(&value.written).into_iter().for_each(|line| by_line.entry(line).or_default().push(value));
    }
    let registers = |values: &[&Live]| {
        values.iter().map(|value| value.bytes).sum::<u32>().div_ceil(pressure.group.register_bytes.into())
    };
    let mut lines: Vec<_> = by_line.into_iter().collect();
    lines.sort_by_key(|(_, values)| Reverse(registers(values)));
    html! {
        @if !lines.is_empty() {
            ul.holders aria-label="What is live at the peak, by the line that wrote it" {
                @for (line, values) in lines.iter().take(MOST_LINES) {
                    @let variables: BTreeSet<_> = values.iter().filter_map(|value| value.variable.as_ref()).collect();
                    @let reads: BTreeSet<_> = values.iter().filter_map(|value| line_of(&value.read)).collect();
                    li {
                        (counted(registers(values), "register")) " written at " (cited(Some(line)))
                        @for variable in variables.iter().take(MOST_LINES) { ", " code { (variable) } }
                        @for (index, read) in reads.iter().take(MOST_LINES).enumerate() {
                            @if index == 0 { ", next read at " } @else { " and " } (cited(Some(read)))
                        }
                        @if let Some(text) = build.quotations.get(line) { code.quoted { (text) } }
                    }
                }
            }
        }
    }
}

pub(super) fn table(section: &Section, pressure: &Pressure, anchors: Anchors, is_open: bool) -> Markup {
    let Some(Peak { at, live, .. }) = &pressure.peak else { return html! {} };
    let size = |bytes: u32| match u32::from(pressure.group.register_bytes) {
        whole if bytes.is_multiple_of(whole) => (bytes / whole).to_string(),
        _ => counted(bytes, "byte"),
    };
    // A link shows the row that it leads to. Only a guess shows the instruction as it was before allocation.
    let shown = |Place { position, line, text }: &Place| {
        let text = section.code.rows.get(position.row).filter(|_| position.is_exact).map_or(text, |row| &row.text);
        html! { (anchors.number(*position)) " " (cited(line.as_ref())) " " code { (text) } }
    };
    html! {
        details open[is_open] {
            summary { (counted(live.len() as u32, "value")) " live at the " (pressure.title) " peak" }
            p { "At " (shown(at)) }
            div.scrolls {
                table {
                    thead {
                        tr { (heading("Value", false)) (heading("Registers", true)) (heading("Next read", false)) (heading("Last written", false)) }
                    }
                    tbody {
                        @for value in live {
                            tr {
                                td { code { (value.name) } @if let Some(variable) = &value.variable { " " (variable) } }
                                td.number { (size(value.bytes)) }
                                td { @if let Some(read) = &value.read { (anchors.number(read.position)) " " (cited(read.line.as_ref())) } }
                                td { @if let Some(written) = &value.written { (shown(written)) } }
                            }
                        }
                    }
                }
            }
        }
    }
}
