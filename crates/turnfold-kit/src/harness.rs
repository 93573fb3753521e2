//! Makes each case a named test, for `cargo test` and nextest.

use std::env;
use std::path::Path;
use std::process::ExitCode;

use libtest_mimic::{Arguments, Failed, Trial};
use wildmatch::WildMatch;

use crate::report::Status;
use crate::{Case, Error, Implementation, KnownFailures, Options, Runner, Suite};

/// The `main` of a test target with `harness = false`:
///
/// ```no_run
/// # use turnfold_kit::Reference as MyParser;
/// fn main() -> std::process::ExitCode {
///     turnfold_kit::harness(MyParser)
/// }
/// ```
///
/// `TURNFOLD_GOLDENS` adds folders of goldens, `TURNFOLD_KNOWN_FAILURES` names a file of known
/// failures and `TURNFOLD_SEED` sets the seed.
pub fn harness(implementation: impl Implementation + 'static) -> ExitCode {
    harness_with(implementation, Options::default())
}

/// Like [`harness`], from other options than the defaults. The environment's settings go on top.
pub fn harness_with(implementation: impl Implementation + 'static, options: Options) -> ExitCode {
    // The test library wants `'static` tests. Child processes still end: their input closes with
    // this process.
    match trials(Box::leak(Box::new(implementation)), options) {
        Ok(trials) => libtest_mimic::run(&Arguments::from_args(), trials).exit_code(),
        Err(error) => {
            eprintln!("error: {error}");
            ExitCode::from(2)
        }
    }
}

fn trials(
    implementation: &'static dyn Implementation,
    mut options: Options,
) -> Result<Vec<Trial>, Error> {
    let setting = |name| env::var_os(name).filter(|value| !value.is_empty());
    let mut suite = Suite::embedded()?;
    for folder in setting("TURNFOLD_GOLDENS").iter().flat_map(env::split_paths) {
        suite.add_goldens(&folder)?;
    }
    if let Some(file) = setting("TURNFOLD_KNOWN_FAILURES") {
        options.known.0.extend(KnownFailures::read(Path::new(&file))?.0);
    }
    if let Some(seed) = setting("TURNFOLD_SEED") {
        options.seed = seed
            .to_string_lossy()
            .parse()
            .map_err(|error| Error::invalid("TURNFOLD_SEED", error))?;
    }
    let known = std::mem::take(&mut options.known);
    let runner: &Runner = Box::leak(Box::new(Runner::new(implementation, options)?));
    let cases: &[Case] = runner.cases(&suite)?.leak();

    let names = |pattern: &str, case: &Case| WildMatch::new(pattern).matches(&case.name);
    let mut trials: Vec<_> = cases
        .iter()
        .map(|case| {
            let own = KnownFailures(
                known.0.iter().filter(|entry| names(&entry.case, case)).cloned().collect(),
            );
            Trial::test(&case.name, move || run_one(runner, case, &own, cases))
        })
        .collect();
    for entry in
        known.0.into_iter().filter(|entry| !cases.iter().any(|case| names(&entry.case, case)))
    {
        let name = format!("known-failures/{}", entry.case);
        trials.push(Trial::test(name, move || {
            Err(crate::Stale { entry, passes: false }.to_text().into())
        }));
    }
    Ok(trials)
}

fn run_one(
    runner: &Runner,
    case: &Case,
    known: &KnownFailures,
    all: &[Case],
) -> Result<(), Failed> {
    let mut report = runner.run_cases(std::slice::from_ref(case), |_, _| ());
    let others: Vec<_> = all
        .iter()
        .filter(|other| !known.0.is_empty() && other.name != case.name)
        .cloned()
        .collect();
    runner.judge(&mut report, known, &others);
    let findings = report
        .findings()
        .filter(|(_, finding)| !finding.known)
        .map(|(case, finding)| finding.to_text(case));
    let text: String =
        findings.chain(report.stale.iter().map(|stale| stale.to_text() + "\n")).collect();
    if !report.passed {
        return Err(text.into());
    }
    if report.cases.iter().any(|case| case.status == Status::Warned) {
        eprint!("{text}");
    }
    Ok(())
}
