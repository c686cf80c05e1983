//! Runs rules, and answers their questions until they have decided.

use std::{num::NonZero, sync::Arc, thread::available_parallelism};

use capstan_api::{Result, blocking};
use capstan_kube::Cluster;
use futures::{FutureExt, StreamExt, TryStreamExt, stream};
use itertools::Itertools;

use super::answer::{Answerer, Retries};
use crate::decide::{question::Known, snapshot::Snapshot};

/// How many items share a round. Batches overlap, so that the server is asked while others are being decided.
const BATCH: usize = 64;
const LEAST_BATCHES_AT_ONCE: usize = 4;
/// The cluster client has a limit of its own; this one bounds memory.
const QUESTIONS_AT_ONCE: usize = 128;

/// The rules' one way to the cluster.
pub struct Observer {
    pub snapshot: Arc<Snapshot>,
    answerer: Answerer,
}

impl Observer {
    pub fn new(cluster: Cluster, snapshot: Snapshot, retries: Retries) -> Self {
        Self { snapshot: Arc::new(snapshot), answerer: Answerer::new(cluster, retries) }
    }

    /// What a rule decides. It runs off the async workers.
    pub async fn one<R: Send + 'static>(
        &self,
        rule: impl Fn(&Snapshot) -> Known<R> + Send + Sync + 'static,
    ) -> Result<R> {
        let mut decided = self.batch(vec![()], Arc::new(move |snapshot: &Snapshot, (): &()| rule(snapshot))).await?;
        Ok(decided.remove(0))
    }

    /// What a rule decides about each item, in their order.
    pub async fn each<T: Send + 'static, R: Send + 'static>(
        &self,
        items: Vec<T>,
        rule: impl Fn(&Snapshot, &T) -> Known<R> + Send + Sync + 'static,
    ) -> Result<Vec<R>> {
        let at_once = match items.len() > BATCH * LEAST_BATCHES_AT_ONCE {
            true => available_parallelism().map_or(1, NonZero::get).max(LEAST_BATCHES_AT_ONCE),
            false => LEAST_BATCHES_AT_ONCE,
        };
        let (rule, mut items) = (Arc::new(rule), items.into_iter().peekable());
        let mut batches = Vec::new();
        while items.peek().is_some() {
            let (number, batch) = (batches.len(), self.batch(items.by_ref().take(BATCH).collect(), rule.clone()));
            batches.push(batch.map(move |decided| decided.map(|decided| (number, decided))).boxed());
        }
        let decided: Vec<_> = stream::iter(batches).buffer_unordered(at_once).try_collect().await?;
        let mut all = Vec::with_capacity(decided.iter().map(|(_, decided)| decided.len()).sum());
        all.extend(decided.into_iter().sorted_by_key(|(number, _)| *number).flat_map(|(_, decided)| decided));
        Ok(all)
    }

    async fn batch<T: Send + 'static, R: Send + 'static>(
        &self,
        items: Vec<T>,
        rule: Arc<impl Fn(&Snapshot, &T) -> Known<R> + Send + Sync + 'static>,
    ) -> Result<Vec<R>> {
        let mut states: Vec<Result<R, T>> = items.into_iter().map(Err).collect();
        loop {
            let (snapshot, rule) = (self.snapshot.clone(), rule.clone());
            let round = move || {
                let mut questions = Vec::new();
                let mut ask = |item: T| {
                    rule(&snapshot, &item).map_err(|more| {
                        questions.extend(more);
                        item
                    })
                };
                let states: Vec<_> = states.into_iter().map(|state| state.or_else(&mut ask)).collect();
                (states, questions)
            };
            let questions;
            (states, questions) = blocking(round).await?;
            if questions.is_empty() {
                return Ok(states.into_iter().flatten().collect());
            }
            let answers: Vec<_> =
                questions.into_iter().map(|one| self.answerer.answer(&self.snapshot, one).boxed()).collect();
            stream::iter(answers).buffer_unordered(QUESTIONS_AT_ONCE).count().await;
        }
    }
}
