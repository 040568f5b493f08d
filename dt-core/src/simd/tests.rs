//! Each kernel that this processor has, against a byte-by-byte loop: at every length and alignment
//! near its vector width, and with pages that fault on both sides.

use super::places::Tiled;
use super::{Direction, Gather, Lattice, Loop, Paired, Scatter, portable};
use crate::type_map::{Kind, Scalar, TypeMap};
use crate::walk::Walk;
use std::vec::Vec;

const FILL: u8 = 0xa5;
/// A multiple of every page size in use.
const PAGE: usize = 1 << 16;

/// Memory between two pages that cannot be touched.
struct Guarded(*mut u8);

impl Guarded {
    fn new() -> Self {
        // SAFETY: a new private mapping, of which the middle is made accessible.
        unsafe {
            let start = libc::mmap(
                core::ptr::null_mut(),
                3 * PAGE,
                libc::PROT_NONE,
                libc::MAP_PRIVATE | libc::MAP_ANON,
                -1,
                0,
            );
            assert_eq!(libc::mprotect(start.byte_add(PAGE), PAGE, libc::PROT_READ | libc::PROT_WRITE), 0);
            Self(start.cast::<u8>().add(PAGE))
        }
    }

    /// `len` bytes, with up to `gap` more on each side, that start `gap` after the lower guard or end
    /// `gap` before the upper one.
    fn area(&mut self, len: usize, gap: usize, upper: bool) -> &mut [u8] {
        // SAFETY: the middle of the mapping is ours, and is never unmapped.
        let all = unsafe { core::slice::from_raw_parts_mut(self.0, PAGE) };
        if upper { &mut all[PAGE - len - 2 * gap..] } else { &mut all[..len + 2 * gap] }
    }
}

/// Runs a kernel on `input` at many places, and gives what it leaves in `len` filled bytes.
fn trial(
    pages: &mut [Guarded; 2],
    gaps: &[usize],
    input: &[u8],
    len: usize,
    mut check: impl FnMut(*const u8, *mut u8) -> Vec<Option<u8>>,
) {
    for (&gap, upper) in gaps.iter().flat_map(|gap| [(gap, false), (gap, true)]) {
        let [src, dst] = pages;
        let src = &mut src.area(input.len(), gap * 7 % 64, upper)[gap * 7 % 64..];
        let dst = dst.area(len, gap, upper);
        src[..input.len()].copy_from_slice(input);
        dst.fill(FILL);
        let expected = check(src.as_ptr(), dst[gap..].as_mut_ptr());
        let right = dst[gap..gap + len]
            .iter()
            .zip(&expected)
            .all(|(&byte, wanted)| wanted.is_none_or(|wanted| wanted == byte));
        assert!(
            right && dst[..gap].iter().chain(&dst[gap + len..]).all(|&byte| byte == FILL),
            "{len} bytes at {gap}"
        );
    }
}

fn noise(len: usize) -> Vec<u8> {
    let mut rng = fastrand::Rng::with_seed(len as u64);
    (0..len).map(|_| rng.u8(..)).collect()
}

type Reverse = unsafe fn(*const u8, *mut u8, usize, usize);

#[cfg(target_arch = "x86_64")]
fn has_avx2() -> bool {
    std::is_x86_feature_detected!("avx2")
}

#[cfg(target_arch = "x86_64")]
fn has_avx512() -> bool {
    std::is_x86_feature_detected!("avx512vbmi") && std::is_x86_feature_detected!("avx512vl")
}

#[test]
fn runs() {
    #[allow(unused_mut, reason = "only some hosts add to it")]
    let mut kernels: Vec<Reverse> =
        Vec::from([portable::reverse as Reverse, super::reverse, super::short::reverse]);
    #[cfg(target_arch = "x86_64")]
    kernels.extend(has_avx2().then_some(super::avx2::reverse as Reverse));
    let mut pages = [Guarded::new(), Guarded::new()];
    let gaps = Vec::from_iter(0..64);
    for width in [1, 2, 4, 8, 16] {
        for len in (0..140).chain(310..330).chain(570..580).chain([1024, 1072]).filter(|len| len % width == 0)
        {
            let input = noise(len);
            let expected: Vec<_> =
                input.chunks(width).flat_map(|scalar| scalar.iter().rev().copied().map(Some)).collect();
            for kernel in &kernels {
                trial(&mut pages, if width == 1 { &gaps[..3] } else { &gaps }, &input, len, |src, dst| {
                    // SAFETY: both sides have `len` bytes.
                    unsafe { kernel(src, dst, len, width) };
                    expected.clone()
                });
            }
        }
    }
}

/// From 32 MiB on, aligned stores go past the caches.
#[test]
#[cfg(target_arch = "x86_64")]
fn huge_runs() {
    const LEN: usize = (32 << 20) + 72;
    let pattern = noise(8 * 251);
    let swapped: Vec<u8> = pattern.chunks(8).flat_map(|scalar| scalar.iter().rev().copied()).collect();
    let [input, expected] = [pattern, swapped].map(|period| period.repeat(LEN / period.len() + 1));
    for skew in [0, 3].into_iter().filter(|_| has_avx512()) {
        let mut out = std::vec![FILL; LEN + 16];
        let start = out.as_ptr().align_offset(8) + skew;
        // SAFETY: both sides have `LEN` bytes, and the processor has the instructions.
        unsafe { super::avx512::reverse(input.as_ptr(), out[start..].as_mut_ptr(), LEN, 8) };
        assert!(out[start..start + LEN] == expected[..LEN] && out[start + LEN] == FILL);
    }
}

#[test]
fn blocks_leave_their_gaps() {
    let mut pages = [Guarded::new(), Guarded::new()];
    for (width, len) in [1, 2, 4, 8, 16]
        .into_iter()
        .flat_map(|width| (width..=80).step_by(width).map(move |len| (width, len)))
        // Several lines each, a far step, and one that is a multiple of 512.
        .chain([(8, 128), (1, 129), (8, 192), (16, 272), (1, 509), (4, 512), (1, 513), (2, 706)])
    {
        // Nine blocks by ten, with three bytes between them, transposed or not.
        let step = len + 3;
        let input = noise(90 * (len + 3) - 3);
        let offsets: Vec<i64> = (0..90).map(|nth| (nth % 10 * 9 + nth / 10) * step as i64).collect();
        for order in 0..10 {
            let mut expected = std::vec![Some(FILL); input.len()];
            for (nth, &offset) in offsets.iter().enumerate() {
                let straight = nth * step;
                let turned = offset as usize;
                let (from, to) = [
                    (straight, straight),
                    (straight, straight),
                    (turned, straight),
                    (turned, straight),
                    (straight, turned),
                    (straight, straight),
                    (straight, straight),
                    (turned, turned),
                    (straight, straight),
                    (straight, straight),
                ][order];
                (0..len).for_each(|byte| expected[to + byte] = Some(input[from + (byte ^ (width - 1))]));
            }
            trial(&mut pages, &[0, 5], &input, input.len(), |src, dst| {
                let gather = Gather { src, dst, offsets: &offsets, step };
                let by = step as isize;
                let lattice = |loops: [(usize, isize, isize); 3]| Lattice {
                    src,
                    dst,
                    loops: loops.map(|(count, src, dst)| Loop { count, src: src * by, dst: dst * by }),
                };
                let strided = &lattice([(90, 1, 1), (1, 0, 0), (1, 0, 0)]);
                let rows = &lattice([(10, 1, 1), (3, 10, 10), (3, 30, 30)]);
                let tiled = &lattice([(10, 9, 1), (9, 1, 10), (1, 0, 0)]);
                // SAFETY: all 90 blocks are inside both sides.
                unsafe {
                    match order {
                        0 => portable::blocks(strided, len, width),
                        1 => super::blocks(rows, len, width),
                        2 => super::blocks(Tiled(tiled), len, width),
                        3 => super::blocks(gather, len, width),
                        4 => super::blocks(Scatter(gather), len, width),
                        #[cfg(target_arch = "x86_64")]
                        5 if has_avx2() => super::avx2::blocks(strided, len, width),
                        #[cfg(target_arch = "x86_64")]
                        6 if has_avx512() && len > 64 => super::avx512::blocks(strided, len, width),
                        7 => super::blocks(Paired { src: (src, &offsets), dst: (dst, &offsets) }, len, width),
                        8 => super::lattice(strided, len, width),
                        9 => super::lattice(rows, len, width),
                        _ => super::blocks(strided, len, width),
                    }
                }
                expected.clone()
            });
        }
    }
}

/// The memory offset of each packed byte, and whether it is a `bool`.
fn places(map: &TypeMap, at: usize, swap: bool) -> Vec<(usize, bool)> {
    match map.kind {
        Kind::Scalar(scalar) => (0..map.extent)
            .map(|byte| (at + if swap { map.extent - 1 - byte } else { byte }, scalar == Scalar::Bool))
            .collect(),
        Kind::Array { element, len } => {
            (0..len).flat_map(|index| places(element, at + index * element.extent, swap)).collect()
        }
        _ => TypeMap::sent(map.fields())
            .flat_map(|(field, part)| places(part, at + field.offset.unwrap(), swap))
            .collect(),
    }
}

/// A permutation kernel, and whether it leaves padding alone.
type Permute = (unsafe fn(&'static TypeMap, bool, Direction, *const u8, *mut u8, usize) -> usize, bool);

#[test]
fn permutations() {
    #[allow(unused_mut, reason = "only some hosts add to it")]
    let mut kernels: Vec<Permute> = Vec::from([(super::permute as _, false)]);
    #[cfg(target_arch = "x86_64")]
    {
        use super::{avx2, avx512, cache::plan};
        // SAFETY: each is called on `n` values of its plan's type, and is added only if the processor has it.
        unsafe {
            let narrow: Permute = (
                |m, s, d, src, dst, n| plan(m, s, d, 16).map_or(0, |plan| avx2::permute(plan, src, dst, n)),
                false,
            );
            let wide: Permute = (
                |m, s, d, src, dst, n| plan(m, s, d, 64).map_or(0, |plan| avx512::permute(plan, src, dst, n)),
                true,
            );
            kernels
                .extend([has_avx2().then_some(narrow), has_avx512().then_some(wide)].into_iter().flatten());
        }
    }
    let maps = [
        <(u8, u16) as Walk>::MAP,
        <(bool, u8, bool, i16, u8) as Walk>::MAP,
        <(u8, f64, u16, u32) as Walk>::MAP,
        <([u8; 9], [u16; 7], bool, [u8; 5]) as Walk>::MAP,
        <([f64; 6], f32, i32, u8) as Walk>::MAP,
        <(u8, [u16; 30], u128, [u8; 40], bool) as Walk>::MAP,
        <[(u16, bool); 100] as Walk>::MAP,
    ];
    let mut pages = [Guarded::new(), Guarded::new()];
    // By kernel, direction and byte order: how many of 49 small records it has converted.
    let mut converted = std::vec![[[0; 2]; 2]; kernels.len()];
    for (map, swap, count) in
        maps.into_iter().flat_map(|map| (0..100).map(move |nth| (map, nth % 2 == 0, nth / 2)))
    {
        let places: Vec<_> = (0..count).flat_map(|index| places(map, index * map.extent, swap)).collect();
        let packed = map.facts.least as usize;
        let mut memory = noise(count * map.extent);
        let wire = noise(places.len());
        places.iter().filter(|(_, is_bool)| *is_bool).for_each(|&(at, _)| memory[at] &= 1);
        for (&(kernel, keeps_padding), converted) in kernels.iter().zip(&mut converted) {
            let mut note = |direction: Direction, done| {
                if core::ptr::eq(map, maps[1]) {
                    converted[direction as usize][usize::from(swap)] = done;
                }
            };
            trial(&mut pages, &[0, 1, 33], &memory, wire.len(), |src, dst| {
                // SAFETY: both sides have `count` values.
                let done = unsafe { kernel(map, swap, Direction::Pack, src, dst, count) };
                note(Direction::Pack, done);
                places[..done * packed].iter().map(|&(at, _)| Some(memory[at])).collect()
            });
            trial(&mut pages, &[0, 1, 33], &wire, memory.len(), |src, dst| {
                // SAFETY: both sides have `count` values.
                let done = unsafe { kernel(map, swap, Direction::Unpack, src, dst, count) };
                note(Direction::Unpack, done);
                let mut expected = std::vec![keeps_padding.then_some(FILL); done * map.extent];
                let bytes = places[..done * packed].iter().zip(&wire);
                bytes.for_each(|(&(at, is_bool), &byte)| {
                    expected[at] = Some(if is_bool { byte.min(1) } else { byte })
                });
                expected
            });
        }
    }
    #[cfg(target_arch = "x86_64")]
    let has_kernel = has_avx2();
    #[cfg(not(target_arch = "x86_64"))]
    let has_kernel = cfg!(target_arch = "aarch64");
    assert!(
        converted.as_flattened().as_flattened().iter().all(|&done| (done >= 40) == has_kernel),
        "{converted:?}"
    );
}
