//! When the next cluster may start.

use std::vec;

/// The clusters that wait, and how many are under way.
pub struct Pace {
    waiting: vec::IntoIter<String>,
    running: usize,
    /// How many may run now, and how many once one has succeeded.
    width: usize,
    parallel: usize,
    careful: bool,
}

impl Pace {
    /// If `careful`, the first cluster goes alone, and none starts after a failure.
    pub fn new(clusters: Vec<String>, parallel: usize, careful: bool) -> Self {
        Self { waiting: clusters.into_iter(), running: 0, width: if careful { 1 } else { parallel }, parallel, careful }
    }

    /// The next cluster, if it may start now.
    pub fn start(&mut self) -> Option<String> {
        let cluster = (self.running < self.width).then(|| self.waiting.next())??;
        self.running += 1;
        Some(cluster)
    }

    pub fn finish(&mut self, succeeded: bool) {
        self.running -= 1;
        if self.careful && !succeeded {
            self.parallel = 0;
        }
        self.width = self.parallel;
    }

    /// The clusters that were never started.
    pub fn rest(self) -> impl Iterator<Item = String> {
        self.waiting
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn pace(careful: bool) -> Pace {
        Pace::new("abcdef".chars().map(String::from).collect(), 2, careful)
    }

    fn started(pace: &mut Pace) -> String {
        std::iter::from_fn(|| pace.start()).collect()
    }

    #[test]
    fn a_change_tries_one_cluster_then_widens_and_stays_halted_after_a_failure() {
        let mut pace = pace(true);
        assert_eq!(started(&mut pace), "a");
        for (succeeded, next) in [(true, "bc"), (true, "d"), (false, ""), (true, "")] {
            pace.finish(succeeded);
            assert_eq!(started(&mut pace), next);
        }
        assert_eq!(pace.rest().collect::<String>(), "ef");
    }

    #[test]
    fn a_reading_starts_wide_and_outlasts_failures() {
        let mut pace = pace(false);
        assert_eq!(started(&mut pace), "ab");
        pace.finish(false);
        assert_eq!(started(&mut pace), "c");
    }
}
