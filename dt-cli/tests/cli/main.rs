//! Runs the `dt` command on files that the tests save.

mod commands;
mod damage;
mod depth;
mod export;
mod frames;
#[cfg(target_os = "linux")]
mod growth;
mod keys;
mod matrices;
mod text;

use dt_core::{Datatype, Source};
use ndarray::Array2;
use std::io::Read;
use std::process::Command;

#[derive(Datatype, Clone)]
struct Particle {
    id: u64,
    position: [f32; 2],
    is_free: bool,
}

#[derive(Datatype, Clone)]
enum Kind {
    Dust,
    Rock { mass: f64 },
}

#[derive(Datatype, Clone)]
struct Grain {
    name: String,
    points: Vec<[i16; 2]>,
    kind: Kind,
    age: Option<u8>,
}

#[derive(Datatype, Clone)]
struct State {
    step: u64,
    title: String,
    heat: Array2<f64>,
    particles: Vec<Particle>,
    grains: Vec<Grain>,
    note: Option<i8>,
}

fn state() -> State {
    State {
        step: u64::MAX,
        title: "größe".into(),
        heat: ndarray::array![[1.0, 2.0, f64::NAN], [-4.0, 0.5, 8.0]],
        particles: (0..20_000)
            .map(|id| Particle { id, position: [id as f32, -1.5], is_free: id % 4 == 0 })
            .collect(),
        grains: vec![
            Grain {
                name: "a".into(),
                points: vec![[1, 2], [3, 4]],
                kind: Kind::Rock { mass: 2.5 },
                age: None,
            },
            Grain { name: "éb".into(), points: vec![], kind: Kind::Dust, age: Some(7) },
            Grain { name: String::new(), points: vec![[5, -6]], kind: Kind::Dust, age: None },
        ],
        note: None,
    }
}

struct Folder(tempfile::TempDir);

impl Folder {
    /// It has `state.dt`.
    fn new() -> Self {
        let folder = Self(tempfile::tempdir().unwrap());
        folder.save("state.dt", &state());
        folder
    }

    fn path(&self, name: &str) -> std::path::PathBuf {
        self.0.path().join(name)
    }

    fn save(&self, name: &str, source: impl Source) {
        dt_file::save(source, self.path(name)).unwrap();
    }

    fn command(&self, args: &[&str]) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_dt"));
        command.args(args).current_dir(self.0.path());
        command
    }

    /// Runs a script beside the tests, in this folder.
    fn python(&self, script: &str) {
        let python = std::env::var("DT_PYTHON").unwrap_or("python3".into());
        let script = format!("{}/tests/cli/{script}", env!("CARGO_MANIFEST_DIR"));
        assert!(Command::new(python).arg(script).current_dir(self.path("")).status().unwrap().success());
    }

    /// Exports a file, and gives each array's name, header and data.
    fn arrays(&self, name: &str) -> Vec<(String, String, Vec<u8>)> {
        self.dt(&["export", name, "-o", "arrays.npz"], 0);
        let mut archive =
            zip::ZipArchive::new(std::fs::File::open(self.path("arrays.npz")).unwrap()).unwrap();
        let count = archive.len();
        let array = |index| {
            let mut file = archive.by_index(index).unwrap();
            let mut bytes = Vec::new();
            file.read_to_end(&mut bytes).unwrap();
            let data = bytes.split_off(10 + usize::from(u16::from_le_bytes([bytes[8], bytes[9]])));
            (file.name().unwrap().replace(".npy", ""), String::from_utf8_lossy(&bytes).into(), data)
        };
        (0..count).map(array).collect()
    }

    /// All that it prints, once it has ended with this code.
    #[track_caller]
    fn dt(&self, args: &[&str], code: i32) -> String {
        let output = self.command(args).output().unwrap();
        let text = String::from_utf8([&output.stdout[..], &output.stderr].concat()).unwrap();
        assert_eq!(output.status.code(), Some(code), "{text}");
        assert!(code == 1 || output.stderr.is_empty() == (code == 0), "{text}");
        text
    }
}

#[track_caller]
fn assert_has(text: &str, wanted: &[&str]) {
    let squeezed = text.split(' ').filter(|word| !word.is_empty()).collect::<Vec<_>>().join(" ");
    wanted.iter().for_each(|wanted| assert!(squeezed.contains(wanted), "{wanted:?} is not in:\n{text}"));
}
