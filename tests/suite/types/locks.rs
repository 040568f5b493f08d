//! `RefCell`, `Mutex`, `RwLock` and the atomics.

use crate::common::{failure, hex};
use dt_core::transport::Outgoing;
use dt_core::{ByteOrder, Config, Datatype, Definition, Result, pack, unpack};
use std::cell::RefCell;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::SeqCst};
use std::sync::{Mutex, RwLock};
use std::time::Duration;

#[derive(Datatype)]
struct Shared {
    n: u8,
    #[datatype(len = n)]
    cells: RefCell<Vec<u16>>,
    mass: Mutex<f32>,
    name: RwLock<String>,
    count: AtomicU64,
    is_done: AtomicBool,
}

#[test]
fn each_travels_as_its_content_in_windows_of_any_size() -> Result<()> {
    let bytes = hex("02 0001 0002 3fc00000 0000000000000002 6869 0000000000000007 01");
    let value: Shared = unpack(&bytes)?;
    assert_eq!(
        (&*value.cells.borrow(), *value.mass.lock().unwrap(), value.count.load(SeqCst)),
        (&vec![1, 2], 1.5, 7)
    );
    assert_eq!(pack(&value)?, bytes);
    for size in 1..bytes.len() {
        let (mut packer, mut unpacker) = (dt_core::packer(&value), dt_core::unpacker::<Shared>());
        for wanted in bytes.chunks(size) {
            let mut window = vec![0; wanted.len()];
            packer.pack(&mut window)?;
            assert!(
                window == wanted && value.cells.try_borrow_mut().is_ok() && value.name.try_write().is_ok()
            );
            unpacker.unpack(&window)?;
        }
        assert_eq!(pack(&unpacker.finish()?)?, bytes);
    }
    assert_eq!(
        Definition::of::<Mutex<Vec<AtomicU64>>>().fingerprint(),
        Definition::of::<Vec<u64>>().fingerprint()
    );
    Ok(())
}

#[test]
fn a_change_between_windows_does_not_tear_a_value() -> Result<()> {
    let value = (AtomicU64::new(0), Mutex::new(vec![0_u8; 100]), RwLock::new([0_u8; 1000]));
    let (mut packer, mut bytes) = (dt_core::packer(&value), Vec::new());
    for step in 1..=u8::MAX {
        let mut window = [0; 5];
        let len = packer.pack(&mut window)?;
        bytes.extend(&window[..len]);
        value.0.store(u64::MAX, SeqCst);
        value.1.lock().unwrap().fill(step);
        value.2.write().unwrap().fill(step);
    }
    let (count, list, array): (u64, Vec<u8>, [u8; 1000]) = unpack(&bytes)?;
    assert!(count == 0 && list == [list[0]; 100] && array == [array[0]; 1000]);
    Ok(())
}

#[test]
fn no_lock_is_held_while_a_stream_takes_bytes_and_nothing_in_one_is_lent() -> Result<()> {
    struct Watching<'a>(&'a Mutex<Vec<u64>>, usize);

    impl std::io::Write for Watching<'_> {
        fn write(&mut self, bytes: &[u8]) -> std::io::Result<usize> {
            assert!(self.0.try_lock().is_ok());
            self.1 += bytes.len();
            Ok(bytes.len())
        }

        fn flush(&mut self) -> std::io::Result<()> {
            Ok(())
        }
    }

    let value = (Mutex::new(vec![1_u64; 100_000]), 1_u8);
    let mut stream = Watching(&value.0, 0);
    dt_core::write(&value, &mut stream)?;
    assert_eq!(stream.1, 800_009);
    let outgoing = Outgoing::new(&value);
    assert!(
        outgoing
            .split(&Config::new().byte_order(ByteOrder::NATIVE), 1, u64::MAX, &mut Vec::new())?
            .unwrap()
            .is_empty()
    );
    Ok(())
}

#[test]
fn a_lock_that_cannot_be_had_is_an_error() {
    let value = (RefCell::new(1), Mutex::new(vec![1]));
    let borrow = value.0.borrow_mut();
    assert!(failure(pack(&value)).contains(".0: the RefCell is borrowed for writing"));
    drop(borrow);

    std::thread::scope(|scope| {
        let (guard, lock) = (value.1.lock().unwrap(), &value.1);
        let packing = scope.spawn(move || pack(lock));
        std::thread::sleep(Duration::from_millis(5));
        drop(guard);
        assert_eq!(packing.join().unwrap().unwrap().len(), 12);
    });

    dt_core::set_lock_timeout(Duration::from_millis(50));
    let guard = value.1.lock().unwrap();
    assert!(failure(pack(&value)).contains(".1: the lock has stayed taken"));
    let _ = std::panic::catch_unwind(std::panic::AssertUnwindSafe(move || {
        let _guard = guard;
        std::panic::resume_unwind(Box::new(()))
    }));
    assert!(failure(pack(&value)).contains("the lock is poisoned"));
}
