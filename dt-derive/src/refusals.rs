//! The mistakes that the derive finds itself, and what it says. Where each error points, and the
//! mistakes that only the compiler finds, are tested in `tests/ui`.

use crate::errors::Errors;
use crate::{ast, valid};

fn messages(source: &str) -> Vec<String> {
    let input = syn::parse_str(source).unwrap();
    let mut errors = Errors::default();
    let item = ast::Item::new(&input, &mut errors);
    valid::check(&item, &mut errors);
    errors.0.into_iter().flatten().map(|error| error.to_string()).collect()
}

/// The type gets one error, which has these words.
#[track_caller]
fn refuses(source: &str, words: &str) {
    let messages = messages(source);
    assert!(matches!(&messages[..], [only] if only.contains(words)), "{source}: {messages:?}");
}

#[track_caller]
fn accepts(source: &str) {
    assert_eq!(messages(source), [""; 0], "{source}");
}

/// A struct whose field `data` has these attributes, and lies between other fields.
fn safe(attributes: &str, ty: &str) -> String {
    format!("struct S {{ n: u8, #[datatype({attributes})] data: {ty}, later: u8, dims: [u8; 2] }}")
}

fn raw(attributes: &str, ty: &str) -> String {
    format!("#[datatype(raw)] {}", safe(attributes, ty))
}

#[test]
fn enums_that_cannot_travel() {
    refuses("enum E {}", "no variants");
    refuses("#[datatype(raw)] enum E { A }", "`raw` is for structs");
    refuses("enum E { #[datatype(skip)] A }", "a variant takes only");
}

#[test]
fn attributes_that_a_proxy_or_a_container_would_ignore() {
    for way in ["with = P", "contiguous", "collection"] {
        refuses(&format!("#[datatype({way})] struct S(#[datatype(skip)] u8);"), "has no effect");
        refuses(&format!("#[datatype({way})] enum E {{ A(#[datatype(skip)] u8) }}"), "has no effect");
        refuses(&format!("#[datatype({way}, raw)] struct S(u8);"), "has no effect");
        accepts(&format!("#[datatype({way})] union U {{ #[doc = \"\"] a: u8 }}"));
    }
}

#[test]
fn attributes_that_exclude_each_other() {
    for other in ["len = n", "max_len = 4", "wire = u8", "with = P", "one", "c_string", "nullable"] {
        refuses(&safe(&format!("skip, {other}"), "T"), "a skipped field is not sent");
        refuses(&safe(&format!("serde, {other}"), "T"), "serde writes all of this field");
    }
    refuses(&safe("skip, serde", "T"), "a skipped field is not sent");
    refuses(&safe("wire = u8, with = P", "T"), "exclude each other");
    refuses(&safe("c_string, wire = u8", "T"), "a C string travels as its bytes");
    refuses(&safe("c_string, with = P", "T"), "a C string travels as its bytes");
}

#[test]
fn an_attribute_that_cannot_be_read_is_the_only_error_of_its_field() {
    refuses(&raw("lenght = n", "*mut f32"), "unknown attribute");
    refuses(&raw("len", "*mut f32"), "`len` needs a value");
    refuses(&raw("one = true", "*mut f32"), "`one` takes no value");
    refuses(&safe("alias", "u8"), "`alias` needs the old name");
    refuses("#[datatype(removed = a)] struct S(u8);", "`removed` lists fields");
}

#[test]
fn self_in_a_mirror() {
    for field in ["Vec<Self>", "#[datatype(with = Self)] Vec<Real>"] {
        refuses(&format!("#[datatype(remote = Real)] struct S({field});"), "could be either type");
    }
}

#[test]
fn a_pointer_in_a_container_needs_its_own_length() {
    refuses(&raw("len = n", "Vec<*mut f32>"), "each level of pointer needs a length");
    accepts(&raw("len = [n, n]", "Vec<*mut f32>"));
    accepts(&raw("len = n", "Option<[*mut f32; 2]>"));
    accepts(&raw("one", "Vec<*mut f32>"));
    accepts(&raw("len = n, one", "Vec<*mut f32>"));
    refuses(&raw("len = n, one", "Vec<*mut *mut f32>"), "each level of pointer needs a length");
}

#[test]
fn a_limit_needs_a_sub_buffer() {
    refuses(&safe("max_len = 4", "u8"), "`max_len` needs a sub-buffer");
    refuses(&safe("max_len = 4", "[u8; 8]"), "`max_len` needs a sub-buffer");
    accepts(&safe("max_len = 4, len = n", "[u8; 8]"));
    accepts(&safe("max_len = 4", "Box<[u8]>"));
}

#[test]
fn an_array_before_its_length_takes_only_a_place() {
    for place in ["later", "(later)", "later as usize", "dims[1]", "self.later"] {
        accepts(&safe(&format!("len = {place}"), "[u8; 8]"));
    }
    for other in ["later + 1", "-later", "dims[LAST]", "TABLE[later]"] {
        refuses(&safe(&format!("len = {other}"), "[u8; 8]"), "needs just that field");
    }
}

#[test]
fn only_an_inner_array_needs_its_length_first() {
    refuses(&safe("len = [n, later]", "[[u8; 8]; 8]"), "an inner array needs its length first");
    accepts(&safe("len = [n, later]", "[[Vec<u8>; 8]; 8]"));
    accepts(&safe("len = [n, later]", "[[VecDeque<u8>; 8]; 8]"));
}

#[test]
fn lengths_that_cannot_be_checked() {
    let cases = [
        ("data.len()", "cannot give its own length"),
        ("!n", "cannot check this"),
        ("*n", "cannot check this"),
        ("count(&mut n)", "cannot check this"),
        ("n & 1", "takes only `+`"),
        ("1.5", "computed from integers"),
    ];
    for (len, words) in cases {
        refuses(&safe(&format!("len = {len}"), "Vec<u8>"), words);
    }
}

#[test]
fn a_raw_struct_reads_its_lengths_only_from_places() {
    for len in ["(n as Wide).0", "(n + n).0", "(&dims)[0]"] {
        refuses(&raw(&format!("len = {len}"), "*mut f32"), "cannot check this");
    }
}

#[test]
fn a_misspelt_attribute_causes_no_further_error() {
    refuses(&raw("lenght = n", "*mut f32"), "unknown attribute");
}

#[test]
fn a_conversion_must_tell_old_files_from_new() {
    accepts(&safe("was(f64, |x| x as f32), was(std::primitive::u8, f32::from)", "f32"));
    accepts(&safe("was(celsius: f32, to_kelvin)", "f32"));
    refuses(&safe("was(f32, to_kelvin)", "f32"), "an old file looks like a new one");
    refuses(&safe("was = f64", "f32"), "needs the old type and a function");
    refuses(&safe("was(f64)", "f32"), "needs the old type and a function");
    refuses(&safe("skip, was(f64, round)", "f32"), "a skipped field is never read");
}
