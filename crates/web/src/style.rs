//! The one style sheet and script, and the policy that admits them and nothing else.

use std::sync::LazyLock;

use base64::prelude::{BASE64_STANDARD, Engine};
use sha2::{Digest, Sha256};

pub const SHEET: &str = concat!(
    include_str!("../templates/style.css"),
    include_str!("../templates/dashboard/style.css")
);

/// The one script, which only a served home page has.
pub const REFRESH: &str = include_str!("../templates/dashboard/refresh.js");

pub static POLICY: LazyLock<String> = LazyLock::new(|| {
    let [sheet, script] = [SHEET, REFRESH].map(|text| BASE64_STANDARD.encode(Sha256::digest(text)));
    format!(
        "default-src 'none'; style-src 'sha256-{sheet}'; script-src 'sha256-{script}'; connect-src 'self'; media-src 'self'; \
         base-uri 'none'; form-action 'self'"
    )
});

/// A fraction as an SVG length.
pub fn percent(fraction: f64) -> String {
    format!("{:.2}%", if fraction.is_nan() { 0.0 } else { fraction.clamp(0.0, 1.0) * 100.0 })
}
