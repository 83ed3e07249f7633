//! An output file that appears whole or not at all.

use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use tempfile::TempPath;

use super::Error;

const BUFFER_BYTES: usize = 64 << 10;

/// A file being written. Until [`Output::finish`] an earlier file of that name is intact, and dropping it
/// leaves nothing behind.
pub struct Output {
    writer: BufWriter<Box<dyn Write + Send>>,
    path: PathBuf,
    /// The file that will be renamed to `path`. Standard output, pipes and devices are written directly.
    draft: Option<TempPath>,
}

impl Output {
    /// Starts the file at `path`; `-` is standard output.
    pub fn create(path: &Path) -> Result<Self, Error> {
        Self::open(path).map_err(Error::io(path))
    }

    fn open(path: &Path) -> io::Result<Self> {
        let new =
            |writer, path, draft| Ok(Self { writer: BufWriter::with_capacity(BUFFER_BYTES, writer), path, draft });
        if path == "-" {
            return new(Box::new(io::stdout()), path.to_owned(), None);
        }
        let earlier = fs::metadata(path).ok();
        if earlier.as_ref().is_some_and(|earlier| !earlier.is_file()) {
            return new(Box::new(File::create(path)?), path.to_owned(), None);
        }
        // Renaming over a symbolic link would replace the link and not the file.
        let path = if earlier.is_some() { fs::canonicalize(path)? } else { std::path::absolute(path)? };
        let folder = path.parent().unwrap_or(&path);
        let draft = tempfile::Builder::new().prefix(".gpu-passes-").make_in(folder, |draft| File::create_new(draft))?;
        let (file, draft) = draft.into_parts();
        earlier.map_or(Ok(()), |earlier| file.set_permissions(earlier.permissions()))?;
        new(Box::new(file), path, Some(draft))
    }

    /// Starts the file at `path` with `bytes` in it.
    pub fn with_contents(path: &Path, bytes: &[u8]) -> Result<Self, Error> {
        let mut output = Self::create(path)?;
        output.write_all(bytes).map_err(Error::io(path))?;
        Ok(output)
    }

    /// Ends the writing and gives back the file descriptor, for a command that has many outputs.
    pub fn closed(mut self) -> Result<Self, Error> {
        self.flush().map_err(Error::io(&self.path))?;
        Ok(Self { writer: BufWriter::with_capacity(0, Box::new(io::sink())), ..self })
    }

    /// Puts the file in its place.
    pub fn finish(self) -> Result<(), Error> {
        Self::finish_all([self])
    }

    /// Puts several files in their places, once every one of them has been written in full.
    pub fn finish_all(outputs: impl IntoIterator<Item = Self>) -> Result<(), Error> {
        let mut drafts = Vec::new();
        for mut output in outputs {
            output.flush().map_err(Error::io(&output.path))?;
            drafts.extend(output.draft.map(|draft| (draft, output.path)));
        }
        drafts.into_iter().try_for_each(|(draft, path)| draft.persist(&path).map_err(|e| Error::io(&path)(e.error)))
    }
}

impl Write for Output {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.writer.write(bytes)
    }

    fn write_all(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.writer.write_all(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.writer.flush()
    }
}
