//! The members of an archive.

use object::read::ReadCache;
use object::read::archive::ArchiveFile;

use super::child::{Child, Container, Content};
use super::limits::Budget;
use super::{Error, Region};

pub(super) fn open(region: &Region, budget: &mut Budget) -> Result<Box<dyn Container>, Error> {
    let file = ReadCache::new(region.reader_at(0));
    let archive = ArchiveFile::parse(&file)?;
    if archive.is_thin() {
        let content = Content::Unread("a thin archive only names its objects; give those");
        return Ok(Box::new(vec![Child::unnamed(Ok(content))].into_iter()));
    }
    let mut children = Vec::new();
    for member in archive.members() {
        let member = match member {
            Ok(member) => member,
            Err(error) => {
                children.push(Child::unnamed(Err(error.into())));
                break;
            }
        };
        // Any number of members can share one long name.
        budget.charge(member.name().len() as u64)?;
        let (name, (offset, size)) = (String::from_utf8_lossy(member.name()), member.file_range());
        let content = match name.starts_with("data.tar") {
            true => Ok(Content::Unread("a Debian package is not opened; unpack it with `dpkg -x`")),
            false => region.part(offset, size).map(|bytes| Content::File(bytes, None)),
        };
        children.push(Child::named(name, content));
    }
    Ok(Box::new(children.into_iter()))
}
