//! Where the keys to seal come from. None is ever an argument, or part of a message.

use std::fs::File;
use std::io::Read;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use dethrone_attest::seal::Keys;
use dethrone_command::Error;
use rustix::fs::{Mode, OFlags};
use zeroize::Zeroizing;

const MAX_FILE_BYTES: usize = 64 << 10;

enum Source<'a> {
    Variable(&'a str),
    File(&'a Path),
}

/// In version 1, `bare` sources name no provider.
pub fn gather(
    providers: &[String],
    bare: bool,
    variables: &[String],
    files: &[String],
    check_path: impl Fn(&Path) -> Result<(), Error>,
) -> Result<Keys, Error> {
    let mut sources = Vec::new();
    for (flag, given) in [("--key-env", variables), ("--key-file", files)] {
        for text in given {
            let split = if bare {
                providers.first().map(|id| (&**id, &**text))
            } else {
                text.split_once('=')
            };
            let known = split.filter(|(id, place)| {
                providers.iter().any(|provider| provider == id) && !place.is_empty()
            });
            let (id, place) = known.ok_or_else(|| {
                Error::input(format!("{flag} must start with one of --providers and `=`"))
            })?;
            if sources.iter().any(|(other, _)| *other == id) {
                return Err(Error::input(format!("the {id} key has two sources. Give one")));
            }
            sources.push((
                id,
                if flag == "--key-env" {
                    Source::Variable(place)
                } else {
                    Source::File(Path::new(place))
                },
            ));
        }
    }
    let read = |provider: &String| {
        // The place is not repeated, in case the key itself was given by mistake.
        let text = match sources.iter().find(|(id, _)| id == provider) {
            Some((_, Source::Variable(name))) => std::env::var(name)
                .map(Zeroizing::new)
                .map_err(|_| "its --key-env names no variable that is set".to_owned()),
            Some((_, Source::File(path))) if !path.exists() => {
                Err("its --key-file names no file".into())
            }
            Some((_, Source::File(path))) => {
                Ok(check_path(path).and_then(|()| read_private(path))?)
            }
            None => rpassword::prompt_password(format!("The {provider} key (hidden): "))
                .map(Zeroizing::new)
                .map_err(|_| "there is no terminal to ask at. Give --key-env or --key-file".into()),
        };
        let text =
            text.map_err(|why| Error::input(format!("cannot get the {provider} key: {why}")))?;
        Ok((provider.clone(), text.trim_start_matches('\u{feff}').trim().into()))
    };
    providers.iter().map(read).collect()
}

pub fn read_private(path: &Path) -> Result<Zeroizing<String>, Error> {
    let opened = rustix::fs::open(
        path,
        OFlags::RDONLY | OFlags::NOFOLLOW | OFlags::NONBLOCK | OFlags::CLOEXEC,
        Mode::empty(),
    );
    let file = File::from(opened.map_err(|error| {
        Error::in_file(path, format!("{error}. A key's file must be readable, and not a link"))
    })?);
    let metadata = file.metadata()?;
    if !metadata.is_file() || metadata.permissions().mode() & 0o077 != 0 {
        return Err(Error::in_file(
            path,
            "a key's file must be a regular one that only you can read. Run chmod 600 on it",
        ));
    }
    let mut text = Zeroizing::new(String::with_capacity(MAX_FILE_BYTES + 1));
    file.take(MAX_FILE_BYTES as u64)
        .read_to_string(&mut text)
        .map_err(|_| Error::in_file(path, "it is not UTF-8 text"))?;
    Ok(text)
}
