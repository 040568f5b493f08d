//! An open file.

use crate::read::check;
use crate::read::opened::{Opened, Sequel};
use crate::read::part::Part;
use dt_core::transport::Incoming;
use dt_core::{ByteOrder, Config, Definition, Error, Result, Target, Unpack};
use std::io::{Read, Seek};
use std::path::Path;
use std::sync::Mutex;
use std::{fmt, fs};

/// A file of [`save`](crate::save) or of one [frame](dt_core::write_frame). Threads may share it.
///
/// Every byte is checked before it is returned. A file with no index has one checksum, so the first use of a
/// part of it reads it all.
pub struct File<R = fs::File> {
    opened: Opened,
    disk: Mutex<R>,
}

/// Opens a file, and reads its definition.
///
/// ```
/// # let folder = tempfile::tempdir()?;
/// # let path = folder.path().join("state.dt");
/// dt_file::save(&(7_u8, vec![1.5_f32]), &path)?;
/// assert_eq!(dt_file::open(&path)?.read::<(i64, [f64; 1])>()?, (7, [1.5]));
/// # Ok::<(), dt_core::Error>(())
/// ```
pub fn open(path: impl AsRef<Path>) -> Result<File> {
    let path = path.as_ref();
    let file = fs::File::open(path).map_err(|error| Error::from(error).with_file(path))?;
    File::new(file, &Config::new())
}

impl<R: Read + Seek> File<R> {
    /// Opens all that a reader holds, under the limits of `config`. The byte order is the file's own.
    pub fn new(mut reader: R, config: &Config) -> Result<Self> {
        let opened = Opened::new(&mut reader, config)?;
        let disk = Mutex::new(reader);
        Ok(Self { opened: opened.with_notes(&disk), disk })
    }

    /// Reads all of it as a new value. Fields and variants pair by name, and numbers convert if they fit exactly.
    pub fn read<T: Unpack>(&self) -> Result<T> {
        let mut value = dt_core::blank::<T>();
        self.read_into(&mut *value).map(|()| *value)
    }

    /// Like [`read`](Self::read), into a target. After an error, the target may hold anything.
    pub fn read_into(&self, target: impl Target) -> Result<()> {
        let mut target = Incoming::new(target);
        match self.opened.compare(&target) {
            Ok(()) => self.opened.load(&self.disk, &mut target),
            Err(difference) if target.label().type_map.is_none() => Err(difference),
            Err(_) => self.root()?.read_into(target.target()),
        }
    }

    /// Reads the part at a [path](Part::at), such as `grains[3..5]`, as [`read`](Self::read) does.
    pub fn read_at<T: Unpack>(&self, path: &str) -> Result<T> {
        self.root()?.at(path)?.read()
    }

    /// All of it, as a part.
    pub fn root(&self) -> Result<Part<'_>> {
        Part::root(&self.opened, &self.disk)
    }

    /// Reads it all, and gives an error for each damaged stretch, whose path names the fields in it.
    ///
    /// It checks the checksums, the counts and tags, and that the index is true.
    pub fn check(&self) -> Result<Vec<Error>> {
        check::check(&self.opened, &self.disk)
    }
}

impl<R> File<R> {
    /// The type that it holds.
    pub fn definition(&self) -> &Definition {
        self.opened.definition()
    }

    /// That of its numbers.
    pub fn byte_order(&self) -> ByteOrder {
        self.opened.head.order
    }

    /// The packed size of its value.
    pub fn packed_size(&self) -> u64 {
        self.opened.head.size
    }

    /// The CRC-32 that it gives for those bytes.
    pub fn checksum(&self) -> u32 {
        self.opened.sum
    }

    /// Whether it has an index that can be used.
    pub fn is_indexed(&self) -> bool {
        self.opened.index().is_some()
    }

    /// Why its index cannot be used, if it has one that cannot.
    pub fn index_fault(&self) -> Option<&Error> {
        if let Sequel::Fault(fault) = &self.opened.sequel { Some(fault) } else { None }
    }

    /// Whether it has its [notes](dt_core::definition::Nodes::note), so that a type with no note is known to have none.
    pub fn is_noted(&self) -> bool {
        self.opened.is_noted()
    }
}

impl<R> fmt::Debug for File<R> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("File")
            .field("type", &self.definition().name())
            .field("packed_size", &self.packed_size())
            .field("is_indexed", &self.is_indexed())
            .finish()
    }
}
