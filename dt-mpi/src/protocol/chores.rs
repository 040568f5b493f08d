//! What goes on besides a call's own work: posted receives, transfers that were dropped, and communicators that
//! close. Every call does some of it, since another rank may wait for that.

use super::closing::Closing;
pub(crate) use super::closing::Owner;
use super::mailbox::POSTS;
use super::stall::{self, Awaited, WATCH};
use crate::sys::{self, Counter, Entry, Guarded, left, lock};
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize};
use std::sync::{Arc, LazyLock, Mutex, Once};
use std::time::{Duration, Instant};

/// Every `Comm` and plan whose communicators have not been freed.
static MEMBERS: Mutex<Vec<Arc<Member>>> = Mutex::new(Vec::new());
/// How many of them have been dropped.
static DROPPED: AtomicUsize = AtomicUsize::new(0);

struct Member {
    owner: Owner,
    is_dropped: AtomicBool,
    stage: Guarded<Stage>,
}

enum Stage {
    Open,
    Closing(Closing),
    Closed,
}

/// Keeps communicators open. Once it is dropped they close, during later calls or at the end of MPI.
pub(crate) struct Membership(Arc<Member>);

impl Membership {
    pub(crate) fn new(owner: Owner) -> Self {
        static ONCE: Once = Once::new();
        ONCE.call_once(|| sys::at_finalize(finish));
        let member =
            Arc::new(Member { owner, is_dropped: AtomicBool::new(false), stage: Guarded::new(Stage::Open) });
        lock(&MEMBERS).push(member.clone());
        Self(member)
    }
}

impl Drop for Membership {
    fn drop(&mut self) {
        self.0.begin_closing();
    }
}

impl std::fmt::Debug for Membership {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("..")
    }
}

/// How much of a member's work is done at once.
#[derive(Clone, Copy, PartialEq)]
enum Share {
    OneReceive,
    All,
    /// All, at the end of MPI.
    Last,
}

impl Member {
    fn begin_closing(&self) {
        if !self.is_dropped.swap(true, Release) {
            DROPPED.fetch_add(1, Relaxed);
        }
    }

    fn serve(self: &Arc<Self>, share: Share, entry: &Entry) {
        if self.is_dropped.load(Acquire) {
            return self.close(share == Share::Last, entry);
        }
        match self.owner.context() {
            Some(context) if share == Share::OneReceive => context.mailbox.lock(entry).serve_next(),
            Some(context) => context.mailbox.lock(entry).serve_all(),
            None => {}
        }
    }

    fn close(self: &Arc<Self>, is_ending: bool, entry: &Entry) {
        let mut stage = self.stage.lock(entry);
        if let Stage::Open = *stage {
            *stage = Stage::Closing(Closing::begin(&self.owner, entry));
        }
        // After one of MPI's errors, there is no better way to end.
        if let Stage::Closing(closing) = &mut *stage
            && closing.advance(&self.owner, is_ending, entry).unwrap_or(true)
        {
            *stage = Stage::Closed;
            lock(&MEMBERS).retain(|member| !Arc::ptr_eq(member, self));
            DROPPED.fetch_sub(1, Relaxed);
        }
    }
}

#[inline]
pub(crate) fn exist() -> bool {
    POSTS.get() > 0 || left::count() > 0 || DROPPED.load(Relaxed) > 0
}

fn next_member(turn: &Counter) -> Option<Arc<Member>> {
    let members = lock(&MEMBERS);
    members.get((turn.add(1) as usize).checked_rem(members.len())?).cloned()
}

/// Does the few whose turn it is.
pub(crate) fn do_next(entry: &Entry) {
    static TURN: Counter = Counter::new();
    next_member(&TURN).inspect(|member| member.serve(Share::OneReceive, entry));
    left::reap_ended();
}

/// Acts on the notices of the `Comm` whose turn it is.
pub(crate) fn read_next_notices(entry: &Entry) {
    static TURN: Counter = Counter::new();
    if let Some(member) = next_member(&TURN) {
        let _ = member.owner.context().map(|context| context.read_notices(entry));
    }
}

fn sweep(share: Share, entry: &Entry) {
    let members = lock(&MEMBERS).clone();
    members.iter().for_each(|member| member.serve(share, entry));
    (0..left::count()).for_each(|_| _ = left::reap_next());
}

/// Does each once.
pub(crate) fn do_all(entry: &Entry) {
    sweep(Share::All, entry);
}

/// The same, if that is due. What dropped sends hold is freed in any case, or a pause would let it pile up.
pub(crate) fn do_all_if_due(entry: &Entry) {
    static DUE: Due = Due::new();
    DUE.run(|| do_all(entry));
    left::reap_ended();
}

/// Acts on the notices of every `Comm`, if that is due. It is for a rank that never waits long in one call.
pub(crate) fn read_notices_if_due(entry: &Entry) {
    static DUE: Due = Due::new();
    let count = || lock(&MEMBERS).len();
    DUE.run(|| (0..count()).for_each(|_| read_next_notices(entry)));
}

/// When some work is next to be done, in nanoseconds since the first of any.
struct Due(AtomicU64);

impl Due {
    const fn new() -> Self {
        Self(AtomicU64::new(0))
    }

    /// Does it at most each millisecond, and for at most a tenth of the time.
    fn run(&self, work: impl FnOnce()) {
        static EPOCH: LazyLock<Instant> = LazyLock::new(Instant::now);
        let start = EPOCH.elapsed();
        if start.as_nanos() as u64 >= self.0.load(Relaxed) {
            work();
            let pause = (10 * (EPOCH.elapsed() - start)).max(Duration::from_millis(1));
            self.0.store((start + pause).as_nanos() as u64, Relaxed);
        }
    }
}

/// Closes all, at the start of `MPI_Finalize`.
fn finish() {
    let Ok(entry) = sys::enter() else { return };
    lock(&MEMBERS).iter().for_each(|member| member.begin_closing());
    let start = Instant::now();
    let mut watch = WATCH.get();
    let mut serve = || {
        sweep(Share::Last, &entry);
        if let Some(watch) = watch.take_if(|watch| start.elapsed() >= watch.limit) {
            stall::report(watch.rank, watch.limit, "the end of dt_mpi::run", Awaited::Everyone, watch.place);
        }
    };
    let _ = sys::spin_until(&mut serve, || Ok(lock(&MEMBERS).is_empty() && !left::is_any_sending()));
    left::cancel_all();
    sweep(Share::Last, &entry);
}
