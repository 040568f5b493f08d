//! Frames: messages that say what they are, for streams, and as the start of a file.

mod payload;

use crate::api::stream::Reading;
use crate::api::whole::{pack, unpack};
use crate::codec::{Extent, Options, fetch};
use crate::config::{ByteOrder, Config};
use crate::error::{ErrorKind, Result, error};
use crate::schema::{Definition, packed_definition};
use crate::version::{self, FRAME_MAGIC};
use crate::walk::source::blank;
use crate::walk::{Again, Message, MessageMut, Source, Target, Unpack};
use core::cell::RefCell;
use payload::{Payload, SharedPayload, Summed};
use std::io::{Read, Write};
use std::vec::Vec;

const VERSION: u32 = 1;

/// After the magic and the version: whether big-endian, the definition's size, the payload's size.
type Sizes = (bool, u32, u64);
const HEAD: usize = 8 + 4 + 13;

/// Reads up to `len` bytes. Memory grows only with what is there.
fn up_to(reader: impl Read, len: u64) -> Result<Vec<u8>> {
    let mut bytes = Vec::with_capacity(len.min(4096) as usize);
    reader.take(len).read_to_end(&mut bytes)?;
    Ok(bytes)
}

/// Reads the checksum that follows a `part` of the frame, which was `whole` if all of it was there.
fn read_sum(reader: impl Read, part: &str, whole: bool) -> Result<u32> {
    match up_to(reader, 4)?.try_into() {
        Ok(stored) if whole => Ok(u32::from_be_bytes(stored)),
        _ => Err(error!(Truncated, "the frame is truncated in its {part}")),
    }
}

fn check_sum(part: &str, stored: u32, found: u32) -> Result<()> {
    if stored != found {
        return Err(error!(Damaged, "the frame is damaged: the checksum of its {part} differs"));
    }
    Ok(())
}

/// Reads and checks the checksum of a part that should have `len` bytes.
fn check_part(reader: impl Read, part: &str, bytes: &[u8], len: usize) -> Result<()> {
    check_sum(part, read_sum(reader, part, bytes.len() == len)?, crc32fast::hash(bytes))
}

/// All of a frame that comes before its payload. The payload's CRC-32 follows that, as a big-endian `u32`.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct FrameHead {
    /// That of the payload.
    pub order: ByteOrder,
    /// Its type.
    pub definition: Definition,
    /// Its size.
    pub size: u64,
}

impl FrameHead {
    /// The first bytes of every frame.
    pub const MAGIC: [u8; 8] = FRAME_MAGIC;

    /// The first bytes of the index that may follow the frame of a file.
    pub const INDEX_MAGIC: [u8; 8] = *b"\x89dti\r\n\x1a\n";

    /// That of a payload in the byte order of `config`.
    pub fn new(config: &Config, definition: Definition, size: u64) -> Self {
        Self { order: config.order, definition, size }
    }

    /// Reads and checks one, under the limits of `config`, and leaves the reader at the payload.
    pub fn read(reader: impl Read, config: &Config) -> Result<Self> {
        let head = PackedHead::read(reader)?;
        Ok(Self { order: head.order, definition: head.definition(config)?, size: head.size })
    }

    /// Its bytes.
    pub fn to_bytes(&self) -> Result<Vec<u8>> {
        PackedHead { order: self.order, definition: pack(&self.definition)?, size: self.size }.to_bytes()
    }
}

/// A head whose definition stays packed. Equal bytes are the same type, and that is the usual case.
struct PackedHead {
    order: ByteOrder,
    definition: Vec<u8>,
    size: u64,
}

impl PackedHead {
    fn read(mut reader: impl Read) -> Result<Self> {
        let head = up_to(&mut reader, HEAD as u64)?;
        if !head.iter().zip(FRAME_MAGIC).all(|(&byte, magic)| byte == magic) {
            return Err(error!(Damaged, "this is not a frame: its magic number differs"));
        }
        // Every version keeps this much of the layout, so that damage is not taken for a new version.
        check_part(&mut reader, "header", &head, HEAD)?;
        let (found, (big, definition_size, size)): (u32, Sizes) = unpack(&head[FRAME_MAGIC.len()..])?;
        version::check("frame", found, VERSION)?;
        let definition = up_to(&mut reader, definition_size.into())?;
        check_part(&mut reader, "definition", &definition, definition_size as usize)?;
        Ok(Self { order: ByteOrder::from_big(big), definition, size })
    }

    fn definition(&self, config: &Config) -> Result<Definition> {
        config.byte_order(ByteOrder::Big).unpack(&self.definition)
    }

    fn to_bytes(&self) -> Result<Vec<u8>> {
        let sizes: Sizes = (self.order == ByteOrder::Big, self.definition.len() as u32, self.size);
        let header = pack(&(FRAME_MAGIC, VERSION, sizes))?;
        let [header_sum, definition_sum] = [&header, &self.definition].map(|part| crc32fast::hash(part));
        Ok([&header[..], &header_sum.to_be_bytes(), &self.definition, &definition_sum.to_be_bytes()].concat())
    }
}

impl Config {
    /// [`write_frame`] with these settings.
    pub fn write_frame(&self, source: impl Source, mut writer: impl Write) -> Result<()> {
        let message = source.into_message();
        let size = self.packed_size(Again(&message))?;
        let head =
            PackedHead { order: self.order, definition: packed_definition(message.message_type())?, size };
        writer.write_all(&head.to_bytes()?)?;
        let mut summed = Summed::new(&mut writer);
        self.write_in_pieces(&message, Some(size), &mut summed)?;
        let sum = summed.sum();
        Ok(writer.write_all(&sum.to_be_bytes())?)
    }

    /// [`read_frame`] with these limits. The byte order is the frame's own.
    pub fn read_frame<T: Unpack>(&self, reader: impl Read) -> Result<T> {
        let mut value = blank::<T>();
        self.read_frame_into(&mut *value, reader).map(|()| *value)
    }

    /// [`read_frame_into`] with these limits. The byte order is the frame's own.
    pub fn read_frame_into(&self, target: impl Target, reader: impl Read) -> Result<()> {
        self.frame(target, reader)?
    }

    /// [`read_frames`] with these limits.
    pub fn read_frames<T: Unpack>(self, reader: impl Read) -> impl Iterator<Item = Result<T>> {
        let mut stream = Some(reader);
        core::iter::from_fn(move || {
            let mut reader = stream.take()?;
            let first = match up_to(&mut reader, 1) {
                Ok(first) if first.is_empty() => return None,
                Ok(first) => first,
                Err(error) => return Some(Err(error)),
            };
            let mut value = blank::<T>();
            let frame = self.frame(&mut *value, first.chain(&mut reader));
            stream = frame.is_ok().then_some(reader);
            Some(frame.and_then(|content| content).map(|()| *value))
        })
    }

    /// Reads a frame. An outer error leaves the stream anywhere, and an inner one at the next frame.
    fn frame(&self, target: impl Target, reader: impl Read) -> Result<Result<()>> {
        let mut message = target.into_message();
        let outcome = self.frame_message(&mut message, reader);
        message.judged(outcome).map(|content| message.judged(content))
    }

    fn frame_message(&self, message: &mut impl MessageMut, mut reader: impl Read) -> Result<Result<()>> {
        let head = PackedHead::read(&mut reader)?;
        let order = head.order;
        let size = head.size;
        let message_type = message.message_type();
        let same_type = if head.definition == packed_definition(message_type)? {
            Ok(())
        } else {
            Definition::of_message_type(message_type).compare_as(&head.definition(self)?, "the frame")
        };
        let payload = RefCell::new(Payload::new(&mut reader, size));
        let used = same_type.and_then(|()| {
            let config = self.byte_order(order).by_value();
            let lookahead = &mut |wanted| payload.borrow_mut().confirm(wanted);
            // The payload ends where it says, so reads need not be as short as the message is sure to be.
            let options = Options { sure: size, lookahead: Some(lookahead), ..Options::new(config.swaps()) };
            fetch(
                message,
                &config,
                Extent::Claimed(size),
                &mut Reading::new(&mut SharedPayload(&payload), 0),
                options,
            )
        });
        if let Err(error) = &used
            && error.kind() == ErrorKind::Io
        {
            return Err(error.clone());
        }
        // Damage can look like any other error, so the checksum is heard first.
        let (whole, sum) = payload.into_inner().drain()?;
        let stored = read_sum(reader, "payload", whole)?;
        Ok(check_sum("payload", stored, sum).and_then(|()| match used? {
            used if used == size => Ok(()),
            used => Err(error!(TrailingBytes, "the frame's payload has {size} bytes").after(used)),
        }))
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

/// Reads frames as new values until the stream ends. A stream that ends inside one gives an error.
///
/// It goes on after a frame of another type or with a damaged payload, and ends after an error that
/// loses its place in the stream.
///
/// ```
/// let mut log = Vec::new();
/// for step in 0..3_u32 {
///     dt_core::write_frame(&step, &mut log)?;
/// }
/// let steps: Vec<u32> = dt_core::read_frames(&log[..]).collect::<Result<_, _>>()?;
/// assert_eq!(steps, [0, 1, 2]);
/// # Ok::<(), dt_core::Error>(())
/// ```
pub fn read_frames<T: Unpack>(reader: impl Read) -> impl Iterator<Item = Result<T>> {
    Config::new().read_frames(reader)
}
