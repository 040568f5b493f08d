//! Pairs of types that differ only in a constant, in brackets, or in what a number means. The
//! files in tests/data/v1-loose hold them in the loose dialect, in which both would match.

use dt_core::Datatype;

#[derive(Datatype, Debug, PartialEq)]
pub struct Capped<const N: u8> {
    pub n: u8,
    #[datatype(len = n.min(N))]
    pub data: Vec<u8>,
    pub rest: u8,
}

pub trait Mesh {
    const NODES: [u8; 3];
}

#[derive(Debug, PartialEq)]
pub struct Linear;
#[derive(Debug, PartialEq)]
pub struct Quadratic;

impl Mesh for Linear {
    const NODES: [u8; 3] = [0, 1, 2];
}

impl Mesh for Quadratic {
    const NODES: [u8; 3] = [0, 1, 3];
}

#[derive(Datatype, Debug, PartialEq)]
pub struct Cell<M: Mesh> {
    pub kind: u8,
    #[datatype(len = M::NODES[kind])]
    pub data: Vec<u8>,
    #[datatype(skip)]
    pub mesh: std::marker::PhantomData<M>,
}

pub trait Per {
    fn per<const N: u8>(self) -> u8;
}

impl Per for u8 {
    fn per<const N: u8>(self) -> u8 {
        self / N
    }
}

#[derive(Datatype, Debug, PartialEq)]
pub struct Whole {
    pub n: u8,
    #[datatype(len = n.per::<1>())]
    pub data: Vec<u8>,
    pub rest: u8,
}

#[derive(Datatype, Debug, PartialEq)]
pub struct Half {
    pub n: u8,
    #[datatype(len = n.per::<2>())]
    pub data: Vec<u8>,
    pub rest: u8,
}

#[derive(Datatype, Debug, PartialEq)]
pub struct Product(pub u8, pub u8, pub u8, #[datatype(len = self.1 * self.2)] pub Vec<u8>);

#[derive(Datatype, Debug, PartialEq)]
pub struct Double(pub u8, pub u8, pub u8, #[datatype(len = self.1 * 2)] pub Vec<u8>);

#[derive(Datatype, Debug, PartialEq)]
pub struct NegativeReceiver {
    pub n: i8,
    #[datatype(len = 3 + (-n as i16).min(4))]
    pub data: Vec<u8>,
}

#[derive(Datatype, Debug, PartialEq)]
pub struct NegativeResult {
    pub n: i8,
    #[datatype(len = 3 + -(n as i16).min(4))]
    pub data: Vec<u8>,
}

/// It has the definition of an enum with no fields.
#[derive(Datatype, Clone, Debug, PartialEq)]
pub enum Cached {
    X(#[datatype(skip)] u8),
    Y,
}

pub fn capped() -> Capped<2> {
    Capped { n: 9, data: vec![7, 8], rest: 1 }
}

pub fn cell() -> Cell<Linear> {
    Cell { kind: 2, data: vec![7, 8], mesh: std::marker::PhantomData }
}

pub fn whole() -> Whole {
    Whole { n: 2, data: vec![7, 8], rest: 1 }
}

pub fn product() -> Product {
    Product(0, 2, 1, vec![7, 8])
}

pub fn double() -> Double {
    Double(0, 1, 9, vec![7, 8])
}

pub fn cached() -> (Vec<Cached>, Vec<u8>) {
    (vec![Cached::Y, Cached::X(0)], vec![7, 8])
}

pub fn negative() -> NegativeReceiver {
    NegativeReceiver { n: 1, data: vec![7, 8] }
}
