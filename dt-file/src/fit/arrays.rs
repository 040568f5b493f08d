//! Pairs arrays of one shape that are of different kinds, such as a matrix and an `Array2`.

use super::pair::{Paired, Pairing, on_the_wire};
use super::plan::{Action, Dimensions, Length, Reshape, Want};
use dt_core::TypeMap;
use dt_core::definition::Note;
use dt_core::type_map::Kind;
use std::cell::OnceCell;

/// One side: its dimensions, whether it is stored by columns, and its element.
struct Array<T>(Dimensions, bool, T);

fn our_list(map: &'static TypeMap) -> Option<(Length, &'static TypeMap)> {
    match map.kind() {
        Kind::Array { element, len, .. } => Some((Length::Exactly(len as u64), element)),
        Kind::Buffer { element, counted: true, text: false, .. } => {
            Some((Length::Counted, element.type_map()))
        }
        Kind::Buffer { element, text: false, .. } => Some((Length::Computed, element.type_map())),
        _ => None,
    }
}

fn our_array(want: Want) -> Option<Array<&'static TypeMap>> {
    let map = match want {
        Want::Value(map) => Some(on_the_wire(map)).filter(|map| map.note() != Some(Note::Serde))?,
        Want::Items(element, count) => {
            return Some(Array(Dimensions::One(Length::Exactly(count)), false, element));
        }
        Want::Variant(_) | Want::Was(_) => return None,
    };
    if let (Kind::Struct([shape, data]), true) = (map.kind(), map.has_dimensions()) {
        let rank =
            if let (Length::Exactly(rank), _) = our_list(shape.type_map()?)? { Some(rank) } else { None };
        return Some(Array(
            Dimensions::Stored(rank),
            data.name() == "columns",
            our_list(data.type_map()?)?.1,
        ));
    }
    let (length, element) = our_list(map)?;
    match (map.note(), length, our_list(element)) {
        (Some(Note::Matrix), Length::Exactly(columns), Some((Length::Exactly(rows), element))) => {
            Some(Array(Dimensions::Fixed([rows, columns]), true, element))
        }
        _ => Some(Array(Dimensions::One(length), false, element)),
    }
}

impl Dimensions {
    fn rank(self) -> Option<u64> {
        match self {
            Self::Fixed(_) => Some(2),
            Self::One(_) => Some(1),
            Self::Stored(rank) => rank,
        }
    }
}

impl Pairing<'_> {
    fn their_array(&self, node: usize) -> Option<Array<usize>> {
        if let Some(array) = self.types.dimensioned(node) {
            return Some(Array(Dimensions::Stored(array.rank), array.is_by_columns, array.element));
        }
        Some(match self.types.matrix(node) {
            Some(matrix) => Array(Dimensions::Fixed([matrix.rows, matrix.columns]), true, matrix.element),
            None if self.types.note(node) == Some(Note::Serde) => return None,
            None => Array(Dimensions::One(Length::Counted), false, self.types.element(node)?),
        })
    }

    /// It takes those of which one side stores its dimensions, unless the other is just the same.
    pub(super) fn reshaped(&mut self, node: usize, want: Want) -> Option<Paired> {
        let (Array(from, is_by_columns, theirs), Array(to, wants_columns, ours)) =
            (self.their_array(node)?, our_array(want)?);
        match (from, to) {
            (Dimensions::Stored(_), Dimensions::Stored(_)) if is_by_columns == wants_columns => return None,
            (Dimensions::Stored(_), _) | (_, Dimensions::Stored(_)) => {}
            _ => return None,
        }
        if from.rank().zip(to.rank()).is_some_and(|(from, to)| from != to) {
            return None;
        }
        let turned = if is_by_columns == wants_columns { None } else { Some(ours.packed_size()? as usize) };
        let element = self.step(theirs, Want::Value(ours), "[]", "");
        Some((Action::Reshape(Reshape { from, to, turned, element, flat: OnceCell::new() }), false))
    }
}
