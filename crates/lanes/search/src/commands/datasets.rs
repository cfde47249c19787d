//! The datasets that upstream's validator draws its questions from.

use std::path::Path;

use dethrone_chain::Lookup;
use dethrone_chain::hub::{self, DownloadFolder, Hub, Listed, Repo};
use dethrone_command::outside::HubSettings;
use dethrone_command::{Error, Hosted, input, runtime, terminal, user_folders};
use serde_json::json;

use crate::questions::Snapshot;

/// JSON rows, whose folder gives their lane.
const OWN: &str = "desearch/dataset";
const FOLDERS: [(&str, &str); 2] = [("questions/", "news"), ("x/", "x")];

/// Parquet, each with its column and its lane.
const BORROWED: [(&str, &str, &str); 2] = [
    ("sentence-transformers/squad", "question", "squad"),
    ("sentence-transformers/natural-questions", "query", "nq"),
];
const MOST_BORROWED: usize = 5000;

const MAX_FILES: usize = 100_000;
const MAX_MIB: u64 = 4096;

/// Returns each dataset with its revision. As upstream does, it skips the rows that cannot be used.
pub fn add_all(snapshot: &mut Snapshot) -> Result<Vec<String>, Error> {
    let hub = HubSettings::default().open(None)?;
    let mut sources = Vec::new();
    let mut skipped = 0;
    runtime::until_interrupted(async {
        let lane_of = |path: &str| {
            FOLDERS
                .into_iter()
                .find(|(folder, _)| path.starts_with(folder) && path.ends_with(".jsonl"))
        };
        let (folder, files) =
            download(&*hub, OWN, |path| lane_of(path).is_some(), &mut sources).await?;
        for Listed { path, .. } in &files {
            let text = input::read_text(&folder.path().join(path), MAX_MIB)?;
            let rows = text.lines().filter(|line| !line.trim().is_empty());
            skipped += rows
                .filter(|row| snapshot.add(row, lane_of(path).map(|(_, lane)| lane)).is_err())
                .count();
        }
        for (name, column, lane) in BORROWED {
            let is_training = |path: &str| {
                path.ends_with(".parquet")
                    && path.rsplit('/').next().is_some_and(|file| file.starts_with("train"))
            };
            let ((folder, files), mut questions) =
                (download(&*hub, name, is_training, &mut sources).await?, Vec::new());
            for Listed { path, .. } in &files {
                let read = read_column(&folder.path().join(path), column);
                questions.extend(
                    read.map_err(|problem| Error::in_file(&Path::new(name).join(path), problem))?,
                );
            }
            // Evenly through the dataset, whose neighbouring rows are about one article.
            let spread = questions.iter().step_by((questions.len() / MOST_BORROWED).max(1));
            let mut seen = std::collections::HashSet::new();
            let rows = spread
                .map(|question| question.trim())
                .filter(|question| seen.insert(*question))
                .take(MOST_BORROWED);
            skipped += rows
                .filter(|question| {
                    snapshot.add(&json!({"question": question}).to_string(), Some(lane)).is_err()
                })
                .count();
        }
        Ok(())
    })?;
    if skipped > 0 {
        terminal::note(&format!(
            "note: left out {skipped} row(s) that are malformed, or repeat an id"
        ));
    }
    Ok(sources)
}

async fn download(
    hub: &dyn Hub,
    name: &str,
    wanted: impl Fn(&str) -> bool,
    sources: &mut Vec<String>,
) -> Result<(DownloadFolder, Vec<Listed>), Error> {
    let repo = Repo::Dataset(name);
    let folder = user_folders::download(name)?;
    let revision = Hosted { repo: name, revision: "main" }.pin(hub, repo).await?;
    let listed = hub.list(repo, &revision, MAX_FILES).await?;
    let mut files = if let Lookup::Found(files) = listed { files } else { Vec::new() };
    files.retain(|file| wanted(&file.path));
    files.sort_by(|a, b| a.path.cmp(&b.path));
    if files.is_empty()
        || files.iter().fold(0_u64, |sum, file| sum.saturating_add(file.bytes)) > MAX_MIB << 20
    {
        return Err(Error::input(format!(
            "{name} has none of the files that upstream reads, or over {MAX_MIB} MiB of them"
        )));
    }
    hub::fetch(hub, repo, &revision, &files, folder.path()).await?;
    sources.push(format!("{name}@{revision}"));
    Ok((folder, files))
}

#[cfg(feature = "hub")]
fn read_column(path: &Path, column: &str) -> Result<Vec<String>, dethrone_command::Cause> {
    use parquet::file::reader::{FileReader, SerializedFileReader};
    use parquet::record::RowAccessor;
    use parquet::schema::types::Type;

    let reader = SerializedFileReader::new(std::fs::File::open(path)?)?;
    let schema = reader.metadata().file_metadata().schema();
    let field = schema
        .get_fields()
        .iter()
        .find(|field| field.name() == column)
        .ok_or(format!("it has no column {column}"))?;
    let rows = reader.get_row_iter(Some(
        Type::group_type_builder(schema.name()).with_fields(vec![field.clone()]).build()?,
    ))?;
    rows.map(|row| Ok(row?.get_string(0).cloned().unwrap_or_default())).collect()
}

#[cfg(not(feature = "hub"))]
fn read_column(_: &Path, _: &str) -> Result<Vec<String>, dethrone_chain::SetupError> {
    Err(dethrone_chain::SetupError::Lacks("hub"))
}
