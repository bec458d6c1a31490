//! The bounds against schedules that are played tick by tick.
