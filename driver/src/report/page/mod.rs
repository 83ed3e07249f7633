//! The page. `maud` escapes everything that comes from the input.

mod anchors;
mod listing;
mod live_values;
mod overview;
mod plot;
mod tables;
mod totals;
mod verdict;
mod words;

use std::collections::HashMap;

use maud::{DOCTYPE, Markup, PreEscaped, html};

use super::{Build, Section};
use anchors::Anchors;
use overview::Entry;

/// `builds` are one, or two that are compared.
pub(super) fn page(builds: &[Build], warnings: &[String]) -> Markup {
    let title = builds.iter().map(|build| build.name.as_str()).collect::<Vec<_>>().join(" against ");
    let functions = by_function(builds);
    html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                title { (title) ": registers and waits" }
                style { (PreEscaped(include_str!("page.css"))) }
            }
            body {
                @if functions.iter().flatten().next().is_some() { a.skip href="#f0" { "Skip to the first function" } }
                h1 { (title) }
                @for warning in warnings { p.note { (warning) } }
                main {
                    (overview::overview(&functions, builds.len() > 1))
                    @for entry in functions.iter().flatten() { (section(entry, builds.len() > 1)) }
                }
                footer {
                    "Made by gpu-passes " (env!("CARGO_PKG_VERSION")) ". Spills and reloads are counted in registers. "
                    "All counts are static; nothing here was timed."
                }
                script { (PreEscaped(include_str!("page.js"))) }
            }
        }
    }
}

/// The sections, with those of one name from different builds together.
fn by_function(builds: &[Build]) -> Vec<Vec<Entry<'_>>> {
    let mut functions: Vec<Vec<(&Build, &Section)>> = Vec::new();
    let mut indices = HashMap::new();
    for build in builds {
        // A name can occur more than once, as for the SIMD widths of one kernel.
        let mut occurrences: HashMap<_, usize> = HashMap::new();
        for section in &build.sections {
            let name = crate::files::names::lasting(&section.name);
            let occurrence = *occurrences.entry(name).and_modify(|count| *count += 1).or_default();
            let index = *indices.entry((name, occurrence)).or_insert(functions.len());
            functions.resize_with(functions.len().max(index + 1), Vec::new);
            functions[index].push((build, section));
        }
    }
    let mut numbers = 0..;
    let mut entry = |(build, section)| Entry { build, section, anchors: Anchors(numbers.next().unwrap_or_default()) };
    functions.into_iter().map(|sections| sections.into_iter().map(&mut entry).collect()).collect()
}

fn section(&Entry { build, section, anchors }: &Entry<'_>, is_compared: bool) -> Markup {
    let (main, loops) = (section.main_pressure(), section.code.loops());
    let others = section.pressures.iter().rev().skip(1).filter(|other| other.peak.is_some());
    html! {
        section id=(anchors.section()) data-rows=(section.code.rows.len()) tabindex="-1" {
            h2 title=(section.name) {
                (section.display_name()) " "
                small { (section.target.name) ", " (section.width) @if is_compared { ", from " (build.name) } }
            }
            @for note in &section.notes { p.note { (note) } }
            @if let Some(main) = main {
                h3 { (main.title) " demand" }
                (verdict::verdict(section, main))
                (live_values::by_source_line(build, main))
                (plot::plot(section, main, &loops, anchors, true))
            }
            (listing::listing(section, anchors))
            (tables::loops(section, &loops, anchors))
            @if let Some(main) = main { (live_values::table(section, main, anchors, true)) }
            (tables::source_lines(build, section, anchors))
            @for other in others {
                h3 { (other.title) " demand" }
                (verdict::verdict(section, other))
                (plot::plot(section, other, &loops, anchors, false))
                (live_values::table(section, other, anchors, false))
            }
        }
    }
}
