//! `check` on Xe assembly.

use gpu_passes::files::{self, FindingKind, HazardReport, Input, Options, Severity};

use super::sample;

const END: &str = "(W) send.gtwy (1|M0) null r127 null:0 0x0 0x02000010 {EOT,A@1}\nnop";
const LOAD: &str = "send.ugm (8|M0) r10 r4 null:0 0x0 0x62180500 {$0}";
const FLOAT: &str = "add (8|M0) r10.0<1>:f r2.0<1;1,0>:f r3.0<1;1,0>:f";
const READ: &str = "mov (8|M0) r20.0<1>:f r10.0<1;1,0>:f";
const ERROR: Option<Severity> = Some(Severity::Error);
const WARNING: Option<Severity> = Some(Severity::Warning);

fn check(text: &str) -> HazardReport {
    files::check_hazards(&Input::new("test.asm", text), &Options::default()).unwrap()
}

/// The severity of the worst finding in `body`.
fn verdict(body: &str) -> Option<Severity> {
    let report = check(&format!("{body}\n{END}"));
    assert!(report.findings.iter().all(|finding| finding.kind != FindingKind::NotAnalysed), "{report:#?}");
    if report.has_errors() { ERROR } else { WARNING.filter(|_| !report.clean) }
}

#[test]
fn each_case_has_the_verdict_that_it_states_however_it_is_saved() {
    let cases: Vec<_> = sample("scoreboard").read_dir().unwrap().map(|entry| entry.unwrap().path()).collect();
    assert!(cases.len() >= 4);
    for text in cases.iter().map(|path| std::fs::read_to_string(path).unwrap()) {
        let expected = if text.starts_with("// expect: hazard") { &[FindingKind::Hazard][..] } else { &[] };
        for saved in [format!("\u{feff}{}", text.replace('\n', "\r\n\r\n")), text.replace(' ', "\t"), text] {
            assert_eq!(check(&saved).findings.iter().map(|it| it.kind).collect::<Vec<_>>(), expected, "{saved}");
        }
    }
}

#[test]
fn a_finding_names_the_cause_and_a_cure_that_works() {
    let finding = check(&format!("{LOAD}\n{READ}\n{END}")).findings.remove(0);
    assert_eq!((finding.at.line, finding.causes[0].at.as_ref().unwrap().line), (2, 1));
    assert_eq!(finding.cure, ["(W) sync.nop null {$0.dst}"]);
    assert_eq!(verdict(&format!("{LOAD}\n{}\n{READ}", finding.cure[0])), None);
}

#[test]
fn a_result_is_an_error_up_to_ten_instructions_back_and_a_warning_at_eleven() {
    let after = |count| verdict(&format!("{FLOAT}\n{}{READ}", "mov (8|M0) r30.0<1>:f 0.0:f\n".repeat(count)));
    assert_eq!([9, 10, 11].map(after), [ERROR, WARNING, None]);
}

#[test]
fn what_only_intels_compiler_takes_for_granted_is_a_warning() {
    assert_eq!(verdict(&format!("{FLOAT}\n(W) jmpi on\nnop\non:\n{READ}")), WARNING);
    assert_eq!(verdict(&format!("{LOAD}\n(W) jmpi on\nnop\non:\n{READ}")), ERROR);
    let overwrite = |prefix| verdict(&format!("{LOAD}\n{prefix} send.ugm (8|M0) r4 r6 null:0 0x0 0x62180500 {{$1}}"));
    assert_eq!(["", "(W)"].map(overwrite), [WARNING, ERROR]);
}

#[test]
fn operands_meet_by_bytes_and_flags_only_when_written() {
    let scalars =
        |read| verdict(&format!("(W) mov (1|M0) r10.1<1>:f 0.0:f\nmov (8|M0) r20.0<1>:f r10.{read}<0;1,0>:f"));
    assert_eq!([0, 1].map(scalars), [None, ERROR]);
    let compare = "cmp (4|M0) (lt)f0.0 null<1>:f r2.0<1;1,0>:f r3.0<1;1,0>:f";
    assert_eq!(verdict(&format!("{compare}\n(f0.0) mov (4|M0) r20.0<1>:d 0:w")), None);
    assert_eq!(verdict(&format!("{compare}\n(W) mov (1|M0) f0.0<1>:uw 0:uw")), ERROR);
}

#[test]
fn a_barrier_must_wait_for_the_fence_before_it() {
    let fence = "(W) send.slm (1|M0) r14 r2 null:0 0x0 0x0210011F {$6}";
    let signal = "(W) send.gtwy (1|M0) null r15 null:0 0x0 0x02000004 {$7}";
    assert_eq!(verdict(&format!("{fence}\n{signal}")), ERROR);
    assert_eq!(verdict(&format!("{fence}\n(W) mov (8|M0) null<1>:ud r14.0<1;1,0>:ud {{$6.dst}}\n{signal}")), None);
}

#[test]
fn an_indirect_operand_is_bounded_by_its_address_or_its_comment_or_is_not_analysed() {
    let read = |address: &str, comment: &str| {
        format!(
            "{address} {{A@1}}\n{LOAD}\nmov (8|M0) r20.0<1>:f r[a0.0]<0;1,0>:f {comment}\n(W) sync.nop null {{A@1}}"
        )
    };
    let constant = |byte| verdict(&read(&format!("(W) mov (1|M0) a0.0<1>:uw {byte}:uw"), ""));
    assert_eq!([320, 352].map(constant), [ERROR, None]);
    let indexed = |comment| verdict(&read("(W) add (1|M0) a0.0<1>:uw r2.0<0;1,0>:uw 256:uw", comment));
    assert_eq!(["", "// reaches r8-r9", "// reaches r8-r10"].map(indexed), [WARNING, None, ERROR]);
    let unknown = check(&format!("{}\n{END}", read("(W) mov (1|M0) a0.0<1>:uw r2.0<0;1,0>:uw", "")));
    assert_eq!(unknown.findings[0].kind, FindingKind::NotAnalysed);
}

#[test]
fn marks_that_iga64_accepts_wrongly_and_missing_workarounds_are_found() {
    let kinds = |text: String| check(&text).findings.iter().map(|finding| finding.kind).collect::<Vec<_>>();
    for bad in [LOAD.replace(" {$0}", ""), format!("{FLOAT} {{$1}}"), format!("{FLOAT} {{$16.dst}}")] {
        assert_eq!(kinds(format!("{bad}\n{END}")), [FindingKind::BadWait], "{bad}");
    }
    for end in [END.replace(",A@1", ""), END.replace("nop", "")] {
        assert_eq!(kinds(end), [FindingKind::Erratum]);
    }
    assert_eq!(kinds(format!("frobnicate (8|M0) r1 r2\n{END}")), [FindingKind::NotAnalysed]);
    assert_eq!(kinds(FLOAT.to_owned()), [FindingKind::NotAnalysed]);
    let error = files::check_hazards(&Input::new("a.asm", format!("nop\n(W) jmpi far\n{END}")), &Options::default());
    assert_eq!(error.unwrap_err().to_string(), "a.asm:2: no label `far`");
}
