//! One connection to MIGraphX's table.
//!
//! A lookup goes through the table's index, which finds only the canonical spelling. MIGraphX accepts any,
//! so after a miss in a file that another program wrote last, that device's rows are surveyed once: each *odd*
//! row (spelled another way, null or damaged) goes into a temporary table, which SQLite spills to disk. Our
//! first write tidies the odd rows away and marks the file; triggers clear the mark at anyone else's.

use std::collections::HashSet;
use std::path::Path;
use std::time::Duration;

use rusqlite::types::ValueRef;
use rusqlite::{Connection, OpenFlags, OptionalExtension, Params, Row};

use crate::backend::row::{self, RowReader};
use crate::{Device, Entry, Error, FORMAT_VERSION, Key, Record, Report, ReportKind, Solution};

#[derive(Debug, thiserror::Error)]
pub(super) enum Failure {
    #[error(transparent)]
    Sqlite(#[from] rusqlite::Error),
    #[error(transparent)]
    Cache(#[from] Error),
}

type Result<T> = std::result::Result<T, Failure>;

/// Short, even pauses share the file more fairly than SQLite's own growing ones.
const BUSY_PAUSE: Duration = Duration::from_millis(2);
/// Ten minutes of them.
const BUSY_TRIES: i32 = 300_000;

const FIND: &str = "SELECT solution FROM solutions WHERE device_key = ?1 AND problem_key = ?2";
const FIND_ODD: &str = "SELECT solution FROM temp.odd WHERE device_key = ?1 AND problem_key = ?2";
const ALL: &str = "SELECT device_key, problem_key, solution FROM solutions";
const NEW_ODD: &str = "DROP TABLE IF EXISTS temp.odd;
    CREATE TEMP TABLE odd (old_device, old_problem, device_key, problem_key, solution, UNIQUE (device_key, problem_key))";

#[derive(Debug)]
pub(super) struct Session {
    pub db: Connection,
    pub reports: Vec<Report>,
    location: String,
    state: State,
}

/// What is known of the file as of `data_version`.
#[derive(Debug, Default)]
struct State {
    data_version: Option<i64>,
    has_solutions: bool,
    has_notes: bool,
    tidy: bool,
    /// Whether `temp.odd` has the odd rows of the whole table.
    surveyed: bool,
    /// Each way in which the table spells a device, once a lookup has needed them.
    spellings: Option<Vec<Spelling>>,
    needs_copy: bool,
}

/// A distinct cell of the column `device_key`.
#[derive(Debug)]
struct Spelling {
    cell: Vec<u8>,
    is_text: bool,
    /// `None` if the cell is damaged.
    device: Option<Device>,
    /// Whether `temp.odd` has the odd rows under this cell.
    surveyed: bool,
}

impl Spelling {
    fn value(&self) -> ValueRef<'_> {
        if self.is_text { ValueRef::Text(&self.cell) } else { ValueRef::Blob(&self.cell) }
    }
}

impl Session {
    pub fn open(location: &str, path: &Path, flags: OpenFlags) -> Result<Self> {
        let mut db = Connection::open_with_flags(path, flags | OpenFlags::SQLITE_OPEN_NO_MUTEX)?;
        db.busy_handler(Some(|tries| {
            std::thread::sleep(BUSY_PAUSE);
            tries < BUSY_TRIES
        }))?;
        Ok(Self { db, reports: Vec::new(), location: location.into(), state: State::default() })
    }

    pub fn execute(&self, sql: &str, params: impl Params) -> Result<()> {
        self.db.prepare_cached(sql)?.execute(params)?;
        Ok(())
    }

    /// The first cell of the first row.
    pub fn cell(&self, sql: &str, params: impl Params) -> Result<Option<Vec<u8>>> {
        Ok(self.db.prepare_cached(sql)?.query_row(params, |row| Ok(bytes(row, 0).to_vec())).optional()?)
    }

    /// At the start of each transaction: learns what others have changed.
    pub fn inspect(&mut self) -> Result<()> {
        let integer = |sql| self.db.prepare_cached(sql)?.query_row([], |row| row.get::<_, i64>(0));
        let data_version = Some(integer("PRAGMA data_version")?);
        if data_version == self.state.data_version {
            return Ok(());
        }
        let format = integer("PRAGMA user_version")?;
        if format > FORMAT_VERSION.into() {
            return Err(Error::NewerFormat { location: self.location.clone(), found: format.to_string() }.into());
        }
        let mut names = self.db.prepare("SELECT lower(name) FROM sqlite_schema")?;
        let names: Vec<String> = names.query_map([], |row| row.get(0))?.collect::<rusqlite::Result<_>>()?;
        let has = |name: &str| names.iter().any(|found| found == name);
        let has_all = ["notes", "tidy", "on_insert", "on_update", "on_delete"];
        let tidy = has_all.iter().all(|name| has(&format!("gpu_passes_{name}")))
            && integer("SELECT count(*) FROM gpu_passes_tidy")? > 0;
        let (has_solutions, has_notes) = (has("solutions"), has("gpu_passes_notes"));
        if !has_solutions && !names.is_empty() {
            self.reports.push(Report::new(ReportKind::DamagedFile, &self.location, "has no table `solutions`"));
        }
        self.state = State { data_version, has_solutions, has_notes, tidy, ..State::default() };
        Ok(())
    }

    /// Refuses a database without MIGraphX's table, and one whose table has damage and no entry.
    pub fn check_is_cache(&self) -> Result<()> {
        let refuse = |reason: String| Err(Error::NotACache { location: self.location.clone(), reason }.into());
        if self.state.tidy || self.cell("SELECT name FROM sqlite_schema", [])?.is_none() {
            return Ok(());
        }
        let Ok(mut statement) = self.db.prepare(ALL) else {
            return refuse("it has no table `solutions` with MIGraphX's columns".into());
        };
        let (mut rows, mut reader, mut damage) = (statement.query([])?, RowReader::default(), None);
        while let Some(row) = rows.next()? {
            match reader.read(&self.location, [0, 1, 2].map(|column| bytes(row, column))) {
                Ok(_) => return Ok(()),
                Err(report) => damage = damage.or(report.calls_for_copy().then_some(report)),
            }
        }
        damage.map_or(Ok(()), |damage| Err(Error::no_entry(&self.location, &damage).into()))
    }

    /// The usable solution that the query `sql` finds for a canonical device and key.
    fn find(&self, sql: &str, device: &Device, key: &Key) -> Result<Option<Solution>> {
        Ok(self.cell(sql, (device.as_json(), key.as_json()))?.and_then(|cell| Solution::parse(&cell).ok()))
    }

    fn add_notes(&self, device: &Device, key: &Key, entry: &mut Entry, reports: &mut Vec<Report>) -> Result<()> {
        let sql = "SELECT notes FROM gpu_passes_notes WHERE id = ?1";
        if self.state.has_notes
            && let Some(cell) = self.cell(sql, [row::notes_id(device, key, entry)])?
        {
            entry.notes = row::notes(&self.location, key, &cell, reports);
        }
        Ok(())
    }

    pub fn get(&mut self, device: &Device, key: &Key) -> Result<Option<Entry>> {
        if !self.state.has_solutions {
            return Ok(None);
        }
        let mut solution = self.find(FIND, device, key)?;
        if solution.is_none() && self.survey_device(device)? {
            solution = self.find(FIND_ODD, device, key)?;
        }
        let Some(mut entry) = solution.map(Entry::from) else { return Ok(None) };
        let mut reports = Vec::new();
        self.add_notes(device, key, &mut entry, &mut reports)?;
        self.reports.extend(reports);
        Ok(Some(entry))
    }

    /// Steps from each spelling of a device to the next through the index.
    fn spellings(&self) -> Result<Vec<Spelling>> {
        let (mut spellings, mut seen) = (Vec::<Spelling>::new(), HashSet::new());
        let mut step = self.db.prepare("SELECT min(device_key) FROM solutions WHERE device_key > ?1")?;
        loop {
            let last = spellings.last().map_or(ValueRef::Text(b""), Spelling::value);
            let next = step.query_row([last], |row| {
                Ok(match row.get_ref(0)? {
                    ValueRef::Text(cell) => Some((cell.to_vec(), true)),
                    ValueRef::Blob(cell) => Some((cell.to_vec(), false)),
                    _ => None,
                })
            })?;
            // A corrupt index can lead in a circle.
            let Some((cell, is_text)) = next.filter(|next| seen.insert(next.clone())) else { return Ok(spellings) };
            spellings.push(Spelling { device: Device::parse(&cell).ok(), cell, is_text, surveyed: false });
        }
    }

    pub fn devices(&mut self) -> Result<Vec<Device>> {
        let spellings = if self.state.has_solutions { self.spellings()? } else { Vec::new() };
        let mut devices: Vec<_> = spellings.into_iter().filter_map(|spelling| spelling.device).collect();
        devices.sort();
        devices.dedup();
        Ok(devices)
    }

    pub fn scan(&mut self, visit: &mut dyn FnMut(Record)) -> Result<()> {
        let mut reports = Vec::new();
        let surveyed = self.survey()?;
        let respelled = "SELECT device_key, problem_key, solution FROM temp.odd WHERE device_key IS NOT NULL";
        for sql in [self.state.has_solutions.then_some(ALL), surveyed.then_some(respelled)].into_iter().flatten() {
            self.each_row(sql, [], |row, record| {
                match record {
                    Ok(mut record) if is_canonical(row, &record) => {
                        self.add_notes(&record.device, &record.key, &mut record.entry, &mut reports)?;
                        visit(record);
                    }
                    Err(report) if !surveyed => reports.push(report),
                    _ => {}
                }
                Ok(())
            })?;
        }
        self.reports.extend(reports);
        Ok(())
    }

    fn each_row(
        &self,
        sql: &str,
        params: impl Params,
        mut visit: impl FnMut(&Row<'_>, std::result::Result<Record, Report>) -> Result<()>,
    ) -> Result<()> {
        let mut reader = RowReader::default();
        let mut statement = self.db.prepare(sql)?;
        let mut rows = statement.query(params)?;
        while let Some(row) = rows.next()? {
            visit(row, reader.read(&self.location, [0, 1, 2].map(|column| bytes(row, column))))?;
        }
        Ok(())
    }

    /// Puts every odd row into `temp.odd` unless that is done, and tells whether that table is in use.
    fn survey(&mut self) -> Result<bool> {
        if !self.state.tidy && !self.state.surveyed && self.state.has_solutions {
            self.db.execute_batch(NEW_ODD)?;
            self.survey_rows(ALL, [])?;
            self.state.surveyed = true;
        }
        Ok(self.state.surveyed)
    }

    /// The same for the rows of `device` alone, and for those whose device is damaged and so might be this one.
    fn survey_device(&mut self, device: &Device) -> Result<bool> {
        if self.state.tidy || self.state.surveyed {
            return Ok(self.state.surveyed);
        }
        let mut spellings = match self.state.spellings.take() {
            Some(spellings) => spellings,
            None => {
                self.db.execute_batch(NEW_ODD)?;
                self.spellings()?
            }
        };
        for spelling in &mut spellings {
            if !spelling.surveyed && spelling.device.as_ref().is_none_or(|own| own == device) {
                self.survey_rows(&format!("{ALL} WHERE device_key = ?1"), [spelling.value()])?;
                spelling.surveyed = true;
            }
        }
        self.state.spellings = Some(spellings);
        Ok(true)
    }

    /// Adds the odd ones of the rows that `sql` selects to `temp.odd`. One that holds an entry has its canonical cells
    /// there; any other has only its old key.
    fn survey_rows(&mut self, sql: &str, params: impl Params) -> Result<()> {
        let mut reports = Vec::new();
        self.each_row(sql, params, |row, record| {
            let entry = match &record {
                Ok(record) if is_canonical(row, record) => return Ok(()),
                Ok(Record { device, key, entry }) => {
                    let earlier = self.find(FIND, device, key)?.or(self.find(FIND_ODD, device, key)?);
                    if earlier.as_ref().is_some_and(|earlier| *earlier != entry.solution) {
                        reports.push(Report::repeated(row::place(&self.location, bytes(row, 1))));
                    }
                    earlier.is_none().then(|| [device.as_json(), key.as_json(), entry.solution.as_json()])
                }
                Err(report) => {
                    reports.push(report.clone());
                    None
                }
            };
            let new = |column: usize| entry.map(|cells| cells[column]);
            let cells = (row.get_ref(0)?, row.get_ref(1)?, new(0), new(1), new(2));
            self.execute("INSERT INTO temp.odd VALUES (?, ?, ?, ?, ?)", cells)
        })?;
        self.state.needs_copy |= reports.iter().any(Report::calls_for_copy);
        self.reports.extend(reports);
        Ok(())
    }

    /// In a write transaction that has changed nothing yet: respells and removes odd rows, and removes void
    /// notes. `keep_copy` runs first if a damaged or hidden row would go.
    pub fn tidy(&mut self, keep_copy: impl FnOnce() -> crate::Result<Report>) -> Result<()> {
        if self.state.tidy {
            return Ok(());
        }
        let surveyed = self.survey()?;
        if self.state.needs_copy {
            self.reports.push(keep_copy()?);
        }
        self.db.execute_batch(include_str!("schema.sql"))?;
        self.db.pragma_update(None, "user_version", FORMAT_VERSION)?;
        if surveyed {
            self.db.execute_batch(
                "DELETE FROM solutions WHERE (device_key, problem_key) IN (SELECT old_device, old_problem FROM temp.odd);
                 INSERT INTO solutions (device_key, problem_key, solution)
                     SELECT device_key, problem_key, solution FROM temp.odd WHERE device_key IS NOT NULL",
            )?;
        }
        if self.state.has_notes {
            self.db.execute_batch("CREATE TEMP TABLE live (id TEXT)")?;
            self.each_row(ALL, [], |_, record| {
                let Ok(Record { device, key, entry }) = record else { return Ok(()) };
                self.execute("INSERT INTO temp.live VALUES (?1)", [row::notes_id(&device, &key, &entry)])
            })?;
            self.db.execute_batch("DELETE FROM gpu_passes_notes WHERE id NOT IN temp.live; DROP TABLE temp.live")?;
        }
        let data_version = self.state.data_version;
        self.state = State { data_version, has_solutions: true, has_notes: true, tidy: true, ..State::default() };
        Ok(())
    }

    pub fn set(&mut self, device: &Device, key: &Key, entry: Option<&Entry>) -> Result<()> {
        let cells = (device.as_json(), key.as_json());
        if let Some(old) = self.cell(FIND, cells)? {
            self.execute("DELETE FROM solutions WHERE device_key = ?1 AND problem_key = ?2", cells)?;
            if let Ok(old) = Solution::parse(&old) {
                self.execute("DELETE FROM gpu_passes_notes WHERE id = ?1", [row::notes_id(device, key, &old.into())])?;
            }
        }
        let Some(entry) = entry else { return Ok(()) };
        let insert = "INSERT INTO solutions (device_key, problem_key, solution) VALUES (?1, ?2, ?3)";
        self.execute(insert, (cells.0, cells.1, entry.solution.as_json()))?;
        let Some(notes) = entry.notes.to_json() else { return Ok(()) };
        self.execute("REPLACE INTO gpu_passes_notes VALUES (?1, ?2)", (row::notes_id(device, key, entry), notes))
    }

    pub fn commit(&mut self) -> Result<()> {
        Ok(self.db.execute_batch("INSERT OR IGNORE INTO gpu_passes_tidy VALUES (1); COMMIT")?)
    }
}

/// A cell's text. The columns turn numbers into text, so any other cell is damage, and reads as empty.
fn bytes<'a>(row: &'a Row<'_>, column: usize) -> &'a [u8] {
    row.get_ref(column).ok().and_then(|cell| cell.as_bytes().ok()).unwrap_or_default()
}

/// Whether the index finds `row` under `record`'s device and key.
fn is_canonical(row: &Row<'_>, record: &Record) -> bool {
    let is = |column, text: &str| row.get_ref(column).is_ok_and(|cell| cell == ValueRef::Text(text.as_bytes()));
    is(0, record.device.as_json()) && is(1, record.key.as_json())
}
