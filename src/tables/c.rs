//! Written by `.ci/checks/bindings --write`. The C headers document it.
#![allow(dead_code, non_camel_case_types, unsafe_code)]

pub type hm_time = i64;
pub type hm_level = i32;
#[repr(u32)]
#[derive(Debug, Copy, Clone, Hash, PartialEq, Eq)]
pub enum hm_protection {
    HM_CEILING = 0,
    HM_MSRP = 1,
    HM_MPCP = 2,
    HM_CHANNEL = 3,
    HM_WORD = 4,
    HM_QUEUE = 5,
    HM_FLOW = 6,
    HM_INHERIT = 7,
    HM_PLAIN = 8,
    HM_TIMED = 9,
}
#[repr(C)]
#[derive(Debug, Copy, Clone)]
pub struct hm_access_spec {
    pub resource: u32,
    pub ceiling: hm_level,
    pub write: bool,
    pub fast: bool,
    pub count: u32,
    pub length: hm_time,
    pub begin_cost: hm_time,
    pub end_cost: hm_time,
    pub delay: u32,
    pub pins: u32,
    pub buffers: u32,
    pub within: u32,
}
#[repr(u32)]
#[derive(Debug, Copy, Clone, Hash, PartialEq, Eq)]
pub enum hm_communication {
    HM_DIRECT = 0,
    HM_IMPLICIT = 1,
    HM_LET = 2,
}
#[repr(C)]
#[derive(Debug, Copy, Clone)]
pub struct hm_mode {
    pub period: hm_time,
    pub wcet: hm_time,
    pub deadline: hm_time,
}
#[repr(C)]
#[derive(Debug, Copy, Clone)]
pub struct hm_queue_spec {
    pub size: u32,
    pub capacity: u32,
    pub producers: u32,
    pub consumers: u32,
    pub batch: u32,
    pub overwrite: bool,
    pub poll: hm_time,
}
