//! Starts each set once those that it depends on have ended.

use std::{collections::HashMap, sync::Arc};

use capstan_api::{Error, Reason, Result};
use tokio::task::JoinSet;
use tracing::Instrument;

/// What the work on each set has given.
pub type Ended<T> = HashMap<usize, Arc<T>>;

/// Does the work that `start` gives for each of the sets `taken`, which are in order, `parallel` at a time.
///
/// `needs` names all that a set depends on, in order. `start` is told how those of them that are taken have ended.
pub async fn each<T: Send + Sync + 'static, F: Future<Output = Result<T>> + Send + 'static>(
    taken: &[usize],
    needs: impl Fn(usize) -> Vec<usize>,
    parallel: usize,
    start: impl Fn(usize, &[(usize, Arc<T>)]) -> F,
) -> Result<Ended<T>> {
    let mut is_taken = vec![false; taken.iter().max().map_or(0, |last| last + 1)];
    taken.iter().for_each(|&set| is_taken[set] = true);
    let needed = |set| needs(set).into_iter().filter(|&other| is_taken.get(other) == Some(&true)).collect();
    let mut waiting: Vec<(usize, Vec<usize>)> = taken.iter().map(|&set| (set, needed(set))).collect();
    // As tasks, so that the sets are worked on side by side. They end with the call.
    let (mut running, mut ended) = (JoinSet::new(), Ended::<T>::new());
    loop {
        waiting.retain(|(set, needs)| {
            let is_due = running.len() < parallel && needs.iter().rev().all(|other| ended.contains_key(other));
            if is_due {
                let before: Vec<_> = needs.iter().map(|other| (*other, ended[other].clone())).collect();
                let (set, work) = (*set, Box::pin(start(*set, &before)));
                running.spawn(async move { (set, work.await) }.in_current_span());
            }
            !is_due
        });
        let Some(joined) = running.join_next().await else { return Ok(ended) };
        let (set, outcome) = joined.map_err(|_| Error::new(Reason::Internal, "the work on a set has crashed"))?;
        ended.insert(set, Arc::new(outcome?));
    }
}

#[cfg(test)]
mod tests {
    use tokio::sync::Barrier;

    use super::*;

    #[tokio::test]
    async fn sets_run_at_once_but_for_their_dependencies_which_may_be_left_out() {
        // 0 and 1 end only together. 3 depends on 0 by way of 2, which is not taken.
        let together = Arc::new(Barrier::new(2));
        let start = |set, before: &[(usize, Arc<usize>)]| {
            let (together, seen) = (together.clone(), before.iter().map(|(_, given)| **given).sum::<usize>());
            async move {
                if set < 2 {
                    together.wait().await;
                }
                Ok(seen + 10)
            }
        };
        let ended = each(&[0, 1, 3], |set| if set == 3 { vec![0, 2] } else { vec![] }, 2, start).await.unwrap();
        assert_eq!([0, 1, 3].map(|set| *ended[&set]), [10, 10, 20]);
    }
}
