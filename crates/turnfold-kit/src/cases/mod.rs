//! The goldens and vectors, and the cases made from them.

mod facts;
mod golden;
mod vector;

use std::collections::HashSet;
use std::path::Path;
use std::sync::Arc;

pub use facts::Fact;
pub(crate) use facts::{each_fact, name_and_input};
pub(crate) use golden::widest_profile;
pub use golden::{End, Golden, ManifestRow, Source, Tier};
pub use vector::{Loss, Vector, VectorOutcome};

use crate::adapter::{Hello, Level, Role};
use crate::{Error, files};

pub(crate) type Embedded = &'static [(&'static str, &'static [u8])];

static GOLDENS: Embedded = include!(concat!(env!("OUT_DIR"), "/goldens.rs"));
static VECTORS: Embedded = include!(concat!(env!("OUT_DIR"), "/vectors.rs"));

/// Goldens and vectors. The default holds none.
#[derive(Clone, Debug, Default)]
pub struct Suite {
    goldens: Vec<Arc<Golden>>,
    /// Each with its topic.
    vectors: Vec<(String, Arc<Vector>)>,
}

impl Suite {
    /// The goldens and vectors that are built into the kit.
    ///
    /// # Errors
    /// If the kit was built from a broken manifest or vector.
    pub fn embedded() -> Result<Self, Error> {
        let read = |file: &str| {
            GOLDENS.iter().find(|(name, _)| *name == file).map(|(_, content)| (*content).into())
        };
        let goldens = golden::read_all(Path::new("goldens"), &|file| {
            read(file).ok_or(std::io::ErrorKind::NotFound.into())
        })?;
        let mut suite =
            Self { goldens: goldens.into_iter().map(Arc::new).collect(), vectors: Vec::new() };
        for (file, content) in VECTORS.iter().filter(|(file, _)| file.ends_with(".json")) {
            suite.push_vectors(Path::new(file), content)?;
        }
        Ok(suite)
    }

    /// Adds the goldens of a folder with a `manifest.jsonl`. Their names begin with the folder's.
    ///
    /// # Errors
    /// If the manifest or a body cannot be read.
    pub fn add_goldens(&mut self, folder: &Path) -> Result<(), Error> {
        let whole = std::fs::canonicalize(folder)
            .map_err(|cause| Error::File { path: folder.into(), cause })?;
        let prefix = whole.file_name().unwrap_or_default().to_string_lossy();
        for golden in Golden::read_folder(folder)? {
            self.goldens
                .push(Arc::new(Golden { name: format!("{prefix}/{}", golden.name), ..golden }));
        }
        Ok(())
    }

    /// Adds a file of vectors, such as one that the fuzzer saved. Its name is their topic.
    ///
    /// # Errors
    /// If it is not an array of vectors.
    pub fn add_vectors(&mut self, file: &Path) -> Result<(), Error> {
        self.push_vectors(file, &files::read(file)?)
    }

    fn push_vectors(&mut self, file: &Path, content: &[u8]) -> Result<(), Error> {
        let topic = file.file_stem().unwrap_or_default().to_string_lossy();
        let vectors =
            vector::read_all(content).map_err(|cause| Error::invalid(file.display(), cause))?;
        self.vectors
            .extend(vectors.into_iter().map(|vector| (topic.to_string(), Arc::new(vector))));
        Ok(())
    }

    /// The goldens, in the manifests' order.
    pub fn goldens(&self) -> impl Iterator<Item = &Golden> {
        self.goldens.iter().map(|golden| &**golden)
    }

    /// The vectors, each with its topic.
    pub fn vectors(&self) -> impl Iterator<Item = (&str, &Vector)> {
        self.vectors.iter().map(|(topic, vector)| (topic.as_str(), &**vector))
    }

    /// Every case. A name that an earlier case has gets `~2`, `~3` and so on.
    pub fn cases(&self) -> Vec<Case> {
        let bodies = self
            .goldens
            .iter()
            .map(|golden| (format!("normalize/{}", golden.name), Input::Body(Arc::clone(golden))));
        let vectors = self.vectors.iter().map(|(topic, vector)| {
            (format!("vector/{topic}/{}", vector.name), Input::Vector(Arc::clone(vector)))
        });
        let with_events = self.goldens.iter().filter(|golden| golden.has_events());
        let folds = with_events
            .map(|golden| (format!("fold/{}", golden.name), Input::Events(Arc::clone(golden))));
        let mut taken = HashSet::new();
        let named = |(stem, input): (String, Input)| {
            let (mut name, mut copy) = (stem.clone(), 1);
            while !taken.insert(name.clone()) {
                copy += 1;
                name = format!("{stem}~{copy}");
            }
            Case { name, input }
        };
        bodies.chain(vectors).chain(folds).map(named).collect()
    }

    /// Writes the embedded files to `<folder>/goldens` and `<folder>/vectors`, and returns how many
    /// there are.
    ///
    /// # Errors
    /// If a file cannot be written, or is there already with other content. In that case nothing is
    /// written.
    pub fn export(folder: &Path) -> Result<usize, Error> {
        let parts = [("goldens", GOLDENS), ("vectors", VECTORS)];
        let files: Vec<_> = parts
            .iter()
            .flat_map(|(part, files)| {
                files.iter().map(move |(file, content)| (folder.join(part).join(file), *content))
            })
            .collect();
        if let Some((path, _)) = files
            .iter()
            .find(|(path, content)| std::fs::read(path).is_ok_and(|old| old != *content))
        {
            return Err(Error::invalid(
                path.display(),
                "it exists with other content; export to an empty folder",
            ));
        }
        files.iter().try_for_each(|(path, content)| files::write(path, content))?;
        Ok(files.len())
    }
}

/// One distinct thing to test, however many times it is replayed.
#[derive(Clone, Debug)]
pub struct Case {
    /// `normalize/<golden>`, `vector/<topic>/<name>` or `fold/<golden>`.
    pub name: String,
    pub(crate) input: Input,
}

#[derive(Clone, Debug)]
pub(crate) enum Input {
    Body(Arc<Golden>),
    Vector(Arc<Vector>),
    Events(Arc<Golden>),
}

impl Case {
    /// Whether an implementation that says this of itself faces the case.
    pub fn applies_to(&self, hello: &Hello) -> bool {
        match &self.input {
            Input::Body(golden) => {
                hello.roles.contains(&Role::Normalizer)
                    && hello.formats.contains(&golden.row.format)
            }
            _ if !hello.roles.contains(&Role::Reducer) => false,
            Input::Vector(vector) => vector.applies_to(hello),
            // Reading every golden's events is slow, and a reducer that claims everything faces
            // them all.
            Input::Events(_) if hello.level == Level::Strict && hello.profile.is_none() => true,
            Input::Events(golden) => golden.vector().applies_to(hello),
        }
    }
}
