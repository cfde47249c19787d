//! The same data in each of its forms.

#![allow(clippy::unwrap_used)]

use std::io::Write;

use dethrone_input::{json_rows, python_strings, read_text, records};
use flate2::Compression;
use flate2::write::GzEncoder;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};

fn gzip(content: &[u8]) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
    encoder.write_all(content).unwrap();
    encoder.finish().unwrap()
}

fn read(content: &[u8]) -> Result<String, String> {
    let mut file = tempfile::NamedTempFile::new().unwrap();
    file.write_all(content).unwrap();
    read_text(file.path(), 1).map_err(|error| error.to_string())
}

#[test]
fn gzip_is_unpacked_whole_and_within_the_limit() {
    let joined = [gzip("\u{feff}one\n".as_bytes()), gzip(b"two\n")].concat();
    assert_eq!(read(&joined).unwrap(), "one\ntwo\n");
    assert!(read(&joined[..joined.len() - 3]).unwrap_err().contains("gzip data is damaged"));
    assert!(read(&gzip(&[b'a'; 2 << 20])).unwrap_err().contains("over the limit of 1 MiB"));
}

#[test]
fn another_format_is_named() {
    let tar = [&b"run.txt"[..], &[0; 250], b"ustar\x0000", &[0; 300]].concat();
    for (content, name) in [
        (&b"PAR1\x15\x00\x15\xff"[..], "Parquet"),
        (b"PK\x03\x04\x14\x00\x00\x00\x08\x00", "ZIP"),
        (b"\x28\xb5\x2f\xfd\x00\x58", "Zstandard"),
        (&gzip(&tar), "Tape Archive"),
    ] {
        let message = read(content).unwrap_err();
        assert!(message.contains(name) && !message.contains("UTF-8"), "{message}");
    }
    assert!(read(b"one\ncaf\xe9\n").unwrap_err().contains("line 2 is not UTF-8"));
}

#[test]
fn a_fault_is_given_its_line_in_the_file() {
    let rows = json_rows("[\n{\"n\": 1},\n\n{\n\"n\": \"x\"}\n]").unwrap();
    assert_eq!([rows[0].line, rows[1].line], [2, 4]);
    assert_eq!(rows[1].parse::<std::collections::BTreeMap<String, u8>>().unwrap_err().line, 5);
    assert_eq!(json_rows("{}\n{\"n\": }\n{}").unwrap_err().line, 2);
    assert_eq!(records("a,b\r\n\r\n1,2\r\n1,2,3\r\n", &["a"]).unwrap_err().line, 4);
    assert!(records("a,A\n1,2\n", &["a"]).unwrap_err().problem.contains("two fields"));
}

#[test]
fn a_list_in_a_cell_gives_its_strings() {
    let numpy = "['a: b' \"it's\"\n 'c\\\\d\\n\\xa0' '']";
    assert_eq!(python_strings(numpy).unwrap(), ["a: b", "it's", "c\\d\n\u{a0}", ""]);
    let mapping = "{'text': array(['1976'], dtype=object), 'answer_start': array([5])}";
    assert_eq!(python_strings(mapping).unwrap(), ["1976"]);
    assert_eq!(python_strings("the 'old' mill"), None);
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

    #[test]
    fn every_form_gives_the_same_records(
        cells in prop::collection::vec(["[a-z]([a-z,;\t\"\n é]{0,8}[a-z])?"; 2], 1..5),
        separator in "[,;\t]",
    ) {
        let objects: Vec<_> = cells.iter().map(|[id, text]| json!({"id": id, "text": text})).collect();
        let quoted = |cell: &str| format!("\"{}\"", cell.replace('"', "\"\""));
        let rows = cells.iter().map(|[id, text]| format!("{}{separator}{}\r\n", quoted(text), quoted(id)));
        let forms = [
            format!("{:#}", json!(objects)),
            objects.iter().map(|object| format!("{object}\n\n")).collect(),
            format!(" Text{separator}ID\n{}", rows.collect::<String>()),
        ];
        for form in forms {
            let read = records(&form, &["id"]).unwrap().into_iter().map(|it| Value::from(it.fields));
            prop_assert_eq!(read.collect::<Vec<_>>(), objects.clone());
        }
    }
}
