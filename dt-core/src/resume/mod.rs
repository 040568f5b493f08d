//! Stops at any byte, and goes on: in windows, after a seek, from a checkpoint, or in any order.
//!
//! The straight writer and reader do all of the converting. What is here only keeps their place, and leads them back.

mod reentry;
mod run;

pub(crate) mod inflow;
mod marks;
mod outflow;

mod state;
mod sum;

pub(crate) mod checkpoint;

pub(crate) mod assembler;
pub(crate) mod packer;
pub(crate) mod unpacker;

pub(crate) use inflow::{Inflow, ResumableTarget};
pub(crate) use unpacker::Unpacker;
