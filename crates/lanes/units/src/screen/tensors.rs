//! Whether a safetensors file has exactly the contract's tensors. Only its header is read.

use std::io::Read;

use dethrone_bundle::screen::Finding;
use safetensors::tensor::Metadata;

use crate::Shapes;

/// Room for some 100,000 tensors.
const MAX_HEADER_BYTES: u64 = 16 << 20;
const DIFFERENCES_SHOWN: usize = 20;

/// Reads each tensor's shape from the header of a safetensors file.
///
/// `size` is that of the whole file. The tensors must cover its data exactly.
pub fn read_shapes(mut content: impl Read, size: u64) -> Result<Shapes, String> {
    let mut length = [0; 8];
    content.read_exact(&mut length).map_err(|_| "it is too short to be a safetensors file")?;
    let length = u64::from_le_bytes(length);
    if length > MAX_HEADER_BYTES.min(size.saturating_sub(8)) {
        return Err(format!(
            "it does not start with a safetensors header of up to {} MiB",
            MAX_HEADER_BYTES >> 20
        ));
    }
    let mut header = vec![0; length as usize];
    content.read_exact(&mut header).map_err(|error| error.to_string())?;
    let metadata: Metadata = serde_json::from_slice(&header)
        .map_err(|error| format!("its safetensors header is malformed: {error}"))?;
    let declared = metadata.data_len() as u64;
    let present = size - 8 - length;
    if declared != present {
        return Err(format!(
            "its header describes {declared} bytes of tensors, but {present} follow it"
        ));
    }
    Ok(metadata.tensors().into_iter().map(|(name, tensor)| (name, tensor.shape.clone())).collect())
}

pub(super) fn compare(path: &str, found: Result<Shapes, String>, wanted: &Shapes) -> Vec<Finding> {
    let found = match found {
        Ok(found) => found,
        Err(problem) => {
            return vec![Finding::reject(
                "weights",
                path,
                problem,
                "Save it with the safetensors library, and copy it whole.",
            )];
        }
    };
    let wrong = wanted.iter().filter_map(|(name, shape)| match found.get(name) {
        None => Some(format!("it lacks the tensor {name}")),
        Some(other) => (other != shape)
            .then(|| format!("the tensor {name} is {other:?}, and must be {shape:?}")),
    });
    let extra = found.keys().filter(|name| !wanted.contains_key(*name));
    let all = wrong.chain(extra.map(|name| format!("the contract has no tensor {name}")));
    let finding = |reason| {
        Finding::reject(
            "tensors",
            path,
            reason,
            "Keep the contract's architecture: change only the values.",
        )
    };
    all.take(DIFFERENCES_SHOWN).map(finding).collect()
}
