//! Paths, and how much they read.

use crate::common::failure;
use crate::{Grain, files, grain, open, rock, saved};
use dt_core::{Config, Datatype, Result};
use ndarray::{Array, Array1, Array2, Array3, ArrayD, s};
use std::cell::Cell;
use std::io::{self, Cursor, Read, Seek, SeekFrom};

#[test]
fn every_element_and_range_is_found() -> Result<()> {
    let (rock, mut rng) = (rock(12_000), fastrand::Rng::with_seed(2));
    for file in files(&rock) {
        let root = file.root()?;
        for (grain, part) in rock.grains.iter().zip(root.field("grains")?.children()?) {
            assert_eq!(part?.field("angles")?.count()?, grain.angles.len() as u64);
        }
        for _ in 0..25 {
            let start = rng.usize(..12_000);
            let end = rng.usize(start..=12_000.min(start + 600));
            assert_eq!(root.at(&format!("grains[{start}]"))?.read::<Grain>()?, rock.grains[start]);
            assert_eq!(
                root.at(&format!("grains[{start}..{end}]"))?.read::<Vec<Grain>>()?,
                rock.grains[start..end]
            );
            assert_eq!(root.at(&format!("heat[{start}..{end}]"))?.read::<Vec<f64>>()?, rock.heat[start..end]);
        }
        assert_eq!(file.read_at::<f32>("grains[9000..][4..9][2..][0].angles[1]")?, 9006.125);
        assert_eq!((file.read_at::<u8>("step")?, file.read_at::<String>("note")?), (12, "end".into()));
    }
    Ok(())
}

#[test]
fn ordinary_spellings_mean_the_same() -> Result<()> {
    let file = open(saved(&rock(6)));
    for path in [
        "grains[3..5]",
        " grains [ 3 .. 5 ] ",
        ".grains[3..=4]",
        "grains[3:5]",
        "Rock.grains[3..5]",
        "grains.[0_3..5,]",
        "grains[..5][3..]\n",
    ] {
        assert_eq!(file.read_at::<Vec<Grain>>(path)?, [grain(3), grain(4)], "{path}");
    }
    for path in ["grains[3].name::Some.0", "grains[3] . name.Some.0", "grains[3].r#name::Some.0"] {
        assert_eq!(file.read_at::<String>(path)?, "g3");
    }
    assert_eq!(file.read_at::<crate::Rock>("")?, file.read_at(".")?);
    assert_eq!(open(saved(&Some(Some((1_u8, vec![[2_u8, 3]]))))).read_at::<u8>("1[0, 1]")?, 3);
    Ok(())
}

#[test]
fn a_wrong_path_says_why() {
    let file = open(saved(&rock(6)));
    for (path, message) in [
        (
            "grain",
            "Rock: there is no field `grain`; the fields are `title`, `grains`, `step`, `heat`, `note`",
        ),
        (
            "grains[2].angle",
            "Rock.grains[2]: there is no field `angle`; the fields are `id`, `corners`, `angles`, `name`",
        ),
        (
            "grains.id",
            "Rock.grains: there is no field `id`; this is Vec<a struct>, so choose its elements first",
        ),
        ("grains[6]", "Rock.grains: there is no index 6, since the length is 6"),
        ("grains[2..9]", "Rock.grains: the range 2..9 is not within the length 6"),
        ("grains[4..2]", "Rock.grains: the range 4..2 ends before it starts"),
        ("grains[-1]", "the index \"-1\" is negative"),
        ("grains[x]", "\"x\" is no index"),
        ("grains[1", "a `[` has no `]`"),
        ("grains..id", "a name is missing"),
        ("grains]", "a name is missing"),
        ("step[0]", "Rock.step: u64 has no elements"),
        ("grains[1].name[0]", "Rock.grains[1].name: it is None"),
        ("grains[1].name::Some", "Rock.grains[1].name: it is `None`, not `Some`"),
        ("grains[1..2, 0]", "Rock.grains: it has 1 dimension(s)"),
    ] {
        let found = failure(file.read_at::<u8>(path));
        assert!(found.starts_with(message), "{path}: {found}");
    }
}

#[test]
fn blocks_are_those_of_ndarray() -> Result<()> {
    let array = Array::from_shape_fn((20, 30, 40), |(i, j, k)| (i * 10_000 + j * 100 + k) as u32);
    let mut rng = fastrand::Rng::with_seed(3);
    for file in files(&(7_u8, array.clone())).into_iter().chain(files(&(7_u8, array.clone().into_dyn()))) {
        for _ in 0..12 {
            let [a, b, c] = [20, 30, 40].map(|len| match rng.usize(..len + 12) {
                start if start <= len => start..rng.usize(start..=len),
                _ => 0..len,
            });
            let block = file.read_at::<Array3<u32>>(&format!("1[{a:?}, {b:?}, {c:?}]"))?;
            assert_eq!(block, array.slice(s![a, b, c]));
        }
        assert_eq!(file.read_at::<Array2<u32>>("1[.., 3]")?, array.slice(s![.., 3, ..]));
        assert_eq!(
            file.read_at::<ArrayD<f64>>("1[5..7][1][2..4]")?,
            array.slice(s![6, 2..4, ..]).mapv(f64::from).into_dyn()
        );
        assert_eq!(file.read_at::<Array1<u32>>("1[2, .., 4]")?, array.slice(s![2, .., 4]));
        assert_eq!(file.read_at::<Vec<u32>>("1[..2, 3, 4]")?, [304, 10_304]);
        assert_eq!(file.read_at::<u32>("1[19, 29, 39]")?, 192_939);
        assert_eq!(file.root()?.at("1")?.shape()?, Some(vec![20, 30, 40]));
        assert!(failure(file.read_at::<u32>("1[1, 30, 1]")).contains("no index 30"));
    }
    let matrix = nalgebra::DMatrix::from_fn(3, 4, |row, column| (10 * row + column) as u8);
    let file = open(saved(&matrix));
    assert_eq!(file.read_at::<nalgebra::DMatrix<u8>>("[1.., 1..3]")?, matrix.view((1, 1), (2, 2)));
    assert_eq!((file.read_at::<Vec<u8>>("[2]")?, file.read_at::<u8>("[1, 3]")?), (vec![20, 21, 22, 23], 13));
    Ok(())
}

struct Counting<'a, R>(R, &'a Cell<usize>);

impl<R: Read> Read for Counting<'_, R> {
    fn read(&mut self, bytes: &mut [u8]) -> io::Result<usize> {
        self.0.read(bytes).inspect(|len| self.1.set(self.1.get() + len))
    }
}

impl<R: Seek> Seek for Counting<'_, R> {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        self.0.seek(to)
    }
}

#[test]
fn one_element_takes_a_few_chunks() -> Result<()> {
    #[derive(Datatype)]
    struct Nested {
        rocks: Option<Vec<crate::Rock>>,
        after: String,
    }
    let read = Cell::new(0);
    let bytes = saved(&Nested { rocks: Some(vec![rock(50_000), rock(1), rock(80_000)]), after: "z".into() });
    assert!(bytes.len() > 4 << 20);
    let file = dt_file::File::new(Counting(Cursor::new(bytes), &read), &Config::new())?;
    assert!(read.take() < 4 << 10);
    assert_eq!(file.read_at::<Grain>("rocks[2].grains[77777]")?, grain(77_777));
    assert!(read.take() < 400 << 10);
    assert_eq!(file.read_at::<String>("after")?, "z");
    assert!(read.take() < 300 << 10);
    Ok(())
}

#[test]
fn a_file_with_no_index_is_gone_through_only_for_the_first_part() -> Result<()> {
    let names: Vec<String> = (0..100_000).map(|number| format!("{number:020}")).collect();
    let read = Cell::new(0);
    let file = dt_file::File::new(Counting(Cursor::new(crate::framed(&names)), &read), &Config::new())?;
    assert_eq!(file.read_at::<String>("[0]")?, names[0]);
    read.take();
    assert_eq!(file.read_at::<String>("[99000]")?, names[99_000]);
    assert!(read.take() < 300 << 10);
    Ok(())
}

#[test]
#[ignore = "writes 4 GiB"]
fn one_element_of_4_gib_takes_under_2_mib() -> Result<()> {
    let numbers: Vec<u64> = (0..1_100).collect();
    let rows: Vec<&[u64]> = (0..1_000_000).map(|row| &numbers[..row % 1_100]).collect();
    let (folder, read) = (tempfile::tempdir()?, Cell::new(0));
    dt_file::save(&rows, folder.path().join("a"))?;
    let file =
        dt_file::File::new(Counting(std::fs::File::open(folder.path().join("a"))?, &read), &Config::new())?;
    assert!(file.packed_size() > 4 << 30);
    assert_eq!(file.read_at::<Vec<u64>>("[999990]")?, rows[999_990]);
    println!("{} bytes read", read.get());
    assert!(read.get() < 2 << 20);
    Ok(())
}

#[test]
fn a_child_or_a_block_that_is_not_there_is_an_error() -> Result<()> {
    let file = open(saved(&(vec![1_u8, 2], Array1::<u8>::ones(3))));
    let [list, array] = [file.root()?.child(0)?, file.root()?.child(1)?];
    assert!(failure(list.child(2)).contains("there is no index 2, since the length is 2"));
    assert!(failure(list.block(&[0..1, 0..1])).contains("Vec<u8> has no dimensions"));
    assert!(failure(array.block(&[0..1, 0..1])).contains("it has 1 dimensions, not 2"));
    assert_eq!(list.child(1)?.count()?, 0);
    Ok(())
}
