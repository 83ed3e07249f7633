//! `report`: what the page says about small kernels whose demand and waits can be counted by eye.

mod browser;
mod builds;
mod sources;

use gpu_passes::files::{self, Emit, Input, Options, TargetChoice, Tools};

fn options(target: &str) -> Options {
    Options { target: TargetChoice::named(target), ..Options::default() }
}

/// Options under which `llc` is not found.
fn without_llc() -> Options {
    Options { tools: Tools::in_folder(env!("CARGO_MANIFEST_DIR")), ..options("gfx950") }
}

fn page(input: &Input, options: &Options) -> String {
    let mut page = Vec::new();
    files::report(input, options, &mut page).unwrap();
    String::from_utf8(page).unwrap()
}

fn sample(path: &str) -> Input {
    Input::read(&crate::llvm::path(path)).unwrap()
}

fn mir(body: &str) -> Input {
    let header = "name: f\ntracksRegLiveness: true\nmachineFunctionInfo:\n  isEntryFunction: true\nbody: |\n";
    Input::new("f.mir", header.to_owned() + &body.lines().map(|line| format!("  {line}\n")).collect::<String>())
}

/// Each part of `text` that lies between `start` and `end`.
fn between<'t>(text: &'t str, start: &'t str, end: &'t str) -> impl Iterator<Item = &'t str> {
    text.split(start).skip(1).map(move |rest| rest.split(end).next().unwrap())
}

/// The rows of the first function's code.
fn rows(page: &str) -> Vec<&str> {
    between(page, "<p id=\"f0-", "</p>").collect()
}

fn links(row: &str) -> Vec<usize> {
    between(row, "href=\"#f0-", "\"").map(|number| number.parse().unwrap()).collect()
}

fn demand(page: &str) -> Vec<u32> {
    rows(page).iter().map(|row| between(row, "<b>", "<").next().unwrap().parse().unwrap()).collect()
}

fn live_at_peak(page: &str) -> Vec<&str> {
    between(between(page, "<details open>", "</details>").next().unwrap(), "<tr><td><code>", "<").collect()
}

/// The cells of each line of the first table that follows `marker`, without their markup.
fn table(page: &str, marker: &str) -> Vec<Vec<String>> {
    let table = page.split_once(marker).unwrap().1.split("</table>").next().unwrap().split_once("<tbody>").unwrap().1;
    let cells = |line: &str| line.split("<td").skip(1).map(|cell| without_markup(&format!("<{cell}"))).collect();
    table.split("<tr").skip(1).map(cells).collect()
}

fn without_markup(html: &str) -> String {
    html.split('<').map(|part| part.split_once('>').map_or(part, |(_, text)| text)).collect()
}

/// Defines `count` values and then reads them all.
fn crowded(count: usize) -> Input {
    let definitions = (0..count).map(|value| format!("  %{value}:vgpr_32 = V_NOT_B32_e32 {value}, implicit $exec\n"));
    let uses = (0..count).map(|value| format!("  S_NOP 0, implicit %{value}\n"));
    mir(&format!("bb.0:\n{}  S_ENDPGM 0", definitions.chain(uses).collect::<String>()))
}

#[test]
fn demand_is_plotted_for_each_instruction_and_the_peak_names_its_values() {
    let page = page(&crowded(3), &without_llc());
    assert_eq!(demand(&page), [1, 2, 3, 3, 2, 1, 0]);
    assert_eq!(live_at_peak(&page), ["%0", "%1", "%2"]);
    assert!(page.contains("That is the highest step") && page.contains("shows no waits, since llc"));
}

#[test]
fn the_distance_to_the_next_step_is_counted_in_registers() {
    let page = page(&crowded(75), &without_llc());
    assert!(page.contains("<strong>3 registers to the next step</strong>: 7 waves at 72"), "{page}");
    assert!(page.contains("Demand can grow by 5 before it drops to 5 waves"));
}

#[test]
fn no_step_is_promised_for_fewer_sgprs_where_vgprs_are_the_limit() {
    let report = |vgprs: usize| {
        let classes = [("sgpr_32 = S_BREV_B32 $m0", 96), ("vgpr_32 = V_NOT_B32_e32 1, implicit $exec", vgprs)];
        let values = classes.into_iter().flat_map(|(text, count)| std::iter::repeat_n(text, count)).enumerate();
        let definitions = values.clone().map(|(value, text)| format!("  %{value}:{text}\n"));
        let uses = values.map(|(value, _)| format!("  S_NOP 0, implicit %{value}\n"));
        let body = format!("bb.0:\n  $m0 = S_MOV_B32 1\n{}  S_ENDPGM 0", definitions.chain(uses).collect::<String>());
        let page = page(&mir(&body), &without_llc());
        between(&page, "<p class=\"verdict\">", "</p>").map(without_markup).collect::<Vec<_>>()
    };
    let verdicts = report(100);
    assert!(verdicts[0].contains("to the next step: 5 waves"), "{verdicts:?}");
    assert!(verdicts[1].contains("alone gain nothing") && !verdicts[1].contains("next step"), "{verdicts:?}");
    let verdicts = report(10);
    assert!(verdicts[1].contains("to the next step: 8 waves"), "{verdicts:?}");
}

#[test]
fn spills_are_marked_where_demand_does_not_fit() {
    let mut options = without_llc();
    options.allocation.waves = Some(8);
    let page = page(&crowded(66), &options);
    assert!(page.contains("<strong>2 registers too many</strong> to fit in 64"));
    for (class, opcode) in [("\"spill\"", "_SAVE"), ("\"reload\"", "_RESTORE")] {
        assert!(page.contains(opcode) && rows(&page).iter().all(|row| row.contains(class) == row.contains(opcode)));
    }
}

#[test]
fn a_wait_links_to_its_load_on_each_path_and_not_to_a_later_one() {
    let load = |register| format!("  $vgpr{register} = GLOBAL_LOAD_DWORD $vgpr0_vgpr1, 0, 0, implicit $exec");
    let body = [
        "bb.0:\n  successors: %bb.1",
        &load(2),
        "bb.1:\n  successors: %bb.1, %bb.2",
        &load(3),
        "  $vgpr4 = V_NOT_B32_e32 $vgpr2, implicit $exec",
        &load(2),
        "  S_CBRANCH_SCC1 %bb.1, implicit $scc\nbb.2:\n  S_ENDPGM 0",
    ];
    let mut options = options("gfx950");
    options.waits.inserter.hoist_from_loops = false;
    let page = page(&mir(&body.join("\n")), &options);
    let rows = rows(&page);
    assert!(rows[2].contains("s_waitcnt vmcnt(1)") && rows[2].contains("v2 is still to be written"), "{rows:#?}");
    assert_eq!(links(rows[2]), [0, 4]);
    assert!(page.contains("loop of depth 1, instructions 1 to 5"));
}

#[test]
fn dg2_counts_its_reserved_registers_and_marks_spills_of_registers_and_flags() {
    let spilling = page(&sample("golden/regalloc/scratch-spill.dg2.g4"), &Options::default());
    assert_eq!(live_at_peak(&spilling)[..2], ["First", "Second"]);
    assert!(spilling.contains("Demand peaks at 129 registers") && spilling.contains("128: 8 threads"), "{spilling}");
    for page in [spilling, page(&sample("golden/regalloc/flag-spill.dg2.g4"), &Options::default())] {
        let count = |class| rows(&page).iter().filter(|row| row.contains(class)).count();
        assert!(count("\"spill\"") > 0 && count("\"reload\"") > 0);
    }
}

#[test]
fn values_of_waiting_lanes_count() {
    let page = page(&sample("golden/regalloc/waiting-lanes.dg2.g4"), &Options::default());
    assert_eq!(live_at_peak(&page)[..2], ["Kept", "Uniform"]);
}

#[test]
fn names_stay_text_and_the_page_needs_no_other_file() {
    let text = sample("golden/regalloc/waiting-lanes.dg2.g4").text().unwrap().replace("waiting_lanes", "<script>\"");
    let page = page(&Input::new("<img src=x>.g4", text), &Options::default());
    assert!(page.contains("&lt;script&gt;&quot;") && page.contains("&lt;img src=x&gt;") && !page.contains("<img"));
    assert_eq!(page.matches("<script>").count(), 1);
    assert!(between(&page, "href=\"", "\"").all(|link| page.contains(&format!("id=\"{}\"", &link[1..]))));
    assert!(!page.contains("http") && !page.contains("url("));
}

#[test]
#[ignore = "needs llc"]
fn the_page_has_the_waits_and_the_occupancy_that_compile_gives() {
    for target in ["gfx950", "gfx1201", "gfx1250"] {
        let (input, options) = (sample("kernels/dynamic-lds.ll"), Options { emit: Emit::Asm, ..options(target) });
        let compiled = files::compile(std::slice::from_ref(&input), &options).unwrap().statistics.functions.remove(0);
        let page = page(&input, &options);
        let rows = rows(&page);
        let waits: Vec<_> = rows.iter().filter(|row| row.contains("class=\"wait\"")).collect();
        assert_eq!(Some(waits.len()), compiled.waits, "{target}");
        let awaited: Vec<_> = waits.iter().flat_map(|wait| links(wait)).map(|row| rows[row]).collect();
        assert!(
            !awaited.is_empty() && awaited.iter().all(|row| ["load", "store", "ds_"].iter().any(|it| row.contains(it)))
        );
        assert!(page.contains(&format!(">{} waves</td>", compiled.kernel.unwrap().occupancy)), "{target}");
        assert_eq!(demand(&page).into_iter().max(), Some(compiled.allocation["vgpr_demand"]), "{target}");
    }
}

#[test]
#[ignore = "needs llc"]
fn markers_that_become_no_code_pass_through_llc() {
    let body = "bb.0:\n  %0:vgpr_32 = V_NOT_B32_e32 1, implicit $exec\n  KILL %0\n  SCHED_BARRIER 0\n  S_ENDPGM 0";
    let page = page(&mir(body), &options("gfx950"));
    assert!(!page.contains("class=\"note\""), "{page}");
    assert_eq!((rows(&page).len(), live_at_peak(&page)), (2, vec!["%0"]));
}

#[test]
fn a_token_wait_links_to_the_send_that_holds_the_token() {
    let page = page(&sample("kernels/dg2/eight-predicates.g4"), &Options::default());
    let rows = rows(&page);
    let waits: Vec<_> = rows.iter().filter(|row| row.contains("{$1.dst}</code><span>$1")).collect();
    assert!(!waits.is_empty());
    for holders in waits.into_iter().map(|wait| links(wait)) {
        let holds_token = |&row: &usize| between(rows[row], "<code>", "</code>").all(|code| code.contains("$1}"));
        assert!(!holders.is_empty() && holders.iter().all(holds_token));
    }
}

#[test]
fn a_subroutine_that_is_called_twice_is_no_loop() {
    let page = page(&sample("kernels/dg2/subroutine.g4"), &Options::default());
    assert!(page.contains("loop of depth 1") && !page.contains("loop of depth 2"));
}
