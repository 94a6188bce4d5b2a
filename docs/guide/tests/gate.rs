use bagcheck::{Adapter, Entry, Refusal, Setup, Subject, Suite, Witness, Word};

struct Blocking(my_pool::blocking::Pool<Entry>, usize);

impl Subject for Blocking {
    type Held<'a> = Entry;
    const WORDS: &'static [Word] = &[Word::Borrow, Word::TryBorrow, Word::Requite];

    fn new(setup: Setup) -> Self {
        Self(my_pool::blocking::Pool::new(setup.entries()), setup.size())
    }
    fn entry(held: &Entry) -> &Entry {
        held
    }
    fn borrow(&self) -> Result<Entry, Refusal> {
        Ok(self.0.get())
    }
    fn try_borrow(&self) -> Result<Entry, Refusal> {
        self.0.try_get().ok_or(Refusal::Empty)
    }
    fn requite(&self, held: Entry) {
        self.0.put(held);
    }
    fn invariant(&self, held: usize) -> Result<(), String> {
        let idle = self.0.idle();
        if idle + held == self.1 { Ok(()) } else { Err(format!("{idle} idle, {held} held")) }
    }
}

struct Async(my_pool::future::Pool<Entry>);

impl Subject for Async {
    type Held<'a> = Entry;
    const WORDS: &'static [Word] = &[Word::BorrowAsync, Word::BorrowCancel, Word::Requite];

    fn new(setup: Setup) -> Self {
        Self(my_pool::future::Pool::new(setup.entries()))
    }
    fn entry(held: &Entry) -> &Entry {
        held
    }
    async fn borrow_async(&self) -> Result<Entry, Refusal> {
        Ok(self.0.get().await)
    }
    fn requite(&self, held: Entry) {
        self.0.put(held);
    }
}

fn main() -> std::process::ExitCode {
    let blocking = Suite::new(Adapter::of::<Blocking>("blocking"));
    let blocking =
        blocking.scenario("comes_back", 1, "borrow requite borrow | borrow", &[Witness::Served]);
    bagcheck::run_as_tests(&[blocking, Suite::new(Adapter::of::<Async>("async"))])
}
