//! Reads a TunableOp file.

use std::collections::HashMap;

use super::validators::{self, ARCHITECTURE, Validators};
use crate::error::{MAX_DAMAGED_RECORDS, TOO_MUCH_DAMAGE};
use crate::{Contents, Device, Entry, Error, Key, Record, Report, Result, Time};

/// With `PYTORCH_TUNABLEOP_BLAS_LOG=1`, a description of the call that starts like this follows the time.
const BLAS_LOG: &[u8] = b"BLAS_PARAMS:";

/// All that a TunableOp file says.
pub(super) struct Results {
    pub contents: Contents,
    pub version: String,
    /// The descriptions of calls, which PyTorch writes for people and does not read.
    pub blas_logs: HashMap<Key, String>,
}

impl Contents {
    /// Reads a TunableOp CSV file, whose lines are `operator,parameters,solution[,milliseconds]`.
    ///
    /// The operator becomes the name; the parameters and the solution become strings. Of a repeated key the
    /// first stays, as in PyTorch. A time of 0 or `inf` is no time. The file does not give a whole device, so the
    /// caller does, and its architecture must be the file's unless it is [`Device::any`]. The validators become each
    /// entry's version, as `NAME=VALUE` sorted by name and joined by `;`.
    pub fn from_tunable_op(location: &str, csv: &[u8], device: &Device) -> Result<Self> {
        read(location, csv, device).map(|results| results.contents)
    }
}

pub(super) fn read(location: &str, csv: &[u8], device: &Device) -> Result<Results> {
    let refuse = |message| Err(Error::Backend { location: location.into(), message });
    let mut contents = Contents { location: location.into(), ..Contents::default() };
    let (mut validators, mut blas_logs) = (Validators::new(), HashMap::new());
    let mut reader = csv::ReaderBuilder::new().has_headers(false).flexible(true).trim(csv::Trim::All).from_reader(csv);
    let mut row = csv::StringRecord::new();
    loop {
        let position = reader.position().clone();
        let outcome = match reader.read_record(&mut row) {
            Ok(false) => break,
            Ok(true) => {
                let end = reader.position().byte() as usize;
                let text = &csv[position.byte() as usize..end];
                let mut fields: Vec<_> = row.iter().collect();
                while fields.pop_if(|field| field.is_empty()).is_some() {}
                match fields[..] {
                    [] => Ok(()),
                    [kind, name, ref values @ ..] if kind.eq_ignore_ascii_case("Validator") => {
                        // As in PyTorch, the last value of a validator counts, but the first of a result.
                        validators.insert(name.to_ascii_uppercase(), values.join(","));
                        Ok(())
                    }
                    _ => record(device, &fields, matches!(csv[end - 1], b'\n' | b'\r')).map(|record| {
                        if let Some(at) = memchr::memmem::find(text, BLAS_LOG).filter(|_| fields.len() > 4) {
                            let log = String::from_utf8_lossy(&text[at..]).lines().next().map(str::to_owned);
                            blas_logs.entry(record.key.clone()).or_insert(log.unwrap_or_default());
                        }
                        contents.records.push(record);
                    }),
                }
            }
            Err(_) => Err(Error::Value("the line is not UTF-8".into())),
        };
        if let Err(error) = outcome {
            let line = line_of(csv, &position);
            contents.reports.push(Report::damaged_record(format_args!("{location}:{line}"), error));
        }
        if contents.reports.len() > MAX_DAMAGED_RECORDS {
            return refuse(format!("not a TunableOp file: {TOO_MUCH_DAMAGE}"));
        }
    }
    if csv.starts_with(b"\xff\xfe") || csv.starts_with(b"\xfe\xff") {
        return refuse("this is UTF-16 text; save it as UTF-8".into());
    }
    if validators.is_empty() {
        return refuse("not a TunableOp file: no line starts with `Validator` and a comma, its only separator".into());
    }
    if let Some(arch) = validators.get(ARCHITECTURE)
        && *device != Device::any()
        && Device::new(arch, 0, 0).gfx_name() != device.gfx_name()
    {
        return refuse(format!("it was tuned on {arch}, not on {device}"));
    }
    let version = validators::to_version(&validators);
    for record in &mut contents.records {
        record.entry.notes.version = Some(version.clone());
    }
    contents.sort();
    Ok(Results { contents, version, blas_logs })
}

/// A record's position is where the last one ended, which may be before line ends and blank lines.
fn line_of(csv: &[u8], position: &csv::Position) -> u64 {
    let skipped = csv[position.byte() as usize..].iter().take_while(|byte| matches!(byte, b'\r' | b'\n'));
    position.line() + skipped.filter(|&&byte| byte == b'\n').count() as u64
}

fn record(device: &Device, fields: &[&str], has_line_end: bool) -> Result<Record> {
    let damaged = |reason: &str| Err(Error::Value(reason.into()));
    let Some(([operator, parameters, solution], rest)) =
        fields.split_first_chunk().filter(|(required, _)| !required.contains(&""))
    else {
        return damaged("expected operator,parameters,solution and perhaps a time");
    };
    let time = match *rest {
        [] if !has_line_end => return damaged("the last row has no time and no line end, so it may be cut short"),
        [time] if !has_line_end && time.ends_with('.') => return damaged("the last row is cut short in its time"),
        [time, next, ..] if !time.contains('.') && next.starts_with(|letter: char| letter.is_ascii_digit()) => {
            return damaged("a number follows the time; write a decimal point, not a comma");
        }
        [] | ["", ..] => None,
        [time, ..] => measured(time)?,
    };
    let mut entry = Entry::new(solution)?;
    entry.notes.time = time;
    Ok(Record { device: device.clone(), key: Key::new(operator, parameters)?, entry })
}

/// PyTorch writes 0 for a result that it loaded without a time, and `inf` where no candidate could be timed.
fn measured(text: &str) -> Result<Option<Time>> {
    let ms: f64 = text.parse().map_err(|_| Error::Value(format!("`{text}` is not a time in milliseconds")))?;
    let is_timed = ms != 0.0 && ms != f64::INFINITY && !ms.is_nan();
    is_timed.then(|| Time::duration_of_ms(ms).map(Time::Measured)).transpose()
}
