//! The files behind a path: in folders, in ZIP files and under gzip. Names say nothing, since
//! gzipped archives are often called `.warc`.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Cursor, ErrorKind, Read};
use std::path::Path;

use anyhow::Context;
use flate2::bufread::GzDecoder;

const BUFFER: usize = 128 << 10;
/// Enough to tell the formats apart.
const START: u64 = 64;

pub(super) struct Input<'a> {
    pub name: String,
    /// Whether the user named it, as opposed to a folder or a ZIP file that holds it.
    pub is_named: bool,
    /// The first bytes of `bytes`.
    pub start: Vec<u8>,
    pub bytes: Box<dyn BufRead + 'a>,
}

type Visit<'v> = &'v mut dyn FnMut(Input<'_>) -> anyhow::Result<()>;

/// Shows each file to `visit`, in the order of their names. `-` is stdin.
pub(super) fn each(path: &Path, visit: Visit<'_>) -> anyhow::Result<()> {
    if path == Path::new("-") {
        return stream("stdin".into(), true, io::stdin(), visit);
    }
    for entry in walkdir::WalkDir::new(path).follow_links(true).sort_by_file_name() {
        let entry = entry.map_err(|error| {
            let name = error.path().unwrap_or(path).display().to_string();
            let cause = error.io_error().map_or_else(|| error.to_string(), ToString::to_string);
            anyhow::anyhow!("{name} cannot be read: {cause}")
        })?;
        let (name, is_named) = (entry.path().display().to_string(), entry.depth() == 0);
        // A pipe that lies in a folder would never end.
        if entry.file_type().is_dir() || !(is_named || entry.file_type().is_file()) {
            continue;
        }
        let open = || File::open(entry.path()).with_context(|| format!("{name} cannot be read"));
        let mut magic = [0; 4];
        let is_zip =
            entry.file_type().is_file() && open()?.read_exact(&mut magic).is_ok() && is_zip(&magic);
        match is_zip.then(open).transpose()?.and_then(|file| zip::ZipArchive::new(file).ok()) {
            Some(archive) => unzip(&name, archive, true, visit)?,
            None => stream(name.clone(), is_named, open()?, visit)?,
        }
    }
    Ok(())
}

fn is_zip(start: &[u8]) -> bool {
    start.starts_with(b"PK\x03\x04")
}

/// The indexes and lists of a WACZ repeat what its archives hold.
fn is_wacz_index(name: &str) -> bool {
    name.starts_with("indexes/") || name.starts_with("pages/") || name.starts_with("datapackage")
}

/// A crawl that is downloaded whole may be a WACZ of WACZ files, and no deeper.
fn unzip(
    name: &str,
    mut archive: zip::ZipArchive<File>,
    is_outer: bool,
    visit: Visit<'_>,
) -> anyhow::Result<()> {
    for index in 0..archive.len() {
        match archive.by_index(index) {
            Ok(mut file) if is_outer && file.name_raw().ends_with(b".wacz") => {
                let name = format!("{name}/{}", String::from_utf8_lossy(file.name_raw()));
                let mut copy = tempfile::tempfile()?;
                let copied = io::copy(&mut file, &mut copy).map_err(Into::into);
                match copied.and_then(|_| zip::ZipArchive::new(copy)) {
                    Ok(inner) => unzip(&name, inner, false, visit)?,
                    Err(error) => visit(Input::new(name, false, Broken::new(error)))?,
                }
            }
            Ok(file) => zipped(name, file, visit)?,
            Err(error) => visit(Input::new(name.into(), false, Broken::new(error)))?,
        }
    }
    Ok(())
}

fn zipped(
    name: &str,
    file: zip::read::ZipFile<'_, impl Read>,
    visit: Visit<'_>,
) -> anyhow::Result<()> {
    let inner = String::from_utf8_lossy(file.name_raw()).into_owned();
    if file.is_dir() || is_wacz_index(&inner) {
        return Ok(());
    }
    visit(Input::unpacked(format!("{name}/{inner}"), false, file))
}

/// A ZIP file comes here from a pipe, or if it has lost the directory at its end.
fn stream(name: String, is_named: bool, bytes: impl Read, visit: Visit<'_>) -> anyhow::Result<()> {
    let mut input = Input::new(name.clone(), is_named, bytes);
    if !is_zip(&input.start) {
        return visit(Input::unpacked(name, is_named, input.bytes));
    }
    loop {
        match zip::read::read_zipfile_from_stream(&mut input.bytes) {
            Ok(Some(file)) => zipped(&name, file, visit)?,
            Ok(None) => return Ok(()),
            Err(error) => return visit(Input::new(name, false, Broken::new(error))),
        }
    }
}

impl<'a> Input<'a> {
    fn new(name: String, is_named: bool, mut bytes: impl Read + 'a) -> Self {
        let mut start = Vec::new();
        let rest: Box<dyn Read + 'a> = match bytes.by_ref().take(START).read_to_end(&mut start) {
            Ok(_) => Box::new(bytes),
            Err(error) => Box::new(Broken(Some(error))),
        };
        let bytes = BufReader::with_capacity(BUFFER, Cursor::new(start.clone()).chain(rest));
        Self { name, is_named, start, bytes: Box::new(bytes) }
    }

    fn unpacked(name: String, is_named: bool, bytes: impl Read + 'a) -> Self {
        let input = Self::new(name, is_named, bytes);
        if !input.start.starts_with(&[0x1f, 0x8b]) {
            return input;
        }
        let members = Members { decoder: Some(GzDecoder::new(input.bytes)), has_begun: false };
        Self::new(input.name, is_named, members)
    }
}

/// Fails where its error was met, so that all before it is still read.
struct Broken(Option<io::Error>);

impl Broken {
    fn new(error: zip::result::ZipError) -> Self {
        Self(Some(io::Error::other(error)))
    }
}

impl Read for Broken {
    fn read(&mut self, _: &mut [u8]) -> io::Result<usize> {
        Err(self.0.take().unwrap_or_else(|| ErrorKind::InvalidData.into()))
    }
}

/// Gzip members in a row. Unlike `MultiGzDecoder`, it tells damage between members, which leaves
/// all that was read intact, by the kind `UnexpectedEof`.
struct Members<R> {
    decoder: Option<GzDecoder<R>>,
    has_begun: bool,
}

impl<R: BufRead> Read for Members<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while let Some(decoder) = &mut self.decoder {
            match decoder.read(buffer) {
                Ok(0) if !buffer.is_empty() => {}
                Ok(count) => {
                    self.has_begun = true;
                    return Ok(count);
                }
                Err(error) if self.has_begun => return Err(error),
                Err(error) => return Err(io::Error::new(ErrorKind::UnexpectedEof, error)),
            }
            let is_over = decoder.get_mut().fill_buf()?.is_empty();
            let rest = self.decoder.take().filter(|_| !is_over).map(GzDecoder::into_inner);
            (self.decoder, self.has_begun) = (rest.map(GzDecoder::new), false);
        }
        Ok(0)
    }
}
