//! A transfer whose process is really killed, and goes on in another.
#![cfg(target_arch = "x86_64")]

mod common;

use common::naive::Naive;
use common::types::Everything;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom};
use std::path::Path;
use std::process::{Command, Stdio};

fn state() -> Vec<Everything> {
    let mut rng = fastrand::Rng::with_seed(1);
    (0..50).map(|_| Everything::random(&mut rng)).collect()
}

/// Sends a little more, saves its place, overruns it, and waits to be killed.
fn child(folder: &Path) -> Result<(), Box<dyn std::error::Error>> {
    let (state, checkpoint) = (state(), folder.join("checkpoint"));
    let mut packer = dt_core::packer(&state);
    if checkpoint.exists() {
        packer.restore(&dt_file::open(&checkpoint)?.read()?)?;
    }
    let mut file = File::options().write(true).create(true).truncate(false).open(folder.join("state"))?;
    file.seek(SeekFrom::Start(packer.position()))?;
    io::copy(&mut (&mut packer).take(10_007), &mut file)?;
    dt_file::save(&packer.checkpoint(), checkpoint)?;
    io::copy(&mut (&mut packer).take(333), &mut file)?;
    eprintln!("{}", if packer.is_done() { "done" } else { "more" });
    io::stdin().read_to_end(&mut Vec::new())?;
    Ok(())
}

#[test]
fn a_killed_transfer_ends_with_identical_bytes() {
    if let Some(folder) = std::env::var_os("DT_TEST_FOLDER") {
        return child(folder.as_ref()).unwrap();
    }
    let (folder, expected) = (tempfile::tempdir().unwrap(), state().encode(dt_core::ByteOrder::Big));
    let mut runs = 0;
    loop {
        let mut command = Command::new(std::env::current_exe().unwrap());
        command.arg("--nocapture").env("DT_TEST_FOLDER", folder.path());
        let mut child =
            command.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap();
        let report = BufReader::new(child.stderr.take().unwrap()).lines().next().unwrap().unwrap();
        child.kill().unwrap();
        assert!(!child.wait().unwrap().success());
        runs += 1;
        if report != "more" {
            break assert_eq!(report, "done");
        }
    }
    assert_eq!(runs, (expected.len() - 333).div_ceil(10_007));
    assert!(runs > 3 && std::fs::read(folder.path().join("state")).unwrap() == expected);
}
