//! The report as JUnit XML.

use std::collections::BTreeMap;

use quick_junit::{NonSuccessKind, TestCase, TestCaseStatus, TestSuite};

use super::{CaseReport, Outcome, Report, Status};
use crate::text::{head, printable};

impl Report {
    /// Writes one test for each case. A wrong answer is a failure, any other outcome an error, and
    /// a known failure is skipped.
    pub fn to_junit(&self) -> String {
        let mut suites = BTreeMap::<String, Vec<TestCase>>::new();
        for case in &self.cases {
            suites.entry(case.group()).or_default().push(test_case(case));
        }
        for stale in &self.stale {
            let mut status = TestCaseStatus::non_success(NonSuccessKind::Failure);
            status.set_message(stale.to_text());
            suites
                .entry("known-failures".into())
                .or_default()
                .push(TestCase::new(printable(&stale.entry.case), status));
        }
        let mut report = quick_junit::Report::new(printable(&self.implementation.title()));
        for (name, cases) in suites {
            let mut suite = TestSuite::new(name);
            suite.add_test_cases(cases);
            report.add_test_suite(suite);
        }
        report.to_string().expect("writing to memory cannot fail")
    }
}

fn test_case(case: &CaseReport) -> TestCase {
    let details: String = case.findings.iter().map(|finding| finding.to_text(case)).collect();
    let status = match case.findings.iter().find(|finding| finding.fails_the_run()) {
        Some(finding) => {
            let kind = if finding.outcome == Outcome::Wrong {
                NonSuccessKind::Failure
            } else {
                NonSuccessKind::Error
            };
            let mut status = TestCaseStatus::non_success(kind);
            status
                .set_type(finding.check.name())
                .set_message(printable(&head(&finding.message, 200)))
                .set_description(&details);
            status
        }
        None if case.status == Status::Known => {
            let mut status = TestCaseStatus::skipped();
            status.set_message("known failure").set_description(&details);
            status
        }
        None => TestCaseStatus::success(),
    };
    let mut test = TestCase::new(printable(&case.name), status);
    test.set_classname(case.group()).set_assertions(case.checks.len());
    if case.status == Status::Warned {
        test.set_system_out(details);
    }
    test
}
