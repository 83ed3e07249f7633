//! Sums up each list of operands as a few bit masks, which many lists have in common.

use std::collections::HashMap;

use crate::output::column;
use crate::text::lines;

/// Adds `OPERAND_SETS` to `source`, and returns the index in it for the key of each list.
pub fn pack(source: &mut String) -> HashMap<&'static str, u16> {
    let classes: HashMap<_, _> = lines("classes").map(|class| (class[0], (class[2], class[4]))).collect();
    let (mut all, mut numbers, mut keys) = (Vec::new(), HashMap::new(), HashMap::new());
    for line in lines("operands") {
        let expression = sets(&line[1..], &classes);
        let number = numbers.entry(expression.clone()).or_insert_with(|| {
            all.push(expression);
            column(all.len() - 1)
        });
        keys.insert(line[0], *number);
    }
    *source += &format!("static OPERAND_SETS: [OperandSets; {}] = [{}];\n", all.len(), all.join(",\n"));
    keys
}

/// The expression for the sets of `operands`. `classes` has the vector alignment and the banks of each class.
fn sets(operands: &[&str], classes: &HashMap<&str, (&str, &str)>) -> String {
    let [mut early_clobbers, mut vgprs, mut agprs, mut aligned] = [0_u32; 4];
    let mut roles = Vec::new();
    for (index, word) in operands.iter().enumerate() {
        // The class of a lane mask is scalar at either wavefront size, so the first one speaks for both.
        let parts: Vec<_> =
            word.trim_matches(['=', '!']).split(['~', '/']).take(1).flat_map(|it| it.split(':')).collect();
        let (alignment, banks) = parts.get(2).map_or(("1", "-"), |class| classes[class]);
        let has = |bank| banks.split(',').any(|member| member == bank);
        early_clobbers |= u32::from(word.ends_with('!')) << index;
        vgprs |= u32::from(has("Vgpr")) << index;
        agprs |= u32::from(has("Agpr")) << index;
        aligned |= u32::from(banks != "-" && (alignment != "1" || !has("Vgpr") || has("Sgpr"))) << index;
        roles.push(parts[0]);
    }
    let [vdst, src0, src1, src2, imm] =
        ["vdst", "src0", "src1", "src2", "imm"].map(|role| roles.iter().position(|&other| other == role));
    format!(
        "OperandSets {{ early_clobbers: {early_clobbers}, vgprs: {vgprs}, agprs: {agprs}, aligned: {aligned}, \
         vdst: {vdst:?}, sources: [{src0:?}, {src1:?}, {src2:?}], imm: {imm:?} }}"
    )
}
