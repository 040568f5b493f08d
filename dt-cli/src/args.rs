//! The command line.

use clap::{Parser, Subcommand};
use std::path::PathBuf;

const AFTER_HELP: &str = "\
A PATH names a part of a file, such as step, 'heat[0, ..]', 'stars[..].mass' or 'nodes{7}'.

The exit code is 0 if all is well; 1 if files differ, or one is damaged or cut short; and 2 for any
other trouble, even beside those.";

/// Looks into the files of dt, without the program that wrote them
#[derive(Debug, Parser)]
#[command(name = "dt", version, after_help = AFTER_HELP)]
pub struct Args {
    #[command(subcommand)]
    pub command: Command,
    #[command(flatten)]
    pub limits: Limits,
}

#[derive(Clone, Copy, Debug, clap::Args)]
#[command(next_help_heading = "Limits")]
pub struct Limits {
    /// Only this frame of a file that has several, counted from 0
    #[arg(long, global = true, value_name = "NUMBER", help_heading = "Options")]
    pub frame: Option<usize>,
    /// How many boxes or lists deep a value may nest
    #[arg(long, global = true, value_name = "LEVELS", default_value_t = 512)]
    pub max_depth: u32,
    /// How many bytes a file's tables may take [default: 256 MiB and 64 times its size]
    #[arg(long, global = true, value_name = "BYTES")]
    pub max_memory: Option<u64>,
    /// How many fields, at all depths, `show` and `export` go through
    #[arg(long, global = true, value_name = "COUNT", default_value_t = 10_000)]
    pub max_fields: usize,
}

#[derive(Debug, Subcommand)]
pub enum Command {
    /// Prints the type, the sizes, and the range and mean of each array of numbers
    Show {
        /// A file of dt
        file: PathBuf,
        /// Only this part
        #[arg(default_value = "", hide_default_value = true)]
        path: String,
    },
    /// Prints a part as JSON
    ///
    /// Integers keep all their digits. Floats that JSON lacks are the strings "NaN", "Infinity" and "-Infinity".
    /// A matrix of a fixed size is an array of its rows.
    Get {
        /// A file of dt
        file: PathBuf,
        /// The part, such as 'grains[3..5]' [default: the whole]
        #[arg(default_value = "", hide_default_value = true)]
        path: String,
    },
    /// Writes a part for numpy
    ///
    /// A .npy file takes one array. A .npz file takes an array for each field, and ragged data as NAME.values
    /// and NAME.offsets.
    Export {
        /// A file of dt
        file: PathBuf,
        /// Only this part
        #[arg(default_value = "", hide_default_value = true)]
        path: String,
        /// The .npy or .npz file to write
        #[arg(short, long, value_name = "FILE")]
        output: PathBuf,
    },
    /// Reads all of each file, and says which fields are damaged
    Check {
        /// Files of dt
        #[arg(required = true)]
        files: Vec<PathBuf>,
    },
    /// Prints where two files differ
    ///
    /// Fields and variants pair by name, the entries of maps by key, and the items of sets by value. Numbers compare
    /// by value. Two floats are the same if they are within either tolerance, or are both NaN.
    Diff(Diff),
}

#[derive(Debug, clap::Args)]
pub struct Diff {
    /// A file of dt
    pub first: PathBuf,
    /// Another
    pub second: PathBuf,
    /// Only this part of each
    #[arg(default_value = "", hide_default_value = true)]
    pub path: String,
    /// How far apart two floats may be
    #[arg(short, long, default_value_t = 0.0, value_parser = tolerance, allow_hyphen_values = true)]
    pub tolerance: f64,
    /// The same, as a share of the larger one
    #[arg(short, long, default_value_t = 0.0, value_parser = tolerance, allow_hyphen_values = true)]
    pub relative: f64,
    /// Stop after so many differences
    #[arg(short = 'n', long, value_name = "COUNT", default_value_t = 20)]
    pub max_differences: u64,
}

fn tolerance(text: &str) -> Result<f64, &'static str> {
    text.trim()
        .parse()
        .ok()
        .filter(|&number| number >= 0.0)
        .ok_or("write a number that is not negative, such as 0.01 or 1e-9")
}
