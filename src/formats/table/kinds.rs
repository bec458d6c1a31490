//! Tests of each kind of table that could be misread without a word.

use crate::formats::testing::{import, model, refused, says, settings};

/// The model's settings on one line, with no quotes.
#[track_caller]
fn read(text: &str, words: &str) -> String {
    settings(&model(&[text], words))
        .replace(" = ", "=")
        .replace('"', "")
        .replace("\n\n[[task]]", " |")
        .replace('\n', " ")
}

#[test]
fn each_layout_gives_the_same_task() {
    for text in [
        "Name,Period (ms),Execution time (ms),,Deadline (ms)\n,,min,max,\na,10,1,2,8\n",
        "Name,Period (ms),WCET (ms),Deadline (ms),Deadline type\na,10,2,8,hard\n",
        ",Timing (ms),,\nName,Period,WCET,Deadline\na,10,2,8\n",
        "Task name   Period (ms)   WCET (ms)   Hard deadline (ms)\na   10   2   8\n",
        "# name T C D\na 10ms 2 ms 8ms\n",
        "Task,a\nPeriod (ms),10\nWCET (ms),2\nDeadline (ms),8\n",
        "All times in ms\nN,Period,WCET,Deadline,Stack,Max gap\na,10,1-2,8,512,-1\n",
        "Name,Period,Unit,WCET,Unit,Deadline (ms)\na,10,ms,2000,us,8\n",
        "Task,Period (ms),Avg exec (ms),Max exec (ms),Response time (ms),Deadline (ms)\na,１０,1,2,4,8\n",
        "Name;Zykluszeit [ms];Laufzeit [µs];Frist [ms]\na;10;2.000;8\n",
        "time_unit: ms\ndefaults:\n  period: 10\ntasks:\n  - name: a\n    wcet: {min: 1, max: 2}\n    deadline: {value: 8, unit: ms}\n",
        "```yaml\nsystem:\n  name: x\n  tasks:\n    - name:\u{a0}a\n      timing: {period: 10ms, wcet: 2ms, deadline: 8ms}\n```\n",
        r#"{"tasks": {"a": {"rateHz": 100, "wcetUs": 2000, "deadline": "8ms", "offset": null}}}"#,
    ] {
        assert_eq!(read(text, ""), "format=1 cores=1 | name=a period=10ms wcet=2ms deadline=8ms ", "{text}");
    }
}

#[test]
fn what_could_affect_timing_stops_the_import_until_an_option_settles_it() {
    let plain = "name,period_ms,wcet_ms";
    for (text, cause, words, result) in [
        (
            format!("{plain},Grenze (ms)\na,10,2,4\n"),
            "f:1: the column `Grenze (ms)`",
            "--column deadline=Grenze",
            "deadline=4ms",
        ),
        (format!("{plain},Response time\na,10,2,4\n"), "--column deadline=", "--without unknown", "wcet=2ms"),
        (format!("{plain},runtime_ms\na,10,2,3\n"), "is more demanding", "--column wcet=runtime", "wcet=3ms"),
        (format!("{plain},Resource\na,10,2,x\n"), "cores or locks", "--column core=Resource", "core=0"),
        (
            format!("{plain},Depends on\na,10,2,\nb,5,1,a\n"),
            "another period",
            "--without unknown",
            "name=b period=5ms",
        ),
        (format!("{plain},Mutex\na,10,2,x\n"), "for how long", "--without locks", "wcet=2ms"),
        (format!("{plain}\n#a,10,2\nb,10,1\n"), "f:2: the row `#a`", "--commented keep", "name=#a"),
        (
            format!("{plain},deadline_ms\na,10,2,#N/A\n"),
            "is an error",
            "--column ignore=deadline",
            "wcet=2ms",
        ),
        (format!("{plain},deadline_ms\na,10,2,TBD\n"), "`TBD`", "--column ignore=4", "wcet=2ms"),
        (
            "name,period_ms,load %\na,10,0.25\n".into(),
            "percentage or a fraction",
            "--column utilization=load",
            "wcet=25us",
        ),
        (
            "a,1ms,5ms,9ms\n".into(),
            "no header",
            "--column wcet=2 --column deadline=3",
            "period=9ms wcet=1ms deadline=5ms",
        ),
        ("name\tperiod_ms\twcet_ms\na\t4.000\t350\n".into(), "--decimal", "--decimal comma", "period=4s"),
        (
            "name\tperiod_ms\twcet_ms\na\t4.000\t3\nb\t4.000\t3\n".into(),
            "verdict depends",
            "--decimal point",
            "period=4ms",
        ),
        (
            format!("{plain},priority\na,10,5,2\nb,100,20,1\nc,200,1,3\n"),
            "--most-urgent",
            "--most-urgent largest",
            "priority=3",
        ),
        (
            r#"{"tick": 5, "tasks": [{"period": "1s", "wcet": "1ms"}]}"#.into(),
            "`tick` could affect",
            "--column ignore=tick",
            "period=1s",
        ),
    ] {
        refused(&[&text], "", &[cause]);
        says(read(&text, words), &[result]);
    }
    refused(&[format!("z,5,1\n{plain}\na,10,2\n")], "", &["f:1:", "above the header"]);
}

#[test]
fn a_doubt_that_changes_no_verdict_is_only_stated() {
    let imported =
        import(&["name,period_ms,wcet_ms,priority\na,10,1,2\nb,100,1,1\nc,200,1,3\n"], "").unwrap();
    says(imported.account.text(), &["in 2 of 3 pairs"]);
}

#[test]
fn a_row_with_times_of_its_own_is_a_task_whatever_its_name() {
    let model = model(&["name,period_ms,wcet_ms\nmean,10,1\n#2 pump,20,2\nsum,40,4\nTotal,70,7\n"], "");
    assert!(model.tasks.iter().map(|task| &task.name).eq(["mean", "#2 pump", "sum"]));
}

#[test]
fn the_contents_settle_letters_and_missing_headers() {
    for (text, result) in [
        ("t c d p\n1 2 8 10\n2 5 20 25\n", "name=2 period=25ms wcet=5ms deadline=20ms"),
        ("1,10,2\n2,25,5\n", "name=2 period=25ms wcet=5ms"),
        ("name,T,C,D\na,10,2,implicit\n", "period=10ms wcet=2ms"),
        (r#"[{"period": [10, 20], "wcet": [1, 2]}]"#, "period=10ms arrival=sporadic max_gap=20ms wcet=2ms"),
        ("a;2;10\nb;5;25\n", "name=b period=25ms wcet=5ms"),
        ("T,C,P\nx,2,10\n", "name=x period=10ms wcet=2ms"),
    ] {
        says(read(text, "--unit ms"), &[result]);
    }
}

#[test]
fn locks_joins_bursts_modes_and_words_reach_the_model() {
    for (text, result) in [
        (
            "name,T,C,Resource,CS,Protocol\na,9,4,m,1,PIP\na,9,4,n,2,PIP\n",
            "writes=[{ resource=m, length=1ms }, { resource=n, length=2ms }]",
        ),
        ("name,T,C,Locks,CS\na,99,40,\"m,n\",\"10,20\"\n", "resource=n, length=20ms"),
        ("name,T,C,Lock,Protocol\na,9,4,m: 1,PIP\n", "mechanism=inherit"),
        ("name,T,C,After\na,9,1,\nb,,1,a\nc,,1,a\nd,,1,\"b, c\"\n", "name=d after=[b, c]"),
        ("name,T,C,Burst,Burst gap\na,9,1,3,2\n", "burst={ count=3, gap=2ms }"),
        (
            "name,Mode,T,C\na,fast,2,1\na,slow,8,3\n",
            "modes=[{ period=2ms, wcet=1ms }, { period=8ms, wcet=3ms }]",
        ),
        (
            "name,Min. inter-arrival,C,Non-preemptive\na,9,1,yes\n",
            "arrival=sporadic wcet=1ms preemptive=false",
        ),
        ("name,T,C,Policy\na,20,1,RM\nb,9,1,RM\n", "priority=1 | name=b period=9ms wcet=1ms priority=2"),
        (
            "tasks:\n  - name: a\n    T: 9\n    C: 4\n    sections: [{resource: m, length: 1}]\n",
            "resource=m, length=1ms",
        ),
    ] {
        says(read(text, "--unit ms"), &[result]);
    }
    let words = model(&["name,T,C,priority\na,9,1,Low\nb,99,1,High\n"], "--unit ms --most-urgent smallest");
    assert!(words.tasks.raw[0].priority < words.tasks.raw[1].priority);
}

#[test]
fn a_format_that_is_not_read_is_named_with_a_way_in() {
    for (text, parts) in [
        ("OIL_VERSION = \"2.5\";\nCPU c { TASK a { PRIORITY = 1; }; };", ["OSEK OIL", "CYCLETIME"]),
        ("<?xml version='1.0'?><AUTOSAR/>", ["ARXML", "Amalthea"]),
        ("thread t properties Dispatch_Protocol => Periodic; end t;", ["AADL", "Compute_Execution_Time"]),
    ] {
        refused(&[text], "", &parts);
    }
}
