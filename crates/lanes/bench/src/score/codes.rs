//! What each code in an epoch's report means, in a sentence.

/// A rejection's or the guard's code, in words. What follows its colon is kept, in brackets.
pub(crate) fn describe(code: &str) -> String {
    let (name, subject) = code.split_once(':').unwrap_or((code, ""));
    let sentence = match name {
        "download_outage" => "Its files could not be fetched, which is not its fault",
        "unpinned_revision" => "Its commitment names no exact revision",
        "artifact_unavailable" => "Its source or weights are not public, or are too large",
        "bad_commit" => "Its files are not those that it committed to",
        "produce_error" => "Its proof or trace cannot be read",
        "no_proof" => "It published no proof for this epoch",
        "bad_platform_quote" => "Its hardware quote is missing or false",
        "mock_quote_rejected" => "It ran outside real attested hardware",
        "measurement_mismatch" | "report_data_mismatch" => "Its quote is of another proof",
        "unapproved_runtime" => "It ran in an image, or on a suite, that is not approved",
        "unconfined_agent" => "Its agent ran outside the sandbox",
        "epoch_nonce_mismatch" => "Its proof is of another epoch",
        "hotkey_mismatch" => "Its proof is another miner's",
        "artifact_binding_mismatch" => "Its proof is of other files than it committed to",
        "bad_cost" => "Its total cost is negative",
        "unexpected_task" => "It answered a task that was not dealt",
        "duplicate_result" => "It answered a task twice",
        "no_proof_commit" => "It did not commit to a proof in this epoch",
        "commit_out_of_window" => "It committed to its proof too late",
        "commit_mismatch" => "It committed to another proof than it published",
        "trace_mismatch" | "calls_mismatch" | "cost_mismatch" => {
            "Its trace of calls does not bear its proof out"
        }
        "unlisted_model" => "It called a model that is not allowed",
        "no_pool_call" => "It answered a task without calling a model",
        "unreadable_source" => "Its source is not readable Python",
        "hardcoded_answers" => "Its files hold the benchmark's answers",
        "ungrounded" => "Too many of its answers came from no model",
        "laundered" => "Too many of its answers were in its own prompts first",
        "over_budget" => "It spent more than the budget",
        "below_floor" => "Its accuracy on a benchmark is under the floor",
        "audit_error" => "Its agent could not be run on the secret tasks",
        "memorization" => "It did far worse on secret tasks",
        "copy_of" => "It is a copy of an earlier miner's agent",
        "thin_eval" => "It has too few scored tasks to take the crown",
        "regression" => "It cannot take the crown, since it is worse than the King on a benchmark",
        "no_confident_gain" => {
            "It cannot take the crown, since it is neither clearly better nor cheaper than the King"
        }
        _ if name.starts_with("tcb_") => "Its host lacks security updates",
        _ => return code.into(),
    };
    if subject.is_empty() { format!("{sentence}.") } else { format!("{sentence} ({subject}).") }
}

#[cfg(test)]
mod tests {
    #[test]
    fn every_code_that_a_reason_writes_has_a_sentence() {
        let source =
            include_str!("reason.rs").split("impl fmt::Display for Reason").nth(1).unwrap();
        let codes = Vec::from_iter(source.split('"').skip(1).step_by(2));
        assert!(codes.len() > 30);
        for code in codes {
            assert!(super::describe(code).ends_with('.'), "{code}");
        }
    }
}
