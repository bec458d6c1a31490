//! A task's `reads` and `writes`, with those that are nested in them.

use super::file::{self, Entry, Key, List, MOST_COUNTED};
use super::names::Names;
use super::{Access, ResourceId};
use crate::input::{Problems, Span, quoted};
use crate::time::{self, LONGEST, Ns};

type Entries = Key<List<Entry<file::Access>>>;

/// The reads, the writes, and then the nested accesses, each after the one that holds it.
pub fn accesses(
    outermost: [&Entries; 2],
    resources: &Names<'_, ResourceId>,
    problems: &mut Problems,
) -> Vec<Access> {
    let (mut accesses, mut holders) = (Vec::<Access>::new(), Vec::new());
    let (mut lists, mut within, mut done): ([&Entries; 2], _, _) = (outermost, None, 0);
    loop {
        let outer = within.map(|outer: usize| accesses[outer].count);
        for (list, write) in lists.into_iter().zip([false, true]) {
            for (entry, span) in list.items() {
                let Some(mut access) = access(entry, span, write, resources, problems) else { continue };
                (access.within, access.count) = (within, access.count * outer.unwrap_or(1));
                if access.count > MOST_COUNTED as u64 {
                    access.count = 1;
                    problems
                        .add(&access.span, "with the sections around it, a job makes this access too often")
                        .help(format_args!("the limit is {MOST_COUNTED}"));
                }
                if let Entry::Table(table) = entry
                    && table.reads.values().chain(table.writes.values()).next().is_some()
                {
                    holders.push((accesses.len(), table));
                }
                accesses.push(access);
            }
        }
        let Some(&(outer, table)) = holders.get(done) else { break };
        (lists, within, done) = ([&table.reads, &table.writes], Some(outer), done + 1);
    }
    for (outer, table) in holders {
        check_nested(&accesses, outer, table, problems);
    }
    accesses
}

fn access(
    entry: &Entry<file::Access>,
    span: Span,
    write: bool,
    resources: &Names<'_, ResourceId>,
    problems: &mut Problems,
) -> Option<Access> {
    let (name, count, length, delay) = match entry {
        Entry::Name(name) => ((name, span.clone()), 1, None, None),
        Entry::Table(table) => {
            let delay = table.delay.is_given().then(|| table.delay.number().unwrap_or(1));
            (table.resource.placed()?, table.count.number().unwrap_or(1), table.length.time(), delay)
        }
    };
    Some(Access {
        resource: resources.find(name, problems)?,
        write,
        count,
        length,
        delay,
        within: None,
        span,
    })
}

/// The given lengths of one job's accesses that lie directly `within` this one, or within none.
fn total(accesses: &[Access], within: Option<usize>) -> Ns {
    // Those within one access stand together.
    let first = accesses.partition_point(|access| access.within < within);
    let direct = accesses[first..].iter().take_while(|access| access.within == within);
    direct.map(|access| access.length.unwrap_or(0).saturating_mul(access.count)).fold(0, Ns::saturating_add)
}

fn check_nested(accesses: &[Access], outer: usize, table: &file::Access, problems: &mut Problems) {
    let Access { length, count, span, .. } = &accesses[outer];
    if !table.length.is_given() {
        problems
            .add(span, "this section holds other accesses, so it needs a `length`")
            .help("give the time from its lock to its unlock, with theirs");
    } else if length.is_some_and(|length| total(accesses, Some(outer)) > length.saturating_mul(*count)) {
        problems
            .add(&table.length.span(), "the accesses within this section take longer than it does")
            .help("its `length` includes theirs: raise it, or shorten them");
    }
}

pub fn check_lengths(name: &str, (wcet, span): (Ns, Span), accesses: &[Access], problems: &mut Problems) {
    let total = total(accesses, None);
    if total > wcet {
        let total =
            if total > LONGEST { format!("over {}", time::exact(LONGEST)) } else { time::exact(total) };
        problems
            .add(&span, format_args!("the accesses of {} take {total}, longer than its wcet", quoted(name)))
            .note("the wcet includes count × length for every read and write")
            .help("raise the wcet, or shorten the accesses");
    }
}
