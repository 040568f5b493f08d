//! One file of all ranks. Its bytes are compared with those that a serial program saves.

use crate::*;
use dt_mpi::{Comm, Grid};
use ndarray::Array3;
use std::fs;

#[derive(Datatype, Clone, Copy, Debug, Default, PartialEq)]
struct Cell {
    density: f32,
    is_wall: bool,
}

#[derive(Datatype, Debug, PartialEq)]
struct Parts {
    step: u32,
    tiles: Vec<Tile>,
    cells: Array3<Cell>,
    ids: Vec<u64>,
}

fn cell((i, j, k): (usize, usize, usize)) -> Cell {
    Cell { density: (i * 10_000 + j * 100 + k) as f32, is_wall: (i + j + k) % 3 == 0 }
}

fn parts(cells: [usize; 3]) -> Parts {
    Parts {
        step: 7,
        tiles: (0..700).map(|seed| tile(seed, seed as u32 % 90)).collect(),
        cells: Array3::from_shape_fn(cells, cell),
        ids: (0..20_001).collect(),
    }
}

/// This rank's array, with `ghost` in the ghosts.
fn array<T: Clone>(grid: &Grid<3>, ghost: T, value: impl Fn((usize, usize, usize)) -> T) -> Vec<T> {
    let mut array = vec![ghost; grid.array_len()];
    let [planes, rows, columns] = grid.block();
    for i in planes {
        for j in rows.clone() {
            columns.clone().for_each(|k| array[grid.index([i, j, k])] = value((i, j, k)));
        }
    }
    array
}

/// Shares that are uneven, and empty on the first of several ranks.
fn uneven<'a, T>(comm: &Comm, all: &'a [T]) -> &'a [T] {
    let start = |rank: i32| {
        if rank == comm.size() {
            all.len()
        } else {
            all.len() * (rank.max(1) as usize - 1).pow(2) / (comm.size() as usize).pow(2)
        }
    };
    &all[start(comm.rank())..start(comm.rank() + 1)]
}

fn save(comm: &Comm, all: &Parts, grid: &Grid<3>, name: &str) -> Result<()> {
    comm.save(shared(name))
        .value("step", &all.step)
        .list("tiles", uneven(comm, &all.tiles))
        .grid("cells", grid, &array(grid, Cell::default(), cell))
        .list("ids", uneven(comm, &all.ids))
        .write()
}

fn names_in_the_folder() -> Vec<String> {
    let names =
        fs::read_dir(shared("")).unwrap().map(|entry| entry.unwrap().file_name().into_string().unwrap());
    names.collect()
}

#[test]
fn the_frame_is_that_of_a_serial_save_on_any_number_of_ranks() {
    on_each_size(4, |comm| {
        let size = comm.size() as usize;
        // The large one takes several rounds, and the small ones leave ranks with no cells.
        for cells in [[9, 10, 11], [2, 1, 3], [0, 4, 4], [3, 800, 730]] {
            let all = parts(cells);
            let grid = || Grid::new(comm, cells).ghosts(cells[0] % 2);
            let cuts = [grid(), grid().ranks([size, 1, 1])?, grid().ranks([1, 1, size])?];
            for grid in &cuts[if cells[1] > 100 { 1 } else { 0 }..] {
                save(comm, &all, grid, "joint.dt")?;
                if comm.rank() == 0 {
                    dt_file::save(&all, shared("serial.dt"))?;
                    let [joint, serial] =
                        ["joint.dt", "serial.dt"].map(|name| fs::read(shared(name)).unwrap());
                    let mut frame = Vec::new();
                    dt_core::write_frame(&all, &mut frame)?;
                    assert!(joint.starts_with(&frame) && (size > 1 || joint == serial), "{grid:?}");
                    assert!(dt_file::open(shared("joint.dt"))?.check()?.is_empty());
                    assert!(dt_file::open(shared("joint.dt"))?.read::<Parts>()? == all);
                }
            }
        }
        Ok(())
    });
}

#[test]
fn any_number_of_ranks_read_their_shares_also_into_changed_types() {
    #[derive(Datatype, Clone, Debug, PartialEq)]
    #[datatype(removed(is_wall))]
    struct NewCell {
        #[datatype(default = 3)]
        age: u8,
        #[datatype(alias = "density")]
        rho: f64,
    }
    on_each_size(4, |comm| {
        let all = parts([50, 41, 60]);
        if comm.rank() == 0 {
            dt_file::save(&all, shared("indexed 12:30.dt"))?;
            dt_core::write_frame(&all, fs::File::create(shared("plain.dt"))?)?;
        }
        comm.barrier()?;
        for name in ["indexed 12:30.dt", "plain.dt"] {
            let file = comm.open(shared(name))?;
            assert_eq!((file.has("ids"), file.has("id")), (true, false));
            assert_eq!(file.value::<i64>("step")?, 7);
            assert_eq!(comm.all_gather::<Vec<Tile>>(&file.list::<Tile>("tiles")?)?.concat(), all.tiles);
            let ids: Vec<Vec<u16>> = comm.all_gather(&file.list::<u16>("ids")?)?;
            let lens: [&[usize]; 4] = [&[20_001], &[10_001, 10_000], &[6667; 3], &[5001, 5000, 5000, 5000]];
            assert_eq!(ids.iter().map(Vec::len).collect::<Vec<_>>(), lens[ids.len() - 1]);
            assert!(ids.concat().into_iter().eq(0..20_001));

            let grid = Grid::new(comm, [50, 41, 60]).ghosts(2);
            let ghost = NewCell { age: 9, rho: -1.0 };
            let mut cells = vec![ghost.clone(); grid.array_len()];
            file.grid("cells", &grid, &mut cells)?;
            assert!(cells == array(&grid, ghost, |at| NewCell { age: 3, rho: cell(at).density.into() }));
            let i = comm.rank() as usize;
            let block: Vec<Cell> = file.block("cells", &[i..i + 1, 5..7, 58..60])?;
            assert_eq!(block, [(i, 5, 58), (i, 5, 59), (i, 6, 58), (i, 6, 59)].map(cell));
        }
        comm.barrier()
    });
}

#[test]
fn as_many_ranks_get_what_each_has_saved() {
    on_each_size(4, |comm| {
        let all = parts([0, 1, 1]);
        let path = shared("shares.dt");
        if comm.size() > 1 {
            // One rank fewer has saved it.
            let lens: Vec<usize> = comm.all_gather(&comm.open(&path)?.list::<u64>("ids")?.len())?;
            assert!(lens.iter().all(|len| len.abs_diff(20_001 / lens.len()) <= 1), "{lens:?}");
        }
        let (tiles, ids) = (uneven(comm, &all.tiles), uneven(comm, &all.ids));
        comm.save(&path)
            .list("none", &ids[..0])
            .list("tiles", tiles)
            .list("ids", ids)
            .value("all", &all.ids)
            .write()?;
        let file = comm.open(&path)?;
        assert!(file.list::<Tile>("tiles")? == tiles && file.list::<u64>("ids")? == ids);
        assert!(file.list::<u64>("none")?.is_empty());
        for path in ["all[..12]", "ids[..12]", "ids[1..13]"] {
            assert_eq!(file.list::<u64>(path)?.len(), 12 / comm.size() as usize);
        }
        assert!(file.list::<u64>("all")?.len().abs_diff(20_001 / comm.size() as usize) <= 1);
        Ok(())
    });
}

#[test]
fn a_grid_is_no_list() {
    on_ranks(1, |world| {
        let (comm, path) = (&Comm::new(world)?, shared("state.dt"));
        comm.save(&path).grid("heat", &Grid::new(comm, [2, 2]).ghosts(0), &vec![0.5; 4]).write()?;
        assert!(failure(comm.open(&path)?.list::<f64>("heat")).contains("read it with `grid` or `block`"));
        Ok(())
    });
}

#[test]
fn any_path_will_do() {
    on_ranks(2, |world| {
        let comm = &Comm::new(world)?;
        let deep = shared(&vec!["f".repeat(250); 4].join("/"));
        fs::create_dir_all(&deep)?;
        std::env::set_current_dir(&deep)?;
        let bytes = <std::ffi::OsStr as std::os::unix::ffi::OsStrExt>::from_bytes(b"\xff.dt");
        for name in ["x".as_ref(), "nfs:run-12:00".as_ref(), "é".repeat(127).as_ref(), bytes] {
            comm.save(name).value("step", &7_u32).write()?;
            assert_eq!(comm.open(name)?.value::<u32>("step")?, 7);
        }
        assert!(failure(comm.open(".")).starts_with(".: Is a directory"));
        assert!(failure(comm.save(".").write()).contains("it is not a regular file"));
        let error = failure(comm.open("x")?.value::<String>("step"));
        assert!(error.starts_with("x: step, as String: ") && !error.contains("Parts"), "{error}");
        let error = failure(comm.open("x")?.value::<u8>("stop"));
        assert!(error.starts_with("x: ") && !error.contains("Parts"), "{error}");
        Ok(())
    });
}

/// Another process's lock on one byte holds up a save that writes that byte.
#[test]
#[allow(unsafe_code)]
fn each_write_is_under_a_lock_on_its_range() {
    #[derive(Datatype)]
    struct Locker(#[datatype(len = lock_new_file())] Vec<u8>);
    static LOCKED: std::sync::Mutex<Option<std::thread::JoinHandle<()>>> = std::sync::Mutex::new(None);
    /// A lock of an open file description conflicts with the process's own.
    fn lock_new_file() -> usize {
        let new = names_in_the_folder().into_iter().find(|name| name.ends_with(".tmp"));
        if let (Some(new), locked @ None) = (new, &mut *LOCKED.lock().unwrap()) {
            let file = fs::File::options().write(true).open(shared(&new)).unwrap();
            let range =
                libc::flock { l_type: libc::F_WRLCK as _, l_whence: 0, l_start: 0, l_len: 1, l_pid: 0 };
            // SAFETY: the file is open, and the call only reads the struct.
            let code =
                unsafe { libc::fcntl(std::os::fd::AsRawFd::as_raw_fd(&file), libc::F_OFD_SETLK, &range) };
            assert_eq!(code, 0);
            *locked = Some(std::thread::spawn(move || {
                std::thread::sleep(std::time::Duration::from_millis(300));
                signal("released");
                drop(file);
            }));
        }
        0
    }
    on_ranks(2, |world| {
        let comm = &Comm::new(world)?;
        let lockers = [Locker(Vec::new())];
        comm.save(shared("state.dt")).list("lockers", &lockers[..comm.rank() as usize]).write()?;
        assert!(shared("released").exists());
        Ok(())
    });
}

#[test]
fn a_failure_on_one_rank_is_an_error_on_all_and_keeps_the_old_file() {
    on_ranks(3, |world| {
        let comm = &Comm::new(world)?;
        let (path, is_odd) = (shared("state.dt"), comm.rank() == 1);
        comm.save(&path).value("step", &1).write()?;
        let file = || comm.save(&path);
        let grid = Grid::new(comm, [2, 9]);
        let narrow = vec![Narrow(if is_odd { 256 } else { 0 }); grid.array_len()];
        let other_grid = Grid::new(comm, [2, 9]).ranks(if is_odd { [3, 1] } else { [1, 3] })?;
        let zeros = vec![0; other_grid.array_len()];
        let failures = [
            (file().value("step", &comm.rank()), "step: rank 1 has another value than rank 0"),
            (file().value(if is_odd { "a" } else { "b" }, &0), "rank 1 has the parts [\"a\"]"),
            (file().list("list", &narrow), "list[0].0: 256 does not fit"),
            (file().grid("grid", &grid, &narrow), "256 does not fit"),
            (file().grid("grid", &grid, &narrow[usize::from(is_odd)..]), "with its ghosts it must have 20"),
            (file().grid("grid", &other_grid, &zeros), "its grid has"),
            (comm.save(shared(if is_odd { "b" } else { "a" })), "but rank 0 saves to"),
            (comm.save(shared("no/folder")), "no/folder: No such file"),
        ]
        .map(|(file, wanted)| (failure(file.write()), wanted));
        for (error, wanted) in failures {
            assert!(error.contains(wanted), "{error}");
        }
        assert_eq!(names_in_the_folder(), ["state.dt"]);
        assert_eq!(comm.open(&path)?.value::<i32>("step")?, 1);
        Ok(())
    });
}

#[test]
fn a_failure_to_read_on_one_rank_is_an_error_on_all() {
    on_ranks(3, |world| {
        let comm = &Comm::new(world)?;
        let (all, grid) = (parts([4, 5, 6]), Grid::new(comm, [4, 5, 6]));
        fs::create_dir_all(shared("12:30"))?;
        save(comm, &all, &grid, "12:30/state.dt")?;
        save(comm, &Parts { step: 8, ..parts([4, 5, 6]) }, &grid, "next.dt")?;
        let missing = comm.open(shared("nothing.dt")).unwrap_err();
        assert_eq!(missing.io_error().map(std::io::Error::kind), Some(std::io::ErrorKind::NotFound));
        let file = comm.open(shared("12:30/state.dt"))?;
        let wide = Grid::new(comm, [4, 5, 7]);
        let last = comm.rank() as usize + 3;
        for (error, wanted) in [
            (failure(file.list::<i8>("ids[..200]")), "does not fit"),
            (failure(file.value::<u8>("stop")), "step"),
            (failure(file.block::<Cell>("cells", &[0..last, 0..1])), "not within the length 4"),
            (failure(file.block::<u64>("ids", &[])), "ids: it has no dimensions"),
            (
                failure(file.grid("cells", &wide, &mut array(&wide, Cell::default(), cell))),
                "it has [4, 5, 6] cells",
            ),
            (failure(comm.open(shared("nothing.dt"))), "nothing.dt"),
            (
                failure(comm.open(shared(if last == 4 { "next.dt" } else { "12:30/state.dt" }))),
                "not the file that rank 0",
            ),
        ] {
            assert!(error.contains(wanted), "{error}");
        }
        Ok(())
    });
}

/// Has each write beyond `bytes` fail as on a full disk, or end the process.
#[allow(unsafe_code)]
fn limit_files(bytes: u64, action: libc::sighandler_t) {
    // SAFETY: the action is one of the system's own, and the limits outlive the calls.
    unsafe {
        libc::signal(libc::SIGXFSZ, action);
        libc::setrlimit(libc::RLIMIT_CORE, &libc::rlimit { rlim_cur: 0, rlim_max: 0 });
        libc::setrlimit(libc::RLIMIT_FSIZE, &libc::rlimit { rlim_cur: bytes, rlim_max: libc::RLIM_INFINITY });
    }
}

#[test]
fn a_full_disk_is_an_error_on_all() {
    on_ranks(2, |world| {
        let comm = &Comm::new(world)?;
        let path = shared("state.dt");
        comm.save(&path).value("step", &1).write()?;
        let grid = Grid::new(comm, [1000, 2000]).ghosts(0);
        let bytes = vec![1_u8; 1_000_000];
        for rank in 0..2 {
            limit_files(if comm.rank() == rank { 700_000 } else { libc::RLIM_INFINITY }, libc::SIG_IGN);
            for file in
                [comm.save(&path).list("bytes", &bytes), comm.save(&path).grid("bytes", &grid, &bytes)]
            {
                let error = failure(file.write());
                assert!(error.contains("state.dt"), "{error}");
            }
        }
        limit_files(libc::RLIM_INFINITY, libc::SIG_DFL);
        assert_eq!(comm.open(&path)?.value::<i32>("step")?, 1);
        assert_eq!(names_in_the_folder(), ["state.dt"]);
        Ok(())
    });
}

#[test]
fn a_job_that_is_killed_while_it_writes_leaves_the_old_file() {
    if is_rank() {
        return run_rank(mpi::Threading::Single, |world| {
            let comm = Comm::new(world)?;
            if comm.rank() == 1 {
                limit_files(500_000, libc::SIG_DFL);
            }
            comm.save(shared("state.dt")).list("bytes", &vec![1_u8; 1_000_000]).write()
        });
    }
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("state.dt");
    dt_file::save("old", &path).unwrap();
    let (status, text) = start_in(folder.path(), 2, &[]);
    assert!(!status.success(), "{text}");
    assert_eq!(dt_file::open(&path).unwrap().read::<String>().unwrap(), "old");
    let names = fs::read_dir(folder.path()).unwrap().map(|entry| entry.unwrap().file_name());
    let names: Vec<_> = names.map(|name| name.into_string().unwrap()).collect();
    assert!(names.iter().any(|name| name.starts_with("state.dt.") && name.ends_with(".tmp")), "{names:?}");
}

#[test]
#[ignore = "writes 4 GiB; run it with --release"]
fn large_parts_take_little_memory_beyond_a_rank_s_own() {
    const LEN: usize = (1 << 28) + 1000;
    on_ranks(2, |world| {
        let comm = &Comm::new(world)?;
        let grid = Grid::new(comm, [16_400, 16_400]).ranks([1, 2])?.ghosts(0);
        let number = |index: usize| (index * 2 + comm.rank() as usize) as u64;
        let numbers: Vec<u64> =
            (0..if comm.rank() == 0 { LEN } else { grid.array_len() }).map(number).collect();
        let list = if comm.rank() == 0 { &numbers[..] } else { &[] };
        let own = size_of_val(&numbers[..]) as u64;
        comm.save(shared("large.dt"))
            .list("list", list)
            .grid("grid", &grid, &numbers[..grid.array_len()])
            .write()?;
        drop(numbers);

        let file = comm.open(shared("large.dt"))?;
        let first = comm.rank() as usize * LEN / 2;
        assert!(
            file.list::<u64>("list[..]")?
                .into_iter()
                .eq((first..first + LEN / 2).map(|index| 2 * index as u64))
        );
        let mut cells = vec![0_u64; grid.array_len()];
        file.grid("grid", &grid, &mut cells)?;
        assert!(cells.into_iter().eq((0..grid.array_len()).map(number)));
        assert!(peak_memory() < own + (100 << 20), "{} for {own}", peak_memory());
        Ok(())
    });
}
