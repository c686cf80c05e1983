//! The order of sets that depend on one another.

use std::collections::HashMap;

/// A dependency that cannot be met.
#[derive(Debug, PartialEq)]
pub struct Unmet {
    /// The position of the set that has it.
    pub set: usize,
    /// Its position among that set's dependencies.
    pub dependency: usize,
    /// What is wrong.
    pub message: String,
}

/// Sets, by their positions in a list.
#[derive(Debug, PartialEq)]
pub struct Order {
    /// Each set after all that it depends on, and otherwise as listed.
    pub sequence: Vec<usize>,
    /// What each set depends on directly.
    pub needs: Vec<Vec<usize>>,
}

impl Order {
    /// Orders `sets`, each a name and the names that it depends on.
    pub fn of(sets: &[(&str, Vec<&str>)]) -> Result<Self, Unmet> {
        let positions: HashMap<_, _> = sets.iter().enumerate().map(|(set, (name, _))| (*name, set)).collect();
        let mut needs = Vec::new();
        for (set, (_, names)) in sets.iter().enumerate() {
            let find = |(dependency, name): (usize, &&str)| {
                let message = || no_such_set(name, sets.iter().map(|(known, _)| *known));
                positions.get(name).copied().ok_or_else(|| Unmet { set, dependency, message: message() })
            };
            needs.push(names.iter().enumerate().map(find).collect::<Result<Vec<_>, _>>()?);
        }

        let (mut sequence, mut met, mut placed) = (Vec::new(), vec![false; sets.len()], vec![false; sets.len()]);
        for start in 0..sets.len() {
            // Each set on the way down, with how many of its dependencies have been looked at.
            let mut path = Vec::from_iter((!met[start]).then_some((start, 0)));
            while let Some((set, dependency)) = path.pop() {
                met[set] = true;
                let Some(&needed) = needs[set].get(dependency) else {
                    placed[set] = true;
                    sequence.push(set);
                    continue;
                };
                path.push((set, dependency + 1));
                if !met[needed] {
                    path.push((needed, 0));
                } else if !placed[needed] {
                    let circle = path.iter().map(|&(set, _)| set).skip_while(|&set| set != needed).chain([needed]);
                    let names: Vec<_> = circle.map(|set| sets[set].0).collect();
                    let message = format!("the sets depend on one another in a circle: {}", names.join(" -> "));
                    return Err(Unmet { set, dependency, message });
                }
            }
        }
        Ok(Self { sequence, needs })
    }

    /// All that `set` depends on, at any depth, in sequence.
    pub fn before(&self, set: usize) -> Vec<usize> {
        let (mut found, mut open) = (vec![false; self.needs.len()], self.needs[set].clone());
        while let Some(next) = open.pop() {
            if !std::mem::replace(&mut found[next], true) {
                open.extend(&self.needs[next]);
            }
        }
        self.sequence.iter().copied().filter(|&other| found[other]).collect()
    }
}

/// Says that `name` is none of the `known` sets.
pub fn no_such_set<'a>(name: &str, known: impl Iterator<Item = &'a str>) -> String {
    let advice = nearest(name, known).map(|near| format!("; did you mean {near:?}?"));
    format!("the project has no set {name:?}{}", advice.unwrap_or_default())
}

/// The one of `known` that `word` may be a slip for.
pub(crate) fn nearest<'a>(word: &str, known: impl Iterator<Item = &'a str>) -> Option<&'a str> {
    let distances = known.map(|known| (strsim::osa_distance(&known.to_lowercase(), &word.to_lowercase()), known));
    distances.min().filter(|(distance, known)| *distance <= (known.len() / 3).clamp(1, 3)).map(|(_, known)| known)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn order(text: &str) -> Result<Order, Unmet> {
        let sets = text.split(' ').map(|set| set.split_once(':').unwrap_or((set, "")));
        Order::of(&sets.map(|(name, needs)| (name, needs.split_terminator(',').collect())).collect::<Vec<_>>())
    }

    #[test]
    fn a_set_follows_what_it_depends_on_and_else_the_list() {
        let order = order("web:db,certs lone db:certs certs").unwrap();
        assert_eq!(order.sequence, [3, 2, 0, 1]);
        assert_eq!((order.before(0), order.before(1)), (vec![3, 2], vec![]));
    }

    #[test]
    fn a_circle_and_a_missing_set_are_named() {
        let circle = order("a:b b:d,c c:b d").unwrap_err();
        assert_eq!((circle.set, circle.dependency), (2, 0));
        assert!(circle.message.ends_with(": b -> c -> b"), "{}", circle.message);
        assert!(order("a:a").unwrap_err().message.ends_with(": a -> a"));
        assert!(order("web:crets certs").unwrap_err().message.ends_with("did you mean \"certs\"?"));
    }
}
