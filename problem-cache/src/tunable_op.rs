//! Imports PyTorch's TunableOp results.

use std::collections::BTreeMap;

use crate::error::{MAX_DAMAGED_RECORDS, TOO_MUCH_DAMAGE};
use crate::{Contents, Device, Entry, Error, Key, Record, Report, Result, Time};

impl Contents {
    /// Reads a TunableOp CSV file, whose lines are `operator,parameters,solution[,milliseconds]`.
    ///
    /// The operator becomes the name; the parameters and the solution become strings. Of a repeated key the
    /// first stays, as in PyTorch. The file does not give a whole device, so the caller does, and its
    /// architecture must be the file's. The validators become each entry's version, as `NAME=VALUE` sorted
    /// by name and joined by `;`.
    pub fn from_tunable_op(location: &str, csv: &[u8], device: &Device) -> Result<Self> {
        let refuse = |message| Err(Error::Backend { location: location.into(), message });
        let mut contents = Self { location: location.into(), ..Self::default() };
        let mut validators = BTreeMap::new();
        let mut reader = csv::ReaderBuilder::new();
        let reader = reader.has_headers(false).flexible(true).trim(csv::Trim::All).from_reader(csv);
        for row in reader.into_records() {
            let position = row.as_ref().map_or_else(csv::Error::position, csv::StringRecord::position);
            let line = position.map_or(0, |position| line_of(csv, position));
            let read = row.map_err(|_| Error::Value("the line is not UTF-8".into())).and_then(|row| {
                let mut fields: Vec<_> = row.iter().collect();
                while fields.pop_if(|field| field.is_empty()).is_some() {}
                match fields[..] {
                    [] => {}
                    [kind, name, ref values @ ..] if kind.eq_ignore_ascii_case("Validator") => {
                        validators.entry(name.to_ascii_uppercase()).or_insert_with(|| values.join(","));
                    }
                    _ => contents.records.push(record(device, &fields)?),
                }
                Ok(())
            });
            if let Err(error) = read {
                contents.reports.push(Report::damaged_record(format_args!("{location}:{line}"), error));
            }
            if contents.reports.len() > MAX_DAMAGED_RECORDS {
                return refuse(format!("not a TunableOp file: {TOO_MUCH_DAMAGE}"));
            }
        }
        if validators.is_empty() {
            return refuse("not a TunableOp file: no line starts with `Validator` and a comma".into());
        }
        if let Some(arch) = validators.get("GCN_ARCH_NAME")
            && Device::new(arch, 0, 0).gfx_name() != device.gfx_name()
        {
            return refuse(format!("it was tuned on {arch}, not on {device}"));
        }
        let version = validators.iter().map(|(name, value)| format!("{name}={value}")).collect::<Vec<_>>().join(";");
        for record in &mut contents.records {
            record.entry.notes.version = Some(version.clone());
        }
        contents.sort();
        Ok(contents)
    }
}

/// A record's position is where the last one ended, which may be before line ends and blank lines.
fn line_of(csv: &[u8], position: &csv::Position) -> u64 {
    let skipped = csv[position.byte() as usize..].iter().take_while(|byte| matches!(byte, b'\r' | b'\n'));
    position.line() + skipped.filter(|&&byte| byte == b'\n').count() as u64
}

fn record(device: &Device, fields: &[&str]) -> Result<Record> {
    let (operator, parameters, solution, time) = match *fields {
        [operator, parameters, solution] if !fields.contains(&"") => (operator, parameters, solution, None),
        [operator, parameters, solution, time] if !fields.contains(&"") => (operator, parameters, solution, Some(time)),
        _ => return Err(Error::Value("expected operator,parameters,solution and perhaps a time".into())),
    };
    let mut entry = Entry::new(solution)?;
    if let Some(time) = time {
        let ms = time.parse().map_err(|_| Error::Value(format!("`{time}` is not a time in milliseconds")))?;
        entry = entry.measured(Time::duration_of_ms(ms)?);
    }
    Ok(Record { device: device.clone(), key: Key::new(operator, parameters)?, entry })
}
