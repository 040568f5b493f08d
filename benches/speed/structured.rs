//! Ordinary structured data, against big-endian wincode, which writes the very same bytes.

use crate::race::{Group, Race, Session};
use crate::values::enter_dt;
use dt_core::Datatype;
use fastrand::Rng;
use wincode::{SchemaRead, SchemaWrite};

pub const PREFIX: &str = "structured: ";

/// Declares types that both can send, and that have a random value.
macro_rules! types {
    ($(struct $name:ident { $($field:ident: $type:ty = $random:expr,)* })*) => {$(
        #[derive(Clone, Datatype, PartialEq, SchemaRead, SchemaWrite)]
        struct $name {
            $($field: $type,)*
        }

        impl $name {
            fn random(rng: &mut Rng) -> Self {
                Self { $($field: { let random: fn(&mut Rng) -> $type = $random; random(rng) },)* }
            }
        }
    )*};
}

fn text(rng: &mut Rng, lens: std::ops::Range<usize>) -> String {
    (0..rng.usize(lens)).map(|_| rng.alphanumeric()).collect()
}

fn list<T>(rng: &mut Rng, lens: std::ops::Range<usize>, item: impl Fn(&mut Rng) -> T) -> Vec<T> {
    (0..rng.usize(lens)).map(|_| item(rng)).collect()
}

fn maybe<T>(rng: &mut Rng, content: impl FnOnce(&mut Rng) -> T) -> Option<T> {
    rng.bool().then(|| content(rng))
}

fn point(rng: &mut Rng) -> [f32; 3] {
    [rng.f32(), rng.f32(), rng.f32()]
}

#[derive(Clone, Copy, Datatype, PartialEq, SchemaRead, SchemaWrite)]
enum Level {
    Quiet,
    Low,
    High,
    Urgent,
}

fn level(rng: &mut Rng) -> Level {
    [Level::Quiet, Level::Low, Level::High, Level::Urgent][rng.usize(..4)]
}

#[derive(Clone, Datatype, PartialEq, SchemaRead, SchemaWrite)]
enum Action {
    Rest,
    Move([f32; 3]),
    Say(String),
    Use { slot: u8, times: u32 },
}

fn action(rng: &mut Rng) -> Action {
    match rng.u8(..4) {
        0 => Action::Rest,
        1 => Action::Move(point(rng)),
        2 => Action::Say(text(rng, 2..20)),
        _ => Action::Use { slot: rng.u8(..), times: rng.u32(..) },
    }
}

types! {
    struct Log {
        address: [u8; 4] = |rng| rng.u32(..).to_ne_bytes(),
        service: String = |rng| text(rng, 1..3),
        user: String = |rng| text(rng, 3..9),
        date: String = |rng| text(rng, 24..29),
        request: String = |rng| text(rng, 18..48),
        code: u16 = |rng| rng.u16(..),
        size: u64 = |rng| rng.u64(..),
    }
    struct Triangle {
        corners: [[f32; 3]; 3] = |rng| [point(rng), point(rng), point(rng)],
        normal: [f32; 3] = point,
    }
    struct Item {
        count: i8 = |rng| rng.i8(..),
        slot: u8 = |rng| rng.u8(..),
        name: String = |rng| text(rng, 4..12),
    }
    struct Creature {
        kind: String = |rng| text(rng, 3..10),
        position: [f64; 3] = |rng| point(rng).map(f64::from),
        heading: [f32; 3] = point,
        health: u16 = |rng| rng.u16(..),
        is_flying: bool = |rng| rng.bool(),
        is_tame: bool = |rng| rng.bool(),
        name: Option<String> = |rng| maybe(rng, |rng| text(rng, 4..12)),
        plan: Vec<Action> = |rng| list(rng, 0..4, action),
    }
    struct Player {
        level: Level = level,
        score: i64 = |rng| rng.i64(..),
        world: String = |rng| text(rng, 5..12),
        home: Option<[f32; 3]> = |rng| maybe(rng, point),
        hand: Item = Item::random,
        bag: Vec<Item> = |rng| list(rng, 0..40, Item::random),
        mount: Option<Creature> = |rng| maybe(rng, Creature::random),
        pets: Vec<Creature> = |rng| list(rng, 0..3, Creature::random),
        recipes: Vec<String> = |rng| list(rng, 0..30, |rng| text(rng, 4..16)),
    }
    struct Contact {
        damage: u8 = |rng| rng.u8(..),
        id: u32 = |rng| rng.u32(..),
        level: Option<Level> = |rng| maybe(rng, level),
        state: Level = level,
        owner: Option<u16> = |rng| maybe(rng, |rng| rng.u16(..)),
        loaded: Vec<bool> = |rng| list(rng, 0..9, |rng| rng.bool()),
        position: [f32; 3] = point,
        turrets: Vec<u16> = |rng| list(rng, 0..4, |rng| rng.u16(..)),
    }
    struct Order {
        id: u64 = |rng| rng.u64(..),
        level: Level = level,
        price: f64 = |rng| rng.f64(),
        account: String = |rng| text(rng, 12..13),
        limit: Option<f64> = |rng| Some(rng.f64()),
        lots: Vec<u32> = |rng| list(rng, 6..7, |rng| rng.u32(..)),
        note: String = |rng| text(rng, 11..12),
    }
}

macro_rules! workload {
    ($session:ident, $name:literal, $type:ty, $make:expr) => {
        let name = format!("{PREFIX}{}", $name);
        if $session.wants(&name) {
            let [value, blank]: [$type; 2] = [1, 2].map(|seed| $make(&mut Rng::with_seed(seed)));
            let config = wincode::config::Configuration::default().disable_preallocation_size_limit().with_big_endian();
            let expected = wincode::config::serialize(&value, config).unwrap();
            let mut race = Race::new(&name, value, blank, expected, 0);
            enter_dt(&mut race);
            race.enter(
                ("dt, a new value", Group::DtNewValue),
                |value, out| dt_core::pack_into(value, out).unwrap(),
                |target, bytes| *target = dt_core::unpack(bytes).unwrap(),
            );
            crate::values::enter_serializers!(@wincode race, $type, ("wincode", Group::RustBig), config);
            race.run($session);
        }
    };
}

pub fn run(session: &mut Session) {
    workload!(session, "logs", Vec<Log>, |rng| list(rng, 10_000..10_001, Log::random));
    workload!(session, "mesh", Vec<Triangle>, |rng| list(rng, 20_000..20_001, Triangle::random));
    workload!(session, "nested saves", Vec<Player>, |rng| list(rng, 500..501, Player::random));
    workload!(session, "small structs", Vec<Contact>, |rng| list(rng, 20_000..20_001, Contact::random));
    workload!(session, "one message", Order, Order::random);
}
