//! Delta debugging: the smallest part of a failing input that still fails.

/// Removes items while `still_fails` holds, asking it at most `budget` times.
///
/// Halves go first, so a single guilty item is found in a logarithmic number of tries. If the
/// budget lasts, no single item of the result can be removed.
pub(crate) fn minimize<T: Clone>(
    mut items: Vec<T>,
    mut budget: usize,
    mut still_fails: impl FnMut(&[T]) -> bool,
) -> Vec<T> {
    let mut width = items.len() / 2;
    while width > 0 {
        let before = items.len();
        // From the end, because later items depend on earlier ones and seldom the reverse.
        let mut end = items.len();
        while end > 0 && width < items.len() {
            if budget == 0 {
                return items;
            }
            budget -= 1;
            let start = end.saturating_sub(width);
            let rest = [&items[..start], &items[end..]].concat();
            if still_fails(&rest) {
                items = rest;
            }
            end = start;
        }
        if width > 1 || items.len() == before {
            width = if width == 1 { 0 } else { width.div_ceil(2) };
        }
    }
    items
}

#[cfg(test)]
mod tests {
    use super::minimize;

    #[test]
    fn one_guilty_item_among_many_takes_few_tries() {
        for guilty in [0, 412, 99_999] {
            assert_eq!(
                minimize((0..100_000).collect(), 60, |rest| rest.contains(&guilty)),
                [guilty]
            );
        }
    }

    #[test]
    fn items_that_fail_only_together_are_all_kept() {
        let guilty = [3, 40, 41, 97];
        assert_eq!(
            minimize((0..100).collect(), 500, |rest| guilty.iter().all(|item| rest.contains(item))),
            guilty
        );
    }

    #[test]
    fn the_budget_is_kept() {
        let mut tries = 0;
        let rest = minimize((0..100).collect(), 7, |_: &[i32]| {
            tries += 1;
            false
        });
        assert_eq!((tries, rest.len()), (7, 100));
    }
}
