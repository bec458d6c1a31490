//! Writes a simulation's trace as it goes.

use std::io;
use std::path::Path;

use crate::error::Result;
use crate::model::{Model, TaskId};
use crate::output;
use crate::simulate::{Faults, Finished, Made, Pending, Report};
use crate::timeline::Schedule;
use crate::trace::{Access, Ending, Event, Header, Job, Unfinished, Writer};

type Sink<'a> = &'a mut dyn FnMut(&Finished, &[Made], Faults);

/// Runs `simulate`. Its trace goes to a file and to a page's `schedule`, where those are given.
pub fn record(
    trace: Option<(&Path, &Header)>,
    mut schedule: Option<&mut Schedule>,
    model: &Model,
    simulate: impl FnOnce(Sink<'_>) -> Result<Report>,
) -> Result<Report> {
    let Some((path, header)) = trace else {
        let Some(schedule) = schedule else { return simulate(&mut |_, _, _| ()) };
        return tell_events(model, simulate, |event| schedule.add(&event));
    };
    let mut outcome = Ok(Report::combined(model, &[]));
    let written = output::write_with(path, output::Kind::Trace, |file| {
        let mut writer = Writer::new(file, header)?;
        let mut written = Ok(());
        outcome = tell_events(model, simulate, |event| {
            schedule.iter_mut().for_each(|schedule| schedule.add(&event));
            if written.is_ok() {
                written = writer.write(&event);
            }
        });
        outcome.as_ref().map_err(|_| io::ErrorKind::InvalidData)?;
        written
    });
    outcome.and_then(|report| written.map(|()| report))
}

fn tell_events(
    model: &Model,
    simulate: impl FnOnce(Sink<'_>) -> Result<Report>,
    mut tell: impl FnMut(Event),
) -> Result<Report> {
    let report = simulate(&mut |job, made, faults| {
        let accesses = made.iter().map(|made| access_event(model, job.task, made));
        accesses.chain(job_events(model, job, faults)).for_each(&mut tell);
    })?;
    last_events(model, &report).for_each(tell);
    Ok(report)
}

fn access_event(model: &Model, task: TaskId, made: &Made) -> Event {
    let (about, &Made { access, request, enter, leave, length }) = (&model.tasks[task], made);
    let timed = Access { task, request, enter, leave, length: Some(length), ..Access::default() };
    Event::Access(match about.accesses.get(access) {
        Some(access) => Access { resource: Some(access.resource), write: access.write, ..timed },
        None => {
            let Some(transfer) = about.transfers.get(access - about.accesses.len()) else {
                return Event::Wait { task, from: enter, until: leave };
            };
            Access { queue: Some(transfer.queue), write: transfer.send, ..timed }
        }
    })
}

fn job_events(model: &Model, job: &Finished, faults: Faults) -> impl Iterator<Item = Event> {
    let &Finished { task, arrival, start, finish, cpu, execution, waits, mode } = job;
    let mode = (!model.tasks[task].pattern.modes().is_empty()).then_some(mode.into());
    let bad = Event::BadReads { task, torn: faults.torn, overwritten: faults.wrong };
    let job = Event::Job(Job { task, arrival, start, finish, execution, cpu: Some(cpu), waits, mode });
    [job].into_iter().chain((faults != Faults::default()).then_some(bad))
}

fn last_events(model: &Model, report: &Report) -> impl Iterator<Item = Event> {
    let at = report.end;
    let unfinished = report.unfinished.iter().flat_map(move |&Pending { task, arrival, start, ref made }| {
        let accesses = made.iter().map(move |made| access_event(model, task, made));
        accesses.chain([Event::Unfinished(Unfinished { task, arrival, count: 1, at, start })])
    });
    unfinished.chain([Event::End { at, ending: Ending::Completed }])
}
