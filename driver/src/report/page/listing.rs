//! The code, with the buttons that move through it.
//!
//! It is a single stop for the Tab key. The arrow keys move between its rows, and the script makes the links of the
//! current row stops too.

use gpu_flow::{ControlFlow, EntityRef};
use maud::{Markup, html};

use super::anchors::Anchors;
use crate::report::code::DEEPEST_LOOP;
use crate::report::{Awaited, Kind, MOST_LINKS, Row, Section};

/// The browser lays out the code in runs of this many rows, as they come into sight.
const RUN: usize = 100;

/// The class of a row's element.
pub(super) fn class(row: &Row) -> Option<&'static str> {
    match row.kind {
        Kind::Spill => Some("spill"),
        Kind::Reload => Some("reload"),
        Kind::LaneSpill | Kind::LaneReload => Some("lane"),
        Kind::Plain => (!row.awaited.is_empty()).then_some("wait"),
    }
}

pub(super) fn listing(section: &Section, anchors: Anchors) -> Markup {
    let (code, main) = (&section.code, section.main_pressure());
    let (depths, peak) = (code.depths(), main.and_then(|main| Some(main.peak.as_ref()?.at.position)));
    let places = code.blocks.blocks().flat_map(|block| {
        let rows = code.blocks.block_insts(block).indices();
        rows.clone().map(move |index| (index, block.index(), index == rows.start))
    });
    let searches = [
        ("spill", "Next spill"),
        ("reload", "Next reload"),
        ("lane", "Next lane spill or reload"),
        ("wait", "Next wait"),
    ];
    html! {
        div.tools {
            @for (name, label) in searches.into_iter().filter(|(name, _)| code.rows.iter().any(|row| class(row) == Some(name))) {
                button type="button" data-next=(name) { (label) }
            }
            button.unzoom type="button" hidden { "Whole function" }
            output aria-live="polite" {}
        }
        div.listing tabindex="0" role="group" aria-label="The code. The arrow keys move through it." {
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
                            @if let Some(peak) = peak.filter(|peak| peak.row == index) {
                                mark { @if peak.is_exact { "peak" } @else { "near the peak" } }
                            }
                            @if let Some(line) = &row.line { cite { (line) } }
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
                " " a href=(anchors.link(row)) tabindex="-1" { (row) }
            }
            @if rows.len() > MOST_LINKS { " and more" }
            @if let [row] = rows[..] { " " (section.code.rows[row].text) }
            @if *is_partial { "; the search for earlier instructions was given up" }
        }
    }
}
