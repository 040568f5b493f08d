//! Follows the route from a field to the part of it that a `len` reads, such as `.length[0]`.

use super::{Field, Kind, Pointee, TypeMap, Upkeep};

/// One step of a route.
#[derive(Clone, Copy, Debug)]
pub enum Hop {
    /// `.name`
    Field(&'static str),
    /// `[index]`
    Element,
}

type Route = &'static [Hop];

/// Where a route ends, from the least to the most that can be said for it.
#[derive(Clone, Copy)]
pub(crate) enum End {
    /// Outside the type map, where only the user's `Deref` or `Index` can have led.
    Unknown,
    Skipped,
    /// In an array of which only a part is sent.
    Partly,
    /// Behind a pointer, which a constant cannot follow.
    Behind(Pointee, Route),
    Sent,
}

impl End {
    const fn rank(self) -> u8 {
        match self {
            Self::Unknown => 0,
            Self::Skipped | Self::Partly => 1,
            Self::Behind(..) => 2,
            Self::Sent => 3,
        }
    }
}

const fn find(fields: &'static [Field], hop: Hop) -> Option<&'static Field> {
    let Hop::Field(name) = hop else { return None };
    let mut rest = fields;
    while let [field, others @ ..] = rest {
        if same_bytes(field.name.as_bytes(), name.as_bytes()) {
            return Some(field);
        }
        rest = others;
    }
    None
}

const fn same_bytes(a: &[u8], b: &[u8]) -> bool {
    match (a, b) {
        ([x, a @ ..], [y, b @ ..]) => *x == *y && same_bytes(a, b),
        _ => a.is_empty() && b.is_empty(),
    }
}

const fn follow(map: &TypeMap, route: Route) -> End {
    if matches!(map.facts.upkeep, Upkeep::Filled) {
        return End::Partly;
    }
    let [hop, rest @ ..] = route else { return End::Sent };
    match (map.kind, hop) {
        (Kind::Converted(_), _) => End::Sent,
        (Kind::Array { element, .. }, Hop::Element) => follow(element, rest),
        (Kind::Buffer { .. }, Hop::Element) if rest.is_empty() => End::Sent,
        (Kind::Buffer { element, .. }, Hop::Element) => End::Behind(element, rest),
        (Kind::Boxed(content), _) => End::Behind(content, route),
        (Kind::Struct(fields), _) => match find(fields, *hop) {
            Some(Field { map: Some(part), .. }) => follow(part, rest),
            Some(_) => End::Skipped,
            None => through_deref(fields, route),
        },
        _ => End::Unknown,
    }
}

/// A struct that lacks the next hop has a `Deref`, which leads to one of its fields: the best that fits.
const fn through_deref(mut fields: &'static [Field], route: Route) -> End {
    let mut best = End::Unknown;
    while let [field, others @ ..] = fields {
        let end = match field.map {
            Some(part) => follow(part, route),
            None if field.extent > 0 => End::Skipped,
            None => End::Unknown,
        };
        if end.rank() > best.rank() {
            best = end;
        }
        fields = others;
    }
    best
}

/// The first struct on the route that lacks its hop, so that the user's code takes it.
const fn detour(map: &'static TypeMap, route: Route) -> Option<&'static TypeMap> {
    let [hop, rest @ ..] = route else { return None };
    match map.kind {
        Kind::Array { element, .. } => detour(element, rest),
        Kind::Struct(fields) => match find(fields, *hop) {
            Some(Field { map: Some(part), .. }) => detour(part, rest),
            Some(_) => None,
            None => Some(map),
        },
        _ => None,
    }
}

/// Whether the route is indexed by a fixed-size type of the user's. Its `Index` may count from 1,
/// and no message can change which indices it has.
pub const fn has_own_range(map: &'static TypeMap, route: Route) -> bool {
    matches!(detour(map, route), Some(owner) if owner.facts.fixed)
}

/// What is left of a route that goes behind a pointer.
#[derive(Clone, Copy, Debug)]
pub struct Unchecked(Option<(Pointee, Route)>);

/// Checks a route as far as a constant can.
#[track_caller]
pub const fn check_route(map: &'static TypeMap, route: Route, raw: bool) -> Unchecked {
    assert!(
        !raw || detour(map, route).is_none(),
        "in a `raw` struct, `len` cannot go through `Deref` or `Index`; name each field on the way, as in `dims.0[1]`"
    );
    match follow(map, route) {
        End::Skipped => {
            panic!("`len` reads a skipped field, which a receiver would not have; remove that `skip`")
        }
        End::Partly => panic!(
            "`len` reads an array of which a receiver would have only a part; remove that array's `len`"
        ),
        End::Behind(pointee, rest) => Unchecked(Some((pointee, rest))),
        End::Sent | End::Unknown => Unchecked(None),
    }
}

impl Unchecked {
    /// Where the route ends.
    #[inline(always)]
    pub(crate) fn end(self) -> End {
        self.0.map_or(End::Sent, |(pointee, rest)| end_behind(pointee, rest))
    }
}

fn end_behind(pointee: Pointee, route: Route) -> End {
    /// Only a wrong guess at a `Deref`, in a type that contains itself, passes more pointers.
    const MAX_POINTERS: usize = 16;
    let mut end = End::Behind(pointee, route);
    for _ in 0..MAX_POINTERS {
        let End::Behind(pointee, rest) = end else { break };
        end = follow(pointee.type_map(), rest);
    }
    end
}
