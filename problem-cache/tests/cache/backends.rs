//! The shipped backends against the conformance suite, and the suite against broken ones.

use std::panic::{AssertUnwindSafe, catch_unwind};

use gpu_problem_cache::backend::{self, Access, Backend, Memory};
use gpu_problem_cache::{Device, Entry, Key, Record, Result, conformance};

use crate::fixture::*;

fn run_on_files(suffix: &str) {
    let folder = Folder::new();
    conformance::run(&|name| backend::open(&folder.path(&format!("{name}{suffix}")), Access::Writable).unwrap());
    let names = folder.names();
    assert!(names.iter().all(|name| name.ends_with(suffix)), "locks and temporary files are gone: {names:?}");
}

#[test]
fn json_conforms() {
    run_on_files(".json");
}

#[test]
fn sqlite_conforms() {
    run_on_files(".sqlite");
}

#[test]
fn memory_conforms_as_far_as_one_handle_goes() {
    conformance::run_unshared(&|_| Box::new(Memory::default()));
    assert!(catch_unwind(|| conformance::run(&|_| Box::new(Memory::default()))).is_err());
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Flaw {
    DropsNotes,
    NeverRollsBack,
    GrantsEveryClaim,
}

/// A backend from outside the crate.
struct Flawed(Box<dyn Backend>, Flaw);

impl Backend for Flawed {
    fn location(&self) -> &str {
        "flawed"
    }
    fn load(&mut self) -> Result<()> {
        self.0.load()
    }
    fn get(&mut self, device: &Device, key: &Key) -> Result<Option<Entry>> {
        self.0.get(device, key)
    }
    fn devices(&mut self) -> Result<Vec<Device>> {
        self.0.devices()
    }
    fn scan(&mut self, visit: &mut dyn FnMut(Record)) -> Result<()> {
        self.0.scan(visit)
    }
    fn begin(&mut self) -> Result<()> {
        self.0.begin()
    }
    fn set(&mut self, device: &Device, key: &Key, entry: Option<&Entry>) -> Result<()> {
        let bare = entry.filter(|_| self.1 == Flaw::DropsNotes).map(|entry| entry.solution.clone().into());
        self.0.set(device, key, bare.as_ref().or(entry))
    }
    fn commit(&mut self) -> Result<()> {
        self.0.commit()
    }
    fn rollback(&mut self) {
        if self.1 != Flaw::NeverRollsBack {
            self.0.rollback();
        }
    }
}

#[test]
fn conformance_suite_objects_to_flawed_backends() {
    for (flaw, objection) in
        [(Flaw::DropsNotes, "get on"), (Flaw::NeverRollsBack, "scan visits"), (Flaw::GrantsEveryClaim, "a held claim")]
    {
        let folder = Folder::new();
        let open = |name: &str| -> Box<dyn Backend> {
            let file = || backend::open(&folder.path(name), Access::Writable).unwrap();
            Box::new(Flawed(if flaw == Flaw::GrantsEveryClaim { file() } else { Box::new(Memory::default()) }, flaw))
        };
        let panic = catch_unwind(AssertUnwindSafe(|| conformance::run(&open))).unwrap_err();
        let message = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref().copied()).unwrap();
        assert!(message.contains(objection), "{flaw:?}: {message}");
    }
}

#[test]
fn read_only_handle_refuses_to_write() {
    let folder = Folder::new();
    for name in FILES {
        let refusal = backend::open(&folder.path(name), Access::ReadOnly).unwrap().begin().unwrap_err();
        assert!(refusal.to_string().ends_with("opened read-only"));
    }
    assert_eq!(folder.names(), [""; 0]);
}
