//! Removes chosen elements from a `Vec`.

use std::{mem, ptr};

/// Removes the elements at these indices, which must ascend. It moves each run between two of them at once, which is
/// several times as fast as `retain` where few go.
pub(crate) fn remove_all<T>(vec: &mut Vec<T>, indices: &[usize]) {
    let len: usize = vec.len();
    assert!(indices.is_sorted_by(|a, b| a < b) && indices.last().is_none_or(|&last| last < len));
    // They are dropped last, so that a `drop` that panics finds the `Vec` whole.
    let mut removed: Vec<T> = Vec::with_capacity(if mem::needs_drop::<T>() { indices.len() } else { 0 });
    let start: *mut T = vec.as_mut_ptr();
    let ends = indices.iter().skip(1).chain([&len]);
    // SAFETY: each index is below `len`, and its end is above it and at most `len`. Nothing at or after an index has been
    // written when its turn comes, so its element is taken once, and the run behind it closes up on the elements that
    // stay. Nothing here panics, since `removed` has its room.
    unsafe {
        for (gone, (&index, &end)) in indices.iter().zip(ends).enumerate() {
            if mem::needs_drop::<T>() {
                removed.push(start.add(index).read());
            }
            ptr::copy(start.add(index + 1), start.add(index - gone), end - index - 1);
        }
        vec.set_len(len - indices.len());
    }
}

#[cfg(test)]
mod tests {
    use super::remove_all;
    use std::panic::{AssertUnwindSafe, catch_unwind};
    use std::rc::Rc;

    #[test]
    fn any_choice_is_removed_and_dropped_once() {
        for choice in 0..64 {
            let (going, staying): (Vec<usize>, Vec<usize>) = (0..6).partition(|nth| choice >> nth & 1 == 1);
            let all: Vec<Rc<usize>> = (0..6).map(Rc::new).collect();
            let (mut shared, mut plain) = (all.clone(), Vec::from_iter(0..6));
            remove_all(&mut shared, &going);
            remove_all(&mut plain, &going);
            assert_eq!(plain, staying);
            assert!(shared.iter().map(|it| **it).eq(plain));
            assert!(all.iter().all(|it| Rc::strong_count(it) == 1 + usize::from(staying.contains(it))));
        }
    }

    #[test]
    fn a_panic_leaves_the_elements_that_stay() {
        struct Touchy(u8);

        impl Drop for Touchy {
            fn drop(&mut self) {
                assert_ne!(self.0, 1);
            }
        }

        let mut vec = Vec::from_iter((0..5).map(Touchy));
        for (indices, left) in
            [([3, 3], &[0, 1, 2, 3, 4][..]), ([0, 5], &[0, 1, 2, 3, 4]), ([1, 3], &[0, 2, 4])]
        {
            assert!(catch_unwind(AssertUnwindSafe(|| remove_all(&mut vec, &indices))).is_err());
            assert_eq!(Vec::from_iter(vec.iter().map(|it| it.0)), left);
        }
    }
}
