//! Finds out which lengths of jump the code can tell apart.
//!
//! A jump of an age passes every deadline at once. But code may do one thing after ten minutes and
//! another after thirty, and it compares durations where the engine cannot see. So some of the
//! search's jumps are run again with other lengths, each on to the end of its run. Between two
//! lengths that lead to different steps, bisection looks for a third. If there is one, the search
//! starts again, and tries it wherever the clock can jump.

use std::collections::HashMap;
use std::hash::BuildHasher;

use bagcheck_sync::engine::Site;
use foldhash::quality::FixedState;

use crate::clock::Jump;
use crate::facts::Fact;
use crate::monitor::Monitor;
use crate::step::Halting;
use crate::stepper::Stepper;

/// Each length multiplies the search, and code that divides by a duration has no end of them.
const MOST_LENGTHS: usize = 4;
/// So many of the jumps at each place are tried, and after that ever fewer.
const FIRST_TRIES: u32 = 8;

/// Stands for the steps of one run, and how it ended.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Course(u64);

#[derive(Default)]
pub(crate) struct Jumps {
    met: HashMap<Site, u32, FixedState>,
}

impl Jumps {
    /// The last move of the stepper's path, which began at `site`, has made the clock jump.
    pub(crate) fn check<M: Monitor>(
        &mut self,
        stepper: &mut Stepper<M>,
        site: Site,
    ) -> Halting<(), M> {
        let (met, learnt) = (self.met.entry(site).or_default(), &stepper.world.facts.jumps);
        *met = met.wrapping_add(1);
        if learnt.len() == MOST_LENGTHS || (*met > FIRST_TRIES && !met.is_power_of_two()) {
            return Ok(());
        }
        let mut known = Vec::new();
        for &jump in [Jump::NONE, Jump::AGE].iter().chain(learnt) {
            known.push((jump, course(stepper, jump)?));
        }
        known.sort_by_key(|known| known.0);
        for pair in known.windows(2).filter(|pair| pair[0].1 != pair[1].1) {
            let (mut short, mut long) = (pair[0].0, pair[1].0);
            while let Some(middle) = short.halfway_to(long) {
                match course(stepper, middle)? {
                    same if same == pair[0].1 => short = middle,
                    same if same == pair[1].1 => long = middle,
                    _ => return Err(Fact::Jump(middle).into()),
                }
            }
        }
        Ok(())
    }
}

fn course<M: Monitor>(stepper: &mut Stepper<M>, jump: Jump) -> Halting<Course, M> {
    let last = stepper.path.len() - 1;
    stepper.path[last].jump_instead = Some(jump);
    let (recording, ended) = stepper.retrace(true);
    let steps = recording.records.iter().map(|record| (record.thread, record.step.site));
    let course = FixedState::default().hash_one((Vec::from_iter(steps), ended.is_ok()));
    stepper.note_stray(ended)?;
    stepper.path[last].jump_instead = None;
    Ok(Course(course))
}
