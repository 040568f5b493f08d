//! A C programmer's struct, with its layout unchanged, and its twin in safe Rust.

use dt_core::Datatype;
use std::ffi::c_int;

#[derive(Datatype, Clone, Copy, Debug, Default, PartialEq)]
#[repr(C)]
pub struct Region {
    pub position: [c_int; 2],
    pub length: [c_int; 2],
}

#[derive(Datatype)]
#[datatype(raw)]
#[repr(C)]
pub struct Planes {
    #[datatype(len = super)]
    pub data1: *mut f32,
    #[datatype(len = super)]
    pub data2: *mut f32,
    #[datatype(len = super)]
    pub data3: *mut f32,
    #[datatype(len = super)]
    pub data4: *mut f32,
}

#[derive(Datatype)]
#[datatype(raw)]
#[repr(C)]
pub struct Extra {
    #[datatype(len = super)]
    pub data: *mut f32,
}

#[derive(Datatype)]
#[datatype(raw)]
#[repr(C)]
pub struct Data {
    pub region: Region,
    #[datatype(len = region.length[0] * region.length[1])]
    pub planes: Planes,
    #[datatype(len = region.length[0] * region.length[1])]
    pub extra: Extra,
}

impl Data {
    pub fn new(region: Region, buffers: &mut [Vec<f32>; 5]) -> Self {
        let [data1, data2, data3, data4, data] = buffers.each_mut().map(Vec::as_mut_ptr);
        Self { region, planes: Planes { data1, data2, data3, data4 }, extra: Extra { data } }
    }
}

#[derive(Datatype, Debug, PartialEq)]
pub struct SafePlanes {
    #[datatype(len = super)]
    pub data1: Vec<f32>,
    #[datatype(len = super)]
    pub data2: Vec<f32>,
    #[datatype(len = super)]
    pub data3: Vec<f32>,
    #[datatype(len = super)]
    pub data4: Vec<f32>,
}

#[derive(Datatype, Debug, PartialEq)]
pub struct SafeExtra {
    #[datatype(len = super)]
    pub data: Vec<f32>,
}

#[derive(Datatype, Debug, PartialEq)]
pub struct SafeData {
    pub region: Region,
    #[datatype(len = (region.length[0] as usize) * (region.length[1] as usize))]
    pub planes: SafePlanes,
    #[datatype(len = region.length[0] * region.length[1])]
    pub extra: SafeExtra,
}

pub const REGION: Region = Region { position: [3, -4], length: [2, 3] };

/// The values that tests/c/external32.c has too.
pub fn buffers() -> [Vec<f32>; 5] {
    [0, 1, 2, 3, 4].map(|plane| (0..6).map(|index| (10 * plane + index) as f32 + 0.5).collect())
}
