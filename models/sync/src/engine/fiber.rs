//! A thread that runs only when it is resumed, and can suspend itself from any depth of calls.

use std::any::Any;
use std::cell::Cell;
use std::mem::ManuallyDrop;
use std::ptr::NonNull;

use corosensei::stack::DefaultStack;
use corosensei::{Coroutine, CoroutineResult, Yielder};

const STACK_BYTES: usize = 512 * 1024;

/// Memory for a fiber to run on. Mapping one is dear, so they are reused.
pub struct Stack(DefaultStack);

impl Default for Stack {
    fn default() -> Self {
        Self(DefaultStack::new(STACK_BYTES).expect("memory for a fiber's stack"))
    }
}

thread_local! {
    /// The running fiber's way out. It is set only while that fiber runs.
    static RUNNING: Cell<Option<NonNull<dyn Any>>> = const { Cell::new(None) };
}

/// Runs a closure a piece at a time. It asks a `Question` at each stop, and is given an `Answer`.
///
/// Dropping an unfinished fiber leaks it, stack and all, so that none of its code runs.
pub struct Fiber<Answer, Question>(ManuallyDrop<Coroutine<Answer, Question, ()>>);

impl<Answer: 'static, Question: 'static> Fiber<Answer, Question> {
    /// A fiber that starts `body` when it is first resumed, and ignores that first answer.
    pub fn new(stack: Stack, body: impl FnOnce() + 'static) -> Self {
        // Even a body that never starts must not be dropped: what it owns may have a destructor.
        let body = ManuallyDrop::new(body);
        let start = move |yielder: &Yielder<Answer, Question>, _| {
            RUNNING.set(Some(NonNull::from(yielder as &dyn Any)));
            ManuallyDrop::into_inner(body)();
        };
        Self(ManuallyDrop::new(Coroutine::with_stack(stack.0, start)))
    }

    /// Runs the fiber to its next question, or to its end.
    #[inline]
    pub fn resume(&mut self, answer: Answer) -> Option<Question> {
        struct Stopped;

        impl Drop for Stopped {
            #[inline]
            fn drop(&mut self) {
                RUNNING.set(None);
            }
        }

        let _stopped = Stopped;
        match self.0.resume(answer) {
            CoroutineResult::Yield(question) => Some(question),
            CoroutineResult::Return(()) => None,
        }
    }

    /// Takes the stack back. What an unfinished fiber has on it is leaked, not dropped.
    ///
    /// The harness gives up all of a run's fibers together, so none is left to look at another's
    /// stack. Code under test that lends its stack to a real OS thread is not supported.
    pub fn into_stack(self) -> Stack {
        let mut coroutine = ManuallyDrop::into_inner(self.0);
        if coroutine.started() && !coroutine.done() {
            // SAFETY: the fiber never runs again, and by the rule above nothing refers to its stack.
            unsafe { coroutine.force_reset() };
        } else {
            coroutine.force_unwind();
        }
        Stack(coroutine.into_stack())
    }
}

/// Stops the running fiber with a question, and returns the answer. `None` outside such a fiber.
#[inline]
pub fn suspend<Answer: 'static, Question: 'static>(question: Question) -> Option<Answer> {
    let running = RUNNING.get()?;
    // SAFETY: `RUNNING` is set only while its fiber runs, and the yielder lives on that fiber's
    // stack until its body returns.
    let yielder = unsafe { running.as_ref() }.downcast_ref::<Yielder<Answer, Question>>()?;
    let answer = yielder.suspend(question);
    RUNNING.set(Some(running));
    Some(answer)
}
