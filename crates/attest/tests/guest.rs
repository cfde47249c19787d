//! configfs-tsm, against a folder that behaves as the kernel's does.

use std::fs::{self, File};
use std::io::Write;
use std::process::Command;

use dethrone_attest::guest::TsmReport;

#[cfg(test)]
fn quoted(provider: &str, writes: u32) -> Result<Vec<u8>, String> {
    let reports = tempfile::tempdir().unwrap();
    let report = TsmReport::create(reports.path()).unwrap();
    let folder = reports.path().read_dir().unwrap().next().unwrap().unwrap().path();
    fs::write(folder.join("provider"), format!("{provider}\n")).unwrap();
    fs::write(folder.join("generation"), "4\n").unwrap();
    assert!(Command::new("mkfifo").arg(folder.join("outblob")).status().unwrap().success());
    if provider == "tdx_guest" {
        std::thread::spawn(move || {
            let mut outblob = File::options().write(true).open(folder.join("outblob")).unwrap();
            fs::write(folder.join("generation"), format!("{}\n", 4 + writes)).unwrap();
            outblob
                .write_all(&[b"quote of ", &fs::read(folder.join("inblob")).unwrap()[..]].concat())
                .unwrap();
        });
    }
    report.quote(&[7; 64]).map_err(|error| error.to_string())
}

#[test]
fn a_quote_counts_only_if_it_is_from_tdx_and_of_our_data() {
    assert_eq!(quoted("tdx_guest", 1), Ok([&b"quote of "[..], &[7; 64]].concat()));
    assert!(quoted("tdx_guest", 2).unwrap_err().contains("something else wrote"));
    assert!(quoted("sev_guest", 1).unwrap_err().contains("its provider is sev_guest"));
}
