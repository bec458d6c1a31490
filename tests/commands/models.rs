//! Reading model files: good ones in every form, and the messages for bad ones.

use encoding_rs::{Encoding, SHIFT_JIS, WINDOWS_1251, WINDOWS_1252};

use crate::folder::Folder;

const PEDAL: &str = include_str!("../fixtures/model-1.toml");

#[test]
fn each_bad_model_gets_its_message() {
    insta::glob!("bad_models/*.toml", |path| {
        let printed = Folder::with(std::fs::read(path).unwrap()).run("analyze model.toml", 2);
        assert_eq!(printed.out, "");
        insta::assert_snapshot!(printed.err);
    });
}

#[test]
fn a_model_reads_the_same_however_it_was_saved() {
    let text = PEDAL.replace("\"50us\"", "\"50 µs\"");
    let utf16 = |bytes: fn(u16) -> [u8; 2], mark: &str| {
        format!("{mark}{text}").encode_utf16().flat_map(bytes).collect::<Vec<u8>>()
    };
    let clean = Folder::with(PEDAL).json("analyze model.toml", 0);
    for bytes in [
        format!("\u{feff}{text}").into_bytes(),
        text.replace('\n', "\r\n").into_bytes(),
        text.replace('\n', "\r\r\n").into_bytes(),
        text.replace('\n', "\r").into_bytes(),
        text.chars().map(|letter| letter as u8).collect(),
        utf16(u16::to_le_bytes, "\u{feff}"),
        utf16(u16::to_be_bytes, "\u{feff}"),
        text.replace("\"msrp\"", "\"MSRP\"").replace("[\"position\"]", "\"position\"").into_bytes(),
        text.replace("core = 1", "core = [1]\ninterrupt = false\nsuspends = \"0ms\"").into_bytes(),
    ] {
        assert_eq!(Folder::with(bytes).json("analyze model.toml", 0), clean);
    }
    let unmarked = Folder::with(utf16(u16::to_le_bytes, "")).run("analyze model.toml", 2);
    assert!(unmarked.err.contains("byte-order mark"));
}

#[test]
fn a_rewrite_keeps_the_bytes_of_comments_in_any_encoding() {
    let encoded = |encoding: &'static Encoding, text| encoding.encode(text).0.into_owned();
    for comment in [
        encoded(WINDOWS_1251, "Быстрый контур управления"),
        encoded(WINDOWS_1252, "Zündung – 90° ± 2"),
        // The second byte of 表 is a backslash. The last two letters each have another, more usual code.
        [&encoded(SHIFT_JIS, "高速ループの表示")[..], b"\x87\x90\xed\x40"].concat(),
        // UTF-8, and far below it a byte that is not.
        [&"é".repeat(9000).into_bytes()[..], b"\xff"].concat(),
    ] {
        let model = |core: &str, last: &str| {
            let text = format!(
                "# @\r\nformat = 1\r\ncores = 1\r\n[[task]] #@\r\nname = 'a'\r\nperiod = '5ms'\r\n\
                 core = {core} # @ # @\r\nwcet = '1ms'\r\n{last}"
            );
            text.split('@').map(str::as_bytes).collect::<Vec<_>>().join(&comment[..])
        };
        let folder = Folder::with(model("[0]", ""));
        folder.run("plan model.toml -o model.toml", 0);
        assert_eq!(std::fs::read(folder.path("model.toml")).unwrap(), model("0", "priority = 1\r\n"));
    }
}

#[test]
fn the_schema_requires_what_the_reader_does_and_the_manual_has_its_keys() {
    let folder = Folder::with(include_str!("../fixtures/every-key.toml"));
    let schema: serde_json::Value = serde_json::from_str(&folder.run("schema", 0).out).unwrap();
    assert_eq!(schema["required"], serde_json::json!(["format", "cores"]));
    let manual = [
        include_str!("../../docs/model.md"),
        include_str!("../../docs/startup.md"),
        include_str!("../../docs/splitting.md"),
    ]
    .concat();
    for kind in ["task", "function", "resource", "queue", "chain", "step"] {
        let table = &schema["$defs"][kind];
        let message =
            Folder::with(format!("format = 1\ncores = 1\n[[{kind}]]\n")).run("analyze model.toml", 2).err;
        for key in table["properties"].as_object().unwrap().keys() {
            let is_required = ["period", "wcet"].contains(&key.as_str())
                || table["required"].as_array().unwrap().iter().any(|one| one == key);
            assert_eq!(message.contains(&format!("this {kind} has no `{key}`")), is_required, "{kind}.{key}");
            assert!(manual.contains(&format!("`{key}`")), "the manual lacks {kind}.{key}");
            assert!(
                folder.read("model.toml").contains(&format!("\n{key} = ")),
                "every-key.toml lacks {kind}.{key}"
            );
        }
        assert!(!message.contains("= ..."), "a required key has no example: {message}");
    }
    folder.run("plan model.toml", 0);
}

#[test]
fn input_past_a_limit_is_refused() {
    let refusal = |contents: Vec<u8>| Folder::with(contents).run("analyze model.toml", 2).err;
    assert!(refusal(vec![b' '; (32 << 20) + 1]).contains("larger than the limit of 32 MiB"));
    assert!(
        refusal(format!("format = 1\ncores = 1\n{}", "[[task]]\n".repeat(10_001)).into())
            .contains("the limit is 10000")
    );
    assert!(refusal(format!("a = {}", "[".repeat(100_000)).into()).len() < 1000);
    assert!(refusal(b"PK\x03\x04\x00\x00".into()).contains("not a text file"));
    assert!(
        refusal(format!("format = 1\ncores = 1\n{}", "[[task]]\n".repeat(100)).into()).contains("280 more")
    );
}

#[test]
fn a_damaged_model_is_an_error_or_a_result_and_never_a_panic() {
    let pieces = [
        "\"",
        "[",
        "]",
        "{",
        "}",
        "=",
        "\n",
        ",",
        "0",
        "-1",
        "µ",
        "9223372036854775807",
        "\"1000000s\"",
        "\"1ns\"",
        "flow = true\n",
    ];
    let mut random = fastrand::Rng::with_seed(1);
    let mut analysed = 0;
    for _ in 0..5000 {
        let mut words: Vec<&str> = PEDAL.split_inclusive([' ', '\n']).filter(|word| *word != " ").collect();
        for _ in 0..random.usize(1..3) {
            let (at, other) = (random.usize(..words.len()), random.usize(..words.len()));
            words[at] = if random.bool() { words[other] } else { pieces[random.usize(..pieces.len())] };
        }
        let model = hemiola::Model::parse("damaged", &words.concat());
        match model.and_then(|model| hemiola::analyze(&model, &hemiola::Platform::default())) {
            Ok(_) => analysed += 1,
            Err(error) => assert!(error.to_string().contains("damaged:"), "{error}"),
        }
    }
    assert!(analysed > 100);
}
