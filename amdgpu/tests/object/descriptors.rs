//! Kernel descriptors: their directives, their bytes, and the registers in which inputs arrive.

use gpu_amdgpu::object::{Descriptor, DescriptorError, Directives, Input, InputLocation};
use gpu_targets::{GFX90A, GFX942, GFX1030, GFX1100, GFX1201, Target};

use crate::amd_targets;

#[test]
fn every_directive_survives_the_bytes() {
    for target in amd_targets() {
        let required = [(".amdhsa_next_free_vgpr", 64), (".amdhsa_next_free_sgpr", 42), (".amdhsa_accum_offset", 32)];
        let is_count = |name: &str| name.contains("next_free") || name.contains("reserve") || name.contains("accum");
        let mut tried = 0;
        for (name, default) in Descriptor::new(target).directives(target).filter(|(name, _)| !is_count(name)) {
            let mut directives = Directives::new(target);
            required.iter().for_each(|&(name, value)| _ = directives.set(name, value));
            let value = u32::from(default == 0);
            directives.set(name, value.into()).unwrap();
            let Ok(descriptor) = directives.finish() else { continue };
            let bytes = descriptor.to_bytes(target).unwrap();
            let read = Descriptor::from_bytes(target, &bytes).unwrap();
            assert!(read.directives(target).any(|each| each == (name, value)), "{name} on {}", target.name);
            assert_eq!((read.next_free_vgpr, read.to_bytes(target).unwrap()), (64, bytes));
            tried += 1;
        }
        assert!(tried > 30);
    }
}

#[test]
fn inputs_arrive_where_the_generation_puts_them() {
    let location = |target: &Target, input| {
        let mut descriptor = Descriptor::new(target);
        for input in [Input::PrivateSegmentBuffer, Input::KernargSegmentPtr, Input::WorkgroupIdZ, input] {
            descriptor.enable(target, input);
        }
        descriptor.location(target, input)
    };
    let sgprs = |first, count| Some(InputLocation::Sgprs { first, count });
    assert_eq!(location(&GFX90A, Input::KernargSegmentPtr), sgprs(4, 2));
    assert_eq!(location(&GFX90A, Input::PrivateSegmentWaveOffset), sgprs(8, 1));
    assert_eq!(location(&GFX942, Input::PrivateSegmentWaveOffset), None);
    assert_eq!(location(&GFX942, Input::WorkgroupIdZ), sgprs(3, 1));
    assert_eq!(location(&GFX1100, Input::WorkgroupIdZ), sgprs(15, 1));
    assert_eq!(location(Target::find("gfx1100", Some(64)).unwrap(), Input::WorkgroupIdZ), sgprs(3, 1));
    assert_eq!(location(&GFX1201, Input::WorkgroupIdZ), Some(InputLocation::Ttmp { number: 7, shift: 16, width: 16 }));
    assert_eq!(location(&GFX1201, Input::WorkgroupInfo), sgprs(2, 1));
    assert_eq!(location(&GFX1030, Input::WorkitemIdY), Some(InputLocation::Vgpr { number: 1, shift: 0, width: 32 }));
    assert_eq!(location(&GFX942, Input::WorkitemIdZ), Some(InputLocation::Vgpr { number: 0, shift: 20, width: 10 }));
}

#[test]
fn a_value_that_does_not_fit_is_refused_by_name() {
    let descriptor = Descriptor { next_free_vgpr: 257, ..Descriptor::new(&GFX1201) };
    let message = descriptor.to_bytes(&GFX1201).unwrap_err().to_string();
    assert_eq!(message, "`.amdhsa_next_free_vgpr` is 257, but must be from 0 to 256");

    let mut directives = Directives::new(&GFX942);
    assert!(matches!(directives.set(".amdhsa_reserve_vcc", 2), Err(DescriptorError::Range { .. })));
    assert!(matches!(directives.set(".amdhsa_inst_pref_size", 1), Err(DescriptorError::Unsupported { .. })));
    directives.set(".amdhsa_next_free_vgpr", 8).unwrap();
    assert!(matches!(directives.set(".amdhsa_next_free_vgpr", 8), Err(DescriptorError::Repeated(_))));
    assert_eq!(directives.finish(), Err(DescriptorError::Missing(".amdhsa_next_free_sgpr")));
}
