//! A PostgreSQL password that is not in the URL, from where libpq takes it.

use std::path::PathBuf;
use std::{env, fs};

use postgres::Config;
use postgres::config::Host;

const DEFAULT_PORT: u16 = 5432;

/// The password in `PGPASSWORD`, else that of the first line for this server in the password file.
pub(super) fn find(config: &Config) -> Option<String> {
    env::var("PGPASSWORD").ok().filter(|password| !password.is_empty()).or_else(|| {
        let path = password_file().filter(|_| ignored_file().is_none())?;
        in_file(&String::from_utf8_lossy(&fs::read(path).ok()?), config)
    })
}

fn password_file() -> Option<PathBuf> {
    let named = env::var_os("PGPASSFILE").filter(|path| !path.is_empty());
    named.map(PathBuf::from).or_else(|| Some(env::home_dir()?.join(".pgpass")))
}

/// The password file, if it is passed over because other users have access to it, as libpq does.
pub(super) fn ignored_file() -> Option<PathBuf> {
    #[cfg(unix)]
    let is_open = |metadata| std::os::unix::fs::MetadataExt::mode(&metadata) & 0o077 != 0;
    #[cfg(not(unix))]
    let is_open = |_| false;
    password_file().filter(|path| path.metadata().is_ok_and(is_open))
}

/// Each line is `host:port:database:user:password`, where `*` matches anything.
fn in_file(text: &str, config: &Config) -> Option<String> {
    let user = config.get_user().map(str::to_owned).or_else(|| whoami::username().ok())?;
    let database = config.get_dbname().unwrap_or(&user);
    let lines: Vec<_> = text.trim_start_matches('\u{feff}').lines().map(fields).collect();
    let mut passwords = config.get_hosts().iter().enumerate().map(|(index, host)| {
        let port = config.get_ports().get(index).or(config.get_ports().first()).unwrap_or(&DEFAULT_PORT).to_string();
        let is_host = |name: &str| match host {
            Host::Tcp(host) => host == name,
            #[cfg(unix)]
            Host::Unix(folder) => name == "localhost" || folder == name,
        };
        lines.iter().find_map(|line| {
            let [host, rest @ .., password] = line.first_chunk::<5>()?;
            let matches = rest.iter().zip([&port, database, &user]).all(|(field, own)| field == "*" || field == own);
            (matches && (host == "*" || is_host(host))).then_some(password)
        })
    });
    // One password goes to whichever host answers, so it must be that of every host.
    let first = passwords.next()??;
    passwords.all(|other| other == Some(first)).then(|| first.clone())
}

/// The parts of `line` between colons. A backslash makes the next character plain text.
fn fields(line: &str) -> Vec<String> {
    let (mut fields, mut field, mut letters) = (Vec::new(), String::new(), line.chars());
    while let Some(letter) = letters.next() {
        match letter {
            ':' => fields.push(std::mem::take(&mut field)),
            '\\' => field.push(letters.next().unwrap_or(letter)),
            _ => field.push(letter),
        }
    }
    fields.push(field);
    fields
}

#[cfg(test)]
mod tests {
    #[test]
    fn first_line_that_matches_every_host_gives_the_password() {
        let file = "# comment\r\na:5433:*:u:port\r\na:*:other:u:database\r\na:*:*:u:co\\:lon\\\\\r\nb:*:*:u:b\r\n";
        let password = |url: &str| super::in_file(file, &format!("postgres://{url}").parse().unwrap());
        assert_eq!(password("u@a:5433/d").unwrap(), "port");
        assert_eq!(password("u@a/other").unwrap(), "database");
        assert_eq!(password("u@a/d").unwrap(), "co:lon\\");
        assert_eq!(["v@a/d", "u@c/d", "u@a,b/d"].map(password), [None, None, None]);
    }
}
