//! Which node of a graph may start next. It does no I/O.

use std::collections::VecDeque;

use capstan_object::graph::{Edge, Graph, Why};

/// What a node is in a run for.
#[derive(Clone, Copy, Debug, Default)]
pub struct Role {
    /// It has a request to make.
    pub acts: bool,
    /// It must become healthy, even if nothing waits for that.
    pub settles: bool,
}

/// The next thing to do with a node.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Move {
    /// Make its request.
    Act(usize),
    /// Wait until it is healthy.
    Settle(usize),
}

/// How far a node has come.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stage {
    /// It has not begun.
    Pending,
    /// Its request is under way.
    Acting,
    /// Its request is made, and its health is waited for.
    Settling,
    /// It is finished.
    Done,
    /// Its request or its health failed.
    Failed,
    /// It will not begin, because this node has failed.
    Blocked(usize),
}

/// The state of one pass over a graph.
pub struct Schedule {
    roles: Vec<Role>,
    stages: Vec<Stage>,
    /// For each node, the edges that lead to it, turned round.
    dependents: Vec<Vec<Edge>>,
    unmet: Vec<usize>,
    /// Every node, before all that it waits for.
    backwards: Vec<usize>,
    /// Whether a node that has a request to make waits, at any distance, for this one's health.
    gates: Vec<bool>,
    ready: VecDeque<usize>,
    moves: VecDeque<Move>,
    acting: usize,
    failed: bool,
}

impl Schedule {
    /// A schedule in which nothing has begun.
    pub fn new(graph: &Graph, role: impl Fn(usize) -> Role) -> Self {
        let size = graph.size();
        let roles: Vec<Role> = (0..size).map(role).collect();
        let (mut dependents, mut unmet) = (vec![Vec::new(); size], vec![0; size]);
        for node in 0..size {
            // An object that is not written needs nothing, but it passes on the order that the user asked for.
            let passes_all = roles[node].acts || graph.is_border(node);
            for edge in graph.after(node).filter(|edge| passes_all || matches!(edge.why, Why::DependsOn | Why::Wave)) {
                dependents[edge.node].push(Edge { node, ..edge });
                unmet[node] += 1;
            }
        }
        let mut schedule = Self {
            ready: (0..size).filter(|&node| unmet[node] == 0).collect(),
            backwards: graph.order().into_iter().rev().map(|(node, _)| node).collect(),
            stages: vec![Stage::Pending; size],
            gates: Vec::new(),
            moves: VecDeque::new(),
            acting: 0,
            failed: false,
            roles,
            dependents,
            unmet,
        };
        schedule.gates = schedule.find_gates();
        schedule
    }

    /// The next move that may start now.
    pub fn next(&mut self) -> Option<Move> {
        while let Some(node) = self.ready.pop_front() {
            if self.roles[node].acts {
                (self.stages[node], self.acting) = (Stage::Acting, self.acting + 1);
                return Some(Move::Act(node));
            }
            self.exists(node);
        }
        self.moves.pop_front()
    }

    /// Records the end of a move.
    pub fn finish(&mut self, finished: Move, succeeded: bool) {
        self.acting -= usize::from(matches!(finished, Move::Act(_)));
        match finished {
            Move::Act(node) if succeeded => self.exists(node),
            Move::Settle(node) if succeeded => self.healthy(node),
            Move::Act(node) | Move::Settle(node) => self.fail(node, finished == Move::Act(node)),
        }
    }

    /// How far a node has come.
    pub fn stage(&self, node: usize) -> Stage {
        self.stages[node]
    }

    /// Whether something has failed, and no request is under way or can still follow.
    pub fn is_decided(&self) -> bool {
        self.failed && self.acting == 0 && self.ready.is_empty() && {
            let gates = self.find_gates();
            !self.stages.iter().zip(gates).any(|(stage, gates)| *stage == Stage::Settling && gates)
        }
    }

    fn find_gates(&self) -> Vec<bool> {
        let (mut is_due, mut gates) = (vec![false; self.roles.len()], vec![false; self.roles.len()]);
        for &node in &self.backwards {
            let waiting = || self.dependents[node].iter().filter(|edge| is_due[edge.node]);
            gates[node] = waiting().any(|edge| edge.healthy);
            is_due[node] = self.stages[node] == Stage::Pending && (self.roles[node].acts || waiting().next().is_some());
        }
        gates
    }

    fn exists(&mut self, node: usize) {
        self.release(node, false);
        if self.roles[node].settles || self.gates[node] {
            self.stages[node] = Stage::Settling;
            self.moves.push_back(Move::Settle(node));
        } else {
            self.healthy(node);
        }
    }

    fn healthy(&mut self, node: usize) {
        self.stages[node] = Stage::Done;
        self.release(node, true);
    }

    fn release(&mut self, node: usize, healthy: bool) {
        for edge in self.dependents[node].iter().filter(|edge| edge.healthy == healthy) {
            self.unmet[edge.node] -= 1;
            if self.unmet[edge.node] == 0 {
                self.ready.push_back(edge.node);
            }
        }
    }

    fn fail(&mut self, node: usize, absent: bool) {
        (self.stages[node], self.failed) = (Stage::Failed, true);
        let mut blocked: Vec<Edge> =
            self.dependents[node].iter().filter(|edge| absent || edge.healthy).copied().collect();
        while let Some(edge) = blocked.pop() {
            if self.stages[edge.node] == Stage::Pending {
                self.stages[edge.node] = Stage::Blocked(node);
                blocked.extend(&self.dependents[edge.node]);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use capstan_object::graph::Entry;
    use serde_json::{Value, json};

    use super::{Move::*, *};

    /// One object in each of `waves`, of which those in `changed` are written.
    fn schedule(waves: &[i32], changed: &[usize]) -> Schedule {
        let object = |(name, wave): (usize, &i32)| {
            json!({"apiVersion": "v1", "kind": "Pod",
                "metadata": {"name": name.to_string(), "annotations": {"capstan.dev/wave": wave.to_string()}}})
        };
        let objects: Vec<Value> = waves.iter().enumerate().map(object).collect();
        let graph = Graph::of_writes(&objects.iter().map(Entry::from).collect::<Vec<_>>()).unwrap();
        Schedule::new(&graph, |node| Role { acts: changed.contains(&node), settles: false })
    }

    fn moves(schedule: &mut Schedule) -> Vec<Move> {
        std::iter::from_fn(|| schedule.next()).collect()
    }

    #[test]
    fn a_change_waits_for_unchanged_earlier_waves_and_nothing_waits_for_later_ones() {
        let mut schedule = schedule(&[0, 1, 2, 3], &[2]);
        for expected in [Settle(0), Settle(1), Act(2)] {
            assert_eq!(moves(&mut schedule), [expected]);
            schedule.finish(expected, true);
        }
        assert_eq!(moves(&mut schedule), []);
        assert_eq!(schedule.stage(3), Stage::Done);
    }

    #[test]
    fn a_failure_blocks_what_follows_and_ends_waits_that_no_longer_matter() {
        let mut schedule = schedule(&[0, 0, 1], &[0, 1, 2]);
        assert_eq!(moves(&mut schedule), [Act(0), Act(1)]);
        schedule.finish(Act(0), false);
        assert!(!schedule.is_decided());
        schedule.finish(Act(1), true);
        assert_eq!(moves(&mut schedule), [Settle(1)]);
        assert!(schedule.is_decided());
        assert_eq!(schedule.stage(2), Stage::Blocked(0));
    }
}
