//! Spells the constants of a `len` by value, where their types allow.

use alloc::format;
use alloc::string::{String, ToString};
use alloc::vec::Vec;
use core::num::NonZero;

/// A type whose values have one spelling, in every build.
pub trait Spell {
    /// That spelling.
    fn spelling(&self) -> String;
}

macro_rules! spell {
    ($([$($generics:tt)*] $type:ty => |$value:ident| $spelling:expr;)*) => {$(
        impl<$($generics)*> Spell for $type {
            fn spelling(&self) -> String {
                let $value = self;
                $spelling
            }
        }
    )*};
}

macro_rules! displayed {
    ($($type:ty),*) => {spell! { $([] $type => |value| value.to_string();)* }};
}

displayed!(u8, u16, u32, u64, u128, usize, i8, i16, i32, i64, i128, isize, bool, f32, f64);
displayed!(NonZero<u8>, NonZero<u16>, NonZero<u32>, NonZero<u64>, NonZero<usize>);

spell! {
    [] char => |value| format!("'{}'", value.escape_default());
    [] str => |text| format!("\"{}\"", text.escape_default());
    [T: Spell + ?Sized] &T => |value| T::spelling(value);
    [T: Spell] [T] => |items| list(items.iter().map(T::spelling).collect());
    [T: Spell, const N: usize] [T; N] => |items| items[..].spelling();
    [T: Spell] Option<T> => |value| value.as_ref().map_or("None".into(), |some| format!("Some({})", some.spelling()));
    [A: Spell, B: Spell] (A, B) => |pair| format!("({}, {})", pair.0.spelling(), pair.1.spelling());
}

fn list(items: Vec<String>) -> String {
    format!("[{}]", items.join(", "))
}

/// A table, as the list of what `spell` makes of each element.
pub fn spell_each<T>(items: &[T], spell: impl Fn(&T) -> Option<String>) -> Option<String> {
    items.iter().map(spell).collect::<Option<_>>().map(list)
}

/// `Constant(&value).spell()` finds the inherent method when it applies, and else [`ByName`]'s.
#[derive(Debug)]
pub struct Constant<'a, T: ?Sized>(pub &'a T);

impl<T: Spell + ?Sized> Constant<'_, T> {
    /// Its value.
    pub fn spell(self) -> Option<String> {
        Some(self.0.spelling())
    }
}

/// The fallback of [`Constant`].
pub trait ByName: Sized {
    /// Nothing, so the name stands in the rule.
    fn spell(self) -> Option<String> {
        None
    }
}

impl<T: ?Sized> ByName for Constant<'_, T> {}

/// Stands in for a generic argument that is no constant.
pub const A_TYPE: () = ();
