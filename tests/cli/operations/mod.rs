//! Running a contest for a long time: standings, seasons, keys, liveness, backups and the disk.

mod disk;
mod keys;
mod liveness;
mod moving;
mod seasons;
mod standings;

use serde_json::Value;

use crate::support::Scratch;

impl Scratch {
    /// Queues an entry of each skill in the arena `a`. Its other file says whose it is.
    pub fn queue(&self, entries: &[(&str, u32)]) -> &Self {
        for (name, skill) in entries {
            self.write(&format!("{name}/skill"), skill.to_string())
                .write(&format!("{name}/note"), format!("notes of {name}"));
            assert_eq!(self.submit(name, name), "queued");
        }
        self
    }

    /// The named fields of each row of the standings.
    fn standings(&self, options: &str, pointers: &[&str]) -> Value {
        let table = self.in_arena(format!("standings --json {options}").trim()).json();
        let row = |row: &Value| {
            Value::from_iter(pointers.iter().map(|pointer| row.pointer(pointer).cloned()))
        };
        table["standings"].as_array().unwrap().iter().map(row).collect()
    }
}
