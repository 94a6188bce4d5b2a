import static java.util.concurrent.TimeUnit.MILLISECONDS;

import com.zaxxer.hikari.util.ConcurrentBag;
import com.zaxxer.hikari.util.ConcurrentBag.IConcurrentBagEntry;
import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.lang.management.ManagementFactory;
import java.util.*;
import java.util.concurrent.*;
import java.util.concurrent.atomic.*;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.*;

/**
 * Plays the workloads on HikariCP's own ConcurrentBag. It mirrors src/drive.rs and src/round.rs,
 * and speaks the line protocol of src/contender.rs.
 */
public final class Driver {
    static final long WORK_NANOS = 2_000;
    static final long SLEEP_NANOS = 200_000;
    static final long PATIENCE_MILLIS = 30_000;
    /** Filling and draining are quadratic here, and one pass over more would outlast the run. */
    static final int LARGEST_PASS = 10_000;

    public static void main(String[] arguments) throws Exception {
        System.out.println(version() + " on Java " + Runtime.version().feature());
        var requests = new BufferedReader(new InputStreamReader(System.in));
        for (String line; (line = requests.readLine()) != null; ) {
            var fields = Arrays.stream(line.split("&")).map(field -> field.split("="));
            System.out.println(new Driver(fields.collect(Collectors.toMap(f -> f[0], f -> f[1]))).play());
        }
    }

    static String version() throws Exception {
        var path = "/META-INF/maven/com.zaxxer/HikariCP/pom.properties";
        var properties = new Properties();
        try (var file = ConcurrentBag.class.getResourceAsStream(path)) {
            if (file != null) properties.load(file);
        }
        return "version " + properties.getProperty("version", "unknown");
    }

    /** Padded, so that neighbouring entries do not share a cache line. */
    static final class Entry implements IConcurrentBagEntry {
        static final AtomicIntegerFieldUpdater<Entry> STATE =
                AtomicIntegerFieldUpdater.newUpdater(Entry.class, "state");
        volatile int state;
        long uses, p1, p2, p3, p4, p5, p6, p7, p8, p9, p10, p11, p12, p13, p14;

        public boolean compareAndSet(int from, int to) { return STATE.compareAndSet(this, from, to); }
        public void setState(int to) { STATE.set(this, to); }
        public int getState() { return state; }
    }

    /** Some cycles of one thread. Returns how many. */
    interface Step { int run(LongStream.Builder waits) throws Exception; }

    /** Sets a thread up, given its number. */
    interface Steps { Step of(int thread) throws Exception; }

    /** One pass over every entry. Returns the nanoseconds that count. */
    interface Pass { long run() throws Exception; }

    final String op, hold;
    final int threads, entries, free, batch;
    final long millis;
    volatile boolean started, stopped;
    static volatile int sink;

    Driver(Map<String, String> workload) {
        op = workload.get("op");
        hold = workload.get("hold");
        threads = Integer.parseInt(workload.get("threads"));
        entries = Integer.parseInt(workload.get("entries"));
        free = Integer.parseInt(workload.get("free"));
        batch = Integer.parseInt(workload.get("batch"));
        millis = Long.parseLong(workload.get("millis"));
    }

    /** The round as JSON, or null for an operation that HikariCP's bag does not offer. */
    String play() throws Exception {
        ConcurrentBag<Entry> bag = filled();
        switch (op) {
            case "Borrow": case "Timed":
                if (!hold.equals("Nothing")) return onThreads(n -> waits -> holdTimed(bag, waits));
                return onThreads(n -> waits -> cycles(bag, PATIENCE_MILLIS));
            case "Try": return onThreads(n -> waits -> cycles(bag, 0));
            case "Miss": return onThreads(n -> waits -> bag.borrow(0, MILLISECONDS) == null ? 1 : 0);
            case "Reserve":
                Entry first = bag.values().get(0);
                return onThreads(n -> waits -> reservations(bag, first));
            case "Counts": return onThreads(n -> waits -> counts(bag));
            case "Churn": return onThreads(n -> waits -> churn(bag));
            case "TwoBags":
                ConcurrentBag<Entry> other = filled();
                return onThreads(n -> waits -> twoBags(bag, other));
            case "Batch":
                return onThreads(n -> {
                    Entry[] held = new Entry[batch];
                    Step step = waits -> requiteAll(bag, borrowAll(bag, held));
                    // The first batch scans, and in a large bag that would take the whole round.
                    step.run(null);
                    return step;
                });
            case "Relay": return relay(bag);
            case "Fill": return inPasses(this::fill);
            case "Drain": return inPasses(this::drain);
            default: return null;
        }
    }

    /** Each add copies the whole list, so set-up goes behind the bag's back. */
    @SuppressWarnings("unchecked")
    ConcurrentBag<Entry> filled() throws Exception {
        var bag = new ConcurrentBag<Entry>(waiting -> {});
        var all = Stream.generate(Entry::new).limit(entries).collect(Collectors.toList());
        var list = ConcurrentBag.class.getDeclaredField("sharedList");
        list.setAccessible(true);
        ((List<Entry>) list.get(bag)).addAll(all);
        Collections.shuffle(all, new Random(1));
        all.subList(free, entries).forEach(entry -> entry.setState(Entry.STATE_IN_USE));
        return bag;
    }

    // The short cycles each loop in a method of their own, which the JIT compiles whole.
    static final int CHUNK = 256;

    static void cycle(ConcurrentBag<Entry> bag, long timeout) throws Exception {
        Entry entry = bag.borrow(timeout, MILLISECONDS);
        entry.uses++;
        bag.requite(entry);
    }

    int cycles(ConcurrentBag<Entry> bag, long timeout) throws Exception {
        for (int i = 0; i < CHUNK; i++) cycle(bag, timeout);
        return CHUNK;
    }

    int twoBags(ConcurrentBag<Entry> bag, ConcurrentBag<Entry> other) throws Exception {
        for (int i = 0; i < CHUNK; i++) {
            cycle(bag, PATIENCE_MILLIS);
            cycle(other, PATIENCE_MILLIS);
        }
        return 2 * CHUNK;
    }

    int reservations(ConcurrentBag<Entry> bag, Entry entry) {
        for (int i = 0; i < CHUNK; i++) {
            if (!bag.reserve(entry)) throw new IllegalStateException("the entry is taken");
            entry.uses++;
            bag.unreserve(entry);
        }
        return CHUNK;
    }

    int counts(ConcurrentBag<Entry> bag) {
        int sum = 0;
        for (int i = 0; i < CHUNK; i++) sum += bag.getStateCounts()[i & 1];
        sink = sum;
        return CHUNK;
    }

    /** A removed entry can be added again, which spares an allocation. */
    int churn(ConcurrentBag<Entry> bag) throws Exception {
        for (int i = 0; i < CHUNK; i++) {
            Entry entry = bag.borrow(PATIENCE_MILLIS, MILLISECONDS);
            bag.remove(entry);
            entry.setState(Entry.STATE_NOT_IN_USE);
            bag.add(entry);
        }
        return CHUNK;
    }

    int holdTimed(ConcurrentBag<Entry> bag, LongStream.Builder waits) throws Exception {
        long asked = System.nanoTime();
        Entry entry = bag.borrow(PATIENCE_MILLIS, MILLISECONDS);
        long lent = System.nanoTime();
        entry.uses++;
        waits.add(lent - asked);
        boolean sleeps = hold.equals("Sleep");
        // A park may return early, on a permit left over from the handoff queue.
        for (long left = sleeps ? SLEEP_NANOS : WORK_NANOS, end = lent + left; left > 0; ) {
            if (sleeps) LockSupport.parkNanos(left);
            left = end - System.nanoTime();
        }
        bag.requite(entry);
        return 1;
    }

    static Entry[] borrowAll(ConcurrentBag<Entry> bag, Entry[] held) throws Exception {
        for (int i = 0; i < held.length; i++) {
            held[i] = bag.borrow(PATIENCE_MILLIS, MILLISECONDS);
            held[i].uses++;
        }
        return held;
    }

    static int requiteAll(ConcurrentBag<Entry> bag, Entry[] held) {
        for (Entry entry : held) bag.requite(entry);
        return held.length;
    }

    String relay(ConcurrentBag<Entry> bag) throws Exception {
        var channel = new ArrayBlockingQueue<Entry[]>(2);
        Step borrower = waits -> {
            Entry[] held = borrowAll(bag, new Entry[batch]);
            while (!channel.offer(held, 1, MILLISECONDS) && !stopped) {}
            return 0;
        };
        Step requiter = waits -> {
            Entry[] held = channel.poll(1, MILLISECONDS);
            return held == null ? 0 : requiteAll(bag, held);
        };
        return onThreads(n -> n == 0 ? borrower : requiter);
    }

    long fill() {
        long start = System.nanoTime();
        var bag = new ConcurrentBag<Entry>(waiting -> {});
        for (int i = 0; i < entries; i++) bag.add(new Entry());
        return System.nanoTime() - start;
    }

    long drain() throws Exception {
        ConcurrentBag<Entry> bag = filled();
        Entry[] held = new Entry[entries];
        long start = System.nanoTime();
        borrowAll(bag, held);
        return System.nanoTime() - start;
    }

    String inPasses(Pass pass) throws Exception {
        if (entries > LARGEST_PASS) return null;
        long end = System.nanoTime() + MILLISECONDS.toNanos(millis), spent = 0, cycles = 0;
        do {
            spent += pass.run();
            cycles += entries;
        } while (System.nanoTime() < end);
        return round(spent, spent, List.of(tally(cycles, LongStream.builder())));
    }

    String onThreads(Steps steps) throws Exception {
        var clock = ManagementFactory.getThreadMXBean();
        var ready = new CountDownLatch(threads);
        var cpuNanos = new AtomicLong();
        var players = new ArrayList<FutureTask<Callable<String>>>();
        for (int n = 0; n < threads; n++) {
            int number = n;
            players.add(new FutureTask<>(() -> {
                Step step = steps.of(number);
                var waits = LongStream.builder();
                ready.countDown();
                ready.await();
                while (!started) Thread.yield();
                long cpu = clock.getCurrentThreadCpuTime(), cycles = 0;
                while (!stopped) cycles += step.run(waits);
                cpuNanos.addAndGet(clock.getCurrentThreadCpuTime() - cpu);
                long total = cycles;
                return () -> tally(total, waits);
            }));
            new Thread(players.get(n)).start();
        }
        ready.await();
        Thread.sleep(2);
        long start = System.nanoTime();
        started = true;
        Thread.sleep(millis);
        stopped = true;
        for (var player : players) player.get();
        long nanos = System.nanoTime() - start;
        var tallies = new ArrayList<String>();
        for (var player : players) tallies.add(player.get().call());
        return round(nanos, cpuNanos.get(), tallies);
    }

    static String tally(long cycles, LongStream.Builder waits) {
        return "{\"cycles\":" + cycles + ",\"wait_nanos\":" + Arrays.toString(waits.build().toArray()) + "}";
    }

    static String round(long nanos, long cpuNanos, List<String> tallies) {
        return "{\"nanos\":" + nanos + ",\"cpu_nanos\":" + cpuNanos + ",\"tallies\":" + tallies + "}";
    }
}
