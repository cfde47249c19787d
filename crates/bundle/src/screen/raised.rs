//! What can be told of an entry's failure without quoting it: the exception's type, and its place.
//!
//! An entry writes its own error messages, and could put a private task in one. Each of these two facts is only
//! a choice among what its author already knows.

use crate::Bundle;

/// The exceptions of Python itself, and the commonest of its library's, by their names without `Error`.
const STANDARD: &str = "Arithmetic Assertion Attribute BlockingIO BrokenPipe Broker Buffer Cancelled Connection \
    ConnectionRefused EOF FileExists FileNotFound FloatingPoint Import Indentation Index IsADirectory JSONDecode Key \
    LinAlg Lookup Memory ModuleNotFound Name NotADirectory NotImplemented OS Overflow Permission Recursion Reference \
    Runtime Sdk Statistics Syntax System Tab Timeout Type UnboundLocal Unicode UnicodeDecode UnicodeEncode Value \
    ZeroDivision";
const OTHER_STANDARD: [&str; 4] = ["Exception", "KeyboardInterrupt", "StopIteration", "SystemExit"];

impl Bundle {
    /// The type of exception that `reason` starts with, if that is a standard one or a class of this entry.
    pub fn exception_type<'a>(&self, reason: &'a str) -> Option<&'a str> {
        let name = reason.split(':').next()?.rsplit('.').next()?;
        let is_standard = OTHER_STANDARD.contains(&name)
            || name
                .strip_suffix("Error")
                .is_some_and(|stem| STANDARD.split(' ').any(|known| known == stem));
        let definition = format!("class {name}(");
        let defines = |(path, content): (&str, &[u8])| {
            path.ends_with(".py") && String::from_utf8_lossy(content).contains(&definition)
        };
        (is_standard || self.files().any(defines)).then_some(name)
    }

    /// The innermost place in a traceback that is a line of one of this entry's files.
    pub fn last_own_frame(&self, traceback: &str) -> Option<(&str, usize)> {
        traceback.lines().rev().find_map(|frame| {
            let (written, rest) =
                frame.trim_start().strip_prefix("File \"")?.split_once("\", line ")?;
            let line = rest.split(',').next()?.parse().ok()?;
            // A sandbox keeps an entry in a folder of this name.
            let relative = written.split_once("/entry/").map_or(written, |(_, relative)| relative);
            let (path, content) = self.files().find(|(path, _)| *path == relative)?;
            (1..=content.split(|byte| b"\r\n".contains(byte)).count())
                .contains(&line)
                .then_some((path, line))
        })
    }
}

#[cfg(test)]
mod tests {
    use crate::Bundle;

    fn entry() -> Bundle {
        Bundle::from_iter([
            ("policy.py", "class Lost(Exception):\n    pass\n"),
            ("lib/a.py", "x = 1\n"),
        ])
    }

    #[test]
    fn a_type_is_told_only_if_the_entry_could_not_have_made_it_up_as_it_ran() {
        let types = [
            "KeyError: 'q'",
            "json.decoder.JSONDecodeError: x",
            "Lost",
            "TheQueryIsCatsError: x",
            "it died",
        ];
        let told = types.map(|reason| entry().exception_type(reason));
        assert_eq!(told, [Some("KeyError"), Some("JSONDecodeError"), Some("Lost"), None, None]);
    }

    #[test]
    fn a_place_is_a_real_line_of_the_entrys_own() {
        let frames = "  File \"policy.py\", line 2, in act\n  File \"/tmp/x/entry/lib/a.py\", line 1, in f\n  \
            File \"/usr/lib/policy.py\", line 1\n  File \"policy.py\", line 314159, in secret\n  File \"cats.py\", line 1";
        assert_eq!(entry().last_own_frame(frames), Some(("lib/a.py", 1)));
    }
}
