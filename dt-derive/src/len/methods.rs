//! The methods of std's integers that can panic or overflow.

/// The name under which `dt-core` checks a call of this method with so many arguments, if it needs a check.
pub fn check_of(method: &str, arguments: usize) -> Option<&str> {
    let is_division = |name: &str| ["div", "rem", "div_euclid", "rem_euclid"].contains(&name);
    let never_overflowing =
        ["wrapping_", "overflowing_", "saturating_"].iter().find_map(|kind| method.strip_prefix(kind));
    let plain = method
        .strip_prefix("strict_")
        .map_or(method, |name| name.trim_end_matches("_signed").trim_end_matches("_unsigned"));
    match (plain, arguments) {
        (_, 1) if never_overflowing.is_some_and(is_division) => Some("by_zero"),
        ("shl" | "shr", 1) => Some("shift"),
        ("abs" | "neg" | "isqrt" | "ilog2" | "ilog10" | "next_power_of_two", 0)
        | ("ilog" | "add" | "sub" | "mul" | "pow" | "div_ceil" | "next_multiple_of", 1)
        | ("clamp", 2) => Some(plain),
        (_, 1) if is_division(plain) => Some(plain),
        _ => None,
    }
}

/// Whether it is the name of one of std's integer types.
pub fn is_integer(name: &str) -> bool {
    let width = name.strip_prefix(['u', 'i']);
    width.is_some_and(|width| ["8", "16", "32", "64", "128", "size"].contains(&width))
}
