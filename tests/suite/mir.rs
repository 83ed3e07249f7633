//! Reading, editing and writing MIR.

use gpu_flow::{Block, ControlFlow, EntityRef, Inst};
use gpu_formats::mir::{
    Bank, Function, Half, MemoryFlags, MemoryOperand, MetadataId, Module, Operand, OperandFlags, OperandKind, PhysReg,
    Pointer, Register, SpillKind, SubReg,
};
use gpu_passes::files::{self, Input, Options, TargetChoice};

const SAMPLE: &str = include_str!("../samples/syntax.mir");

fn function_of(body: &str) -> String {
    let lines: String = body.lines().map(|line| format!("  {line}\n")).collect();
    format!("---\nname: f\nbody: |\n{lines}...\n")
}

fn edited(text: &str, edit: impl FnOnce(&mut Function<'_>)) -> String {
    let mut module = Module::parse(text).unwrap();
    edit(&mut module.functions_mut()[0]);
    module.functions_mut()[0].commit();
    module.to_string()
}

fn insert_nop(function: &mut Function<'_>, block: usize, before: usize, count: i32) {
    let opcode = function.intern_opcode("S_NOP");
    let nop = function.create(opcode, [Operand::immediate(count)]);
    function.insert(Block::new(block), Inst::new(before), nop);
}

fn find(function: &Function<'_>, opcode: &str) -> Inst {
    (0..function.num_insts())
        .map(Inst::new)
        .find(|&inst| function.opcode_name(function.opcode(inst)) == opcode)
        .unwrap()
}

#[test]
fn unedited_text_comes_back_byte_for_byte() {
    let windows = format!("\u{feff}{}", SAMPLE.replace('\n', "\r\n"));
    for text in [SAMPLE, &windows, SAMPLE.trim_end(), SAMPLE.trim_end_matches("\n...\n")] {
        assert_eq!(Module::parse(text).unwrap().to_string(), text);
    }
}

#[test]
fn instructions_are_written_afresh_as_llc_prints_them() {
    let touch_all = |function: &mut Function<'_>| {
        (0..function.num_insts()).for_each(|inst| _ = function.operands_mut(Inst::new(inst)));
    };
    assert_eq!(edited(SAMPLE, touch_all), SAMPLE.replace(" /* sideeffect */", ""));
}

#[test]
fn operands_are_parsed() {
    let module = Module::parse(SAMPLE).unwrap();
    let function = &module.functions()[0];
    let sum = function.find_virtual_register("%sum").unwrap();
    let load = function.operands(find(function, "GLOBAL_LOAD_DWORDX2"));
    assert_eq!(load[0].kind, OperandKind::Virtual(sum, Some(SubReg { first_half: 4, halves: 4 })));
    assert_eq!(load[0].flags, OperandFlags::DEF | OperandFlags::UNDEF);
    assert_eq!(load[1].kind, OperandKind::Physical(PhysReg::new(Bank::Vgpr, 2, 2)));
    assert_eq!(load[2], Operand::immediate(-8));
    assert_eq!(function.class_name(function.virtual_register(sum).class.unwrap()), "vreg_128");
    assert_eq!(function.virtual_registers()[1].preferred, Some(Register::Physical(PhysReg::VCC)));
    assert!(function.virtual_registers()[0].whole_wave);

    let half = PhysReg { half: Some(Half::High), ..PhysReg::new(Bank::Vgpr, 7, 1) };
    assert_eq!(function.operands(find(function, "V_MOV_B16_t16_e32"))[0], Operand::write(half));
    assert_eq!(function.operands(find(function, "INLINEASM")).last().unwrap().tied_def, Some(3));
    assert!(matches!(function.operands(find(function, "SI_CALL"))[3].kind, OperandKind::RegisterMask(_)));
    assert_eq!(
        function.line(find(function, "S_WAITCNT")),
        SAMPLE.lines().position(|l| l.contains(".Vmcnt")).map(|n| n + 1)
    );
}

#[test]
fn the_ir_gives_attributes_and_alias_scopes() {
    let module = Module::parse(SAMPLE).unwrap();
    let function = &module.functions()[0];
    assert!(function.is_entry());
    assert_eq!(function.processor().as_deref(), Some("gfx1201"));
    assert_eq!(function.ir_function().unwrap().wave_size(), Some(64));
    assert_eq!(function.ir_function().unwrap().attribute("amdgpu-waves-per-eu"), Some("2,4"));
    assert_eq!(function.ir_function().unwrap().attribute("waves-per-eu"), None);

    let access = function.memory_operands(find(function, "GLOBAL_LOAD_DWORDX2"))[0];
    assert_eq!(access.flags, MemoryFlags::LOAD | MemoryFlags::INVARIANT);
    assert_eq!((access.address_space, access.bytes, access.offset), (Some(1), Some(8), 16));
    assert!(matches!(access.pointer, Pointer::Ir(name) if function.text(name) == "%ir.p"));
    let scopes = function.alias_scopes(access.alias_scope.unwrap()).unwrap();
    assert_eq!((scopes[0].scope, scopes[0].domain), (MetadataId(1), MetadataId(2)));
}

#[test]
fn a_name_with_escapes_finds_its_attributes() {
    for (ir, yaml, name) in [
        (r"gr\C3\B6\C3\9Fe", "\"größe\"", "größe"),
        (r"a'b\\", r"'a''b\'", r"a'b\"),
        (r"\01\22x\5C", r#""\x01\"x\\""#, "\x01\"x\\"),
    ] {
        let text =
            format!("--- |\n  define void @\"{ir}\"() \"key\"=\"7\" {{}}\n---\nname: {yaml}\nbody: |\n  bb.0:\n");
        let module = Module::parse(&text).unwrap();
        let function = &module.functions()[0];
        assert_eq!((function.name(), function.ir_function().unwrap().attribute("key")), (name, Some("7")));
    }
}

#[test]
fn missing_successors_are_inferred() {
    let text = function_of(
        "bb.0:\n S_CBRANCH_SCC1 %bb.7, implicit $scc\nbb.3:\nbb.4:\n S_BRANCH %bb.0\nbb.5:\n successors:\n\
         bb.7:\n S_ENDPGM 0\nbb.8:\n S_NOP 0",
    );
    let module = Module::parse(&text).unwrap();
    let function = &module.functions()[0];
    let numbers = |block| function.successors(block).iter().map(|&next| function.block_number(next)).collect();
    let successors: Vec<Vec<u32>> = function.blocks().map(numbers).collect();
    assert_eq!(successors, [vec![7, 3], vec![4], vec![0], vec![], vec![], vec![]]);
}

#[test]
fn insertions_respect_bundles_and_comments() {
    let text = function_of("bb.0:\n  BUNDLE {\n    S_SLEEP 1\n    S_SLEEP 2\n  }\n  ; note\n  S_SLEEP 3\n\nbb.1:");
    let result = edited(&text, |function| {
        [(1, 4, 9), (0, 4, 8), (0, 3, 6), (0, 3, 7), (0, 2, 5)]
            .into_iter()
            .for_each(|(b, at, n)| insert_nop(function, b, at, n));
        function.remove(Inst::new(2));
    });
    let expected = "bb.0:\n  BUNDLE {\n    S_SLEEP 1\n    S_NOP 5\n  }\n  ; note\n  S_NOP 6\n  S_NOP 7\n  S_SLEEP 3\n  \
                    S_NOP 8\n\nbb.1:\n  S_NOP 9";
    assert_eq!(result, function_of(expected));
}

#[test]
fn new_lines_end_as_the_files_do() {
    let text = "name: f\r\nbody: |\r\n  bb.0:\r\n    S_SLEEP 1";
    assert_eq!(edited(text, |function| insert_nop(function, 0, 1, 0)), format!("{text}\r\n    S_NOP 0\r\n"));
}

#[test]
fn header_edits_change_only_their_fields() {
    let text = "name: f # kept\nregisters:\n- { id: 0, class: vgpr_32 }\nliveins:\n- { reg: '$vgpr0', virtual-reg: '%0' }\n\
                machineFunctionInfo: {isEntryFunction: true}\nbody: |\n  bb.0:\n    liveins: $vgpr0\n";
    let result = edited(text, |function| {
        let slot = function.add_spill_slot(8, 4, SpillKind::Scratch);
        let opcode = function.intern_opcode("SPILL");
        let spill = function.create(opcode, [Operand::new(OperandKind::Stack(slot))]);
        let spill = function.with_memory(spill, MemoryOperand::spill(MemoryFlags::STORE, slot, 4, 4));
        function.insert(Block::ENTRY, Inst::new(0), spill);
        function.set_live_ins(Block::ENTRY, [PhysReg::VCC, PhysReg::new(Bank::Sgpr, 4, 2)]);
        function.header_mut().set(&["machineFunctionInfo", "ldsSize"], "4");
        function.header_mut().push(&["frameInfo", "list"], "'$vgpr1'");
        function.clear_virtual_registers();
    });
    insta::assert_snapshot!(result, @r"
    name: f # kept
    registers:       []
    liveins:
    - { reg: '$vgpr0', virtual-reg: '' }
    machineFunctionInfo: { isEntryFunction: true, ldsSize: 4 }
    frameInfo:
      list:
        - '$vgpr1'
    stack:
      - { id: 0, type: spill-slot, size: 8, alignment: 4, stack-id: default }
    body: |
      bb.0:
        liveins: $vcc, $sgpr4_sgpr5
        SPILL %stack.0 :: (store (s32) into %stack.0 + 4, align 4, addrspace 5)
    ");
}

#[test]
fn faults_are_reported_with_their_line() {
    let cases = [
        ("S_NOP 0", "line 4: expected a block's label"),
        ("bb.0:\n S_BRANCH %bb.9", "line 5: there is no block `%bb.9`"),
        ("bb.0:\nbb.0:", "line 5: a second `bb.0`"),
        ("bb.0:\n $vgpr0_vgpr2 = COPY $vgpr4_vgpr5", "line 5: there is no register `$vgpr0_vgpr2`"),
        ("bb.0:\n $vgpr0 COPY $vgpr4", "line 5: expected `=`"),
        ("bb.0:\n s_nop 0", "line 5: expected an opcode in capitals"),
        ("bb.0:\n BUNDLE {\n S_NOP 0\nbb.1:", "line 5: this bundle has no `}`"),
        ("bb.0:\n KILL %4000000000", "line 5: `%4000000000` is no virtual register"),
        ("bb.0:\n KILL %1.sub0_sub2", "line 5: unknown subregister"),
        ("bb.0:\n X :: (load (s32)", "line 5: expected a memory operand"),
    ];
    for (body, message) in cases {
        let error = Module::parse(&function_of(body)).unwrap_err().to_string();
        assert!(error.starts_with(message), "{error}");
    }
    assert!(Module::parse(&format!("name: {}", "[".repeat(10_000))).unwrap_err().message.contains("too deeply"));
    assert!(Module::parse("").is_err());
}

/// Whatever one cut, deletion or replacement does to a file, the passes answer or refuse without a panic.
#[test]
fn damaged_text_never_panics() {
    let options = Options { target: TargetChoice::named("gfx1201"), verify: true, ..Options::default() };
    let samples = [SAMPLE, include_str!("../golden/regalloc/divergent-loop.gfx1201.mir")];
    for (text, at) in samples.into_iter().flat_map(|text| (0..text.len()).map(move |at| (text, at))) {
        let replacement = ["é", "\n", ":", "{", "\"", "9", "(", " ", "-", "%"][at % 10];
        for damaged in [
            text[..at].to_owned(),
            [&text[..at], &text[at + 1..]].concat(),
            [&text[..at], replacement, &text[at + 1..]].concat(),
        ] {
            let Ok(module) = Module::parse(&damaged) else { continue };
            assert_eq!(module.to_string(), damaged);
            let input = Input::new("damaged.mir", damaged.as_str());
            let _ = files::allocate(&input, &options, &mut Vec::new());
            let _ = files::insert_waits(&input, &options, &mut Vec::new());
        }
    }
}
