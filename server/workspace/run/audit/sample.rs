//! `--sample`: a random share of the cached results.

use super::served::Served;
use crate::model::{Error, ErrorCode, Result};

#[derive(Clone, Copy)]
pub struct Share {
    percent: f64,
}

impl Share {
    pub fn parse(text: &str) -> Result<Share> {
        let percent = text.trim().strip_suffix('%').and_then(|number| number.trim_end().parse().ok());
        percent.filter(|percent| *percent > 0.0 && *percent <= 100.0).map(|percent| Share { percent }).ok_or_else(
            || {
                let message = format!("--sample cannot be `{text}`. Give a share above 0% and up to 100%, such as 5%");
                Error::new(ErrorCode::InvalidRequest, message)
            },
        )
    }

    /// Leaves only the sample in each unit's results.
    pub fn draw(self, units: &mut [Served]) {
        let files = units.iter().flat_map(|unit| unit.files.values());
        let sizes = files.flat_map(|file| match file.results.len() {
            size @ 1.. if file.together => vec![size],
            size => vec![1; size],
        });
        let mut drawn = self.choose(&sizes.collect::<Vec<_>>()).into_iter();
        for unit in units {
            unit.is_sample = true;
            for file in unit.files.values_mut().filter(|file| !file.results.is_empty()) {
                let all = if file.together { drawn.next() } else { None };
                file.results.retain(|_, _| all.or_else(|| drawn.next()).unwrap_or_default());
            }
        }
    }

    /// Whether each group of tests is taken, given their sizes.
    fn choose(self, sizes: &[usize]) -> Vec<bool> {
        let total: usize = sizes.iter().sum();
        let mut missing = ((total as f64 * self.percent / 100.0).ceil() as usize).max(1);
        let (mut order, mut taken) = ((0..sizes.len()).collect::<Vec<_>>(), vec![false; sizes.len()]);
        fastrand::shuffle(&mut order);
        for group in order {
            taken[group] = missing > 0;
            missing = missing.saturating_sub(sizes[group]);
        }
        taken
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_share_is_a_percentage_above_zero() {
        for text in ["", "%", "5", "0.05", "0%", "-5%", "100.1%", "NaN%", "inf%", "5%%", "five%"] {
            assert!(Share::parse(text).is_err(), "{text}");
        }
        for (text, taken) in [("5%", 10), (" 7 % ", 14), ("0.001%", 1), ("100%", 200)] {
            assert_eq!(Share::parse(text).unwrap().choose(&[1; 200]).iter().filter(|&&it| it).count(), taken, "{text}");
        }
    }

    #[test]
    fn each_draw_is_a_new_one() {
        let share = Share::parse("50%").unwrap();
        assert_ne!(share.choose(&[1; 200]), share.choose(&[1; 200]));
        assert!(share.choose(&[]).is_empty());
    }
}
