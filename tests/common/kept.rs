//! The values whose files are in `v1-indexed`, `v1-postcard` and `v2` of `tests/data`.

use dt_core::Datatype;
use nalgebra::{DMatrix, Matrix2x3};
use std::collections::{BTreeMap, BinaryHeap};
use std::ops::{Range, RangeInclusive};

pub type Settings = (String, Option<Option<u8>>, u128, Vec<f64>, BTreeMap<(u8, u8), i32>);

#[derive(Datatype, Debug)]
pub struct Run {
    pub step: u32,
    #[datatype(serde)]
    pub settings: Settings,
    pub open: Range<u32>,
    pub closed: RangeInclusive<u32>,
    pub stress: Matrix2x3<f64>,
    pub turn: glam::Mat2,
    pub table: DMatrix<f32>,
    pub events: BinaryHeap<u16>,
    pub ages: BTreeMap<String, u8>,
    #[datatype(serde)]
    pub last: u32,
}

/// Offsets in the packed run.
pub const IN_SETTINGS: usize = 30;
pub const IN_EVENTS: usize = 196;

pub fn run() -> Run {
    Run {
        step: 12,
        settings: ("argon".into(), Some(None), u128::MAX, vec![0.5, -2.0], BTreeMap::from([((1, 2), -300)])),
        open: 1..5,
        closed: 1..=5,
        stress: Matrix2x3::new(1.0, 2.0, 3.0, 4.0, 5.0, 6.0),
        turn: glam::Mat2::from_cols_array(&[1.0, 2.0, 3.0, 4.0]),
        table: DMatrix::from_row_slice(2, 3, &[1.0, 2.0, 3.0, 4.0, 5.0, 6.0]),
        events: [30, 10, 50, 20, 70, 40, 60, 80].into(),
        ages: BTreeMap::from([("a".into(), 3), ("b".into(), 4)]),
        last: 300,
    }
}

impl PartialEq for Run {
    fn eq(&self, other: &Self) -> bool {
        let events = |run: &Self| run.events.clone().into_sorted_vec();
        (self.step, &self.settings, &self.open, &self.closed, self.stress, self.turn, &self.table)
            == (
                other.step,
                &other.settings,
                &other.open,
                &other.closed,
                other.stress,
                other.turn,
                &other.table,
            )
            && (events(self), &self.ages, self.last) == (events(other), &other.ages, other.last)
    }
}

#[derive(Datatype, Debug, PartialEq)]
pub struct Border {
    pub w: u32,
    pub h: u32,
    #[datatype(len = w.abs_diff(h))]
    pub cells: Vec<u8>,
}

pub fn border() -> Border {
    Border { w: 2, h: 5, cells: vec![7, 8, 9] }
}
