//! Types that are valid Rust derive, and get Rust's own values, however they are spelled.
#![forbid(unsafe_code, deprecated)]
#![deny(warnings)]

use crate::common::{failure, hex, is};
use dt_core::Datatype;
use std::collections::{HashMap, HashSet};
use std::time::Instant;

#[test]
fn a_macros_expression_stays_one_operand() {
    const SIZES: [u8; 7] = [0, 0, 0, 0, 0, 0, 1];
    macro_rules! types {
        ($base:expr, $minus:expr) => {
            #[derive(Datatype, Clone, Copy, Debug, PartialEq)]
            enum Code {
                Low = $base * 2,
                High,
                Square = $minus.pow(2),
            }
            #[derive(Datatype, Debug, PartialEq)]
            struct Row {
                inline: [u8; $base * 2],
                #[datatype(max_len = $base * 2)]
                bounded: Vec<u8>,
                #[datatype(len = SIZES[$base * 2] + inline[0].min($base * 2))]
                given: Vec<u8>,
            }
        };
    }
    types!(1 + 2, -3_isize);
    assert_eq!([Code::Low as i32, Code::High as i32, Code::Square as i32], [6, 7, 9]);
    is([Code::Low, Code::High, Code::Square], "00000006 00000007 00000009");
    let row = Row { inline: [9; 6], bounded: vec![2; 6], given: vec![3; 7] };
    is(row, "090909090909 0000000000000006 020202020202 03030303030303");
    let long = Row { inline: [0; 6], bounded: vec![2; 7], given: vec![3] };
    assert!(failure(dt_core::pack(&long)).contains("max_len of 6"));
}

#[test]
fn a_macros_expression_may_name_fields() {
    macro_rules! row {
        ($list:expr, $difference:expr) => {
            #[derive(Datatype, Debug, PartialEq)]
            struct Row {
                dims: [u8; 2],
                #[datatype(len = $list.len() + $difference)]
                data: Vec<u8>,
            }
        };
    }
    row!(dims, dims[0] - dims[1]);
    is(Row { dims: [3, 2], data: vec![7; 3] }, "0302 070707");
}

#[test]
fn an_enum_may_have_many_variants() {
    macro_rules! many {
        ($($name:ident)*) => {
            #[derive(Datatype, Debug, PartialEq)]
            #[repr(i8)]
            enum Many { First = -128, $($name,)* Last }
        };
    }
    many!(
        V0 V1 V2 V3 V4 V5 V6 V7 V8 V9 V10 V11 V12 V13 V14 V15 V16 V17 V18 V19
        V20 V21 V22 V23 V24 V25 V26 V27 V28 V29 V30 V31 V32 V33 V34 V35 V36 V37 V38 V39
        V40 V41 V42 V43 V44 V45 V46 V47 V48 V49 V50 V51 V52 V53 V54 V55 V56 V57 V58 V59
        V60 V61 V62 V63 V64 V65 V66 V67 V68 V69 V70 V71 V72 V73 V74 V75 V76 V77 V78 V79
        V80 V81 V82 V83 V84 V85 V86 V87 V88 V89 V90 V91 V92 V93 V94 V95 V96 V97 V98 V99
        V100 V101 V102 V103 V104 V105 V106 V107 V108 V109 V110 V111 V112 V113 V114 V115 V116 V117 V118 V119
        V120 V121 V122 V123 V124 V125 V126 V127 V128 V129 V130 V131 V132 V133 V134 V135 V136 V137 V138 V139
        V140 V141 V142 V143 V144 V145 V146 V147 V148 V149 V150 V151 V152 V153 V154 V155 V156 V157 V158 V159
        V160 V161 V162 V163 V164 V165 V166 V167 V168 V169 V170 V171 V172 V173 V174 V175 V176 V177 V178 V179
        V180 V181 V182 V183 V184 V185 V186 V187 V188 V189 V190 V191 V192 V193 V194 V195 V196 V197 V198 V199
        V200 V201 V202 V203 V204 V205 V206 V207 V208 V209 V210 V211 V212 V213 V214 V215 V216 V217 V218 V219
        V220 V221 V222 V223 V224 V225 V226 V227 V228 V229 V230 V231 V232 V233 V234 V235 V236 V237 V238 V239
        V240 V241 V242 V243 V244 V245 V246 V247 V248 V249 V250 V251 V252 V253
    );
    is([Many::First, Many::V127, Many::Last], "80 00 7f");
}

#[test]
fn any_expression_may_give_an_arrays_length() {
    const THREE_D: bool = true;
    #[derive(Datatype, Debug, PartialEq)]
    struct Point([u8; if THREE_D { 3 } else { 2 }]);
    is(Point([1, 2, 3]), "010203");
}

trait Precision {
    type Real;
}

#[derive(Debug, PartialEq)]
struct Single;

impl Precision for Single {
    type Real = f32;
}

#[test]
fn bounds_find_parameters_that_the_spelling_hides() {
    #[derive(Datatype, Debug, PartialEq)]
    struct Mass<P: Precision<Real: PartialEq + std::fmt::Debug>>(<P>::Real);
    is(Mass::<Single>(1.5), "3fc00000");

    #[derive(Datatype)]
    #[datatype(bound = "Mass<P>: Datatype")]
    struct Body<P: Precision<Real: PartialEq + std::fmt::Debug>>(Mass<P>);
    assert_eq!(dt_core::pack(&Body::<Single>(Mass(1.5))).unwrap(), hex("3fc00000"));

    macro_rules! pair {
        ($of:ty) => {
            [$of; 2]
        };
    }
    #[derive(Datatype)]
    struct InMacro<T>(Vec<pair!(T)>);
    assert_eq!(dt_core::pack(&InMacro(vec![[1_u8, 2]])).unwrap(), hex("0000000000000001 0102"));

    #[derive(Datatype)]
    struct Tree<T>(T, Vec<pair!(Tree<T>)>);
    assert_eq!(dt_core::pack(&Tree(1_u8, Vec::new())).unwrap(), hex("01 0000000000000000"));

    trait Holds<T, const N: usize> {
        type Store;
    }
    impl<T> Holds<T, 1> for () {
        type Store = Vec<u8>;
    }
    #[derive(Datatype)]
    struct InTrait<T, const N: usize>(<() as Holds<T, N>>::Store)
    where
        (): Holds<T, N>;
    assert_eq!(dt_core::pack(&InTrait::<Single, 1>(vec![7])).unwrap(), hex("0000000000000001 07"));

    #[derive(Datatype)]
    struct AnyBuffer<B>(u8, #[datatype(len = self.0)] B);
    assert_eq!(dt_core::pack(&AnyBuffer(1, vec![7_u8])).unwrap(), [1, 7]);
}

#[test]
fn deprecated_parts_need_no_allowance() {
    #[derive(Datatype)]
    struct Old {
        #[deprecated]
        _count: u8,
        _state: State,
    }
    #[derive(Datatype)]
    #[repr(u8)]
    enum State {
        #[deprecated]
        Gone = 4,
    }
    assert_eq!(dt_core::pack(&dt_core::unpack::<Old>(&[3, 4]).unwrap()).unwrap(), [3, 4]);
}

#[test]
fn a_deprecated_field_may_name_its_type_through_a_macros_crate() {
    macro_rules! old {
        () => {
            #[derive(Datatype)]
            struct Old(#[deprecated] $crate::derive::syntax::Byte);
        };
    }
    old!();
    assert_eq!(dt_core::pack(&dt_core::unpack::<Old>(&[3]).unwrap()).unwrap(), [3]);
}

type Byte = u8;

#[test]
fn a_skipped_field_may_be_given_its_value() {
    #[derive(Datatype)]
    struct Run<T> {
        step: u8,
        #[datatype(skip = [7; 40])]
        scratch: [u8; 40],
        #[datatype(skip = Instant::now())]
        started: Instant,
        #[datatype(skip = "unnamed")]
        name: &'static str,
        #[datatype(skip = None)]
        extra: Option<T>,
    }
    let before = Instant::now();
    let run: Run<Single> = dt_core::unpack(&[5]).unwrap();
    assert_eq!((run.step, run.scratch, run.name, run.extra), (5, [7; 40], "unnamed", None));
    assert!(run.started >= before);

    #[derive(Datatype, Debug, PartialEq)]
    #[repr(u8)]
    enum Either {
        Left(#[datatype(skip = 1)] u8),
        Right(#[datatype(skip = Self::TWO)] u8),
    }
    impl Either {
        const TWO: u8 = 2;
    }
    is([Either::Left(1), Either::Right(2)], "00 01");
}

#[test]
fn a_tag_counts_on_from_the_last_one_given() {
    #[derive(Datatype, Debug, PartialEq)]
    #[repr(C)]
    enum Phase {
        Solid,
        Liquid = 10,
        Gas,
        Plasma,
    }
    is([Phase::Solid, Phase::Liquid, Phase::Gas, Phase::Plasma], "00000000 0000000a 0000000b 0000000c");

    #[derive(Datatype, Debug, PartialEq)]
    #[repr(Rust)]
    enum Spin {
        Down,
        Up,
    }
    is([Spin::Up, Spin::Down], "00000001 00000000");
}

#[test]
fn bounds_reach_into_tuples_and_keys() {
    #[derive(Datatype)]
    struct Pairs<A, B>(Vec<(A, B)>);
    assert_eq!(dt_core::pack(&Pairs(vec![(1_u8, 2_u16)])).unwrap(), hex("0000000000000001 01 0002"));

    #[derive(Datatype)]
    struct Keyed<K, E>(HashMap<K, u8>, HashSet<E>);
    let keyed = Keyed(HashMap::from([(1_u8, 2)]), HashSet::from([3_u8]));
    assert_eq!(dt_core::pack(&keyed).unwrap(), hex("0000000000000001 0102 0000000000000001 03"));
}

#[test]
#[allow(unused_parens, reason = "they are what is tested")]
fn a_macros_type_is_read_like_any_other() {
    macro_rules! rows {
        ($array:ty, $count:expr) => {
            #[derive(Datatype, Debug, PartialEq)]
            struct Rows {
                n: u8,
                #[datatype(len = n)]
                given: $array,
                #[datatype(len = $count)]
                bracketed: ([u8; 3]),
                later: u8,
            }
        };
    }
    rows!([u8; 3], later);
    is(Rows { n: 1, given: [7, 0, 0], bracketed: [8, 9, 0], later: 2 }, "01 07 0000000000000002 0809 02");
}
