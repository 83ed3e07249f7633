//! From the paths of a search to the pieces of code in them, none of which has been read yet.

use std::fs::File;
use std::iter::once;
use std::path::{Path, PathBuf};

use gpu_formats::containers::{self, Code, Found, Kind, Member, Members, Region, launch_file_of};

use super::folders::files_in;
use crate::files::{Error, Event, Input, Options, Place, Search};

/// Something that the walk has met.
pub(super) struct Met {
    pub place: Place,
    pub what: Result<What, Error>,
}

pub(super) enum What {
    Code(Code),
    /// A file that the user has named, and that is no container and no code object.
    Named(Region),
    /// A file in a folder whose name says that it is assembly. It may be for any machine.
    MaybeAssembly(Region),
    /// See [`Found::Other`].
    Other {
        target: Option<String>,
        reason: &'static str,
    },
}

type Walk<'a> = Box<dyn Iterator<Item = Met> + Send + 'a>;

pub(super) fn walk<'a>(search: &'a Search, options: &'a Options) -> impl Iterator<Item = Met> + Send + 'a {
    search.paths.iter().enumerate().flat_map(move |(path_index, path)| {
        let mut met = in_path(path).map(move |met| Met { place: Place { path_index, ..met.place }, ..met }).peekable();
        // Of a single path, the error that nothing was checked says the same.
        if search.paths.len() > 1 && met.peek().is_none() {
            options.tell(Event::Warning(&format!("{}: there is no GPU code in it", path.display())));
        }
        met
    })
}

fn in_path(path: &Path) -> Walk<'static> {
    if path != "-" && path.is_dir() {
        return Box::new(files_in(path).flat_map(|file| match file {
            Ok(file) => in_file(file, false),
            Err(error) => failure(Place::default(), error),
        }));
    }
    in_file(path.to_owned(), true)
}

fn failure(place: Place, error: Error) -> Walk<'static> {
    Box::new(once(Met { place, what: Err(error) }))
}

fn in_file(path: PathBuf, is_named: bool) -> Walk<'static> {
    let (place, region, head) = match open(&path) {
        Ok(opened) => opened,
        Err(error) => return failure(Place::default(), error),
    };
    let what = match Kind::of(&head) {
        kind if kind.may_hold_code() => {
            return Box::new(Members::new(region).map(move |member| in_container(&place, member)));
        }
        Kind::Compressed if is_named => Err(error_at(&place, "this is compressed as a whole; unpack it first")),
        _ if Kind::is_promised_by(&path, &head) => Err(error_at(&place, containers::Error::no_code_object())),
        _ if is_named => Ok(What::Named(region)),
        _ if is_assembly_to_read(&path) => Ok(What::MaybeAssembly(region)),
        _ => return Box::new(std::iter::empty()),
    };
    Box::new(once(Met { place, what }))
}

/// The file's place, its bytes, and the first of those. A pipe cannot be read in pieces, so it is held in memory.
fn open(path: &Path) -> Result<(Place, Region, Vec<u8>), Error> {
    let (file, region) = if path != "-" && path.is_file() {
        (path.display().to_string(), File::open(path).and_then(Region::of_file).map_err(Error::io(path))?)
    } else {
        let Input { name, bytes } = Input::read(path)?;
        (name, Region::of_bytes(bytes))
    };
    let head = region.bytes_at(0, Kind::HEAD_BYTES).map_err(Error::io(path))?;
    Ok((Place { file, ..Place::default() }, region, head))
}

/// Triton keeps each kernel both as `.amdgcn` and as `.hsaco`, and one of the two is enough.
fn is_assembly_to_read(path: &Path) -> bool {
    let has_extension = |wanted| path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case(wanted));
    has_extension("s") || has_extension("asm") || (has_extension("amdgcn") && !path.with_extension("hsaco").is_file())
}

fn in_container(file: &Place, Member { place: members, found }: Member) -> Met {
    let place = Place { members, ..file.clone() };
    let what = match found {
        Ok(Found::Code(code)) => Ok(What::Code(code)),
        Ok(Found::Other { target, reason }) => Ok(What::Other { target, reason }),
        Err(error) => Err(error_at(&place, error)),
    };
    Met { place, what }
}

/// Triton's launch file for the code at `place`, if that is a file on disk and has one.
pub(super) fn launch_file_beside(place: &Place) -> Option<Region> {
    let path = launch_file_of(Path::new(&place.file)).filter(|path| place.members.is_empty() && path.is_file())?;
    File::open(path).and_then(Region::of_file).ok()
}

pub(super) fn error_at(place: &Place, message: impl ToString) -> Error {
    Error::Input { path: place.to_string(), line: None, message: message.to_string() }
}
