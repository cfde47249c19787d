//! Inputs as changes to valid JSON documents, so that time goes to our code and not to JSON's syntax.
//!
//! The first byte picks a document. Each change is two bytes that pick a node, and then its new value:
//! JSON, or else text. Changes are separated by 0xFF.

use serde_json::Value;

const LONGEST_SEED: usize = 4096;

/// Each with the pointers to its nodes.
pub struct Documents(Vec<(Value, Vec<String>)>);

impl Documents {
    pub fn new(documents: impl IntoIterator<Item = Value>) -> Self {
        let listed = |document| {
            let mut pointers = Vec::new();
            list(&document, String::new(), &mut pointers);
            (document, pointers)
        };
        Self(documents.into_iter().map(listed).collect())
    }

    /// Each leaves its document as it was.
    pub fn seeds(&self) -> Vec<Vec<u8>> {
        let mut seeds = Vec::new();
        for (number, (document, pointers)) in self.0.iter().enumerate() {
            for (at, pointer) in pointers.iter().enumerate() {
                let text = match document.pointer(pointer).unwrap() {
                    Value::String(text) if text.parse::<Value>().is_err() => text.clone(),
                    other => other.to_string(),
                };
                let head = [number, at / 255, at % 255].map(|byte| byte as u8);
                seeds.extend(
                    (text.len() <= LONGEST_SEED).then(|| [&head, text.as_bytes()].concat()),
                );
            }
        }
        seeds
    }

    /// The document's number, and what it has become.
    pub fn changed(&self, input: &[u8]) -> (usize, Value) {
        let (first, changes) = input.split_first().unwrap_or((&0, &[]));
        let number = usize::from(*first) % self.0.len();
        let (mut document, pointers) = (self.0[number].0.clone(), &self.0[number].1);
        for change in changes.split(|&byte| byte == 0xFF) {
            let [high, low, text @ ..] = change else { continue };
            let pointer =
                &pointers[(usize::from(*high) * 255 + usize::from(*low)) % pointers.len()];
            if let Some(node) = document.pointer_mut(pointer) {
                *node = serde_json::from_slice(text)
                    .unwrap_or_else(|_| String::from_utf8_lossy(text).into());
            }
        }
        (number, document)
    }
}

fn list(node: &Value, pointer: String, pointers: &mut Vec<String>) {
    pointers.push(pointer.clone());
    for (at, item) in node.as_array().into_iter().flatten().enumerate() {
        list(item, format!("{pointer}/{at}"), pointers);
    }
    for (key, item) in node.as_object().into_iter().flatten() {
        list(item, format!("{pointer}/{}", key.replace('~', "~0").replace('/', "~1")), pointers);
    }
}
