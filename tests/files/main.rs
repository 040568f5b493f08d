//! `dt-file`: indexed files, reading by name, in part, and with no type.

#[path = "../common/mod.rs"]
mod common;

mod fit;
mod forge;
mod index;
mod numpy;
mod read;
mod rule;
mod write;

use dt_core::{Config, Datatype, Source};
use dt_file::File;
use std::io::Cursor;

type Memory = File<Cursor<Vec<u8>>>;

fn open(bytes: Vec<u8>) -> Memory {
    File::new(Cursor::new(bytes), &Config::new()).unwrap()
}

/// The bytes of an indexed file.
fn saved_with(config: &Config, source: impl Source) -> Vec<u8> {
    let folder = tempfile::tempdir().unwrap();
    dt_file::save_with(config, source, folder.path().join("a.dt")).unwrap();
    std::fs::read(folder.path().join("a.dt")).unwrap()
}

fn saved(source: impl Source) -> Vec<u8> {
    saved_with(&Config::new(), source)
}

/// Those of a file with no index.
fn framed(source: impl Source) -> Vec<u8> {
    let mut bytes = Vec::new();
    dt_core::write_frame(source, &mut bytes).unwrap();
    bytes
}

/// A value in each kind of file.
fn files(source: impl Source + Copy) -> [Memory; 3] {
    [saved(source), saved_with(&common::config(dt_core::ByteOrder::Little), source), framed(source)].map(open)
}

#[derive(Clone, Datatype, Debug, PartialEq)]
struct Grain {
    id: u32,
    corners: u8,
    #[datatype(len = corners)]
    angles: Vec<f32>,
    name: Option<String>,
}

#[derive(Clone, Datatype, Debug, PartialEq)]
struct Rock {
    title: String,
    grains: Vec<Grain>,
    step: u64,
    heat: Vec<f64>,
    note: String,
}

fn grain(id: u32) -> Grain {
    let corners = (id % 7) as u8;
    let angles = (0..corners).map(|corner| id as f32 + f32::from(corner) / 8.0).collect();
    Grain { id, corners, angles, name: id.is_multiple_of(3).then(|| format!("g{id}")) }
}

fn rock(size: u32) -> Rock {
    let (grains, heat) = ((0..size).map(grain).collect(), (0..size).map(f64::from).collect());
    Rock { title: "granite".into(), grains, step: 12, heat, note: "end".into() }
}
