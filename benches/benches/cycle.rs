//! The cost of one borrow and requite, beside a crossbeam-channel pool and a mutex with a condvar,
//! and the cost of each other way into the bag.

#[cfg(any(loom, shuttle))]
fn main() {}

#[cfg(not(any(loom, shuttle)))]
criterion::criterion_main!(costs::benches);

#[cfg(not(any(loom, shuttle)))]
mod costs {
    use std::pin::pin;
    use std::sync::{Arc, Barrier};
    use std::task::{Context, Waker};
    use std::thread;
    use std::time::{Duration, Instant};

    use bagcheck_benches::peers::bag::Bag;
    use bagcheck_benches::peers::queues::{Channel, Monitor, Queued};
    use bagcheck_benches::pool::{Blocking, Pool};
    use concurrent_bag::Lease;
    use criterion::{Bencher, BenchmarkId, Criterion, criterion_group};

    const ENTRIES: usize = 8;

    /// An iteration is one cycle on each of the threads.
    fn cycles<P: Blocking>(bencher: &mut Bencher, &threads: &usize) {
        let (pool, start) = (P::filled(ENTRIES), Barrier::new(threads));
        bencher.iter_custom(|iterations| {
            let play = || {
                start.wait();
                let began = Instant::now();
                (0..iterations).for_each(|_| *pool.borrow() += 1);
                began.elapsed()
            };
            thread::scope(|scope| {
                let others: Vec<_> = (1..threads).map(|_| scope.spawn(play)).collect();
                let own = play();
                others.into_iter().map(|other| other.join().unwrap()).fold(own, Duration::max)
            })
        });
    }

    fn beside_peers(criterion: &mut Criterion) {
        let mut group = criterion.benchmark_group("borrow+requite");
        for threads in [1, 2] {
            let id = |pool| BenchmarkId::new(pool, threads);
            group.bench_with_input(id("bag"), &threads, cycles::<Bag>);
            group.bench_with_input(id("channel"), &threads, cycles::<Queued<Channel>>);
            group.bench_with_input(id("mutex"), &threads, cycles::<Queued<Monitor>>);
        }
    }

    fn each_way_in(criterion: &mut Criterion) {
        let bag = Arc::new(Bag::filled(ENTRIES));
        let mut group = criterion.benchmark_group("bag");
        group.bench_function("try_borrow", |b| b.iter(|| *bag.try_borrow().unwrap() += 1));
        group.bench_function("borrow_timeout", |b| {
            b.iter(|| *Bag::borrow_timeout(&bag, Duration::from_secs(1)).unwrap() += 1);
        });
        group.bench_function("borrow_async", |b| {
            let mut context = Context::from_waker(Waker::noop());
            b.iter(|| assert!(pin!(bag.borrow_async()).poll(&mut context).is_ready()));
        });
        group.bench_function("borrow_owned", |b| b.iter(|| *bag.borrow_owned().unwrap() += 1));
        group.bench_function("reserve", |b| {
            let (id, _) = bag.entries().next().unwrap();
            b.iter(|| *bag.reserve(id).unwrap() += 1);
        });
        group.bench_function("remove+add", |b| {
            b.iter(|| bag.add(Lease::remove(bag.try_borrow().unwrap())).unwrap());
        });
        group.bench_function("counts", |b| b.iter(|| bag.counts()));
    }

    criterion_group! {
        name = benches;
        config = Criterion::default()
            .warm_up_time(Duration::from_millis(300))
            .measurement_time(Duration::from_secs(1));
        targets = beside_peers, each_way_in
    }
}
