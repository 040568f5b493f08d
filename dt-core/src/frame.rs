//! Frames: messages that say what they are, for files and sockets.

use crate::config::{ByteOrder, Config};
use crate::convert::message::Message;
use crate::error::{Error, ErrorKind, Result, error};
use crate::peer::definition::Definition;
use crate::verbs::messages::Again;
use crate::verbs::source::{Source, Target, blank};
use crate::verbs::whole::{pack, unpack};
use crate::version;
use crate::walk::traits::Unpack;
use crc32fast::Hasher;
use std::fs::{self, File};
use std::io::{self, BufReader, Read, Write};
use std::path::Path;
use std::vec::Vec;

/// The high bit and the line ends catch a transfer in text mode.
const MAGIC: [u8; 8] = *b"\x89dtf\r\n\x1a\n";
const VERSION: u32 = 1;

/// After the magic and the version: whether big-endian, the definition's size, the payload's size.
type Sizes = (bool, u32, u64);
const HEAD: usize = 8 + 4 + 13;

/// A reader or writer that sums what passes.
struct Summed<S> {
    stream: S,
    sum: Hasher,
}

impl<S: Read> Read for Summed<S> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.stream.read(buffer).inspect(|&len| self.sum.update(&buffer[..len]))
    }
}

impl<S: Write> Write for Summed<S> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.stream.write(bytes).inspect(|&len| self.sum.update(&bytes[..len]))
    }

    fn flush(&mut self) -> io::Result<()> {
        self.stream.flush()
    }
}

fn sealed(mut bytes: Vec<u8>) -> Vec<u8> {
    bytes.extend(crc32fast::hash(&bytes).to_be_bytes());
    bytes
}

/// Reads up to `len` bytes. Memory grows only with what is there.
fn up_to(reader: impl Read, len: u64) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    reader.take(len).read_to_end(&mut bytes)?;
    Ok(bytes)
}

/// Reads the checksum that follows a `part` of the frame, which was `whole` if all of it was there.
fn check_sum(reader: impl Read, part: &str, whole: bool, sum: u32) -> Result<()> {
    let stored = up_to(reader, 4)?;
    if !whole || stored.len() < 4 {
        Err(error!(Truncated, "the frame is truncated in its {part}"))
    } else if stored != sum.to_be_bytes() {
        Err(error!(Damaged, "the frame is damaged: the checksum of its {part} differs"))
    } else {
        Ok(())
    }
}

/// Reads up to the payload, and gives its byte order, definition and size.
fn read_header(mut reader: impl Read, config: &Config) -> Result<(ByteOrder, Definition, u64)> {
    let head = up_to(&mut reader, HEAD as u64)?;
    if !head.iter().zip(MAGIC).all(|(&byte, magic)| byte == magic) {
        return Err(error!(Damaged, "this is not a frame: its magic number differs"));
    }
    // Every version keeps this much of the layout, so that damage is not taken for a new version.
    check_sum(&mut reader, "header", head.len() == HEAD, crc32fast::hash(&head))?;
    let (found, (big, definition_size, size)): (u32, Sizes) = unpack(&head[MAGIC.len()..])?;
    version::check("frame", found, VERSION)?;
    let definition = up_to(&mut reader, definition_size.into())?;
    check_sum(
        &mut reader,
        "definition",
        definition.len() == definition_size as usize,
        crc32fast::hash(&definition),
    )?;
    Ok((ByteOrder::from_big(big), config.byte_order(ByteOrder::Big).unpack(&definition)?, size))
}

/// Adds the file's name to an error of the file system.
fn about(path: &Path) -> impl Fn(io::Error) -> Error {
    move |error| io::Error::new(error.kind(), std::format!("{}: {error}", path.display())).into()
}

impl Config {
    /// [`write_frame`] with these settings.
    pub fn write_frame(&self, source: impl Source, mut writer: impl Write) -> Result<()> {
        let message = source.into_message();
        let definition = pack(&Definition::of_outline(message.outline()))?;
        let sizes: Sizes =
            (self.order == ByteOrder::Big, definition.len() as u32, self.packed_size(Again(&message))?);
        writer.write_all(&[sealed(pack(&(MAGIC, VERSION, sizes))?), sealed(definition)].concat())?;
        let mut summed = Summed { stream: &mut writer, sum: Hasher::new() };
        self.write(Again(&message), &mut summed)?;
        let sum = summed.sum.finalize();
        Ok(writer.write_all(&sum.to_be_bytes())?)
    }

    /// [`read_frame`] with these limits. The byte order is the frame's own.
    pub fn read_frame<T: Unpack>(&self, reader: impl Read) -> Result<T> {
        let mut value = blank::<T>();
        self.read_frame_into(&mut *value, reader).map(|()| *value)
    }

    /// [`read_frame_into`] with these limits. The byte order is the frame's own.
    pub fn read_frame_into(&self, target: impl Target, mut reader: impl Read) -> Result<()> {
        let mut message = target.into_message();
        let (order, definition, size) = read_header(&mut reader, self)?;
        let same_type = Definition::of_outline(message.outline()).compare_as(&definition, "the frame");
        let mut payload = Summed { stream: (&mut reader).take(size), sum: Hasher::new() };
        let outcome =
            same_type.and_then(|()| self.byte_order(order).read_into(Again(&mut message), &mut payload));
        if matches!(&outcome, Err(error) if error.kind() == ErrorKind::Io) {
            return outcome.map(drop);
        }
        // Damage can look like any other error, so the checksum is heard first.
        io::copy(&mut payload, &mut io::sink())?;
        let (whole, sum) = (payload.stream.limit() == 0, payload.sum.finalize());
        check_sum(reader, "payload", whole, sum)?;
        match outcome? {
            used if used == size => Ok(()),
            used => Err(error!(TrailingBytes, "the frame's payload has {size} bytes").after(used)),
        }
    }

    /// [`save`] with these settings.
    pub fn save(&self, source: impl Source, path: impl AsRef<Path>) -> Result<()> {
        let fault = about(path.as_ref());
        // Through a symbolic link, it is the file that is replaced.
        let path = fs::canonicalize(&path).or_else(|_| std::path::absolute(&path)).map_err(&fault)?;
        let folder = path.parent().unwrap_or(&path);
        let mut file =
            tempfile::Builder::new().make_in(folder, |path| File::create_new(path)).map_err(&fault)?;
        if let Ok(old) = fs::metadata(&path) {
            file.as_file().set_permissions(old.permissions()).map_err(&fault)?;
        }
        self.write_frame(source, file.as_file_mut())?;
        file.as_file().sync_all().map_err(&fault)?;
        file.persist(&path).map(drop).map_err(|failure| fault(failure.error))
    }

    /// [`load`] with these limits.
    pub fn load<T: Unpack>(&self, path: impl AsRef<Path>) -> Result<T> {
        let mut value = blank::<T>();
        self.load_into(&mut *value, path).map(|()| *value)
    }

    /// [`load_into`] with these limits.
    pub fn load_into(&self, target: impl Target, path: impl AsRef<Path>) -> Result<()> {
        let mut file = BufReader::new(File::open(&path).map_err(about(path.as_ref()))?);
        self.read_frame_into(target, &mut file)?;
        if up_to(file, 1)?.is_empty() {
            Ok(())
        } else {
            Err(error!(TrailingBytes, "the file goes on after its frame"))
        }
    }
}

/// Writes a source as a frame: with its definition, its length and checksums. It does not flush.
///
/// ```
/// let mut socket = Vec::new();
/// dt_core::write_frame(&[1.5_f32; 3], &mut socket)?;
/// assert_eq!(dt_core::read_frame::<[f32; 3]>(&socket[..])?, [1.5; 3]);
/// # Ok::<(), dt_core::Error>(())
/// ```
pub fn write_frame(source: impl Source, writer: impl Write) -> Result<()> {
    Config::new().write_frame(source, writer)
}

/// Reads one frame as a new value, and leaves the reader at the byte after it, even if the frame
/// holds another type.
///
/// ```
/// # let mut socket = Vec::new();
/// # dt_core::write_frame(&[1.5_f32; 3], &mut socket)?;
/// let error = dt_core::read_frame::<[f64; 3]>(&socket[..]).unwrap_err();
/// assert!(error.to_string().ends_with("the frame has [f32; 3], we have [f64; 3]"));
/// # Ok::<(), dt_core::Error>(())
/// ```
pub fn read_frame<T: Unpack>(reader: impl Read) -> Result<T> {
    Config::new().read_frame(reader)
}

/// Like [`read_frame`], into a target. Damage is only found once the target has been overwritten.
///
/// ```
/// # let mut socket = Vec::new();
/// # dt_core::write_frame(&[1.5_f32; 3], &mut socket)?;
/// let mut row = vec![0.0_f32; 3];
/// dt_core::read_frame_into(dt_core::items_mut(&mut row), &socket[..])?;
/// assert_eq!(row, [1.5; 3]);
/// # Ok::<(), dt_core::Error>(())
/// ```
pub fn read_frame_into(target: impl Target, reader: impl Read) -> Result<()> {
    Config::new().read_frame_into(target, reader)
}

/// Saves a source as a file of one frame. The old file stays until the new one is whole on disk.
///
/// ```
/// # let folder = tempfile::tempdir()?;
/// # let path = folder.path().join("state.dt");
/// dt_core::save(&vec![1, 2, 3], &path)?;
/// assert_eq!(dt_core::load::<Vec<i32>>(&path)?, [1, 2, 3]);
/// # Ok::<(), dt_core::Error>(())
/// ```
pub fn save(source: impl Source, path: impl AsRef<Path>) -> Result<()> {
    Config::new().save(source, path)
}

/// Loads a new value from a file that [`save`] wrote.
///
/// ```
/// let error = dt_core::load::<u8>("no-such-file.dt").unwrap_err();
/// assert_eq!(error.io_error().unwrap().kind(), std::io::ErrorKind::NotFound);
/// ```
pub fn load<T: Unpack>(path: impl AsRef<Path>) -> Result<T> {
    Config::new().load(path)
}

/// Like [`load`], into a target. Damage is only found once the target has been overwritten.
///
/// ```
/// # let folder = tempfile::tempdir()?;
/// # let path = folder.path().join("state.dt");
/// # dt_core::save(&vec![1, 2, 3], &path)?;
/// let mut state: Vec<i32> = Vec::with_capacity(3);
/// dt_core::load_into(&mut state, &path)?;
/// assert_eq!(state, [1, 2, 3]);
/// # Ok::<(), dt_core::Error>(())
/// ```
pub fn load_into(target: impl Target, path: impl AsRef<Path>) -> Result<()> {
    Config::new().load_into(target, path)
}
