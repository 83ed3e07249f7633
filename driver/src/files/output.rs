//! An output file that appears whole or not at all.

use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use gpu_problem_cache::file_system::{Temporary, copy_owner_and_mode, link_chain, overwrite};

use super::file_uses::is_stream;
use super::{Error, FileUses};

const BUFFER_BYTES: usize = 64 << 10;

/// A file being written. Until [`Output::finish`] an earlier file of that name is intact, and dropping it
/// leaves nothing behind. The new file has the earlier one's owner and mode.
pub struct Output {
    writer: BufWriter<Box<dyn Write + Send>>,
    path: PathBuf,
    /// Standard output, pipes and devices have none, and are written directly.
    draft: Option<Draft>,
}

/// The file that will take the place of `destination`.
struct Draft {
    file: Temporary,
    destination: PathBuf,
    /// The earlier file, if a rename would take it from its owner, so that it must be overwritten.
    earlier: Option<File>,
}

impl Draft {
    fn create(path: &Path) -> io::Result<(File, Self)> {
        // Renaming over a symbolic link would replace the link and not the file.
        let destination = link_chain(&std::path::absolute(path)?).last().expect("the first is given");
        let earlier = match fs::metadata(&destination) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => None,
            found => Some(found?),
        };
        let (open, file) = Temporary::new(|| {
            let folder = destination.parent().unwrap_or(&destination);
            let made = tempfile::Builder::new().prefix(".gpu-passes-").make_in(folder, |it| File::create_new(it))?;
            Ok(made.keep()?)
        })?;
        let has_owner = earlier.map_or(Ok(true), |earlier| copy_owner_and_mode(&open, &earlier))?;
        let earlier = (!has_owner).then(|| File::options().write(true).open(&destination)).transpose()?;
        Ok((open, Self { file, destination, earlier }))
    }

    fn put_in_place(self) -> io::Result<()> {
        self.file.settle(|draft| match &self.earlier {
            Some(earlier) => overwrite(earlier, draft).and_then(|()| fs::remove_file(draft)),
            None => fs::rename(draft, &self.destination),
        })
    }
}

impl Output {
    /// Starts the file at `path`; `-` is standard output.
    pub fn create(path: &Path) -> Result<Self, Error> {
        let open = || -> io::Result<(Box<dyn Write + Send>, _)> {
            if path == "-" {
                Ok((Box::new(io::stdout()), None))
            } else if is_stream(path) || fs::metadata(path).is_ok_and(|earlier| !earlier.is_file()) {
                Ok((Box::new(File::options().append(true).open(path)?), None))
            } else {
                Draft::create(path).map(|(file, draft)| (Box::new(file) as _, Some(draft)))
            }
        };
        let (writer, draft) = open().map_err(Error::io(path))?;
        Ok(Self { writer: BufWriter::with_capacity(BUFFER_BYTES, writer), path: path.to_owned(), draft })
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

    /// Puts several files in their places, once every one of them has been written in full. Two that are
    /// the same file are an error.
    pub fn finish_all(outputs: impl IntoIterator<Item = Self>) -> Result<(), Error> {
        let (mut drafts, mut uses) = (Vec::new(), FileUses::default());
        for mut output in outputs {
            uses.write(&output.path, "the output")?;
            output.flush().map_err(Error::io(&output.path))?;
            drafts.extend(output.draft.map(|draft| (draft, output.path)));
        }
        drafts.into_iter().try_for_each(|(draft, path)| draft.put_in_place().map_err(Error::io(&path)))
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
