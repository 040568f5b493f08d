//! Sends a large state to a file, dies partway, and continues from its checkpoint on the next run.
//!
//! Run it twice: `cargo run --release --example resume [FILE]`

use dt_core::{Checkpoint, Datatype};
use std::error::Error;
use std::fs::{self, File};
use std::io::{self, Read, Seek, SeekFrom};
use std::path::PathBuf;

#[derive(Datatype)]
struct State {
    step: u64,
    field: Vec<f64>,
    tracks: Vec<Vec<[f32; 3]>>,
}

/// Each run builds the same state anew, at other addresses.
fn state() -> State {
    let tracks = (0..200_000).map(|track| vec![[track as f32; 3]; track % 9]).collect();
    State { step: 1200, field: (0..12_000_000).map(|cell| f64::from(cell).sqrt()).collect(), tracks }
}

fn main() -> Result<(), Box<dyn Error>> {
    let path =
        std::env::args_os().nth(1).map_or_else(|| std::env::temp_dir().join("dt-resume.bin"), PathBuf::from);
    let checkpoint_path = path.with_extension("checkpoint");
    let state = state();
    let (size, mut packer) = (dt_core::packed_size(&state)?, dt_core::packer(&state));

    let resumed = checkpoint_path.exists();
    if resumed {
        packer.restore(&dt_file::open(&checkpoint_path)?.read::<Checkpoint>()?)?;
        println!("continuing from byte {}", packer.position());
    }
    let mut file = File::options().write(true).create(true).truncate(!resumed).open(&path)?;
    file.seek(SeekFrom::Start(packer.position()))?;

    while !packer.is_done() {
        // An odd length, so that checkpoints fall inside scalars.
        io::copy(&mut (&mut packer).take(4_000_003), &mut file)?;
        let done = (40 * packer.position() / size) as usize;
        eprint!("\r[{:40}] {} of {size} bytes", "#".repeat(done), packer.position());
        if !resumed && done >= 24 {
            eprintln!("\ndying now; run this again");
            std::process::abort();
        }
        // The data must be on disk before the checkpoint that vouches for it.
        file.sync_data()?;
        dt_file::save(&packer.checkpoint(), &checkpoint_path)?;
    }

    assert!(fs::read(&path)? == dt_core::pack(&state)?);
    println!("\n{} is identical to the state packed in one call", path.display());
    Ok(fs::remove_file(checkpoint_path)?)
}
