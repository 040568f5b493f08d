//! Decides whether a type's raw bytes mean the same on a peer.

use super::architecture::Architecture;
use crate::type_map::{Field, Kind, Repr, Scalar, TypeMap};
use crate::walk::Datatype;
use alloc::collections::BTreeSet;
use alloc::format;
use alloc::string::String;
use core::any::TypeId;
use core::fmt;

/// What a value needs on its way to a peer, from least to most.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Translation {
    /// Nothing: its memory is the same there.
    Identical,
    /// Its scalars are the same, but their places are not: padding, field order or pointers.
    Repack,
    /// Its scalars differ, in byte order or width.
    Convert,
}

/// Whether a type's raw bytes can go to a peer, and if not, the first field that is responsible.
///
/// It assumes that the peer has the same [`Definition`](crate::Definition) and `repr`.
///
/// ```
/// use dt_core::{Architecture, ByteSafety, Translation};
///
/// let answer = ByteSafety::of::<[u8; 4]>(&[Architecture::S390X, Architecture::I686]);
/// assert_eq!(answer.translation(), Translation::Identical);
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ByteSafety {
    translation: Translation,
    path: String,
    reason: String,
}

impl ByteSafety {
    const IDENTICAL: Self =
        Self { translation: Translation::Identical, path: String::new(), reason: String::new() };

    /// The answer for `T` between this host and all of `peers`: the worst of their answers.
    ///
    /// A type whose layout the compiler chooses is never identical here, even for an equal peer.
    pub fn of<T: Datatype>(peers: &[Architecture]) -> Self {
        peers.iter().fold(Self::IDENTICAL, |worst, peer| Inquiry::run(T::TYPE_MAP, peer, None, worst))
    }

    /// The answer for `T` and one peer, which has sent its
    /// [`memory_fingerprint`](TypeMap::memory_fingerprint) of the type. It is exact for any `repr`.
    pub fn given_fingerprint<T: Datatype>(peer: &Architecture, memory_fingerprint: u64) -> Self {
        let same = T::TYPE_MAP.memory_fingerprint() == memory_fingerprint;
        Inquiry::run(T::TYPE_MAP, peer, Some(same), Self::IDENTICAL)
    }

    /// What is needed.
    pub fn translation(&self) -> Translation {
        self.translation
    }

    /// The first field that needs it, or nothing if the memory is identical.
    pub fn path(&self) -> &str {
        &self.path
    }
}

impl fmt::Display for ByteSafety {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.translation {
            Translation::Identical => f.write_str("the memory is identical"),
            Translation::Repack => write!(f, "needs repacking: {} {}", self.path, self.reason),
            Translation::Convert => write!(f, "needs conversion: {} {}", self.path, self.reason),
        }
    }
}

/// A size and an alignment on the peer.
type Space = (usize, usize);

struct Inquiry<'a> {
    peer: &'a Architecture,
    /// Whether the peer's memory fingerprint equals ours, if it is known.
    same: Option<bool>,
    /// The types behind pointers that have been entered.
    entered: BTreeSet<TypeId>,
    /// Picks the peer's alignment of a type that is not described, among those it could have.
    guess: fn(usize, usize) -> usize,
    worst: ByteSafety,
}

impl Inquiry<'_> {
    fn run(map: &'static TypeMap, peer: &Architecture, same: Option<bool>, worst: ByteSafety) -> ByteSafety {
        let mut inquiry = Inquiry { peer, same, entered: BTreeSet::new(), guess: usize::min, worst };
        inquiry.visit(map, &map.name());
        inquiry.guess = usize::max;
        inquiry.visit(map, &map.name());
        if same == Some(false) {
            inquiry.note(Translation::Repack, &map.name(), "has another memory layout there");
        }
        inquiry.worst
    }

    fn note(&mut self, translation: Translation, path: &str, reason: &str) {
        if translation > self.worst.translation {
            self.worst = ByteSafety { translation, path: path.into(), reason: reason.into() };
        }
    }

    /// Notes a difference that is only deduced, unless the peer's actual layout rules it out.
    fn suspect(&mut self, translation: Translation, path: &str, reason: &str) {
        if self.same != Some(true) {
            self.note(translation, path, reason);
        }
    }

    /// A scalar that has `ours` bytes in our memory and `theirs` in the peer's.
    fn scalar(&mut self, scalar: Scalar, (ours, theirs): (usize, usize), path: &str) -> Space {
        if ours != theirs {
            self.note(Translation::Convert, path, &format!("has {theirs} bytes there and {ours} here"));
        } else if ours > 1 && self.peer.byte_order() != Architecture::HOST.byte_order() {
            self.note(Translation::Convert, path, &format!("is {} there", self.peer.byte_order().name()));
        }
        (theirs, self.peer.align_of(if theirs == 4 && scalar.width() == 8 { Scalar::U32 } else { scalar }))
    }

    /// The alignment there of a type of which only ours is known. It comes from `align(n)`, from a
    /// pointer, or from any scalar that has it here.
    fn unknown_align(&self, ours: usize) -> usize {
        let scalars = [Scalar::U16, Scalar::U32, Scalar::U64, Scalar::U128, Scalar::F32, Scalar::F64];
        let causes = scalars.map(|scalar| (Architecture::HOST.align_of(scalar), self.peer.align_of(scalar)));
        let pointer = (align_of::<usize>(), self.peer.pointer_width());
        let theirs = causes.into_iter().chain([pointer]).filter(|cause| cause.0 == ours).map(|cause| cause.1);
        if *self.peer == Architecture::HOST { ours } else { theirs.fold(ours, self.guess) }
    }

    fn visit(&mut self, map: &'static TypeMap, path: &str) -> Space {
        let ours = (map.extent, self.unknown_align(map.align));
        let pointer_width = self.peer.pointer_width();
        match map.kind {
            Kind::Scalar(scalar) => {
                let theirs = if map.repr == Repr::USIZE { pointer_width } else { map.extent };
                if map.repr == Repr::Rust {
                    self.wire_width(path);
                }
                self.scalar(scalar, (map.extent, theirs), path)
            }
            Kind::Converted(wire) if map.facts.opaque => {
                self.note(Translation::Repack, path, "is another crate's type, whose memory is unknown");
                self.behind(wire, path);
                ours
            }
            Kind::Converted(_) => {
                self.wire_width(path);
                self.scalar(Scalar::U8, (map.extent, map.extent), path);
                ours
            }
            Kind::Array { len: 0, element } => {
                let worst = self.worst.clone();
                let (_, align) = self.visit(element, path);
                self.worst = worst;
                (0, align)
            }
            Kind::Array { element, len } => {
                let (size, align) = self.visit(element, path);
                (size.saturating_mul(len), align)
            }
            Kind::Boxed(content) | Kind::Buffer { element: content, .. } => {
                self.note(Translation::Repack, path, "is behind a pointer");
                self.behind(content.type_map(), path);
                ours
            }
            Kind::Enum { tag, variants } => {
                let widths = match map.repr {
                    Repr::PointerSized { align } => Some((size_of::<usize>(), pointer_width, align)),
                    Repr::C { align, .. } => Some((tag.width(), tag.width(), align)),
                    _ => None,
                };
                // The tag of any other enum may have no place in memory.
                let has_tag = map.facts.fixed && map.extent > 0;
                if let Some((here, there, least_align)) = widths.filter(|_| has_tag) {
                    let (size, align) = self.scalar(tag, (here, there), path);
                    if map.extent == here {
                        return (size.next_multiple_of(least_align), align.max(least_align));
                    }
                }
                if map.facts.fixed {
                    self.scalar(Scalar::U8, (map.extent, map.extent), path);
                    self.suspect(Translation::Repack, path, "is an enum whose layout the compiler chooses");
                } else {
                    self.note(Translation::Repack, path, "is an enum with data, which has no stable layout");
                }
                for variant in variants {
                    for (field, part) in TypeMap::sent(variant.fields) {
                        let builtin = map.repr == Repr::Builtin;
                        self.visit(
                            part,
                            &if builtin {
                                path.into()
                            } else {
                                format!("{path}::{}.{}", variant.name, field.name)
                            },
                        );
                    }
                }
                ours
            }
            Kind::Struct(fields) => self.fields(map, fields, path),
        }
    }

    /// `wire` marks C types such as `long`, whose width an architecture does not tell.
    fn wire_width(&mut self, path: &str) {
        if self.same != Some(true) && *self.peer != Architecture::HOST {
            self.note(Translation::Convert, path, "has a `wire` type, so its width may differ there");
        }
        self.suspect(Translation::Repack, path, "has a `wire` type, so its width is unknown there");
    }

    /// Looks for scalars to convert in memory that the fingerprint does not cover.
    fn behind(&mut self, map: &'static TypeMap, path: &str) {
        let derived = map.repr != Repr::Builtin && !matches!(map.kind, Kind::Scalar(_));
        if !derived || self.entered.insert(map.id()) {
            self.visit(map, path);
        }
    }

    fn fields(&mut self, map: &TypeMap, fields: &'static [Field], path: &str) -> Space {
        let (packed, mut align) = match map.repr {
            Repr::C { packed, align } => (if packed == 0 { usize::MAX } else { packed }, align),
            _ => (usize::MAX, 1),
        };
        let mut end = 0_usize;
        for field in fields {
            let path = format!("{path}.{}", field.name);
            if field.extent > 0 && !matches!(map.repr, Repr::C { .. }) {
                self.suspect(Translation::Repack, &path, "is in a struct whose layout the compiler chooses");
            }
            let (size, part_align) = match field.map {
                Some(part) => self.visit(part, &path),
                None => (field.extent, self.unknown_align(field.align)),
            };
            if field.map.is_none() && size > 0 {
                self.note(Translation::Repack, &path, "is skipped, so its bytes must stay behind");
            }
            let offset = end.next_multiple_of(part_align.min(packed));
            let here = field.offset.unwrap_or(0);
            if size > 0 && offset != here {
                self.suspect(
                    Translation::Repack,
                    &path,
                    &format!("is at offset {offset} there and {here} here"),
                );
            }
            end = offset + size;
            align = align.max(part_align.min(packed));
        }
        let size = end.next_multiple_of(align);
        if size != map.extent {
            self.suspect(
                Translation::Repack,
                path,
                &format!("has {size} bytes there and {} here", map.extent),
            );
        }
        (size, align)
    }
}
