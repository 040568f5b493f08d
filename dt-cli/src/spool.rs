//! Many streams of bytes that are written at once, and read one after the other.

use std::fs::File;
use std::io::{self, BufWriter, Read, Seek, SeekFrom, Write};
use std::path::Path;

/// How many bytes are held in memory.
const MAX_HELD: usize = 8 << 20;

/// What memory does not hold goes to a temporary file in batches. A batch has a length and bytes for each stream.
pub struct Spool<'a> {
    folder: &'a Path,
    /// The end of each stream.
    held: Vec<Vec<u8>>,
    held_size: usize,
    file: Option<File>,
    /// For each batch, where the next stream to be read is in the file.
    batches: Vec<u64>,
}

impl<'a> Spool<'a> {
    pub fn new(streams: usize, folder: &'a Path) -> Self {
        Self { folder, held: vec![Vec::new(); streams], held_size: 0, file: None, batches: Vec::new() }
    }

    pub fn push(&mut self, stream: usize, bytes: &[u8]) -> io::Result<()> {
        self.held[stream].extend_from_slice(bytes);
        self.held_size += bytes.len();
        if self.held_size < MAX_HELD { Ok(()) } else { self.write_batch() }
    }

    fn write_batch(&mut self) -> io::Result<()> {
        let file = match &mut self.file {
            Some(file) => file,
            None => self.file.insert(tempfile::tempfile_in(self.folder)?),
        };
        self.batches.push(file.stream_position()?);
        let mut file = BufWriter::new(file);
        for bytes in self.held.iter_mut().map(std::mem::take) {
            file.write_all(&(bytes.len() as u64).to_ne_bytes())?;
            file.write_all(&bytes)?;
        }
        self.held_size = 0;
        file.flush()
    }

    /// Copies out a stream. Each must be copied once, in order, after the last push.
    pub fn copy(&mut self, stream: usize, out: &mut impl Write) -> io::Result<()> {
        if let Some(file) = &mut self.file {
            for next in &mut self.batches {
                let mut len = [0; 8];
                file.seek(SeekFrom::Start(*next))?;
                file.read_exact(&mut len)?;
                *next += 8 + io::copy(&mut file.take(u64::from_ne_bytes(len)), out)?;
            }
        }
        out.write_all(&self.held[stream])
    }
}
