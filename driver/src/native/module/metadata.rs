//! The metadata note: what the back end found of each kernel, and what the IR says of it.

use gpu_amdgpu::backend::Compiled;
use gpu_amdgpu::object::{KernelMetadata, Map, Value, Version, target_id};
use gpu_formats::mir::declarations::{Shape, Symbol, Type, integer, string};
use gpu_formats::mir::{Function, IrFunction};
use gpu_targets::Target;

use super::program::{Program, Refusal};

impl Program<'_> {
    pub(super) fn metadata(
        &self,
        functions: &[Function<'_>],
        compiled: &[Compiled],
        target: &Target,
    ) -> Result<Map, Refusal> {
        let mut kernels = Vec::new();
        for (function, code) in functions.iter().zip(compiled) {
            let Some((kernel, ir)) = code.kernel.as_ref().zip(function.ir_function()) else { continue };
            let mut entry: KernelMetadata = kernel.metadata.clone();
            self.add_source_keys(&mut entry.other, &self.signature(function)?.symbol)?;
            self.add_attribute_keys(&mut entry.other, ir);
            kernels.push(entry.to_value());
        }
        let mut root = Map::from([
            ("amdhsa.kernels".into(), Value::Array(kernels)),
            ("amdhsa.target".into(), target_id(target).into()),
            ("amdhsa.version".into(), Value::Array(self.version.of_metadata().map(Value::from).into())),
        ]);
        if let Some(formats) = self.declarations.named_metadata("llvm.printf.fmts") {
            let text = |format| Some(string(self.members(Some(format)).first()?)?.into_owned().into());
            root.insert("amdhsa.printf".into(), Value::Array(formats.filter_map(text).collect()));
        }
        Ok(root)
    }

    /// Adds what OpenCL's compiler says of the kernel `symbol`.
    fn add_source_keys(&self, keys: &mut Map, symbol: &Symbol<'_>) -> Result<(), Refusal> {
        let first_version = self.declarations.named_metadata("opencl.ocl.version").and_then(|mut all| all.next());
        if let Some(version) = self.members(first_version).get(..2) {
            keys.insert(".language".into(), "OpenCL C".to_owned().into());
            keys.insert(".language_version".into(), numbers(version.iter().filter_map(|it| integer(it))));
        }
        for (kind, key) in
            [("reqd_work_group_size", ".reqd_workgroup_size"), ("work_group_size_hint", ".workgroup_size_hint")]
        {
            if let sizes @ [_, _, _] = &self.members(symbol.attachment(kind))[..] {
                keys.insert(key.into(), numbers(sizes.iter().filter_map(|it| integer(it))));
            }
        }
        if let [ty, is_signed, ..] = self.members(symbol.attachment("vec_type_hint"))[..] {
            let name = opencl_name(&self.declarations.type_of(ty)?, integer(is_signed) != Some(0));
            keys.insert(".vec_type_hint".into(), name.into());
        }
        if let Some(handle) = self.members(symbol.attachment("associated")).first().and_then(|it| it.split_once('@')) {
            let handle = self.symbol(handle.1.trim_matches('"'))?;
            if handle.section == Some(".amdgpu.kernel.runtime.handle") {
                keys.insert(".device_enqueue_symbol".into(), super::symbols::name_in_object(handle)?.into());
            }
        }
        Ok(())
    }

    fn add_attribute_keys(&self, keys: &mut Map, ir: IrFunction<'_>) {
        let triple = |name| {
            let parts: Option<Vec<u32>> = ir.attribute(name)?.split(',').map(|part| part.trim().parse().ok()).collect();
            <[u32; 3]>::try_from(parts?).ok()
        };
        if let Some(kind) = ["init", "fini"].into_iter().find(|kind| ir.attribute(&format!("device-{kind}")).is_some())
        {
            keys.insert(".kind".into(), kind.to_owned().into());
        }
        for (axis, most) in ['x', 'y', 'z'].into_iter().zip(triple("amdgpu-max-num-workgroups").unwrap_or_default()) {
            if !matches!(most, 0 | u32::MAX) {
                keys.insert(format!(".max_num_workgroups_{axis}").into(), most.into());
            }
        }
        if self.version == Version::V4 {
            keys.retain(|key, _| !matches!(&**key, ".uses_dynamic_stack" | ".workgroup_processor_mode"));
        } else if ir.attribute("uniform-work-group-size") == Some("true") {
            keys.insert(".uniform_work_group_size".into(), 1u32.into());
        }
        // Zeros say that there are no clusters, and 1024 that their size is chosen at launch.
        let is_fixed = |sizes: &[u32; 3]| !matches!(sizes, [0, 0, 0] | [1024, 1024, 1024]);
        if let Some(sizes) = triple("amdgpu-cluster-dims").filter(is_fixed).filter(|_| self.version >= Version::V6) {
            keys.insert(".cluster_dims".into(), numbers(sizes.map(u64::from)));
        }
    }
}

fn numbers(numbers: impl IntoIterator<Item = u64>) -> Value {
    Value::Array(numbers.into_iter().map(Value::Unsigned).collect())
}

fn opencl_name(ty: &Type, is_signed: bool) -> String {
    let sign = if is_signed { "" } else { "u" };
    match ty.shape {
        Shape::Integer(8) => format!("{sign}char"),
        Shape::Integer(16) => format!("{sign}short"),
        Shape::Integer(32) => format!("{sign}int"),
        Shape::Integer(64) => format!("{sign}long"),
        Shape::Integer(bits) => format!("{sign}i{bits}"),
        Shape::Float(name @ ("half" | "float" | "double")) => name.into(),
        Shape::Vector(count, ref element) => format!("{}{count}", opencl_name(element, is_signed)),
        _ => "unknown".into(),
    }
}
