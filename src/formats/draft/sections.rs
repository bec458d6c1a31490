//! A job's critical sections, which may hold others, and how they are gathered from its locks and unlocks.

use std::collections::BTreeMap;

/// How many locks a job may hold at once.
const DEEPEST: usize = 16;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Section {
    /// With the inner sections. In cycles or in nanoseconds.
    pub length: u64,
    pub inner: Sections,
}

/// By the name of the lock, longest first.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Sections(pub BTreeMap<String, Vec<Section>>);

impl Sections {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn add(&mut self, lock: &str, section: Section) {
        let own = self.0.entry(lock.to_owned()).or_default();
        own.insert(own.partition_point(|other| other.length >= section.length), section);
    }

    /// The outermost ones.
    pub fn iter(&self) -> impl Iterator<Item = (&str, &Section)> {
        self.0.iter().flat_map(|(lock, all)| all.iter().map(move |section| (lock.as_str(), section)))
    }

    /// The lock of each section at any depth, after that of the section around it.
    pub fn locks(&self) -> Vec<(Option<&str>, &str)> {
        let mut found = Vec::new();
        for (lock, section) in self.iter() {
            found.push((None, lock));
            found.extend(
                section.inner.locks().into_iter().map(|(outer, inner)| (outer.or(Some(lock)), inner)),
            );
        }
        found
    }

    pub fn count(&self) -> usize {
        self.iter().map(|(_, section)| 1 + section.inner.count()).sum()
    }

    pub fn total(&self) -> u64 {
        self.iter().fold(0, |sum, (_, section)| sum.saturating_add(section.length))
    }

    /// Becomes at least as long, and as many, as `other` too.
    pub fn cover(&mut self, other: Self) {
        for (lock, theirs) in other.0 {
            let ours = self.0.entry(lock).or_default();
            ours.resize(ours.len().max(theirs.len()), Section::default());
            for (ours, theirs) in ours.iter_mut().zip(theirs) {
                ours.inner.cover(theirs.inner);
                ours.length = ours.length.max(theirs.length).max(ours.inner.total());
            }
            ours.sort_by_key(|section| std::cmp::Reverse(section.length));
        }
    }

    /// The same sections under other names, or with their lengths in another unit.
    pub fn map(&self, name: &dyn Fn(&str) -> String, length: &dyn Fn(u64) -> u64) -> Self {
        let mut mapped = Self::default();
        for (lock, section) in self.iter() {
            let inner = section.inner.map(name, length);
            mapped.add(&name(lock), Section { length: length(section.length).max(inner.total()), inner });
        }
        mapped
    }

    pub fn drop_inner(&mut self) {
        self.0.values_mut().flatten().for_each(|section| section.inner = Self::default());
    }
}

/// The locks that a job holds at some point, and the sections that it has finished.
#[derive(Clone, Debug, Default)]
pub struct Holding<'a> {
    /// Outermost first, each with whether the job has given it back.
    held: Vec<(&'a str, Section, bool)>,
    pub done: Sections,
}

impl<'a> Holding<'a> {
    pub fn is_free(&self) -> bool {
        self.held.is_empty()
    }

    pub fn execute(&mut self, time: u64) {
        self.held.iter_mut().for_each(|(_, section, _)| section.length = section.length.saturating_add(time));
    }

    /// The error is the reason why a model cannot state it.
    pub fn lock(&mut self, lock: &'a str) -> Result<(), &'static str> {
        if let Some(held) = self.held.iter_mut().find(|held| held.0 == lock) {
            return if std::mem::take(&mut held.2) {
                Ok(())
            } else {
                Err("takes a lock that it already holds")
            };
        } else if self.held.len() == DEEPEST {
            return Err("holds more than 16 locks at once");
        }
        self.held.push((lock, Section::default(), false));
        Ok(())
    }

    /// Whether it held `lock`. One that is given back out of order counts as held until the later ones are.
    pub fn unlock(&mut self, lock: &str) -> bool {
        let Some(held) = self.held.iter_mut().find(|held| held.0 == lock && !held.2) else { return false };
        held.2 = true;
        while let Some((lock, section, _)) = self.held.pop_if(|held| held.2) {
            self.held.last_mut().map_or(&mut self.done, |outer| &mut outer.1.inner).add(lock, section);
        }
        true
    }

    /// How much work it is to copy it.
    pub fn size(&self) -> usize {
        self.done.count() + self.held.iter().map(|held| 1 + held.1.inner.count()).sum::<usize>()
    }

    /// Takes in another way to the same point of the job. Whether both hold the same locks.
    pub fn join(&mut self, other: Self) -> bool {
        let names = |one: &Self| one.held.iter().map(|held| (held.0, held.2)).collect::<Vec<_>>();
        let is_same = names(self) == names(&other);
        self.done.cover(other.done);
        for (ours, theirs) in self.held.iter_mut().zip(other.held).filter(|_| is_same) {
            ours.1.inner.cover(theirs.1.inner);
            ours.1.length = ours.1.length.max(theirs.1.length);
        }
        is_same
    }
}
