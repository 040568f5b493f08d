//! The shapes of a C header, each with its twin in safe Rust and its bytes. tests/c/external32.c has them too.
#![allow(unsafe_code)]
#![allow(dead_code, reason = "each test uses a part")]

use dt_core::{Allocator, Datatype};
use std::ffi::{CString, c_char, c_int, c_void};

unsafe extern "C" {
    pub fn malloc(size: usize) -> *mut c_void;
    pub fn free(memory: *mut c_void);
}

// SAFETY: these are C's own pair.
pub const MALLOC: Allocator = unsafe { Allocator::new(malloc, free) };

#[derive(Datatype)]
#[datatype(raw)]
#[repr(C)]
pub struct Samples {
    #[datatype(len = n)]
    pub values: *mut f32,
    pub n: c_int,
    #[datatype(len = n, nullable)]
    pub weights: *const f64,
    #[datatype(len = n, nullable)]
    pub errors: *mut f32,
}

#[derive(Datatype)]
#[datatype(raw)]
#[repr(C)]
pub struct Names {
    #[datatype(c_string)]
    pub name: *mut c_char,
    #[datatype(c_string)]
    pub unit: [c_char; 8],
    #[datatype(c_string, nullable)]
    pub note: *const c_char,
    pub argc: c_int,
    #[datatype(len = argc, c_string)]
    pub argv: *mut *mut c_char,
}

#[derive(Datatype, Clone, Copy, Debug, Default, PartialEq)]
#[repr(C)]
pub struct Point {
    pub x: i16,
    pub y: f32,
}

#[derive(Datatype, Clone, Copy, Debug, Default, PartialEq)]
#[repr(C)]
pub struct Few {
    pub n: c_int,
    #[datatype(len = n)]
    pub d: [f32; 4],
    #[datatype(len = m)]
    pub points: [Point; 3],
    pub m: u8,
}

#[derive(Datatype)]
#[datatype(raw)]
#[repr(C)]
pub struct Node {
    pub key: c_int,
    #[datatype(one, nullable)]
    pub kids: [*mut Node; 2],
    #[datatype(skip = std::ptr::null_mut())]
    pub parent: *mut Node,
}

#[derive(Datatype)]
#[datatype(raw)]
#[repr(C)]
pub struct Shapes {
    pub samples: Samples,
    pub names: Names,
    pub few: Few,
    #[datatype(one)]
    pub tree: *mut Node,
}

/// The same in safe Rust.
pub mod safe {
    use super::{CString, Datatype, Point};

    #[derive(Datatype, Clone, Debug, PartialEq)]
    pub struct Samples {
        pub values: Vec<f32>,
        pub n: i32,
        #[datatype(len = n)]
        pub weights: Option<Vec<f64>>,
        #[datatype(len = n)]
        pub errors: Option<Vec<f32>>,
    }

    #[derive(Datatype, Clone, Debug, PartialEq)]
    pub struct Names {
        pub name: CString,
        pub unit: Vec<u8>,
        pub note: Option<CString>,
        pub argc: i32,
        #[datatype(len = argc)]
        pub argv: Vec<CString>,
    }

    #[derive(Datatype, Clone, Debug, PartialEq)]
    pub struct Few {
        pub n: i32,
        #[datatype(len = n)]
        pub d: Vec<f32>,
        pub points: Vec<Point>,
        pub m: u8,
    }

    #[derive(Datatype, Clone, Debug, PartialEq)]
    pub struct Node {
        pub key: i32,
        pub kids: [Option<Box<Node>>; 2],
    }

    #[derive(Datatype, Clone, Debug, PartialEq)]
    pub struct Shapes {
        pub samples: Samples,
        pub names: Names,
        pub few: Few,
        pub tree: Node,
    }

    pub fn shapes() -> Shapes {
        let leaf = |key| Some(Box::new(Node { key, kids: [None, None] }));
        Shapes {
            samples: Samples { values: vec![1.5, -2.0], n: 2, weights: Some(vec![0.25, 4.0]), errors: None },
            names: Names {
                name: c"héllo".into(),
                unit: b"kg".into(),
                note: Some(c"".into()),
                argc: 2,
                argv: vec![c"a".into(), c"-b".into()],
            },
            few: Few { n: 3, d: vec![1.0, 2.0, 3.0], points: vec![Point { x: -1, y: 0.5 }], m: 1 },
            tree: Node { key: 5, kids: [Some(Box::new(Node { key: 3, kids: [None, leaf(4)] })), leaf(8)] },
        }
    }
}

/// Those of [`safe::shapes`], one field a line.
pub const BYTES: [&str; 4] = [
    "0000000000000002 3fc00000 c0000000 00000002 01 3fd0000000000000 4010000000000000 00",
    "0000000000000006 68c3a96c6c6f 0000000000000002 6b67 01 0000000000000000 00000002 0000000000000001 61 0000000000000002 2d62",
    "00000003 3f800000 40000000 40400000 0000000000000001 ffff 3f000000 01",
    "00000005 01 00000003 00 01 00000004 00 00 01 00000008 00 00",
];
