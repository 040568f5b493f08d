//! `#[datatype(serde)]`: bytes that describe themselves.

use crate::common::{failure, hex, kind};
use dt_core::{Datatype, ErrorKind, Result, pack, unpack};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::json;
use std::collections::BTreeMap;
use std::fmt::Debug;

#[derive(Datatype, Debug)]
#[datatype(bound = "T: Serialize + DeserializeOwned + Default")]
struct Field<T>(#[datatype(serde)] T);

trait Held: Serialize + DeserializeOwned + Default {}
impl<T: Serialize + DeserializeOwned + Default> Held for T {}

fn reread<T: Held>(value: impl Held) -> Result<T> {
    Ok(unpack::<Field<T>>(&pack(&Field(value))?)?.0)
}

#[track_caller]
fn comes_back<T: Held + Clone + Debug + PartialEq>(value: T) {
    assert_eq!(reread::<T>(value.clone()).unwrap(), value);
}

#[derive(Clone, Debug, Default, Deserialize, PartialEq, Serialize)]
enum Wall {
    #[default]
    Open,
    Hot(Option<Option<u8>>),
    Pair(u8, ()),
    Moving {
        speed: f32,
    },
}

#[test]
fn the_bytes_are_those_of_the_manual() -> Result<()> {
    let value = (Some(None::<u8>), 300_u32, -2_i16, Wall::Open, Wall::Moving { speed: 1.5 });
    let tokens = "04 0302 0eac02 1203 06044f70656e 05 06064d6f76696e67 05 06057370656564 080000c03f 00 00 00";
    assert_eq!(
        unpack::<Vec<u8>>(&pack(&Field(value))?)?,
        hex(&format!("ffe4f4f3e5f2e401 00000003 {tokens}"))
    );
    Ok(())
}

#[test]
fn what_needs_a_format_that_describes_itself_comes_back() {
    #[derive(Clone, Debug, Default, Deserialize, PartialEq, Serialize)]
    struct Inner {
        walls: Vec<Wall>,
        host: Option<std::net::IpAddr>,
    }
    #[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
    #[serde(untagged)]
    enum Either {
        Number(u8),
        Text(String),
    }
    #[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
    #[serde(tag = "kind")]
    enum Tagged {
        Bare,
        Sized { cells: u32 },
    }
    #[derive(Clone, Debug, Default, Deserialize, PartialEq, Serialize)]
    struct Outer {
        #[serde(flatten)]
        inner: Inner,
        #[serde(skip_serializing_if = "Option::is_none")]
        note: Option<String>,
        #[serde(rename = "any name")]
        rest: Vec<(Either, Tagged)>,
    }
    let walls = vec![Wall::Open, Wall::Hot(Some(None)), Wall::Pair(1, ()), Wall::Moving { speed: 0.1 }];
    let rest =
        vec![(Either::Number(1), Tagged::Bare), (Either::Text("a".into()), Tagged::Sized { cells: 3 })];
    comes_back(Outer { inner: Inner { walls, host: Some([1, 2, 3, 4].into()) }, note: None, rest });
    comes_back(json!({ "cfl": 0.5, "steps": [1, -2, null, u64::MAX], "more": { "on": true } }));
}

#[test]
fn what_other_formats_would_change_comes_back() -> Result<()> {
    comes_back((Some(None::<u8>), Some(()), u128::MAX, i128::MIN, 'é', std::ffi::CString::from(c"a")));
    comes_back(BTreeMap::from([((1_u8, Some(2_u8)), vec![Wall::Open])]));
    let nans = (f32::from_bits(0xff80_0001), f64::from_bits(0x7ff0_0000_0000_0007));
    let back: (f32, f64) = reread(nans)?;
    assert_eq!((back.0.to_bits(), back.1.to_bits()), (nans.0.to_bits(), nans.1.to_bits()));
    Ok(())
}

#[test]
fn another_type_gets_the_same_value_or_an_error() -> Result<()> {
    assert_eq!(reread::<i32>(300_u32)?, 300);
    assert_eq!(reread::<f64>(0.1_f32)?, f64::from(0.1_f32));
    let refused = [
        kind(reread::<u8>(300_u32)),
        kind(reread::<f32>(0.1_f64)),
        kind(reread::<f64>(u64::MAX)),
        kind(reread::<(u8, u8)>((1_u8, 2_u8, 3_u8))),
        kind(reread::<String>(3_u8)),
        kind(reread::<Wall>(0_u32)),
    ];
    assert_eq!(refused, [ErrorKind::InvalidValue; 6]);
    Ok(())
}

#[test]
fn what_reads_only_by_place_goes_as_plain_postcard() -> Result<()> {
    #[derive(Clone, Debug, Default, Deserialize, PartialEq, Serialize)]
    struct Odd {
        #[serde(rename(serialize = "out", deserialize = "in"))]
        number: u8,
    }
    comes_back(Odd { number: 7 });
    assert_eq!(pack(&Field(Odd { number: 7 }))?, pack(&vec![7_u8])?);
    Ok(())
}

#[test]
fn what_could_never_be_read_is_not_written() {
    #[derive(Default, Deserialize, Serialize)]
    struct Half {
        #[serde(skip_serializing)]
        _needed: u8,
    }
    assert!(failure(pack(&Field(Half::default()))).contains("could never be read"));
}

#[test]
fn damaged_tokens_are_errors() -> Result<()> {
    let bytes: Vec<u8> = unpack(&pack(&Field(json!({ "a": [1, "b", null, 0.5] })))?)?;
    for len in 8..bytes.len() {
        assert!(unpack::<Field<serde_json::Value>>(&pack(&bytes[..len])?).is_err());
    }
    for claimed in [3_u32, 1_000_000] {
        let deep = [&bytes[..8], &claimed.to_be_bytes(), &[4; 1_000_000]].concat();
        assert_eq!(kind(unpack::<Field<serde_json::Value>>(&pack(&deep)?)), ErrorKind::Limit);
    }
    Ok(())
}

#[test]
fn a_deep_value_gets_its_stack() {
    #[derive(Clone, Debug, Default, Deserialize, PartialEq, Serialize)]
    struct Flat {
        #[serde(flatten)]
        rest: BTreeMap<String, serde_json::Value>,
    }
    let deep = (0..1500).fold(json!(1), |inner, _| serde_json::Value::Array(vec![inner]));
    let bytes = pack(&Field(Flat { rest: BTreeMap::from([("a".into(), deep)]) })).unwrap();
    assert!(pack(&unpack::<Field<Flat>>(&bytes).unwrap()).unwrap() == bytes);
}
