//! Entries shaped like a shipped MIGraphX cache: four devices, 95% MLIR strings, 5% arrays of shapes.

use gpu_problem_cache::{Device, Key};
use serde::Serialize;

const DEVICES: [(&str, u64, u64); 4] =
    [("gfx1100", 48, 32), ("gfx1151", 20, 32), ("gfx1201", 32, 32), ("gfx942:sramecc+:xnack-", 304, 64)];

#[derive(Serialize)]
#[serde(untagged)]
pub enum Problem {
    Mlir(String),
    Shapes([Shape; 3]),
}

#[derive(Serialize)]
pub struct Shape {
    dyn_strides: [u8; 0],
    dynamic_dimensions: [u8; 0],
    lens: [usize; 2],
    strides: [usize; 2],
    sub_shapes: [u8; 0],
    r#type: &'static str,
}

pub struct Sample {
    pub device: Device,
    pub name: &'static str,
    pub problem: Problem,
    pub solution: String,
}

impl Sample {
    /// The entry numbered `n`. Those from 0 to 3 of every 80 are shapes.
    pub fn new(n: usize) -> Self {
        let (arch, cus, wave) = DEVICES[n % 4];
        let (m, k) = (n / 1000 + 1, n % 1000 + 1);
        let shape = |lens: [usize; 2]| Shape {
            dyn_strides: [],
            dynamic_dimensions: [],
            lens,
            strides: [lens[1], 1],
            sub_shapes: [],
            r#type: "half_type",
        };
        let flags = "-t f16 -out_datatype f16 -transA false -transB true -g 1";
        let (name, problem) = match n % 80 {
            0..4 => ("hipblaslt", Problem::Shapes([[m, k], [k, 640], [m, 640]].map(shape))),
            _ => ("gpu::mlir_op", Problem::Mlir(format!("{arch}\t{cus}\t1\t{flags} -m {m} -n 640 -k {k}"))),
        };
        let solution = format!("v3:{},64,4,16,32,8,1,1,2,1,1", 16 << (n % 5));
        Self { device: Device::new(arch, cus, wave), name, problem, solution }
    }

    pub fn key(&self) -> Key {
        Key::new(self.name, &self.problem).unwrap()
    }

    /// The device and the key as one string, for CubeCL.
    pub fn flat_key(&self) -> String {
        format!("{} {}", self.device, self.key().as_json())
    }
}
