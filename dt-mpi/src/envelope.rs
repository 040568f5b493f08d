//! The head that goes in front of every value, and the type check that it allows.

use crate::error;
use dt_core::__private::transport::{self, Again, Message, MessageMut, Outline};
use dt_core::{ByteOrder, Config, Datatype, Error, Result, TypeMap};
use std::cell::RefCell;
use std::collections::BTreeMap;

const MAGIC: [u8; 4] = *b"\x89dt\x01";
pub(crate) const HEAD: usize = Head::TYPE_MAP.packed_size().unwrap() as usize;

/// What follows the head.
#[derive(Datatype, Clone, Copy, PartialEq)]
#[repr(u8)]
pub(crate) enum Body {
    /// The packed value.
    Packed,
    /// The value's shape. The packed value is the next message with this source and tag.
    Shape,
    /// Nothing. The packed value is cut into the next messages with this source and tag.
    Pieces,
    /// The text of the sender's error.
    Failure,
}

#[derive(Datatype, Clone, Copy, PartialEq)]
#[repr(u8)]
enum Form {
    Value,
    Items,
    View,
}

#[derive(Datatype, Clone, Copy)]
struct Identity {
    form: Form,
    /// Of the value, or of one item.
    definition: u64,
    /// Of the whole message, or 0 if it is not fixed-size.
    signature: u64,
    /// Of items, or of a view's scalars.
    count: u64,
}

/// Always big-endian. Its 40 bytes keep what follows aligned.
#[derive(Datatype, Clone, Copy)]
pub(crate) struct Head {
    magic: [u8; 4],
    pub(crate) body: Body,
    big_endian: bool,
    unused: u8,
    identity: Identity,
    /// The packed size of the value, or the length of the error's text.
    pub(crate) size: u64,
}

/// A type's definition and signature fingerprints, which take microseconds the first time.
fn fingerprints(map: &'static TypeMap) -> (u64, u64) {
    thread_local!(static KNOWN: RefCell<BTreeMap<usize, (u64, u64)>> = const { RefCell::new(BTreeMap::new()) });
    let compute =
        || (transport::definition(map), map.signature().map_or(0, |signature| signature.fingerprint()));
    KNOWN.with_borrow_mut(|known| *known.entry(std::ptr::from_ref(map).addr()).or_insert_with(compute))
}

impl Identity {
    fn of(outline: Outline) -> Self {
        let signature = || outline.signature().map_or(0, |signature| signature.fingerprint());
        let (form, (definition, signature), count) = match outline {
            Outline::Value(map) => (Form::Value, fingerprints(map), 1),
            Outline::Items(map, count) => (Form::Items, (fingerprints(map).0, signature()), count as u64),
            Outline::Flat(flat, _) => (Form::View, (0, signature()), flat.scalars()),
            Outline::Refused => (Form::View, (0, 0), 0),
        };
        Self { form, definition, signature, count }
    }
}

impl Head {
    pub(crate) fn new(outline: Outline, order: ByteOrder, body: Body, size: u64) -> Self {
        Self {
            magic: MAGIC,
            body,
            big_endian: order == ByteOrder::Big,
            unused: 0,
            identity: Identity::of(outline),
            size,
        }
    }

    pub(crate) fn write(&self, bytes: &mut Vec<u8>) -> Result<()> {
        let mut head = [0; HEAD];
        dt_core::pack_into(self, &mut head).map(|_| bytes.extend_from_slice(&head))
    }

    /// The head at the start of `bytes`, if they are one of our messages.
    pub(crate) fn read(bytes: &[u8]) -> Option<Self> {
        dt_core::unpack::<Self>(bytes.get(..HEAD).filter(|head| head.starts_with(&MAGIC))?).ok()
    }

    pub(crate) fn order(&self) -> ByteOrder {
        if self.big_endian { ByteOrder::Big } else { ByteOrder::Little }
    }

    pub(crate) fn has_form_of(&self, outline: Outline) -> bool {
        matches!(
            (self.identity.form, outline),
            (Form::Value, Outline::Value(_)) | (Form::Items, Outline::Items(..))
        )
    }

    /// Two values, or two runs of items, must have one definition. Anything else matches as in MPI,
    /// by signature.
    pub(crate) fn check(&self, outline: Outline, sender: mpi::Rank) -> Result<()> {
        let (theirs, ours) = (self.identity, Identity::of(outline));
        let same = if self.has_form_of(outline) {
            (theirs.definition, theirs.count) == (ours.definition, ours.count)
        } else {
            outline.size() == Some(self.size) && theirs.signature == ours.signature
        };
        if same { Ok(()) } else { Err(self.mismatch(outline, &ours, sender)) }
    }

    #[cold]
    fn mismatch(&self, outline: Outline, ours: &Identity, sender: mpi::Rank) -> Error {
        let Identity { form, definition, signature, count } = self.identity;
        let sent = match form {
            Form::Value => format!("a value of {} bytes", self.size),
            Form::Items => format!("{count} items"),
            Form::View => format!("a view of {count} scalars"),
        };
        let target = match outline {
            Outline::Value(map) => format!("a {}", map.name()),
            Outline::Items(map, count) => format!("{count} items of {}", map.name()),
            Outline::Flat(flat, _) => format!("a view of {} scalars", flat.scalars()),
            Outline::Refused => "a view of elements that are not fixed-size".into(),
        };
        let hint = match (self.has_form_of(outline), signature == 0 || ours.signature == 0) {
            (true, _) if definition == ours.definition => "",
            (true, _) => "; the types differ, and compare_catalogues can name the field",
            (false, true) => "; a Vec or a slice carries a count, but items and views do not",
            (false, false) if outline.size() == Some(self.size) => "; the scalars differ",
            (false, false) => "",
        };
        error!(Mismatch, "rank {sender} sent {sent}, but the target is {target}{hint}")
    }
}

/// Appends a head and the whole packed message, of `size` bytes.
pub(crate) fn seal(
    message: &impl Message,
    config: &Config,
    order: ByteOrder,
    size: u64,
    bytes: &mut Vec<u8>,
) -> Result<()> {
    Head::new(message.outline(), order, Body::Packed, size).write(bytes)?;
    transport::append(message, &config.byte_order(order), size, bytes)
}

/// Writes a head and the packed message into `bytes`, which is empty, if it has at most `most` bytes.
pub(crate) fn seal_small(
    message: &impl Message,
    config: &Config,
    order: ByteOrder,
    most: u64,
    bytes: &mut Vec<u8>,
) -> Result<bool> {
    bytes.extend([0; HEAD]);
    let fits = transport::append_small(message, &config.byte_order(order), most, bytes)?;
    let head = Head::new(message.outline(), order, Body::Packed, (bytes.len() - HEAD) as u64);
    dt_core::pack_into(&head, bytes).map(|_| fits)
}

/// What tells a receiver that its sender has failed.
pub(crate) fn failure(error: &Error) -> Vec<u8> {
    let (text, mut bytes) = (error.to_string(), Vec::new());
    let _ = Head::new(Outline::Value(<()>::TYPE_MAP), ByteOrder::Big, Body::Failure, text.len() as u64)
        .write(&mut bytes);
    [bytes, text.into_bytes()].concat()
}

/// The head of a message, and what follows it. A sender's failure becomes an error here.
pub(crate) fn open(bytes: &[u8], sender: mpi::Rank) -> Result<(Head, &[u8])> {
    let foreign = || {
        error!(
            Mismatch,
            "the {} bytes from rank {sender} were not sent by this version of dt-mpi",
            bytes.len()
        )
    };
    let (head, rest) = (Head::read(bytes).ok_or_else(foreign)?, &bytes[HEAD..]);
    // A collective pads its parts.
    let sized = || rest.get(..usize::try_from(head.size).ok()?);
    match head.body {
        Body::Packed => Ok((head, sized().ok_or_else(foreign)?)),
        Body::Shape | Body::Pieces => Ok((head, rest)),
        Body::Failure => Err(error!(
            Mpi,
            "rank {sender} failed: {}",
            String::from_utf8_lossy(sized().ok_or_else(foreign)?)
        )),
    }
}

/// Unpacks all of `packed`, converting only if the sender's byte order is not ours.
pub(crate) fn unpack(
    head: &Head,
    packed: &[u8],
    message: &mut impl MessageMut,
    config: &Config,
) -> Result<()> {
    let used = config.byte_order(head.order()).unpack_into(Again(message), packed)?;
    none_left((packed.len() - used) as u64)
}

pub(crate) fn none_left(bytes: u64) -> Result<()> {
    if bytes == 0 {
        Ok(())
    } else {
        Err(error!(TrailingBytes, "{bytes} bytes are left over after the message"))
    }
}
