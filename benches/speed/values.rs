//! The workloads that are values, against every kind of peer.

use crate::data::{ByHand, Event, Mixed, Particle, Tile, records};
use crate::race::{Group, Race, Session};
use dt_core::{ByteOrder, Config, Unpack};
use fastrand::Rng;
use rkyv::rancor::Failure;
use rkyv::ser::writer::Buffer;
use speedy::{Readable, Writable};

const MIB: usize = 1 << 20;

/// A race with memcpy, the hand loop, and dt in each of its ways.
fn with_dt<'a, T: Unpack + ByHand + Clone + PartialEq + 'a>(name: &str, value: &T, blank: T) -> Race<'a, T> {
    let mut expected = vec![0; dt_core::packed_size(value).unwrap() as usize];
    assert_eq!(value.pack(&mut expected), expected.len());
    let mut race = Race::new(name, value.clone(), blank, expected, 0);
    race.enter_memcpy();
    race.enter(("hand loop", Group::Hand), T::pack, |target, bytes| _ = target.unpack(bytes));
    enter_dt(&mut race);
    race
}

pub fn enter_dt<'a, T: Unpack + Clone + PartialEq + 'a>(race: &mut Race<'a, T>) {
    race.enter(
        ("dt", Group::Dt),
        |value, out| dt_core::pack_into(value, out).unwrap(),
        |target, bytes| _ = dt_core::unpack_into(target, bytes).unwrap(),
    );
    // The bytes that the unpacks read are put there once, outside the timing.
    let packed = dt_core::pack(race.value()).unwrap();
    let len = packed.len();
    race.enter_unchecked(
        ("dt, allocating", Group::DtNew),
        |value, _| std::hint::black_box(dt_core::pack(value).unwrap()).len(),
        move |target, _| *target = dt_core::unpack(std::hint::black_box(&packed)).unwrap(),
    );
    for (name, group, window) in [
        ("dt, 64 KiB windows", Group::Windows64K, 65536),
        ("dt, 1,500-byte windows", Group::Windows1500, 1500),
    ] {
        let pack = move |value: &T, out: &mut [u8]| {
            let mut packer = dt_core::packer(value);
            out[..len].chunks_mut(window).map(|window| packer.pack(window).unwrap()).sum()
        };
        let unpack = move |target: &mut T, bytes: &[u8]| {
            let mut unpacker = dt_core::unpacker_into(target);
            bytes.chunks(window).for_each(|window| _ = unpacker.unpack(window).unwrap());
            unpacker.finish().unwrap();
        };
        if len > window {
            race.enter((name, group), pack, unpack);
        }
    }
}

/// Adds the serializers. None decodes into a value that exists, so each makes a new one.
macro_rules! enter_serializers {
    ($race:ident, $type:ty) => {
        let little = wincode::config::Configuration::default().disable_preallocation_size_limit();
        enter_serializers!(@wincode $race, $type, ("wincode", Group::RustBig), little.with_big_endian());
        enter_serializers!(@wincode $race, $type, ("wincode, little-endian", Group::RustOther), little);
        enter_serializers!(@speedy $race, $type, ("speedy", Group::RustBig), speedy::BigEndian);
        enter_serializers!(@speedy $race, $type, ("speedy, little-endian", Group::RustOther), speedy::LittleEndian);
        let little = bincode::config::standard().with_fixed_int_encoding();
        enter_serializers!(@bincode $race, ("bincode 2", Group::RustBig), little.with_big_endian());
        enter_serializers!(@bincode $race, ("bincode 2, little-endian", Group::RustOther), little);
        $race.enter(
            ("rkyv", Group::RustOther),
            |value, out| rkyv::api::high::to_bytes_in::<_, Failure>(value, Buffer::from(out)).unwrap().len(),
            |target, bytes| *target = rkyv::from_bytes::<$type, Failure>(bytes).unwrap(),
        );
        // bitcode encodes into a buffer of its own. Only its first result is copied out, to decode.
        let (mut encoder, mut decoder) = (bitcode::Buffer::new(), bitcode::Buffer::new());
        let encoded = bitcode::encode($race.value());
        $race.enter(
            ("bitcode", Group::RustOther),
            move |value, _| std::hint::black_box(encoder.encode(value)).len(),
            move |target, _| *target = decoder.decode(std::hint::black_box(&encoded)).unwrap(),
        );
    };
    (@wincode $race:ident, $type:ty, $name:expr, $config:expr) => {
        let config = $config;
        $race.enter(
            $name,
            move |value, mut out| {
                let room = out.len();
                wincode::config::serialize_into(&mut out, value, config).unwrap();
                room - out.len()
            },
            move |target, bytes| *target = wincode::config::deserialize::<$type, _>(bytes, config).unwrap(),
        );
    };
    (@speedy $race:ident, $type:ty, $name:expr, $order:ty) => {
        let len = Writable::<$order>::bytes_needed($race.value()).unwrap();
        $race.enter(
            $name,
            move |value, out| value.write_to_buffer_with_ctx(<$order>::default(), out).map(|()| len).unwrap(),
            |target, bytes| *target = <$type>::read_from_buffer_with_ctx(<$order>::default(), bytes).unwrap(),
        );
    };
    (@bincode $race:ident, $name:expr, $config:expr) => {
        let config = $config;
        $race.enter(
            $name,
            move |value, out| bincode::encode_into_slice(value, out, config).unwrap(),
            move |target, bytes| *target = bincode::borrow_decode_from_slice(bytes, config).unwrap().0,
        );
    };
}

pub(crate) use enter_serializers;

/// Runs one workload. MPI has no count in front of its elements, so it leaves out `$head` bytes.
macro_rules! workload {
    ($session:ident, $name:expr, $type:ty, $make:expr, $mpi:expr, $head:expr) => {
        let name: &str = &$name;
        if $session.wants(name) {
            let [value, blank]: [$type; 2] = [1, 2].map(|seed| $make(&mut Rng::with_seed(seed)));
            let mut race = with_dt(name, &value, blank);
            enter_serializers!(race, $type);
            let native = Config::new().byte_order(ByteOrder::NATIVE).pack(&value).unwrap();
            race.enter_mpi(&$session.libraries, $mpi, &native[$head..], &[]);
            race.run($session);
        }
    };
}

pub fn run(session: &mut Session) {
    for (size, suffix) in [(MIB, ""), (32 << 10, ", 32 KiB"), (64 * MIB, ", 64 MiB")] {
        let mpi = |name: &str| {
            if size == MIB {
                vec![(name.into(), ""), (format!("{name}-whole"), ", one contiguous type")]
            } else {
                vec![]
            }
        };
        workload!(
            session,
            format!("doubles{suffix}"),
            Vec<f64>,
            |rng| records(rng, size / 8),
            &mpi("doubles"),
            8
        );
        workload!(
            session,
            format!("particles{suffix}"),
            Vec<Particle>,
            |rng| records(rng, size / 57),
            &mpi("particles"),
            8
        );
        workload!(
            session,
            format!("mixed{suffix}"),
            Vec<Mixed>,
            |rng| records(rng, size / 15),
            &mpi("mixed"),
            8
        );
    }
    let tile = [("tile".into(), ""), ("tile-kept".into(), crate::report::KEPT_DATATYPE)];
    workload!(session, "tile, 16", Tile, |rng| Tile::random(rng, [4, 4]), &tile, 0);
    workload!(session, "tile, 50,000", Tile, |rng| Tile::random(rng, [250, 200]), &tile, 0);
    workload!(session, "one", Particle, |rng| records(rng, 1).remove(0), &[("particles".into(), "")], 0);
    workload!(session, "ragged rows", Vec<Vec<f32>>, |rng| rows(rng, 10_000), &[], 0);
    workload!(session, "ragged strings", Vec<String>, |rng| strings(rng, 10_000), &[], 0);
    workload!(
        session,
        "ragged enums",
        Vec<Event>,
        |rng: &mut Rng| (0..10_000).map(|_| Event::random(rng)).collect(),
        &[],
        0
    );
}

pub fn rows(rng: &mut Rng, count: usize) -> Vec<Vec<f32>> {
    (0..count).map(|_| records(&mut rng.fork(), rng.usize(..=8))).collect()
}

pub fn strings(rng: &mut Rng, count: usize) -> Vec<String> {
    (0..count).map(|_| (0..rng.usize(..=24)).map(|_| rng.alphanumeric()).collect()).collect()
}
