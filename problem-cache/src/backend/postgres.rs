//! A PostgreSQL database, for fleets of tuning machines.
//!
//! Writers take turns through one advisory lock. A claim is an advisory lock of the session's, so the
//! server frees it when the connection ends, however that happens.

use std::collections::HashSet;
use std::error::Error as _;
use std::time::Duration;

use postgres::config::Host;
use postgres::fallible_iterator::FallibleIterator;
use postgres::types::Type;
use postgres::{Client, Config, NoTls, Row};

use super::row::{self, RowReader};
use super::{Access, Backend, password};
use crate::{Device, Digest, Entry, Error, FORMAT_VERSION, Key, Record, Report, Result};

type Answer<T> = std::result::Result<T, postgres::Error>;

/// An index cannot hold a long key, so rows are found by the digest of their device and key.
const SCHEMA: &str = "
    CREATE TABLE gpu_passes_format (version integer NOT NULL);
    CREATE TABLE gpu_passes_solutions (
        id text PRIMARY KEY,
        device_key text NOT NULL,
        problem_key text NOT NULL,
        solution text NOT NULL,
        notes_id text,
        notes text
    );
    CREATE INDEX ON gpu_passes_solutions (device_key)";

/// The keep-alives free a vanished machine's claims within a minute. The server's defaults for the rest
/// could acknowledge a commit early, or hide the last writer's rows from the next.
const SETTINGS: &str = "
    SET tcp_keepalives_idle = 30; SET tcp_keepalives_interval = 10; SET tcp_keepalives_count = 3;
    SET default_transaction_isolation = 'read committed';
    SELECT set_config('synchronous_commit', 'on', false) WHERE current_setting('synchronous_commit') = 'off'";

/// The writers' lock has two 32-bit keys, a space apart from the claims' single 64-bit ones.
const BEGIN: &str = "BEGIN; SELECT pg_advisory_xact_lock(1735423280, 1)";

const SELECT: &str = "SELECT device_key, problem_key, solution, notes_id, notes FROM gpu_passes_solutions";

/// Two tables in a PostgreSQL database. A lost connection is made again at the next use.
pub struct Postgres {
    location: String,
    access: Access,
    connect: Box<dyn FnMut() -> Answer<Client> + Send>,
    client: Option<Client>,
    has_tables: bool,
    writing: bool,
    claims: HashSet<Digest>,
    reports: Vec<Report>,
}

impl Postgres {
    /// A handle on the database at `url`, such as `postgres://tuner@db.example/tuning`, without TLS.
    /// A password that the URL lacks is taken from `PGPASSWORD`, else from the file that `PGPASSFILE` names, else
    /// from `~/.pgpass`. Nothing is contacted yet.
    pub fn new(url: &str, access: Access) -> Result<Self> {
        let mut config: Config = url.parse().map_err(|error| failure("PostgreSQL URL", &error))?;
        if config.get_connect_timeout().is_none() {
            config.connect_timeout(Duration::from_secs(10));
        }
        if config.get_password().is_none()
            && let Some(password) = password::find(&config)
        {
            config.password(password);
        }
        let host = match config.get_hosts().first() {
            Some(Host::Tcp(name)) => name.clone(),
            #[cfg(unix)]
            Some(Host::Unix(folder)) => folder.display().to_string(),
            None => String::new(),
        };
        let location = format!("postgres://{host}/{}", config.get_dbname().unwrap_or_default());
        Ok(Self::with_connector(location, access, move || config.connect(NoTls)))
    }

    /// A handle that gets its connections from `connect`, which may use TLS. Messages call it `location`.
    pub fn with_connector(
        location: String,
        access: Access,
        connect: impl FnMut() -> Answer<Client> + Send + 'static,
    ) -> Self {
        let (claims, reports) = (HashSet::new(), Vec::new());
        let connect = Box::new(connect);
        Self { location, access, connect, client: None, has_tables: false, writing: false, claims, reports }
    }

    /// Runs `step`. Outside a transaction, a connection that died while idle is replaced and `step` repeated.
    fn run<T>(&mut self, mut step: impl FnMut(&mut Client) -> Answer<T>) -> Result<T> {
        if let Some(client) = &mut self.client {
            match step(client) {
                Err(_) if !self.writing && client.is_valid(Duration::from_secs(5)).is_err() => self.disconnect(),
                answer => return answer.map_err(|error| failure(&self.location, &error)),
            }
        }
        let answer = (self.connect)().and_then(|mut client| {
            client.batch_execute(SETTINGS)?;
            step(self.client.insert(client))
        });
        answer.map_err(|error| failure(&self.location, &error))
    }

    fn disconnect(&mut self) {
        (self.client, self.has_tables, self.writing) = (None, false, false);
        self.claims.clear();
    }

    /// Whether the tables exist, in a format that we know.
    fn has_tables(&mut self) -> Result<bool> {
        let exists = "SELECT 1 FROM pg_class WHERE relname = 'gpu_passes_format' AND pg_table_is_visible(oid)";
        if self.has_tables || self.run(|client| client.query_typed(exists, &[]))?.is_empty() {
            return Ok(self.has_tables);
        }
        let version = "SELECT coalesce(max(version), 0) FROM gpu_passes_format";
        let version: i32 = self.run(|client| client.query_one(version, &[])?.try_get(0))?;
        if i64::from(version) > FORMAT_VERSION.into() {
            return Err(Error::NewerFormat { location: self.location.clone(), found: version.to_string() });
        }
        self.has_tables = true;
        Ok(true)
    }

    fn lock_call(&mut self, select: &str, id: Digest) -> Result<bool> {
        let key = id.0 as i64;
        self.run(|client| client.query_typed_one(select, &[(&key, Type::INT8)])?.try_get(0))
    }
}

fn failure(location: &str, error: &postgres::Error) -> Error {
    let cause = error.source().map_or_else(String::new, |cause| format!(": {cause}"));
    let ignored = cause.contains("password").then(password::ignored_file).flatten();
    let advice = ignored.map(|path| format!("; {} is not used while others have access: chmod 600", path.display()));
    Error::Backend { location: location.into(), message: format!("{error}{cause}{}", advice.unwrap_or_default()) }
}

fn row_id(device: &Device, key: &Key) -> String {
    Digest::of(&[device.as_json(), key.as_json()]).to_string()
}

fn record(location: &str, reader: &mut RowReader, row: &Row, reports: &mut Vec<Report>) -> Option<Record> {
    let cell = |column: usize| row.try_get::<_, &str>(column).unwrap_or_default().as_bytes();
    let mut record = reader.read(location, [0, 1, 2].map(cell)).map_err(|report| reports.push(report)).ok()?;
    if cell(3) == row::notes_id(&record.device, &record.key, &record.entry).as_bytes() {
        record.entry.notes = row::notes(location, &record.key, cell(4), reports);
    }
    Some(record)
}

impl Backend for Postgres {
    fn location(&self) -> &str {
        &self.location
    }

    fn load(&mut self) -> Result<()> {
        self.has_tables = false;
        self.has_tables().map(drop)
    }

    fn get(&mut self, device: &Device, key: &Key) -> Result<Option<Entry>> {
        if !self.has_tables()? {
            return Ok(None);
        }
        let (select, id) = (format!("{SELECT} WHERE id = $1"), row_id(device, key));
        let rows = self.run(|client| client.query_typed(&select, &[(&id, Type::TEXT)]))?;
        let found =
            rows.first().and_then(|row| record(&self.location, &mut RowReader::default(), row, &mut self.reports));
        Ok(found.filter(|found| found.device == *device && found.key == *key).map(|found| found.entry))
    }

    fn devices(&mut self) -> Result<Vec<Device>> {
        if !self.has_tables()? {
            return Ok(Vec::new());
        }
        let rows =
            self.run(|client| client.query_typed("SELECT DISTINCT device_key FROM gpu_passes_solutions", &[]))?;
        Ok(rows.iter().filter_map(|row| Device::parse(row.try_get::<_, &str>(0).ok()?.as_bytes()).ok()).collect())
    }

    fn scan(&mut self, visit: &mut dyn FnMut(Record)) -> Result<()> {
        // A scan that breaks off must not be repeated, so a dead connection is replaced first.
        self.run(|client| client.batch_execute(""))?;
        if !self.has_tables()? {
            return Ok(());
        }
        let Self { client, location, reports, .. } = self;
        let mut reader = RowReader::default();
        let rows = client.as_mut().expect("it has just answered").query_raw(SELECT, [""; 0]);
        let mut visit_row = |row| record(location, &mut reader, &row, reports).map(&mut *visit);
        rows.and_then(|rows| rows.map(|row| Ok(visit_row(row))).count().map(drop))
            .map_err(|error| failure(location, &error))?;
        // Only another program can have left a null, and no index finds one: so they go when all rows are read anyway.
        if self.writing {
            self.run(|client| client.batch_execute("DELETE FROM gpu_passes_solutions WHERE btrim(solution) = 'null'"))?;
        }
        Ok(())
    }

    fn begin(&mut self) -> Result<()> {
        self.access.check_writable(&self.location)?;
        let begun = self.run(|client| client.batch_execute(BEGIN));
        self.writing = self.client.is_some();
        begun?;
        self.has_tables = false;
        if !self.has_tables()? {
            let create = format!("{SCHEMA}; INSERT INTO gpu_passes_format VALUES ({FORMAT_VERSION})");
            self.run(|client| client.batch_execute(&create))?;
        }
        Ok(())
    }

    fn set(&mut self, device: &Device, key: &Key, entry: Option<&Entry>) -> Result<()> {
        let id = row_id(device, key);
        let Some(entry) = entry else {
            let delete = "DELETE FROM gpu_passes_solutions WHERE id = $1";
            return self.run(|client| client.query_typed(delete, &[(&id, Type::TEXT)])).map(drop);
        };
        let notes = entry.notes.to_json();
        let notes_id = notes.as_ref().map(|_| row::notes_id(device, key, entry));
        let required = [&id, device.as_json(), key.as_json(), entry.solution.as_json()].map(Some);
        let cells: Vec<_> = required.into_iter().chain([notes_id.as_deref(), notes.as_deref()]).collect();
        let cells: Vec<_> = cells.iter().map(|cell| (cell as _, Type::TEXT)).collect();
        let upsert = "INSERT INTO gpu_passes_solutions (id, device_key, problem_key, solution, notes_id, notes)
                      VALUES ($1, $2, $3, $4, $5, $6) ON CONFLICT (id) DO UPDATE
                      SET device_key = $2, problem_key = $3, solution = $4, notes_id = $5, notes = $6";
        self.run(|client| client.query_typed(upsert, &cells)).map(drop)
    }

    fn commit(&mut self) -> Result<()> {
        self.run(|client| client.batch_execute("COMMIT"))?;
        self.writing = false;
        Ok(())
    }

    fn rollback(&mut self) {
        if self.writing && self.run(|client| client.batch_execute("ROLLBACK")).is_err() {
            self.disconnect();
        }
        self.has_tables &= !std::mem::take(&mut self.writing);
    }

    fn try_claim(&mut self, id: Digest) -> Result<bool> {
        self.access.check_writable(&self.location)?;
        Ok(self.lock_call("SELECT pg_try_advisory_lock($1)", id)? && self.claims.insert(id))
    }

    fn is_claimed(&mut self, id: Digest) -> Result<bool> {
        self.lock_call("SELECT NOT pg_try_advisory_xact_lock_shared($1)", id)
    }

    fn release(&mut self, id: Digest) {
        if self.claims.remove(&id) && self.lock_call("SELECT pg_advisory_unlock($1)", id).is_err() {
            self.disconnect();
        }
    }

    fn take_reports(&mut self) -> Vec<Report> {
        std::mem::take(&mut self.reports)
    }
}
