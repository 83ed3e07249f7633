//! The table at the top, with a line for each function.

use maud::{Markup, html};

use super::anchors::Anchors;
use super::tables::{heading, totals_cells, totals_headings};
use super::totals::Totals;
use super::verdict::Outlook;
use super::words::waves;
use crate::report::{Build, Section};

/// One function of one build.
#[derive(Clone, Copy)]
pub(super) struct Entry<'a> {
    pub build: &'a Build,
    pub section: &'a Section,
    pub anchors: Anchors,
}

/// Each of `functions` has an entry for each build that holds it. They stay together when the table is sorted.
pub(super) fn overview(functions: &[Vec<Entry<'_>>], is_compared: bool) -> Markup {
    let cell = |figure: Option<String>| html! { td.number { (figure.as_deref().unwrap_or("–")) } };
    html! {
        div.scrolls {
            table.overview {
                thead {
                    tr {
                        (heading("Function", false))
                        @if is_compared { th { "Build" } }
                        @for name in ["Registers", "Occupancy", "To the next step"] { (heading(name, true)) }
                        (totals_headings())
                    }
                }
                @for entries in functions {
                    tbody {
                        @for Entry { build, section, anchors } in entries {
                            @let main = section.main_pressure();
                            tr {
                                td { a href={"#" (anchors.section())} { (section.display_name()) } }
                                @if is_compared { td { (build.name) } }
                                (cell(main.map(|main| main.used.to_string())))
                                (cell(section.waves().map(|count| waves(section.target, count))))
                                (cell(main.and_then(|main| Outlook::of(section, main).gap()).map(|gap| gap.to_string())))
                                (totals_cells(section, Totals::of_function(section)))
                            }
                        }
                    }
                }
            }
        }
    }
}
