//! Generated code under hostile names and strict lints, with no prelude and no std.
#![no_std]
#![forbid(unsafe_code)]
#![deny(
    warnings,
    unused,
    unreachable_pub,
    unused_qualifications,
    unused_results,
    missing_debug_implementations
)]
#![deny(trivial_casts, trivial_numeric_casts, rust_2018_idioms, clippy::pedantic, clippy::nursery)]
#![deny(clippy::as_conversions, clippy::indexing_slicing, clippy::arithmetic_side_effects)]

extern crate alloc;

#[allow(clippy::redundant_pub_crate)]
mod renamed {
    pub(super) use dt_core as inner;
}

#[no_implicit_prelude]
#[allow(dead_code, non_camel_case_types, non_upper_case_globals, clippy::redundant_pub_crate)]
mod hostile {
    use ::alloc::vec::Vec as List;
    use ::core::primitive as real;

    struct Option;
    struct Some;
    struct None;
    struct Ok;
    struct Err;
    struct Result;
    struct Default;
    struct Vec;
    struct PhantomData;
    struct u8;
    struct i32;
    struct isize;
    struct bool;
    const v: () = ();
    const at: () = ();
    mod core {}

    #[derive(::dt_core::Datatype, ::core::fmt::Debug)]
    #[datatype(crate = crate::renamed::inner)]
    pub(crate) struct Outer<V> {
        pub(crate) visit: [real::u8; 2],
        #[datatype(len = visit[0] * 2 - 1)]
        pub(crate) walk: Inner<V>,
        #[datatype(skip)]
        pub(crate) blank: real::u8,
        #[deprecated]
        pub(crate) lens: Choice,
    }

    #[derive(::dt_core::Datatype, ::core::fmt::Debug)]
    pub(crate) struct Inner<F>(#[datatype(len = super)] pub(crate) List<F>);

    #[derive(::dt_core::Datatype, ::core::fmt::Debug)]
    pub(crate) enum Choice {
        Map,
        Marker(Tight),
    }

    #[derive(::dt_core::Datatype, ::core::fmt::Debug, ::core::clone::Clone, ::core::marker::Copy)]
    #[repr(C, packed)]
    pub(crate) struct Tight(real::u8, #[datatype(wire = real::u8)] real::i32);
}

#[test]
fn it_packs() {
    let bytes = [1, 0, 7, 0, 0, 0, 1, 8, 9];
    let value: hostile::Outer<u8> = dt_core::unpack(&bytes).unwrap();
    assert_eq!(dt_core::pack(&value).unwrap(), bytes);
}
