//! What is saved loads, under the default limits. Where that cannot be, the save fails and the old file stays.

use crate::common::{failure, kind};
use crate::{framed, open, saved};
use dt_core::{Config, Datatype, ErrorKind, Proxy, Result, Source};
use std::cell::RefCell;

/// The error of a save over a file, which must then be as it was.
fn refusal(source: impl Source) -> dt_core::Error {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("a.dt");
    dt_file::save(&7_u8, &path).unwrap();
    let error = dt_file::save(source, &path).unwrap_err();
    assert_eq!(dt_file::open(&path).unwrap().read::<u8>().unwrap(), 7);
    error
}

thread_local!(static ANSWERS: RefCell<Vec<[usize; 2]>> = const { RefCell::new(Vec::new()) });

/// A proxy that gives the lengths in `ANSWERS`, one pair each time.
#[derive(Datatype)]
struct Pools(Vec<Vec<u8>>);

impl Proxy<u8> for Pools {
    type Error = std::convert::Infallible;

    fn from_value(_: &u8) -> std::result::Result<Self, Self::Error> {
        Ok(Self(ANSWERS.with_borrow_mut(|answers| answers.remove(0)).map(|len| vec![1; len]).into()))
    }
    fn into_value(self) -> std::result::Result<u8, Self::Error> {
        Ok(0)
    }
    fn blank_value() -> u8 {
        0
    }
}

#[derive(Datatype)]
struct Fickle(#[datatype(with = Pools)] u8);

#[test]
fn a_value_that_changes_its_size_is_refused() {
    for second in [[3, 4], [3, 2]] {
        ANSWERS.set(vec![[3, 3], second]);
        assert!(refusal(&Fickle(0)).to_string().contains("has changed its size"));
        ANSWERS.set(vec![[3, 3], second]);
        assert!(failure(dt_core::write_frame(&Fickle(0), Vec::new())).contains("has changed its size"));
    }
}

#[test]
fn the_index_is_that_of_the_bytes_that_were_written() -> Result<()> {
    ANSWERS.set(vec![[100_000, 100_000], [99_000, 101_000]]);
    let file = open(saved(&Fickle(0)));
    assert!(file.check()?.is_empty());
    assert_eq!(file.read_at::<Vec<u8>>("0.0[1]")?.len(), 101_000);
    Ok(())
}

#[test]
fn a_value_may_be_far_larger_than_its_bytes() -> Result<()> {
    #[derive(Clone, Datatype)]
    struct Site(u8, #[datatype(skip = [0; 4095])] [u8; 4095]);
    type Sparse = Vec<Option<[u8; 4095]>>;
    const COUNT: usize = 70_000;
    // These have the bytes and the definitions of those types.
    let bytes = dt_core::pack(&vec![None::<u8>; COUNT])?;
    assert_eq!(kind(dt_core::unpack::<Sparse>(&bytes)), ErrorKind::Limit);
    let sites = vec![(1_u8,); COUNT];
    assert_eq!(open(saved(&sites)).read::<Vec<Site>>()?.len(), COUNT);
    assert_eq!(open(saved(&vec![(1_u16,); COUNT])).read::<Vec<Site>>()?.len(), COUNT);
    assert_eq!(dt_core::read_frame::<Vec<Site>>(&framed(&sites)[..])?.len(), COUNT);
    let grid = ndarray::Array1::from(sites.clone());
    assert_eq!(open(saved(&grid)).read::<ndarray::Array1<Site>>()?.len(), COUNT);

    let limited =
        dt_file::File::new(std::io::Cursor::new(saved(&sites)), &Config::new().max_memory(1 << 20))?;
    assert_eq!(kind(limited.read::<Vec<Site>>()), ErrorKind::Limit);
    Ok(())
}

#[test]
#[ignore = "takes 2 GiB"]
fn a_sparse_lattice_and_a_value_with_no_type() -> Result<()> {
    let lattice = vec![None::<[f64; 19]>; 150 * 150 * 150];
    assert!(open(saved(&lattice)).read::<Vec<Option<[f64; 19]>>>()? == lattice);
    let pairs = open(saved(&vec![(1_u8, 2_u8); 6_000_000])).root()?.value()?;
    assert!(matches!(pairs, dt_file::Value::List(pairs) if pairs.len() == 6_000_000));
    Ok(())
}

#[test]
fn elements_with_no_bytes_have_one_limit_for_saving_and_loading() -> Result<()> {
    #[derive(Clone, Datatype)]
    struct Local(#[datatype(skip = [0; 65_536])] [u8; 65_536]);
    #[derive(Datatype)]
    struct Empty(u32, #[datatype(len = [self.0, 0])] Vec<Vec<u8>>);

    // The limit is 256 MiB and 64 times the 8 bytes of the count, and each of these counts as 16.
    const MOST: usize = (16 << 20) + 32;
    assert_eq!(open(saved(&vec![(); MOST])).read::<Vec<()>>()?.len(), MOST);
    assert_eq!(open(saved(&vec![(); MOST])).root()?.read::<Vec<()>>()?.len(), MOST);
    let error = refusal(&(1_u8, vec![(); MOST + 5]));
    assert!(error.kind() == ErrorKind::Limit && error.path().ends_with(".1"), "{error}");
    assert_eq!(kind(dt_core::write_frame(&vec![(); MOST + 1], Vec::new())), ErrorKind::Limit);

    // A file that has been saved under a higher limit needs that to load.
    let many = crate::saved_with(&Config::new().max_memory(1 << 30), &vec![(); MOST + 1]);
    assert_eq!(kind(open(many).read::<Vec<()>>()), ErrorKind::Limit);
    assert_eq!(kind(open(saved(&vec![(); 4097])).read::<Vec<Local>>()), ErrorKind::Limit);

    let (tight, rows) = (Config::new().max_memory(100 * size_of::<Vec<u8>>().max(16) as u64), |count| {
        Empty(count, vec![vec![]; count as usize])
    });
    tight.write_frame(&rows(100), Vec::new())?;
    assert_eq!(kind(tight.write_frame(&rows(101), Vec::new())), ErrorKind::Limit);
    Ok(())
}

#[test]
fn a_len_whose_function_has_changed_is_an_error() {
    macro_rules! version {
        ($name:ident, $inner:literal, $outer:literal) => {
            mod $name {
                fn inner(n: u32) -> u32 {
                    n * $inner
                }
                fn outer(n: u32) -> u32 {
                    n * $outer
                }
                #[derive(Clone, dt_core::Datatype)]
                pub struct Shells {
                    pub grid: ndarray::Array2<u8>,
                    pub n: u32,
                    #[datatype(len = inner(n))]
                    pub a: Vec<u8>,
                    #[datatype(len = outer(n))]
                    pub b: String,
                }
            }
        };
    }
    version!(old, 1, 2);
    version!(new, 2, 1);
    let shells = |n: usize| old::Shells {
        grid: ndarray::arr2(&[[1, 2], [3, 4]]).reversed_axes(),
        n: n as u32,
        a: vec![1; n],
        b: "b".repeat(2 * n),
    };
    // Both versions agree on all but the last, which is many pages into the index.
    let file = open(saved(&[vec![shells(0); 5000], vec![shells(1)]].concat()));
    assert_eq!(file.read::<Vec<old::Shells>>().unwrap()[5000].b, "bb");
    for outcome in [file.read::<Vec<new::Shells>>(), file.root().unwrap().read()] {
        assert!(failure(outcome).contains("[5000].a: len is 2, but there are 1 elements"));
    }
}

#[test]
fn a_default_is_computed_for_each_element() -> Result<()> {
    thread_local!(static NEXT: std::cell::Cell<u32> = const { std::cell::Cell::new(0) });
    #[derive(Datatype)]
    struct Numbered(f32, #[datatype(default = NEXT.replace(NEXT.get() + 1))] u32);
    #[derive(Datatype)]
    struct Named(f32, #[datatype(default = NEXT.replace(NEXT.get() + 1).to_string())] String);
    for count in [2, 40_000] {
        let file = open(saved(&vec![(0.5_f32,); count as usize]));
        NEXT.set(0);
        assert!(file.read::<Vec<Numbered>>()?.iter().map(|it| it.1).eq(0..count));
        assert!(
            file.read::<Vec<Named>>()?.iter().map(|it| it.1.parse::<u32>().unwrap()).eq(count..2 * count)
        );
    }
    Ok(())
}

#[test]
fn a_file_with_no_index_has_the_arithmetic_of_the_derive() -> Result<()> {
    #[derive(Datatype)]
    struct Shifted {
        n: u32,
        #[datatype(len = (n >> 64) + n.ilog2() + n.next_multiple_of(4).clamp(1, 9))]
        cells: Vec<u8>,
        last: u8,
    }
    assert_eq!(open(framed(&Shifted { n: 5, cells: vec![0; 10], last: 3 })).read_at::<u8>("last")?, 3);
    Ok(())
}
