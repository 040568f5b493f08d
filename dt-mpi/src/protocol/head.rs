//! The head that goes in front of every value, and the type check that it allows.
//!
//! A value that fits its first message has 16 bytes of head. All others have 40, and [`Way::Direct`] has 48.
//! Heads are little-endian.

use super::sizes::POSTED;
use crate::error;
use dt_core::transport::{self, Form, Label};
use dt_core::{ByteOrder, Definition, Error};
use mpi::{Rank, Tag};

const MAGIC: [u8; 3] = *b"\x89d\x03";
const SHORT: usize = 16;
const LONG: usize = 40;
const DIRECT: usize = 48;
/// The bytes of a segment's offset and length in the table of a [`Way::Direct`].
pub(crate) const TABLE_ENTRY: u64 = 16;

/// How the value travels.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Way {
    /// Packed, as the rest of the first message.
    Inline,
    /// Packed, in a body.
    Packed,
    /// A body has a table of so many segments, then the packed rest, and then each segment.
    /// All but the segments may be in the first message.
    Direct { segments: u64 },
    /// It does not. The rest of the first message is the text of the sender's error.
    Failure,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Head {
    pub(crate) way: Way,
    pub(crate) order: ByteOrder,
    /// The tag of the body. Outside a collective, its sender awaits an answer with the next tag.
    pub(crate) body_tag: Tag,
    form: Form,
    /// Of the value, or of one item. Its low bits are the [`NAMES`] of the whole message.
    definition: u64,
    /// Of the whole message, or 0 if it is not fixed-size. A short head has its low half.
    signature: u64,
    /// Of items, or of a view's scalars.
    count: u64,
    /// The packed size of the value.
    pub(crate) size: u64,
}

#[inline]
fn signature(label: &Label) -> u64 {
    label.signature.map_or(0, |signature| signature.fingerprint())
}

/// The bits of a head's definition that hold a hash of the scalars' names, or 0 if they have none.
const NAMES: u64 = (1 << 24) - 1;

#[inline]
fn definition(label: &Label) -> u64 {
    let names = label.signature.map_or(0, |signature| signature.names());
    label.meaning & !NAMES | (names & NAMES).max(u64::from(names != 0))
}

impl Head {
    /// An inline head has no size, since that is what is left of its message.
    #[inline]
    pub(crate) fn new(label: &Label, order: ByteOrder, way: Way, size: u64) -> Self {
        let Label { form, count, .. } = *label;
        Self {
            way,
            order,
            body_tag: 0,
            form,
            definition: definition(label),
            signature: signature(label),
            count,
            size,
        }
    }

    /// Appends a first message that tells its receiver of the sender's error.
    #[cold]
    pub(crate) fn write_failure(error: &Error, bytes: &mut Vec<u8>) {
        let way = Way::Failure;
        let order = ByteOrder::NATIVE;
        let form = Form::Value;
        Self { way, order, body_tag: 0, form, definition: 0, signature: 0, count: 1, size: 0 }.write(bytes);
        bytes.extend(failure_text(error));
    }

    #[inline]
    pub(crate) fn len(&self) -> usize {
        match (self.way, self.form) {
            (Way::Inline | Way::Failure, Form::Value) => SHORT,
            (Way::Direct { .. }, _) => DIRECT,
            _ => LONG,
        }
    }

    #[inline]
    pub(crate) fn has_body(&self) -> bool {
        matches!(self.way, Way::Packed | Way::Direct { .. })
    }

    /// How many bytes follow the head, in its own message and in the body.
    pub(crate) fn total(&self) -> u64 {
        match self.way {
            Way::Direct { segments } => segments.saturating_mul(TABLE_ENTRY).saturating_add(self.size),
            _ => self.size,
        }
    }

    #[inline(always)]
    pub(crate) fn write(&self, bytes: &mut Vec<u8>) {
        let way = match self.way {
            Way::Inline => 0,
            Way::Packed => 1,
            Way::Direct { .. } => 2,
            Way::Failure => 3,
        };
        let form = match self.form {
            Form::Value => 0,
            Form::Items => 1,
            _ => 2,
        };
        let mut start = [0; SHORT];
        let word = if self.len() == SHORT { self.signature as u32 } else { self.body_tag as u32 };
        start[..3].copy_from_slice(&MAGIC);
        start[3] = way | form << 2 | u8::from(self.order == ByteOrder::Big) << 4;
        start[4..8].copy_from_slice(&word.to_le_bytes());
        start[8..].copy_from_slice(&self.definition.to_le_bytes());
        bytes.extend_from_slice(&start);
        if self.len() > SHORT {
            bytes.extend_from_slice(
                [self.signature, self.count, self.size].map(u64::to_le_bytes).as_flattened(),
            );
        }
        if let Way::Direct { segments } = self.way {
            bytes.extend_from_slice(&segments.to_le_bytes());
        }
    }

    /// The head of a first message and what follows it, if that is one of ours.
    #[inline]
    pub(crate) fn read(bytes: &[u8]) -> Option<(Self, &[u8])> {
        let (start, mut rest) = bytes.split_first_chunk::<8>()?;
        let [magic @ .., flags, w0, w1, w2, w3] = *start;
        let mut number = || rest.split_off(..8)?.try_into().ok().map(u64::from_le_bytes);
        let word = u32::from_le_bytes([w0, w1, w2, w3]);
        let definition = number()?;
        let form = *[Form::Value, Form::Items, Form::View].get(usize::from(flags >> 2 & 3))?;
        let order =
            *[ByteOrder::Little, ByteOrder::Big].get(usize::from(flags >> 4)).filter(|_| magic == MAGIC)?;
        let way = [Way::Inline, Way::Packed, Way::Packed, Way::Failure][usize::from(flags & 3)];
        let mut head =
            Self { way, order, body_tag: 0, form, definition, signature: word.into(), count: 1, size: 0 };
        if head.len() > SHORT {
            head = Self {
                body_tag: word as Tag,
                signature: number()?,
                count: number()?,
                size: number()?,
                ..head
            };
        }
        if flags & 3 == 2 {
            head.way = Way::Direct { segments: number()? };
        }
        if !head.has_body() {
            head.size = rest.len() as u64;
        }
        Some((head, rest))
    }

    /// The same, if it has a body.
    #[inline]
    pub(crate) fn read_announcing(bytes: &[u8]) -> Option<(Self, &[u8])> {
        if matches!(bytes.get(3)? & 3, 1 | 2) { Self::read(bytes) } else { None }
    }

    #[inline]
    fn has_form_of(&self, label: &Label) -> bool {
        self.form == label.form && self.form != Form::View
    }

    /// Two values, or two runs of items, must have one definition. Anything else matches as in MPI,
    /// by signature, and by the names of the scalars if both sides have any.
    #[inline]
    pub(crate) fn fits(&self, label: &Label) -> bool {
        if self.has_form_of(label) {
            return (self.definition, self.count) == (definition(label), label.count);
        }
        let ours = if self.len() == SHORT { u64::from(signature(label) as u32) } else { signature(label) };
        label.packed_size == Some(self.size) && self.signature == ours && !self.has_other_names(label)
    }

    /// The [`type_key`] of the value or of each item, unless it is a view.
    pub(crate) fn type_key(&self) -> Option<u64> {
        (self.form != Form::View).then(|| type_key(self.definition))
    }

    #[inline]
    fn has_other_names(&self, label: &Label) -> bool {
        let [theirs, ours] = [self.definition, definition(label)].map(|definition| definition & NAMES);
        theirs != 0 && ours != 0 && theirs != ours
    }

    /// Says why it does not fit, with the sender's type if that is known.
    #[cold]
    pub(crate) fn mismatch(self, label: Label, theirs: Option<&Definition>) -> String {
        let sent = match (self.form, theirs.map(Definition::name)) {
            (Form::Value, Some(name)) => format!("a {name}"),
            (Form::Value, None) => format!("a value of {} bytes", self.size),
            (Form::Items, Some(name)) => format!("{} items of {name}", self.count),
            (Form::Items, None) => format!("{} items", self.count),
            _ => format!("a view of {} scalars", self.count),
        };
        let name = label.type_map.map(|map| map.name()).unwrap_or_default();
        let target = match (label.form, label.signature) {
            (Form::Value, _) => format!("a {name}"),
            (Form::Items, _) => format!("{} items of {name}", label.count),
            (_, Some(_)) => format!("a view of {} scalars", label.count),
            (_, None) => "a view of elements that are not fixed-size".into(),
        };
        let difference = || match theirs
            .zip(label.type_map)
            .map(|(theirs, ours)| transport::definition(ours).compare(theirs))
        {
            Some(Err(difference)) => format!("; {difference}"),
            Some(Ok(())) => "; only one has an inclusive range or a field with `serde` in some place".into(),
            None => "; the types differ, and compare_catalogues can name the field".into(),
        };
        let hint = match (self.has_form_of(&label), self.signature == 0 || signature(&label) == 0) {
            (true, _) if type_key(self.definition) == type_key(label.meaning) => "",
            (true, _) => &difference(),
            (false, true) => "; a Vec or a slice carries a count, but items and views do not",
            (false, false) if label.packed_size != Some(self.size) => "",
            (false, false) if self.signature as u32 != signature(&label) as u32 => "; the scalars differ",
            (false, false) => "; the fields have other names",
        };
        format!("{sent}, but the target is {target}{hint}")
    }
}

/// The bits of a label's meaning that a head has.
pub(crate) fn type_key(meaning: u64) -> u64 {
    meaning & !NAMES
}

#[cold]
pub(crate) fn foreign(len: usize, sender: Rank) -> Error {
    error!(Mismatch, "the {len} bytes from rank {sender} were not sent by this version of dt-mpi")
}

/// What other ranks are told of an error.
#[cold]
pub(crate) fn failure_text(error: &Error) -> Vec<u8> {
    error.to_string().bytes().take(POSTED / 2).collect()
}

#[cold]
pub(crate) fn failed(sender: Rank, text: &[u8]) -> Error {
    error!(Mpi, "rank {sender} failed: {}", String::from_utf8_lossy(text))
}
