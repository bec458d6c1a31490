use crate::formats::testing::{TABLE, import, model, refused, rows, says, settings, task, workbook, zip};
use crate::model::{CoreId, Preemption, TaskId};

const MS: u64 = 1_000_000;

#[test]
fn the_same_table_in_any_dress_gives_the_same_model() {
    let plain = model(&[TABLE], "");
    let times: Vec<_> = plain.tasks.iter().map(|task| (task.period, task.wcet, task.deadline)).collect();
    assert_eq!(
        times,
        [(2_500_000, 400_000, 2 * MS), (10 * MS, 1_250_500, 10 * MS), (100 * MS, 12 * MS, 80 * MS)]
    );
    let german = TABLE.replace(',', ";").replace('.', ",").replace("12000", "12.000");
    let (header, body) = TABLE.split_once('\n').unwrap();
    let utf16: Vec<u8> =
        format!("\u{feff}{TABLE}").replace(',', "\t").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let texts = [
        format!("\u{feff}sep=;\r\n{}", german.replace('\n', "\r\n")),
        format!(
            "Timing budget, rev. 3,,\n\n{header}\n,,,\nFast loops\n{body}{header}\nTotal,,13650.5\n# checked\n"
        ),
        TABLE.replace('\n', "\r").replace("12000", "\"12,000\""),
        format!(
            "|{}|\n|---|---|\n{}",
            header.replace(',', " | "),
            body.lines().map(|line| format!("|{}|\n", line.replace(',', " | "))).collect::<String>()
        ),
        format!("name   T   C   D   prio   cpu\n-  ms  us  ms\n{}", body.replace(',', "   ")),
        "CPU ID,priority,deadline,task,rate_hz,execution time\n0,30.0,2 ms,servo,400,0.4ms\n\
         0,20,n/a,filter,0.1kHz,1ms + 250.5 µs\n1,10,8e-2s, \"télémétrie\",10,=13ms-1ms\n"
            .into(),
    ];
    let encoded = [utf16, encoding_rs::WINDOWS_1252.encode(TABLE).0.into_owned()];
    for bytes in texts.map(String::into_bytes).into_iter().chain(encoded) {
        assert_eq!(settings(&model(&[&bytes], "")), settings(&plain), "{}", String::from_utf8_lossy(&bytes));
    }
}

#[test]
fn doubt_is_an_error_that_names_the_place_and_the_option() {
    for (text, parts, words) in [
        ("name,period_ms,wcet\n\na,5,1\n", &["f:3:", "`wcet` has no unit", "--unit"][..], "--unit us"),
        ("name;period_ms;wcet_us\na;5;1,250\n", &["`1,250`", "--decimal comma"], "--decimal comma"),
        ("name;period_ms;wcet_us\na;5;1.250\n", &["`1.250`", "--decimal point"], "--decimal point"),
        ("name,period_ms,wcet (cycles)\na,5,1000\n", &["counts cycles", "--clock"], "--clock 1MHz"),
        (
            "name,period_ms,effort_us\na,5,1\n",
            &["no column gives the execution time", "--column"],
            "--column wcet=effort",
        ),
        ("name,period_ms,wcet_us\na,5,1\nb,,1\n", &["no period: `b`"], "--without unbounded"),
        ("name,period_ms,wcet_us\na,5,1\nb\n", &["no execution time: `b`"], "--without unbounded"),
        ("name,rate_hz,wcet_us\na,5,1\nb,MAIN,1\n", &["`MAIN`", "`b`"], "--without unbounded"),
        ("name,period_ms,wcet_us,policy\na,5,1,EDF\n", &["`EDF`: `a`"], "--without schedulers"),
        ("name,period_ms,wcet_us,blocking_us\na,5,1,2\n", &["blocking time"], "--without locks"),
    ] {
        refused(&[text], "", parts);
        assert_eq!(model(&[text], words).tasks.len(), 1, "{text}");
    }
    for (text, cause) in [
        ("name,period_ms,wcet_ms\na,2,5,1,5\n", "more cells than the header"),
        ("name,period_ms,wcet_ms\n\"a,5,1\nb,5,1\n", "f:2: a quote opens"),
        ("name,period_ms,wcet_ms\na,5,-1\n", "is negative"),
        ("name,period_ms,wcet_ms\na,5,1-May\n", "is not a number"),
        ("name,period_ms,wcet_ms\na,1e30,1\n", "the period of `a`"),
        ("name,period_ms,wcet_ms,WCET (us)\na,5,1,1\n", "could be the wcet"),
        ("task id,job id,arrival min,cost max\n1,1,0,2\n", "single jobs"),
        ("a,5,1,7\nb,5,1,8\n", "no header"),
        ("name,period,wcet\n", "has no tasks"),
    ] {
        refused(&[text], "--unit ms", &[cause]);
    }
}

#[test]
fn rounding_adds_load() {
    let model = model(&["rate,wcet_ns,utilization %\n3,0.2,\n100,,12.5\n"], "");
    let times: Vec<_> = model.tasks.iter().map(|task| (task.name.as_str(), task.period, task.wcet)).collect();
    assert_eq!(times, [("task1", 333_333_333, 1), ("task2", 10 * MS, 1_250_000)]);
}

#[test]
fn the_direction_of_priorities_has_a_stated_reason() {
    for (header, words, expected, reason) in [
        (
            "priority",
            "",
            [5, 1],
            "smallest priority is the most urgent, because that puts the shorter deadline first in 1 of 1",
        ),
        ("priority (higher is more urgent)", "", [1, 5], "says so, though"),
        ("priority", "--most-urgent largest", [1, 5], "--most-urgent smallest reverses it"),
    ] {
        let imported =
            import(&[format!("name,period_ms,wcet_ms,{header}\na,5,1,1\nb,50,1,5\n")], words).unwrap();
        assert_eq!(imported.model.choices().unwrap().priority.raw, expected);
        says(imported.account.text(), &[reason]);
    }
}

#[test]
fn cores_go_by_name_or_number() {
    for (cells, count, expected) in [
        (["Core 10", "core_2", "CORE 10"], 2, [&[1][..], &[0], &[1]]),
        (["1", "2", "any"], 2, [&[0], &[1], &[0, 1]]),
        (["3", "0-1", "\"0,2\""], 4, [&[3], &[0, 1], &[0, 2]]),
    ] {
        let model = model(
            &[format!("T,C,core\n{}", cells.map(|core| format!("5,1,{core}\n")).concat())],
            "--unit ms",
        );
        assert_eq!(model.cores, count);
        let found = model.tasks.iter().map(|task| task.cores.iter().map(|core| core.0).collect::<Vec<_>>());
        assert!(found.eq(expected), "{cells:?}");
    }
}

#[test]
fn handlers_waits_followers_and_companion_tables_reach_the_model() {
    let tasks = "name,type,period,wcet,suspension,after,core\nirq,ISR,1,0.1,0.2,,fast\nread,sporadic,10,1,2,,slow\n\
                 plan,,20,1,,,fast\nact,,,1,,plan,slow\n";
    let cores = "core;speed;scheduler\nslow;0,5;spnp\nfast;1;RM\n";
    let model = model(&["chain,deadline,members\nloop,90,plan,act\n", tasks, cores], "--unit ms");
    let read = task(&model, "read");
    assert_eq!(
        (&read.wcets.raw[..], read.suspends(), read.preemption(), read.max_gap()),
        (&[2 * MS, MS][..], 2 * MS, Preemption::Never, None)
    );
    assert!(model.tasks.raw[0].is_handler() && model.tasks.raw[3].after().contains(&TaskId(2)));
    assert_eq!(
        (&model.chains.raw[0].tasks[..], model.chains.raw[0].deadline),
        (&[TaskId(2), TaskId(3)][..], Some(90 * MS))
    );
    assert_eq!((model.tasks.raw[0].wcet_on(CoreId(1)), model.tasks.raw[0].suspends()), (300_000, 0));
    refused(&[cores], "", &["lists cores, and no tasks"]);
    refused(
        &["T,C,component\n9,1,cam\n", "component,budget,period\ncam,1,2\n"],
        "--unit ms",
        &["within the budget"],
    );
}

#[test]
fn any_name_stays_text_and_no_row_is_lost() {
    let model = model(&["name,period_ms,wcet_ms\n\"a\"\"\\\nb\",5,1\nx,5,1\nx,5,1\n#1,5,1\n"], "");
    assert!(model.tasks.iter().map(|task| &task.name).eq(["a\"\\ b", "x", "x#2", "#1"]));
}

#[test]
fn a_workbook_gives_its_numbers_as_they_are_shown() {
    let with = |wcet: &str| {
        rows(&[
            &["Budget"],
            &["Task", "<c r='C2' t='s'><v>0</v></c>", "WCET"],
            &["a", "<c r='C3'><v>1.25</v></c>", wcet],
        ])
    };
    let formula = with("<c><f>0.1+0.2</f><v>0.30000000000000004</v></c>");
    let imported =
        import(&[workbook(&[("Notes", &rows(&[&["see below"]])), ("Tasks", &formula)])], "--unit ms")
            .unwrap();
    assert_eq!((imported.model.tasks.raw[0].period, imported.model.tasks.raw[0].wcet), (1_250_000, 300_000));
    says(imported.account.text(), &["sheets: `Notes`"]);
    let both = [workbook(&[("A", &formula), ("B", &with("<c s='2'><v>7</v></c>"))])];
    refused(&both, "--unit ms", &["`A` and `B`", "--sheet"]);
    assert_eq!(model(&both, "--unit ms --sheet b").tasks.raw[0].wcet, 7000);
    refused(
        &[workbook(&[("A", &with("<c s='1'><v>45413</v></c>"))])],
        "--unit ms",
        &["f[A]:3:", "is a date"],
    );
    refused(&[&both[0][..both[0].len() / 2]], "", &["damaged or cut short"]);
    refused(&[b"\xd0\xcf\x11\xe0"], "", &["damaged"]);
}

#[test]
fn a_cell_with_no_number_in_it_is_not_taken_for_an_empty_one() {
    for (deadline, cause) in [
        ("<c t='e'><v>#REF!</v></c>", "f[A]:2:"),
        ("<c t='e'><v>#SPILL!</v></c>", "f[A]: a cell holds the error `#SPILL!`"),
        ("<c><f>B2/2</f></c>", "is a formula with no saved value"),
        ("<c r='A2'><v>1</v></c>", "damaged"),
    ] {
        refused(
            &[workbook(&[("A", &rows(&[&["T", "C", "D"], &["5", "1", deadline]]))])],
            "--unit ms",
            &[cause],
        );
    }
}

#[test]
fn a_workbook_takes_no_room_for_what_it_only_claims() {
    let far = rows(&[&["T", "C"], &["5", "1"], &["<c r='XFD1048576' t='str'><v># end</v></c>"]]);
    assert_eq!(model(&[workbook(&[("A", &far)])], "--unit ms").tasks.len(), 1);
    for (part, text, cause) in [
        ("sharedStrings", "<sst uniqueCount='4000000000'/>".to_owned(), "damaged"),
        ("styles", format!("<s>{}</s>", "<xf/>".repeat(140_000)), "131072 styles"),
        ("styles", format!("<s><numFmt formatCode='{}'/></s>", "0".repeat(2000)), "in a number format"),
    ] {
        refused(
            &[zip(&[("xl/workbook.xml".into(), String::new()), (format!("xl/{part}.xml"), text)])],
            "",
            &[cause],
        );
    }
}

#[test]
fn a_table_past_a_limit_is_refused() {
    refused(&[format!("T,C\n{}", "5,1\n".repeat(10_001))], "--unit ms", &["limit of 10000 tasks"]);
    refused(&[format!("T,C\n{}", ",".repeat(20_000))], "", &["16384 columns"]);
}
