//! Runs each MPI library in a child process, since MPICH dies on some datatypes.

use std::io::{BufRead, BufReader, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, ChildStdout, Command, Stdio};
use std::time::Duration;

/// Asks a server to time the making of its datatype, where 0 is packing and 1 unpacking.
pub const BUILD: usize = 2;

pub struct Library {
    pub name: String,
    program: PathBuf,
}

fn loopback(program: &Path) -> Command {
    let mut command = Command::new(Path::new(env!("CARGO_MANIFEST_DIR")).join("../tools/loopback"));
    command.arg(program).stderr(Stdio::null());
    command
}

/// The libraries whose `mpicc` is listed in `DT_BENCH_MPICC`, or else Debian's, as far as they work.
pub fn libraries() -> Vec<Library> {
    let compilers = std::env::var("DT_BENCH_MPICC").unwrap_or_else(|_| "mpicc.openmpi mpicc.mpich".into());
    let build = |(index, mpicc): (usize, &str)| {
        let program = Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("mpi_pack{index}"));
        let source = concat!(env!("CARGO_MANIFEST_DIR"), "/speed/mpi_pack.c");
        let built = Command::new(mpicc)
            .envs([("OMPI_CC", "cc"), ("MPICH_CC", "cc")])
            // Not every wrapper tells the program where its library is.
            .arg(format!("-Wl,-rpath,{}", Path::new(mpicc).with_file_name("../lib").display()))
            .args(["-O2", source, "-o"])
            .arg(&program)
            .status();
        let version =
            built.ok().filter(|status| status.success()).and_then(|_| loopback(&program).output().ok());
        let name = version
            .filter(|output| output.status.success())
            .map(|output| String::from_utf8_lossy(&output.stdout).into_owned());
        if name.is_none() {
            println!("Left out: the MPI of `{mpicc}`, which is not installed or does not run.");
        }
        Some(Library { name: name?, program })
    };
    compilers.split_whitespace().enumerate().filter_map(build).collect()
}

/// A child that has checked its bytes, and times calls when asked.
pub struct Server {
    child: Child,
    answers: BufReader<ChildStdout>,
}

impl Server {
    pub fn start(
        library: &Library,
        workload: &str,
        external: bool,
        [external32, native]: [&[u8]; 2],
        recipe: &[i32],
    ) -> Result<Self, String> {
        let mut command = loopback(&library.program);
        command.args([
            workload,
            if external { "external32" } else { "native" },
            &native.len().to_string(),
            &recipe.len().to_string(),
        ]);
        let mut child = command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .map_err(|error| error.to_string())?;
        let answers = BufReader::new(child.stdout.take().unwrap());
        let mut server = Self { child, answers };
        let recipe: Vec<u8> = recipe.iter().flat_map(|index| index.to_ne_bytes()).collect();
        match server
            .ask(&[&recipe[..], native, if external { external32 } else { native }].concat())?
            .as_str()
        {
            "ok" => Ok(server),
            other => Err(other.into()),
        }
    }

    fn ask(&mut self, question: &[u8]) -> Result<String, String> {
        let mut answer = String::new();
        match self
            .child
            .stdin
            .as_mut()
            .unwrap()
            .write_all(question)
            .and_then(|()| self.answers.read_line(&mut answer))
        {
            Ok(1..) => Ok(answer.trim().into()),
            _ => Err("crashes".into()),
        }
    }

    pub fn time(&mut self, direction: usize, times: u32) -> Result<Duration, String> {
        let seconds = self.ask(format!("{direction} {times}\n").as_bytes())?;
        seconds.parse().map(Duration::from_secs_f64).map_err(|_| seconds)
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        // Waiting closes its input, which ends it.
        let _ = self.child.wait();
    }
}
