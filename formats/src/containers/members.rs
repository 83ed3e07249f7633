//! The walk through a file and the containers that are nested in it.

use gpu_amdgpu::object::target_id_in_header;
use gpu_targets::DG2;

use super::child::{Child, Container, Content};
use super::limits::{Budget, MAX_DEPTH, check_code_size};
use super::offload::Row;
use super::wheel::Wheel;
use super::{Error, Kind, Region, archive, host};

/// The GPU code in one file, in the order in which the file has it. A damaged member is reported, and the walk goes on.
pub struct Members {
    /// The containers that are open, from the outermost on, each with its name in the one before.
    open: Vec<(Option<String>, Box<dyn Container>)>,
    budget: Budget,
}

/// Something in a file that is GPU code, or should be.
#[derive(Debug)]
pub struct Member {
    /// The names of the containers that it lies in, from the outermost on, and then its own. It is empty for the file
    /// itself.
    pub place: Vec<String>,
    /// What is there.
    pub found: Result<Found, Error>,
}

/// What a [`Member`] is.
#[derive(Debug)]
pub enum Found {
    /// Finished code.
    Code(Code),
    /// Something that is not damaged and cannot be read as finished code, such as bitcode.
    Other {
        /// The target that its container gives it.
        target: Option<String>,
        /// What it is.
        reason: &'static str,
    },
}

/// A code object or a zebin.
#[derive(Debug)]
pub struct Code {
    /// Its processor and settings, such as `gfx90a:xnack-`. The processor may be one that is not shipped.
    pub target: String,
    /// Its bytes.
    pub region: Region,
    /// Its [launch file](super::launch_file_of), if its container has one.
    pub launch_file: Option<Region>,
}

/// What a member turns out to be.
enum Step {
    Enter(Box<dyn Container>),
    Report(Found),
    Ignore,
}

impl Members {
    /// Starts a walk through `file`, which may be of any [`Kind`].
    pub fn new(file: Region) -> Self {
        let budget = Budget::for_file_of(file.len());
        let only = vec![Child::unnamed(Ok(Content::File(file, None)))];
        Self { open: vec![(None, Box::new(only.into_iter()))], budget }
    }

    fn examine(&mut self, content: Content) -> Result<Step, Error> {
        let (region, launch_file, labelled) = match content {
            Content::File(region, launch_file) => (region, launch_file, None),
            Content::Device(region, target) => (region, None, Some(target)),
            Content::Offload(region) => {
                self.budget.charge(region.len())?;
                return Ok(Step::Enter(Box::new(Row::new(region))));
            }
            Content::Opened(container) => return Ok(Step::Enter(container)),
            Content::Unread(reason) => return Ok(Step::Report(Found::Other { target: None, reason })),
        };
        self.budget.charge(region.len())?;
        let head = region.bytes_at(0, Kind::HEAD_BYTES)?;
        let is_for_amd = labelled.as_ref().is_some_and(|target| target.starts_with("gfx"));
        let other = |target, reason| Ok(Step::Report(Found::Other { target, reason }));
        let target = match Kind::of(&head) {
            Kind::CodeObject => amd_target(&head, labelled)?,
            Kind::Zebin => DG2.name.to_owned(),
            Kind::Archive => return archive::open(&region, &mut self.budget).map(Step::Enter),
            Kind::Offload => return Ok(Step::Enter(Box::new(Row::new(region)))),
            Kind::Zip => return Ok(Step::Enter(Box::new(Wheel::open(&region)?))),
            Kind::Host if labelled.is_none() => return host::open(&region, &mut self.budget).map(Step::Enter),
            _ if labelled.is_none() => return Ok(Step::Ignore),
            _ if region.is_empty() => return other(labelled, "the entry is empty"),
            Kind::Bitcode => return other(labelled, "this is LLVM bitcode, which is not compiled yet"),
            _ if is_for_amd => return Err(Error::no_code_object()),
            _ => return other(labelled, "this is no code for an AMD GPU"),
        };
        check_code_size(region.len())?;
        Ok(Step::Report(Found::Code(Code { target, region, launch_file })))
    }
}

/// The target of the code object that starts with `head`. Its bundle may know a processor that is newer than our table.
fn amd_target(head: &[u8], labelled: Option<String>) -> Result<String, Error> {
    const PROCESSOR_OFFSET: usize = 48;
    if head.len() < Kind::HEAD_BYTES as usize {
        return Err(Error::damaged("its ELF header is cut short"));
    }
    let unknown = || format!("processor {:#x}", head[PROCESSOR_OFFSET]);
    Ok(target_id_in_header(head).or(labelled).unwrap_or_else(unknown))
}

impl Iterator for Members {
    type Item = Member;

    fn next(&mut self) -> Option<Member> {
        while !self.budget.is_spent() {
            let Some(Child { name, content }) = self.open.last_mut()?.1.next_child(&mut self.budget) else {
                self.open.pop();
                continue;
            };
            let found = match content.and_then(|content| self.examine(content)) {
                Ok(Step::Ignore) => continue,
                Ok(Step::Enter(_)) if self.open.len() > MAX_DEPTH => {
                    Err(Error::Refused(format!("containers may be nested {MAX_DEPTH} deep at most")))
                }
                Ok(Step::Enter(container)) => {
                    self.open.push((name, container));
                    continue;
                }
                Ok(Step::Report(found)) => Ok(found),
                Err(error) => Err(error),
            };
            let place = self.open.iter().filter_map(|(name, _)| name.clone()).chain(name).collect();
            return Some(Member { place, found });
        }
        None
    }
}
