//! Checks every speed-up against the plain compile, for the options and variables that clang itself names.

pub mod cases;
mod instrumentation;
mod trial;

use std::collections::BTreeSet;

use cases::Case;
pub use trial::Trial;

/// Warning options, and options that change nothing in the plain compile, are given this many at a time.
const BATCH: usize = 64;

#[derive(Debug, Default)]
pub struct Counts {
    pub listed_options: usize,
    pub variables: usize,
    /// The cases that the plain compile rejects.
    pub rejected: usize,
    /// How many of the others were taken to each level.
    pub at_level: [usize; 3],
    pub differences: Vec<String>,
}

impl Counts {
    pub fn add_options(&mut self, trial: &Trial, options: &[String]) {
        self.listed_options += options.len();
        let is_warning = |option: &&String| option.starts_with("-W") && !option.ends_with(['=', ',']);
        let (warnings, others): (Vec<_>, Vec<_>) = options.iter().partition(is_warning);
        let mut batched = Vec::from_iter(warnings.into_iter().map(|name| Case::of(format!("'{name}'"))));
        for spellings in others.into_iter().flat_map(|option| trial.spellings(option)) {
            match spellings.iter().find_map(|case| Some((case, trial.plain(case)?))) {
                Some((case, plain)) if trial.changes_nothing(case, &plain) => batched.push(case.clone()),
                Some((case, plain)) => self.note(case, trial.compare(case, &plain), 1),
                None => self.rejected += 1,
            }
        }
        for batch in batched.chunks(BATCH) {
            self.add_batch(trial, batch);
        }
    }

    /// An option that fails or lowers the level would hide the others, so such a batch is halved.
    fn add_batch(&mut self, trial: &Trial, batch: &[Case]) {
        let [_, _, ..] = batch else {
            return self.add_cases(trial, batch);
        };
        let case = Case::together(batch);
        match trial.plain(&case).map(|plain| trial.compare(&case, &plain)) {
            Some(Ok(2)) => self.note(&case, Ok(2), batch.len()),
            _ => batch.chunks(batch.len().div_ceil(2)).for_each(|half| self.add_batch(trial, half)),
        }
    }

    pub fn add_cases(&mut self, trial: &Trial, cases: &[Case]) {
        for case in cases {
            match trial.plain(case) {
                Some(plain) => self.note(case, trial.compare(case, &plain), 1),
                None => self.rejected += 1,
            }
        }
    }

    pub fn add_variables(&mut self, trial: &Trial, names: &BTreeSet<String>) {
        self.variables += names.len();
        self.add_cases(trial, &cases::for_variables(names));
    }

    fn note(&mut self, case: &Case, compared: Result<usize, String>, count: usize) {
        match compared {
            Ok(level) => self.at_level[level] += count,
            Err(how) => {
                let difference = format!("{} {}: {how}", case.variable, case.options);
                eprintln!("{difference}");
                self.differences.push(difference);
            }
        }
    }

    #[track_caller]
    pub fn assert_clean(&self) {
        assert!(self.differences.is_empty(), "{}", self.differences.join("\n"));
        assert!(self.at_level[2] > 0, "{self:?}");
    }
}
