//! Adds the source lines to the instructions of findings.

use gpu_formats::source_lines::{self, Address, Location};

use crate::files::{Event, Format, HazardReport, Input, Options, Site, SourceLine};

/// `report` is on `input`. Debug information is read only if there is a finding.
pub(super) fn add_source_lines(report: &mut HazardReport, input: &Input, options: &Options) {
    let mut sites: Vec<&mut Site> = Vec::new();
    for finding in &mut report.findings {
        sites.push(&mut finding.at);
        sites.extend(finding.causes.iter_mut().filter_map(|cause| cause.at.as_mut()));
    }
    if sites.is_empty() || report.target == gpu_targets::DG2.name {
        return;
    }
    let locations = match (input.format(), input.text()) {
        (Format::CodeObject, _) => {
            sites.retain(|site| site.address.is_some());
            let addresses = sites
                .iter()
                .map(|site| Address { section: site.section.as_deref(), address: site.address.unwrap_or(0) });
            source_lines::in_code_object(&input.bytes, &addresses.collect::<Vec<_>>()).unwrap_or_else(|error| {
                options.tell(Event::Warning(&format!("{}: its debug information cannot be read: {error}", input.name)));
                Vec::new()
            })
        }
        (Format::Assembly, Ok(text)) if report.lines_of.is_none() => {
            source_lines::in_assembly(text, &sites.iter().map(|site| site.line).collect::<Vec<_>>())
        }
        _ => return,
    };
    for (site, location) in sites.into_iter().zip(locations) {
        site.source = location.map(|Location { file, line, column }| SourceLine { file, line, column });
    }
}
