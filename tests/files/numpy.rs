//! Parts as numpy holds them: in native order, and sliced along each axis.

use crate::common::failure;
use crate::{files, open, saved};
use dt_core::Result;
use dt_file::numpy::{Array, Slice};
use ndarray::{Array3, ArrayD, s};

fn slice(start: usize, step: usize, count: usize) -> Slice {
    Slice { start: start as u64, step: step as u64, count: count as u64 }
}

fn read(array: &Array<'_, '_>, slices: &[Slice]) -> Result<Vec<u8>> {
    let count: u64 = slices.iter().map(|slice| slice.count).product();
    let mut native = vec![0; count as usize * array.record.size];
    array.read(slices, &mut native).map(|()| native)
}

#[test]
fn slices_are_those_of_ndarray() -> Result<()> {
    let cells = Array3::from_shape_fn((20, 30, 40), |(i, j, k)| (i * 10_000 + j * 100 + k) as u32);
    let mut rng = fastrand::Rng::with_seed(4);
    for file in files(&cells) {
        let root = file.root()?;
        let array = Array::new(&root)?.unwrap();
        assert_eq!((array.shape(), array.order()), (vec![20, 30, 40], vec![0, 1, 2]));
        for _ in 0..20 {
            let [a, b, c] =
                [20, 30, 40].map(|len| if rng.bool() { (0, 1) } else { (rng.usize(..len), rng.usize(1..5)) });
            let wanted = cells.slice(s![a.0..;a.1, b.0..;b.1, c.0..;c.1]);
            let slices: Vec<_> =
                [a, b, c].iter().zip(wanted.shape()).map(|(it, &len)| slice(it.0, it.1, len)).collect();
            assert!(read(&array, &slices)?.into_iter().eq(wanted.iter().flat_map(|cell| cell.to_ne_bytes())));
        }
    }
    Ok(())
}

#[test]
fn a_matrix_keeps_its_order_by_columns() -> Result<()> {
    let file = open(saved(&nalgebra::DMatrix::from_fn(3, 4, |row, column| (10 * row + column) as u8)));
    let root = file.root()?;
    let array = Array::new(&root)?.unwrap();
    assert_eq!((array.shape(), array.order()), (vec![3, 4], vec![1, 0]));
    assert_eq!(read(&array, &[slice(1, 1, 2), slice(0, 3, 2)])?, [10, 20, 13, 23]);
    Ok(())
}

#[test]
fn records_that_straddle_chunks_come_whole() -> Result<()> {
    let records: Vec<_> = (0..50_000_u32).map(|nth| (nth as u8, nth, nth as u16)).collect();
    let native = |&(a, b, c): &(u8, u32, u16)| [&[a][..], &b.to_ne_bytes(), &c.to_ne_bytes()].concat();
    for file in files(&records) {
        let bytes = read(&Array::new(&file.root()?)?.unwrap(), &[slice(3, 1, 49_997)])?;
        assert!(bytes.into_iter().eq(records[3..].iter().flat_map(native)));
    }
    Ok(())
}

#[test]
fn a_slice_must_fit_the_shape_and_the_buffer() -> Result<()> {
    let file = open(saved(&vec![1_u8, 2, 3]));
    let root = file.root()?;
    let array = Array::new(&root)?.unwrap();
    for (slices, len) in [(&[slice(1, 2, 2)][..], 2), (&[slice(0, 1, 2)], 3), (&[slice(0, 1, 1); 2], 1)] {
        assert!(failure(array.read(slices, &mut vec![0; len])).contains("do not fit the shape [3]"));
    }
    Ok(())
}

#[test]
fn only_equal_records_in_up_to_64_dimensions_are_an_array() -> Result<()> {
    let is_array = |bytes| Array::new(&open(bytes).root()?).map(|array| array.is_some());
    assert!(is_array(saved(&ArrayD::from_elem(vec![1; 63], [7_u8])))?);
    assert!(!is_array(saved(&ArrayD::from_elem(vec![1; 64], [7_u8])))?);
    assert!(!is_array(saved(&vec![String::new()]))?);
    Ok(())
}
